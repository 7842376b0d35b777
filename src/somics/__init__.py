"""Linked self-organizing maps and tensor feature extraction for single-cell multi-omics."""

from importlib.metadata import version

from somics import datasets, get, io, pl, pp, tl

__all__ = ["__version__", "datasets", "get", "io", "pl", "pp", "tl"]
__version__ = version("somics")
