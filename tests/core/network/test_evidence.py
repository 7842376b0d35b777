import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.matrix import Matrix
from somics._core.network.binding import bound_probability, overlap_clusters
from somics._core.network.covariation import covariation


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(1, 8)), max_size=12))
def test_clusters_are_the_connected_sets_of_overlapping_sites(sites):
    cluster = overlap_clusters(*np.array(sites, dtype=int).reshape(-1, 3).T)
    bases = [{(sequence, start + step) for step in range(width)} for sequence, start, width in sites]
    graph = nx.Graph([(i, j) for i, one in enumerate(bases) for j, other in enumerate(bases) if one & other])
    assert {frozenset(np.flatnonzero(cluster == code)) for code in cluster} == set(
        map(frozenset, nx.connected_components(graph))
    )


def test_bound_probabilities_are_calibrated():
    rng, n_links = np.random.default_rng(0), np.full((4, 4), 500)
    cell = np.repeat(np.arange(16), 500)
    bound = rng.random(len(cell)) < np.select([cell == 0, cell < 4, cell % 4 == 0], [0.6, 0.1, 0.1], 0.01)
    # A tenth of all regions have a chance site; every bound one has a site, which tends to be stronger.
    strength, has_site = rng.normal(2 * bound, 1), bound | (rng.random(len(cell)) < 0.1)
    ratio = np.exp(2 * strength - 2) / 0.1
    probability = bound_probability(ratio[has_site], np.zeros(has_site.sum(), int), cell[has_site], n_links)
    for low, high in (0, 0.2), (0.2, 0.8), (0.8, 1):
        chosen = (probability > low) & (probability <= high)
        assert probability[chosen].mean() == pytest.approx(bound[has_site][chosen].mean(), abs=0.08)


def correlate(counts, group):
    matrix = Matrix(counts)
    return covariation(matrix, matrix.summary(), group, group.max() + 1)


def test_correlations_are_weighted_by_depth_and_leave_the_gene_out():
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(2, size=(80, 12)))
    counts[:, 11] = 0
    group, depth = np.repeat([0, 1, -1], 4), counts.sum(axis=1)
    found, shares = correlate(counts, group), counts / depth[:, None]
    for gene, code in np.ndindex(11, 2):
        others = shares[:, (group == code) & (np.arange(12) != gene)].sum(axis=1)
        cov = np.cov(shares[:, gene], others, aweights=depth)
        assert found.correlation[gene, code] == pytest.approx(cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1]), abs=1e-5)
    assert (found.correlation[11] == 0).all()


def test_a_constant_gene_is_not_taken_for_a_repressor_of_a_large_program():
    rng = np.random.default_rng(0)
    group = np.repeat([0, -1], [30, 70])
    counts = rng.poisson(5 * np.where(group == 0, rng.lognormal(0, 0.8, (2000, 1)), 1))
    found = correlate(counts, group)
    assert found.correlation[30:, 0].max() < -0.3
    assert (np.abs(found.beyond_composition[30:, 0]) < found.least_supported).mean() > 0.95
    assert found.beyond_composition[:30, 0].min() > 0.5
