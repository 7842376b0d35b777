import pytest

from support.plots import analyse, small_simulation


@pytest.fixture(scope="package")
def analysed():
    """Every step on a small simulation. Tests that change it take a copy."""
    return analyse(small_simulation())
