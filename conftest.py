"""What the tests and the examples in docstrings share."""

import matplotlib
import matplotlib.pyplot as plt
import pytest
import scanpy as sc

import somics as som

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(autouse=True)
def example_setting(request):
    """Give an example the usual imports, and a folder of its own to write to."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("doctest_namespace").update(sc=sc, som=som)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
