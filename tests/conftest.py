import pytest

from support import shared

pytest_plugins = ["support.downloads"]


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data; the test is skipped where it is absent."""
    return shared.require("data")


@pytest.fixture(scope="session")
def planted():
    """The generator of the reference workloads; the test is skipped where it is absent."""
    return shared.planted()
