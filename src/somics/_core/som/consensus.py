"""Metaclusters of the features themselves, as the consensus of many runs of k-means.

Units cut across the borders between programs, and each map cuts differently. Grouping the features avoids that, and
the consensus avoids the local optima of a single run. All seeds here are fixed, so the map's own plays no part.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from somics._core.parallel import progress
from somics._core.som.batch import Neighborhood
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import Metaclusters, find_metaclusters
from somics._core.som.points import Points, best_units, unit_length
from somics._core.som.profiles import membership
from somics._core.som.regions import grow
from somics._core.som.space import Space
from somics._core.som.training import DEFAULT_EPOCHS, Recipe, train

_N_RUNS = 30
_ROUNDS_PER_RUN = 30
_LAST_ROUNDS = 100
_MAX_POINTS_PER_RUN = 20_000
_MAX_POINTS_IN_TREE = 2500
_LEAST_WEIGHT = 1e-3
_SMOOTHING = 0.7  # unit spacings; gives an empty unit the metacluster around it


def consensus_metaclusters(
    space: Space,
    lattice: Lattice,
    units: np.ndarray,
    sizes: Sequence[int],
    *,
    criterion: str = "aic",
    dimensionality: int | str | None = None,
) -> Metaclusters:
    """Group the features of a denoised space, and give each group a piece of the map on which they have `units`.

    The number of groups is chosen among `sizes` as usual, but on a map with a fixed seed.
    """
    reference, _, _ = train(space.points, lattice, Recipe("batch", DEFAULT_EPOCHS["batch"], 1, 1.0), seed=0)
    chosen = find_metaclusters(
        reference.codebook,
        reference.density,
        lattice,
        sizes,
        criterion=criterion,
        dimensionality=dimensionality,
        basis=space.basis,
    )
    labels = consensus_labels(space, chosen.n_clusters)
    of_unit = _pieces_of_map(labels, units[space.on_map], lattice)
    of_feature = np.full(len(units), -1, dtype=np.int32)
    of_feature[space.on_map] = labels
    return replace(chosen, of_unit=of_unit, of_feature=of_feature)


def consensus_labels(space: Space, n_clusters: int) -> np.ndarray:
    """Return each point's group, of at most `n_clusters`. Features with little signal have little say in the runs."""
    points = space.points
    strength = np.ones(len(points)) if space.strength is None else space.strength
    weights = strength.astype(np.float64) ** 2 + _LEAST_WEIGHT
    n_clusters = min(n_clusters, len(points))
    if n_clusters == 1:
        return np.zeros(len(points), dtype=np.int32)
    rng = np.random.default_rng(0)
    anchors, anchor_weights = _sample(points, weights, max(_MAX_POINTS_IN_TREE, 2 * n_clusters), rng)
    together = np.zeros((len(anchors), len(anchors)), dtype=np.uint8)
    for _run in progress(range(_N_RUNS), "Consensus"):
        seen, seen_weights = _sample(points, weights, _MAX_POINTS_PER_RUN, rng)
        start = _spread_start(seen, seen_weights, n_clusters, rng)
        labels = best_units(anchors, _kmeans(seen, seen_weights, start, _ROUNDS_PER_RUN)).unit
        together += labels[:, None] == labels

    # The root of the share of runs that part two points is a Euclidean distance, as Ward's method needs.
    tree = linkage(np.sqrt(1 - squareform(together, checks=False) / _N_RUNS), method="ward")
    agreed = fcluster(tree, n_clusters, criterion="maxclust") - 1
    # Now all features count alike. Spare groups then go to those without signal, instead of halving a program.
    centroids = _kmeans(points, np.ones(len(points)), _centroids(anchors, anchor_weights, agreed), _LAST_ROUNDS)
    return pd.factorize(best_units(points, centroids).unit)[0].astype(np.int32)


def _sample(points: Points, weights: np.ndarray, size: int, rng: np.random.Generator) -> tuple[Points, np.ndarray]:
    """Return all points with their weights or, of more than `size`, a draw by weight and how often each came up."""
    if len(points) <= size:
        return points, weights
    drawn, counts = np.unique(rng.choice(len(points), size, p=weights / weights.sum()), return_counts=True)
    return points.take(drawn), counts.astype(np.float64)


def _spread_start(points: Points, weights: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return the centres of k-means++."""
    from sklearn.cluster import kmeans_plusplus  # slow to import, and needed only here

    size = min(n_clusters, len(points))
    return kmeans_plusplus(points.dense(), size, sample_weight=weights, random_state=int(rng.integers(2**31)))[0]


def _kmeans(points: Points, weights: np.ndarray, centroids: np.ndarray, max_rounds: int) -> np.ndarray:
    """Return the centroids of weighted k-means on the sphere. One that loses all its points is dropped."""
    labels = np.full(len(points), -1)
    for _ in range(max_rounds):
        before = labels
        labels = best_units(points, centroids).unit
        if np.array_equal(labels, before):
            break
        centroids = _centroids(points, weights, labels)
    return centroids


def _centroids(points: Points, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = sp.csc_array((weights.astype(np.float32), labels, np.arange(len(labels) + 1)))
    return unit_length((members @ points.values)[np.bincount(labels) > 0])


def _pieces_of_map(labels: np.ndarray, units: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return each unit's group. A group grows in one piece, from where its features are densest."""
    n_groups = int(labels.max()) + 1
    counts = (membership(units, lattice.n_units).T @ membership(labels, n_groups)).toarray().astype(np.float32)
    nearby = Neighborhood.gaussian(lattice, _SMOOTHING).smooth(counts).astype(np.float64)
    shares = nearby / nearby.sum(axis=1, keepdims=True).clip(1e-12)
    _, seeds = linear_sum_assignment((nearby * shares).T, maximize=True)
    return grow(shares, np.eye(n_groups), seeds, lattice).astype(np.int32)
