import numpy as np

from somics._core.matrix import Matrix, ScaledMatrix, biwhiten, denoise


def test_biwhitening_agrees_with_a_dense_calculation():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.lognormal(0, 0.5, 120), rng.lognormal(0, 1, 80))).astype(np.float32)
    matrix = Matrix(counts)
    whitened = biwhiten(matrix, matrix.summary(), n_passes=30).dot(np.eye(80))

    depth = counts.sum(axis=1, keepdims=True)
    logs = np.log1p(counts / depth * np.median(depth))
    expected = logs - np.outer(logs.sum(axis=1), logs.sum(axis=0)) / logs.sum()
    for _ in range(30):
        expected /= np.sqrt(np.mean(expected**2, axis=1, keepdims=True))
        expected /= np.sqrt(np.mean(expected**2, axis=0))
    np.testing.assert_allclose(whitened, expected, atol=2e-3)


def test_planted_components_are_counted_and_their_reliability_is_right():
    rng = np.random.default_rng(1)
    n_cells, n_features = 400, 1500
    cells = np.linalg.qr(rng.normal(size=(n_cells, 3))).Q
    loadings = rng.normal(size=(n_features, 3)) * [3, 1.5, 1]
    values = cells @ loadings.T + rng.normal(size=(n_cells, n_features))
    values /= values.std()
    found = denoise(ScaledMatrix(Matrix(values), np.ones(n_cells), np.ones(n_features)), 10)

    assert found.n_signal == 3
    shared_variance = [np.corrcoef(values.T @ found.cells[:, k], loadings[:, k])[0, 1] ** 2 for k in range(3)]
    np.testing.assert_allclose(found.reliability[:3], shared_variance, atol=0.06)
    assert not found.shrinkage[3:].any()
