import numpy as np
import pytest
import scipy.sparse as sp

from somics._core.matrix import Matrix, ScaledMatrix, scaled, truncated_svd
from somics._core.parallel import threads
from support.storage import STORAGE


@pytest.fixture
def counts():
    return np.random.default_rng(0).poisson(0.7, (300, 90)).astype(np.float32)


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_the_same_bits(storage, counts, tmp_path):
    rng = np.random.default_rng(1)
    right, left = rng.normal(size=(90, 40)), rng.normal(size=(300, 3))
    reference, matrix = Matrix(sp.csr_array(counts)), Matrix(STORAGE[storage](counts, tmp_path))
    with threads(2):
        products = matrix.dot(right), matrix.tdot(left)
        np.testing.assert_array_equal(matrix.columns(np.array([7, 2])).cached().to_csr().toarray(), counts[:, [7, 2]])
        np.testing.assert_array_equal(matrix.summary().feature_sum, counts.sum(axis=0))
    np.testing.assert_array_equal(products[0], reference.dot(right))
    np.testing.assert_array_equal(products[1], reference.tdot(left))
    np.testing.assert_allclose(products[0], counts @ right, atol=1e-4)
    np.testing.assert_allclose(products[1], counts.T @ left, atol=1e-4)


def test_unsorted_input_is_left_untouched(counts):
    values = STORAGE["unsorted"](counts, None)
    indices = values.indices.copy()
    Matrix(values).summary()
    np.testing.assert_array_equal(values.indices, indices)


def test_summary_finds_constant_missing_and_infinite_features(counts):
    counts[:, 0], counts[:, 1], counts[:5, 2], counts[0, 3] = 0, 0.1, np.nan, -np.inf
    summary = Matrix(counts).summary()
    assert summary.infinite.tolist() == [3]
    assert summary.constant[[0, 1, 2, 4]].tolist() == [True, True, False, False]
    assert summary.feature_missing[2] == 5
    assert summary.feature_sum[2] == np.nansum(counts[:, 2])


@pytest.mark.parametrize("shape", [(400, 700), (700, 400), (6, 500), (500, 6), (40, 41)])
def test_svd_of_a_scaled_matrix_agrees_with_numpy(shape, monkeypatch):
    monkeypatch.setattr(scaled, "_COLUMNS_AT_A_TIME", 256)
    monkeypatch.setattr(scaled, "_COLUMNS_OF_A_LONE_BLOCK", 256)
    rng = np.random.default_rng(2)
    values = rng.poisson(rng.gamma(1, size=(shape[0], 5)) @ rng.gamma(1, size=(5, shape[1])))
    cell_scale, feature_scale, by_cell, by_feature = (rng.uniform(0.5, 2, n) for n in shape * 2)
    matrix = ScaledMatrix(Matrix(values), cell_scale, feature_scale, (by_cell, by_feature))
    dense = cell_scale[:, None] * (values - np.outer(by_cell, by_feature)) * feature_scale
    cells, singular, features = np.linalg.svd(dense, full_matrices=False)

    svd = truncated_svd(matrix, 10)

    n = min(10, *shape)
    signs = np.sign(cells[np.abs(cells).argmax(axis=0), np.arange(len(singular))])[:n]
    np.testing.assert_allclose(svd.values, singular[:n], rtol=1e-3)
    np.testing.assert_allclose(svd.cells, cells[:, :n] * signs, atol=5e-3)
    np.testing.assert_allclose(matrix.tdot(svd.cells) / svd.values, features[:n].T * signs, atol=5e-3)


@pytest.mark.parametrize("rank", [0, 3])
def test_svd_returns_no_more_than_the_rank(rank):
    rng = np.random.default_rng(3)
    values = rng.normal(size=(500, rank)) @ rng.normal(size=(rank, 600))
    svd = truncated_svd(ScaledMatrix(Matrix(values), np.ones(500), np.ones(600)), 10)
    np.testing.assert_allclose(svd.values, np.linalg.svd(values, compute_uv=False)[:rank], rtol=1e-4)
