"""Linked self-organizing maps and tensor feature extraction for single-cell multi-omics."""

from importlib.metadata import version

from somics import datasets, get, io, pl, pp, tl
from somics._core.compile_cache import ensure_compile_cache
from somics._core.messages import MissingStepError
from somics._core.settings import settings

__all__ = ["MissingStepError", "__version__", "datasets", "get", "io", "pl", "pp", "settings", "tl"]
__version__ = version("somics")

ensure_compile_cache()  # the subpackages load on first use, so no kernel has been defined yet
