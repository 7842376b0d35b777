"""Public data and reference workloads, which live beside the checkout and are never committed."""

import runpy
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def require(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is not beside the checkout")
    return SHARED / name


def planted():
    return runpy.run_path(require("planted.py"))["planted"]
