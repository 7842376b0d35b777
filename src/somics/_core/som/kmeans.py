"""Weighted k-means that gets close to the best partition, for a range of k at once.

Lloyd's iteration stops in the nearest local optimum, and small changes in the data lead to another. So the search
starts with too many centroids and merges the cheapest pair, step by step. Then it "breathes" (Fritzke 2020): it adds
centroids where the error is large and merges again, which moves them from where they are spare to where they lack.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from somics._core.matrix import row_squares
from somics._core.parallel import progress

_BREATH_DEPTH = 5  # centroids that a breath adds
_ROUNDS_AFTER_ADDING = 4
_ROUNDS_AFTER_MERGING = 2


@dataclass(frozen=True)
class Partition:
    """Centroids, the weight of the points nearest to each, and each point's squared distance from its centroid."""

    centroids: np.ndarray
    mass: np.ndarray
    errors: np.ndarray
    inertia: float  # the weighted sum of the errors

    def __len__(self) -> int:
        return len(self.centroids)


def best_partitions(
    points: np.ndarray, weights: np.ndarray, sizes: Sequence[int], score: Callable[[Partition], float], n_breaths: int
) -> list[Partition]:
    """Return the best partition found for each of the ascending `sizes`. Most effort goes to the lowest `score`.

    The seed is fixed, so the result depends on the points alone.
    """
    rng = np.random.default_rng(0)
    best: dict[int, Partition] = {}

    def merge_down(partition: Partition, smallest: int) -> None:
        while True:
            size = len(partition)
            if size not in best or partition.inertia < best[size].inertia:
                best[size] = partition
            if size <= smallest:
                return
            partition = lloyd(points, weights, _merge_cheapest_pair(partition), _ROUNDS_AFTER_MERGING)

    n_spare = max(sizes[-1] // 4, 20)
    n_start = min(sizes[-1] + n_spare, len(points))
    start = points[rng.choice(len(points), n_start, replace=False, p=weights / weights.sum())]
    merge_down(lloyd(points, weights, start, _ROUNDS_AFTER_ADDING), sizes[0])

    for _ in progress(range(n_breaths), "Metaclustering"):
        leader = min((best[size] for size in sizes), key=score)
        error_share = weights * leader.errors + 1e-30
        newcomers = points[rng.choice(len(points), _BREATH_DEPTH, p=error_share / error_share.sum())]
        inhaled = lloyd(points, weights, np.vstack([leader.centroids, newcomers]), _ROUNDS_AFTER_ADDING)
        merge_down(inhaled, max(len(leader) - 2, sizes[0]))
    return [best[size] for size in sizes]


def lloyd(points: np.ndarray, weights: np.ndarray, centroids: np.ndarray, n_rounds: int) -> Partition:
    """Move each centroid to the mean of its points, `n_rounds` times. One without points stays."""
    centroids = centroids.astype(np.float32)
    for _ in range(n_rounds):
        labels = _nearest(centroids @ points.T, row_squares(centroids).astype(np.float32))
        mass = _move_to_means(points, weights, labels, centroids)
    errors = _squared_errors(points, labels, centroids)
    return Partition(centroids, mass, errors, float(weights @ errors))


@njit(cache=True, nogil=True)
def _nearest(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    """Return each point's nearest centroid c: that with the largest x·c − |c|² / 2, for centroids × points x·c."""
    labels = np.zeros(products.shape[1], dtype=np.int32)
    largest = np.full(products.shape[1], -np.inf, dtype=np.float32)
    for centroid in range(len(products)):
        offset = squared_lengths[centroid] / np.float32(2)
        for point in range(len(labels)):  # without a branch, so that it is vectorised
            closeness = products[centroid, point] - offset
            is_nearer = closeness > largest[point]
            labels[point] = np.int32(centroid) if is_nearer else labels[point]
            largest[point] = closeness if is_nearer else largest[point]
    return labels


@njit(cache=True, nogil=True)
def _move_to_means(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Update the centroids in place, and return the weight of each one's points."""
    sums = np.zeros(centroids.shape)
    mass = np.zeros(len(centroids))
    for point, label in enumerate(labels):
        weight = weights[point]
        mass[label] += weight
        for dim in range(points.shape[1]):
            sums[label, dim] += weight * points[point, dim]
    for label in range(len(centroids)):
        if mass[label] > 0:
            centroids[label] = sums[label] / mass[label]
    return mass


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _squared_errors(points: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    errors = np.empty(len(points))
    for point, label in enumerate(labels):
        error = np.float32(0)
        for dim in range(points.shape[1]):
            error += (points[point, dim] - centroids[label, dim]) ** 2
        errors[point] = error
    return errors


def _merge_cheapest_pair(partition: Partition) -> np.ndarray:
    """Return one centroid fewer. Merging a and b adds |a − b|² · mₐ m_b / (mₐ + m_b) to the inertia (Ward)."""
    centroids = partition.centroids.astype(np.float64)
    mass = partition.mass + 1e-12
    products = centroids @ centroids.T
    squared_distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    cost = squared_distances * np.outer(mass, mass) / np.add.outer(mass, mass)
    np.fill_diagonal(cost, np.inf)
    kept, absorbed = np.unravel_index(cost.argmin(), cost.shape)
    absorbed_share = mass[absorbed] / (mass[kept] + mass[absorbed])
    centroids[kept] += absorbed_share * (centroids[absorbed] - centroids[kept])
    return np.delete(centroids, absorbed, axis=0)
