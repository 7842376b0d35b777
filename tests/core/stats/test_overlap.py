import numpy as np
import pytest
from scipy.stats import hypergeom

from somics._core.stats.overlap import upper_tails


@pytest.mark.parametrize("n_items", [1, 2, 7, 300, 60_000])
def test_tails_equal_scipys_over_the_whole_range(n_items):
    rng = np.random.default_rng(0)
    drawn, marked = np.rint(n_items ** rng.random((2, 1_000))).astype(int)
    count = rng.integers(np.maximum(drawn + marked - n_items, 0), np.minimum(drawn, marked) + 1)
    expected = hypergeom.sf(count - 1, n_items, marked, drawn)
    np.testing.assert_allclose(upper_tails(count, drawn, marked, n_items), expected, rtol=1e-9, atol=1e-300)
