"""Dividing a lattice into connected patches of similar units."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp
from numba import njit

from somics._core.matrix import row_squares
from somics._core.som.lattice import Lattice

_MAX_ROUNDS = 8


def ward_partitions(
    vectors: np.ndarray, weights: np.ndarray, lattice: Lattice, sizes: Sequence[int]
) -> Iterator[np.ndarray]:
    """Yield labels for each number of patches, from one run of Ward's method in which only neighbours merge."""
    kept, absorbed = _ward_merges(vectors, weights, lattice.neighbors)
    for n_patches in sizes:
        root = np.arange(lattice.n_units)
        root[absorbed[: lattice.n_units - n_patches]] = kept[: lattice.n_units - n_patches]
        while not np.array_equal(root[root], root):  # follow each chain of merges to its end
            root = root[root]
        yield np.unique(root, return_inverse=True)[1]


def _ward_merges(vectors: np.ndarray, weights: np.ndarray, neighbors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs in the order of merging. scikit-learn's version takes no weights."""
    unit, side = np.nonzero(neighbors > np.arange(len(neighbors))[:, None])
    merges = np.empty((2, len(neighbors) - 1), dtype=np.int64)
    _merge(vectors.copy(), weights.copy(), unit.copy(), neighbors[unit, side], np.empty(len(unit)), merges)
    return merges[0], merges[1]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _squared_distance(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    total = 0.0
    for dim in range(first.shape[1]):
        total += (first[i, dim] - second[j, dim]) ** 2
    return total


@njit(cache=True, nogil=True)
def _merge(
    means: np.ndarray, weights: np.ndarray, left: np.ndarray, right: np.ndarray, cost: np.ndarray, merges: np.ndarray
) -> None:
    n_edges = len(left)
    kept = -1
    absorbed = -1
    for step in range(merges.shape[1]):
        # One sweep renames the absorbed patch, drops inner edges, reprices those that changed and finds the cheapest.
        n_left = 0
        cheapest = 0
        for edge in range(n_edges):
            a = kept if left[edge] == absorbed else left[edge]
            b = kept if right[edge] == absorbed else right[edge]
            if a == b:
                continue
            price = cost[edge]
            if step == 0 or kept in (a, b):
                # Ward's criterion: what the merge adds to the sum of squares.
                reduced_weight = weights[a] * weights[b] / (weights[a] + weights[b])
                price = reduced_weight * _squared_distance(means, a, means, b)
            left[n_left] = a
            right[n_left] = b
            cost[n_left] = price
            if price < cost[cheapest]:
                cheapest = n_left
            n_left += 1
        n_edges = n_left
        kept = left[cheapest]
        absorbed = right[cheapest]
        merges[0, step] = kept
        merges[1, step] = absorbed
        weights[kept] += weights[absorbed]
        for dim in range(means.shape[1]):
            gap = means[absorbed, dim] - means[kept, dim]
            means[kept, dim] += gap * weights[absorbed] / weights[kept]


def refine(vectors: np.ndarray, weights: np.ndarray, lattice: Lattice, labels: np.ndarray) -> np.ndarray:
    """Run k-means in which each patch regrows from its unit nearest the centroid, so that it stays in one piece."""
    best = labels
    least = np.inf
    for _ in range(_MAX_ROUNDS):
        centroids = cluster_means(vectors, weights, labels)
        misfit = row_squares(vectors - centroids[labels])
        inertia = weights @ misfit
        if inertia >= least * (1 - 1e-4):
            break
        best = labels
        least = inertia
        order = np.argsort(misfit, kind="stable")
        _, first_of_patch = np.unique(labels[order], return_index=True)
        seeds = order[first_of_patch]
        labels = grow(vectors, centroids, seeds, lattice)
    return best


def grow(vectors: np.ndarray, centroids: np.ndarray, seeds: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return each unit's patch, where each patch spreads from its seed to the units nearest its centroid."""
    labels = np.full(lattice.n_units, -1)
    _grow(vectors, centroids, seeds, lattice.neighbors, labels, np.full(len(labels), np.inf))
    return labels


def cluster_means(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the weighted mean vector of each cluster."""
    members = sp.csc_array((weights, labels, np.arange(len(labels) + 1)))
    return members @ vectors / np.bincount(labels, weights)[:, None]


@njit(cache=True, nogil=True)
def _grow(
    vectors: np.ndarray,
    centroids: np.ndarray,
    seeds: np.ndarray,
    neighbors: np.ndarray,
    labels: np.ndarray,
    offer: np.ndarray,
) -> None:
    """Hand out the units one by one: always the one that is nearest to the centroid of a patch that it touches."""
    frontier = [(-1.0, seeds[patch], patch) for patch in range(len(seeds))]
    heapq.heapify(frontier)
    while frontier:
        _, unit, patch = heapq.heappop(frontier)
        if labels[unit] >= 0:
            continue
        labels[unit] = patch
        for side in range(6):
            other = neighbors[unit, side]
            if other >= 0 and labels[other] < 0:
                distance = _squared_distance(vectors, other, centroids, patch)
                if distance < offer[other]:
                    offer[other] = distance
                    heapq.heappush(frontier, (distance, other, patch))
