import numpy as np

from somics._core.stats.composition import stable_columns


def test_the_reference_holds_no_program_where_each_group_has_its_own():
    """Six of ten columns rise in one group each, which lowers the shares of all others there."""
    rng = np.random.default_rng(0)
    change = 3 * np.eye(10, 6) - 0.2 + rng.normal(0, 0.01, (10, 6))
    stable = stable_columns(np.ones(10), change, np.full(10, 0.01**2), np.ones(10))
    assert not stable[:6].any()
    assert stable[6:].sum() >= 3
