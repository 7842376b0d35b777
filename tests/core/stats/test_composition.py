import numpy as np
import pytest

from somics._core.stats.composition import pairwise_contrasts, stable_columns


def stable_of(rates, n_cells=200):
    """Find the stable columns of Poisson counts with these groups × columns rates."""
    group = np.repeat(np.arange(len(rates)), n_cells)
    counts = np.random.default_rng(0).poisson(rates[group])
    shares = counts / counts.sum(axis=1, keepdims=True)
    model = np.eye(len(rates))[group, 1:]
    change = shares.T @ pairwise_contrasts(model - model.mean(axis=0))
    variance = np.mean([shares[group == one].var(axis=0) for one in range(len(rates))], axis=0)
    return stable_columns(shares.mean(axis=0), change, variance, np.ones(rates.shape[1]))


@pytest.mark.parametrize("fold", [3, 0.4])
@pytest.mark.parametrize("n_programs", [6, 14])
def test_the_reference_holds_no_program_where_each_group_has_its_own(n_programs, fold):
    """Only four columns are unchanged, but most are between any two groups."""
    stable = stable_of(np.where(np.eye(n_programs, n_programs + 4), fold, 1) * 50)
    assert not stable[:n_programs].any()
    assert stable[n_programs:].sum() >= 3


def test_columns_that_all_differ_a_little_stay_in_the_reference():
    rates = 500 * np.random.default_rng(1).lognormal(0, 0.05, (2, 40))
    rates[1, :4] *= 2
    stable = stable_of(rates)
    assert not stable[:4].any()
    assert stable[4:].mean() > 0.8


def test_a_large_program_does_not_fill_up_a_small_reference():
    change = np.vstack([-2.5 * np.eye(6), np.zeros((2, 6))])
    stable = stable_columns(np.ones(8), change, np.full(8, 0.1**2), weight=np.array([120] * 6 + [25] * 2))
    assert stable.tolist() == [False] * 6 + [True] * 2
