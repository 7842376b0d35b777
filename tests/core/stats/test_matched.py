import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import binom

from somics._core.matrix.sets import FeatureSets
from somics._core.stats.matched import MatchedModel


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    gc, length = rng.beta(8, 8, 3000), rng.lognormal(6, 0.5, 3000)
    odds = np.column_stack([10 * (gc - 0.6), np.log(length / 1000) - 30 * (gc - 0.5) ** 2])
    return rng.random(odds.shape) < expit(odds), length, gc


def test_expectation_is_that_of_a_logistic_regression_on_each_region(problem):
    present, length, gc = problem
    size = np.log(length)
    design = np.column_stack([gc**0, gc, gc**2, gc**3, size, size**2, gc * size])
    rates = np.column_stack([sm.Logit(column, design).fit(disp=False).predict() for column in present.T])
    groups = np.array([gc > 0.62, length > 700, np.arange(3000) < 50])
    model = MatchedModel.fit(FeatureSets.of(problem[0]), *problem[1:])
    np.testing.assert_allclose(model.expected(groups), groups @ rates, rtol=0.01)


def test_without_covariates_it_is_a_binomial_test_and_a_ratio_of_shares(problem):
    present, group = problem[0], problem[2] > 0.6
    tests = MatchedModel.fit(FeatureSets.of(present), np.full(3000, 500)).test(group[None])
    np.testing.assert_allclose(tests.pval[0], binom.sf(present[group].sum(0) - 1, group.sum(), present.mean(0)))
    np.testing.assert_allclose(tests.fold[0], present[group].mean(0) / present[~group].mean(0))


def test_absent_universal_and_separated_properties_stay_finite(problem):
    _, length, gc = problem
    present = np.column_stack([gc < 0, gc > 0, gc > 0.5, gc == gc.max()])
    tests = MatchedModel.fit(FeatureSets.of(present), length, gc).test(np.array([gc > 0.5, gc > 0, gc < 0]))
    assert all(np.isfinite(values).all() for values in tests)
    np.testing.assert_allclose(tests.expected, tests.observed, rtol=0.02, atol=0.01)


def test_regions_without_gc_are_modelled_apart(problem):
    present, length, gc = problem
    unknown = np.arange(3000) < 1000
    present[unknown, 0] = np.arange(1000) % 10 > 0
    model = MatchedModel.fit(FeatureSets.of(present), length, np.where(unknown, np.nan, gc))
    assert model.expected(unknown[None])[0, 0] == pytest.approx(900, rel=1e-3)
