import numpy as np
import pytest

from somics._core.stats.moderation import variance_prior


@pytest.mark.parametrize("prior_df", [3, 10])
def test_the_prior_of_simulated_variances_is_recovered(prior_df):
    rng = np.random.default_rng(0)
    true = 2.5 * prior_df / rng.chisquare(prior_df, 20_000)
    assert variance_prior(true * rng.chisquare(4, 20_000) / 4, 4) == pytest.approx((2.5, prior_df), rel=0.1)


def test_a_small_panel_has_no_prior():
    assert variance_prior(np.arange(1.0, 21), 4) == (0, 0)
