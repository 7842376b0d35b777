"""Public data and reference workloads, which live beside the checkout and are never committed."""

import os
import runpy
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def require(name):
    """Return the path. Where it is absent, skip the test, or fail it if `SOMICS_REQUIRE_DATA` is set."""
    if not (SHARED / name).exists():
        stop = pytest.fail if os.environ.get("SOMICS_REQUIRE_DATA") else pytest.skip
        stop(f"../shared/{name} is not beside the checkout")
    return SHARED / name


def planted():
    return runpy.run_path(require("planted.py"))["planted"]
