import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from somics._core.som.criteria import somatic_aic, somatic_dimensionality
from somics._core.som.diagnostics import diagnose
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import unit_metaclusters
from somics._core.som.patches import ward_partitions
from somics._core.som.stability import agreement


def test_ward_agrees_with_scikit_learn():
    lattice, vectors = Lattice(8, 9), np.random.default_rng(0).normal(size=(72, 4))
    for k, labels in zip([2, 7, 30], ward_partitions(vectors, np.ones(72), lattice, [2, 7, 30]), strict=True):
        expected = AgglomerativeClustering(k, connectivity=lattice.adjacency).fit_predict(vectors)
        assert adjusted_rand_score(labels, expected) == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 5), st.integers(1, 9), st.sampled_from(["torus", "plane"]), st.floats(0, 1), st.integers(0, 99))
def test_each_metacluster_is_one_piece(half_rows, cols, topology, share, seed):
    lattice, rng = Lattice(2 * half_rows, cols, topology), np.random.default_rng(seed)
    k = 1 + int(share * (lattice.n_units - 1))
    codebook = rng.integers(3, size=(lattice.n_units, 2)).astype(np.float32)
    labels = unit_metaclusters(codebook, rng.poisson(1, lattice.n_units), lattice, [k]).of_unit
    assert labels.max() + 1 == k
    for label in range(k):
        assert connected_components(lattice.adjacency[labels == label][:, labels == label])[0] == 1


def test_somatic_score_follows_its_formula():
    vectors, labels = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30) % 4
    expected = 4 * 4 * 7
    for members in (vectors[labels == label] for label in range(4)):
        expected += (
            len(members) * np.log(((members - members.mean(axis=0)) ** 2).sum(axis=0) + vectors.var(axis=0)).sum()
        )
    np.testing.assert_allclose(somatic_aic(vectors, labels, 7), expected)


def test_somatic_dimensionality_counts_groups_of_cells():
    rng = np.random.default_rng(0)
    codebook, basis = rng.normal(size=(50, 4)), np.eye(4)[np.arange(40) % 4] + rng.normal(0, 0.01, (40, 4))
    assert somatic_dimensionality(codebook, basis) == somatic_dimensionality(codebook @ basis.T, None) == 4


def test_each_diagnostic_fails_on_its_own_fault():
    lattice, codebook = Lattice(12, 12), np.random.default_rng(0).normal(size=(144, 3))
    row, col = np.divmod(np.arange(144), 12)
    tiles = row // 3 * 4 + col // 3

    def failed(labels=tiles, tried=range(2, 40), step=0.1, n_features=430):
        table = diagnose(
            lattice, codebook, np.full(144, step), labels, np.array(tried), np.zeros(labels.max() + 1, bool), n_features
        )
        assert ((table["advice"] == "") == table["passed"]).all()
        return table["check"][~table["passed"]].tolist()

    assert failed() == []
    assert failed(tried=range(2, 17)) == failed(tried=range(16, 30)) == ["k_inside_range"]
    assert failed(labels=np.concatenate([[16, 17, 18], tiles[3:]]), n_features=2000) == ["few_single_units"]
    assert failed(labels=col) == []
    assert failed(labels=col, n_features=100) == ["none_spans_map"]
    assert failed(step=2.4) == ["smooth_map"]


def test_agreement_counts_pairs():
    found = agreement(np.array([0, 0, 0, 1, 1]), np.array([0, 0, -1, 1, 1]), 2)
    np.testing.assert_allclose(found["stability"], [1 / 3, 1])
    np.testing.assert_allclose(found["jaccard"], [2 / 3, 1])
    np.testing.assert_allclose(found["expected"], 2 / 10)
