"""What was run, on what, and with which versions."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from somics._resolve.arguments import Data, modalities
from somics._results import motifs
from somics._store.results import MissingStepError, Result, find, require
from somics._store.steps import STEPS

_PACKAGES = ("somics", "anndata", "mudata", "scanpy", "numpy", "scipy", "pandas", "numba")
_MAX_PARAMETER_LENGTH = 200


def reported_results(data: Data, key: str, tensor_key: str) -> list[Result]:
    """Return the results that the report covers, in the order of an analysis, or name the step to run."""
    if key != "som" and not find(data, key=key):
        require(data, "train", key)
    if tensor_key != "tensor":
        require(data, "tensor", tensor_key)
    results = [
        result for step in STEPS for result in find(data, step.name) if result.key in (key, tensor_key, motifs.KEY)
    ]
    if not results:
        raise MissingStepError(
            f"There is nothing to report under key={key!r} or tensor_key={tensor_key!r}. "
            "Run `som.tl.train` or `som.tl.tensor` first."
        )
    return results


def describe_run(data: Data, results: list[Result]) -> dict[str, Any]:
    """Return the sizes of the modalities, each step's parameters, and the versions that write the report."""
    return {
        "modalities": [
            {"name": name, "cells": adata.n_obs, "features": adata.n_vars} for name, adata in modalities(data).items()
        ],
        "steps": [
            {
                "step": result.step,
                "mod": result.holder,
                "parameters": [
                    [name, _text(value)] for name, value in sorted({**result.params, **result.label}.items())
                ],
            }
            for result in results
        ],
        "versions": [["Python", platform.python_version()], *([name, version(name)] for name in _PACKAGES)],
    }


def _text(value: Any) -> str:
    text = str(_plain(value))
    return text if len(text) <= _MAX_PARAMETER_LENGTH else f"{text[:_MAX_PARAMETER_LENGTH]}…"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
