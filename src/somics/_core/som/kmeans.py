"""Weighted k-means that gets close to the best partition, for a range of k at once.

Lloyd's iteration stops in the nearest local optimum, and small changes in the data lead to another. So the search
starts with too many centroids and merges the cheapest pair, step by step. Then it "breathes" (Fritzke 2020): it adds
centroids where the error is large and merges again, which moves them from where they are spare to where they lack.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from somics._core.parallel import progress
from somics._core.som.nearest import two_nearest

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
            partition = lloyd(
                points, weights, _merge_cheapest_pair(partition.centroids, partition.mass), _ROUNDS_AFTER_MERGING
            )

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
    mass, errors = _lloyd(points, weights, centroids, n_rounds)
    return Partition(centroids, mass, errors, float(weights @ errors))


@njit(cache=True, nogil=True)
def _lloyd(
    points: np.ndarray, weights: np.ndarray, centroids: np.ndarray, n_rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    nearest = np.empty((len(points), 2), dtype=np.int32)
    scores = np.empty((len(points), 2), dtype=np.float32)
    mass = np.zeros(len(centroids))
    for _ in range(n_rounds):
        bias = (centroids * centroids).sum(axis=1) / np.float32(-2)  # the nearest c has the largest x·c − |c|² / 2
        two_nearest(points, centroids, bias, nearest, scores)
        mass = _move_to_means(points, weights, nearest[:, 0], centroids)
    return mass, _squared_errors(points, nearest[:, 0], centroids)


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


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _merge_cheapest_pair(centroids: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Return one centroid fewer. Merging a and b adds |a − b|² · mₐ m_b / (mₐ + m_b) to the inertia (Ward)."""
    mass = mass + 1e-12
    least_cost = np.inf
    kept, absorbed = 0, 1
    for one in range(len(mass)):
        for other in range(one + 1, len(mass)):
            squared_distance = np.float32(0)
            for dim in range(centroids.shape[1]):
                squared_distance += (centroids[one, dim] - centroids[other, dim]) ** 2
            cost = squared_distance * mass[one] * mass[other] / (mass[one] + mass[other])
            if cost < least_cost:
                least_cost = cost
                kept, absorbed = one, other
    absorbed_share = mass[absorbed] / (mass[kept] + mass[absorbed])
    merged = centroids[np.arange(len(mass)) != absorbed]
    for dim in range(centroids.shape[1]):
        merged[kept, dim] += absorbed_share * (centroids[absorbed, dim] - centroids[kept, dim])
    return merged
