from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.network.binding import calling_threshold, fit_motif
from somics._core.network.chance import ChanceSites
from somics._core.network.library import LibraryPrior
from somics._core.network.response import Response
from somics._core.network.rivals import Places, beaten_by, covered_by_rival

N_REGIONS = 20_000


def planted_fit(n_bound, seed):
    """Fit a motif with chance sites in a twentieth of the regions, and stronger bound sites in one program."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0, 0.3, (N_REGIONS, 5)).astype(np.float32)
    loadings[:2000, 0] += 1
    real, shuffled = 4 + rng.exponential(1 / np.log(10), (2, N_REGIONS))
    real[rng.random(N_REGIONS) > 0.05] = 0
    shuffled[rng.random(N_REGIONS) > 0.05] = 0
    real[:n_bound] = 4 + rng.gamma(3, 0.5, n_bound)
    chance = ChanceSites(np.ones(N_REGIONS, bool), 1, np.arange(N_REGIONS), sp.csc_array(shuffled[:, None]))
    region = np.flatnonzero(real)
    return fit_motif(0, region, real[region], chance, loadings), region < n_bound, loadings


def test_bound_sites_are_told_from_chance_sites():
    fit, is_bound, loadings = planted_fit(500, seed=0)
    probability = fit.bound_probability(np.zeros(len(is_bound)))
    called = probability >= calling_threshold(probability)
    assert is_bound[called].mean() > 0.9
    assert called[is_bound].mean() > 0.6  # the threshold favours precision
    assert fit.evidence.observed > 5 * fit.evidence.expected
    activity = fit.evidence.contrast.activity(loadings)
    assert activity[0] > 10 > 3 * np.abs(activity[1:]).max()


def test_without_binding_a_motif_has_no_excess_and_no_activity():
    fits = [planted_fit(0, seed) for seed in range(20)]
    excess = np.array(
        [np.log(fit.evidence.observed / fit.evidence.expected) / fit.evidence.error for fit, _, _ in fits]
    )
    assert abs(excess.mean()) < 0.7 and excess.max() < 3
    assert np.std([fit.evidence.contrast.activity(loadings) for fit, _, loadings in fits]) == pytest.approx(1, abs=0.25)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=7, unique=True))
def test_no_subset_of_sites_has_a_higher_expected_f_measure(probabilities):
    def f_measure(chosen):
        return sum(chosen) / (len(chosen) + 0.3**2 * sum(probabilities))

    threshold = calling_threshold(np.array(probabilities))
    subsets = (subset for size in range(len(probabilities)) for subset in combinations(probabilities, size + 1))
    assert f_measure([p for p in probabilities if p >= threshold]) == pytest.approx(max(map(f_measure, subsets)))


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_the_library_prior_finds_the_share_of_motifs_that_bind(share):
    rng = np.random.default_rng(0)
    binds = rng.random(2000) < share
    excess = 0.22 * rng.standard_t(3, 2000) + binds * rng.exponential(1.2, 2000)
    prior = LibraryPrior.fit(excess, np.full(2000, 0.1))
    assert prior.share == pytest.approx(share, abs=0.05)
    assert prior.binds(excess, np.full(2000, 0.1)).mean() == pytest.approx(binds.mean(), abs=0.05)


def test_sequence_decides_between_unlike_motifs_and_mrna_between_like_ones():
    # A twin with flat mRNA; the driver; a partial echo whose mRNA happens to follow; a twin that is hardly seen.
    surplus = np.array([102.0, 100, 30, 100])
    beaten = beaten_by(np.arange(4), surplus, np.array([0, 0.5, 0.9, 0]), np.array([0.03, 0.03, 0.03, 0.5]))
    assert [np.flatnonzero(row).tolist() for row in beaten] == [[1], [], [0, 1, 3], []]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(1, 8), st.integers(0, 2)), max_size=12))
def test_a_site_is_covered_if_it_shares_a_base_with_a_better_one(sites):
    sites = sorted(sites)
    region, start, width, motif = np.array(sites, dtype=np.int64).reshape(-1, 4).T.copy()
    places = Places(region, start, start + width, motif)
    covered = covered_by_rival(places, places, np.triu(np.ones((3, 3), bool), 1))
    bases = [{(site[0], site[1] + step) for step in range(site[2])} for site in sites]
    everyone = range(len(sites))
    expected = [any(bases[i] & bases[j] and motif[i] < motif[j] for j in everyone) for i in everyone]
    assert covered.tolist() == expected


def test_a_sign_needs_signal_in_both_the_gene_and_the_activity():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1000, 20))
    strong = 8 * rng.normal(size=(1000, 20))
    pairs = np.arange(1000), np.arange(1000)
    assert np.mean(Response.of(noise, strong, 500).sign(*pairs) != 0) < 0.07
    assert np.mean(Response.of(strong, noise, 500).sign(*pairs) != 0) < 0.07
    assert (Response.of(noise - strong, strong, 500).sign(*pairs) == -1).all()
