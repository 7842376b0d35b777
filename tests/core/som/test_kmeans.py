import numpy as np
from sklearn.cluster import KMeans

from somics._core.som.kmeans import best_partitions, lloyd


def blobs(n_blobs, seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n_blobs, 5))
    members = rng.choice(n_blobs, 800, p=rng.dirichlet(np.full(n_blobs, 2)))
    return (centres[members] + rng.normal(0, 0.2, (800, 5))).astype(np.float32), rng.uniform(0.1, 1, 800)


def test_lloyd_agrees_with_scikit_learn():
    points, weights = blobs(6, seed=0)
    expected = KMeans(6, init=points[:6], n_init=1, tol=0).fit(points, sample_weight=weights)
    found = lloyd(points, weights, points[:6], n_rounds=100)
    np.testing.assert_allclose(found.centroids, expected.cluster_centers_, atol=1e-4)
    np.testing.assert_allclose(found.inertia, expected.inertia_, rtol=1e-4)


def test_the_search_is_as_good_as_the_best_of_many_restarts():
    points, weights = blobs(25, seed=1)
    restarts = KMeans(25, n_init=20, random_state=0).fit(points, sample_weight=weights)
    (found,) = best_partitions(points, weights, [25], lambda partition: partition.inertia, n_breaths=30)
    assert found.inertia <= 1.005 * restarts.inertia_
