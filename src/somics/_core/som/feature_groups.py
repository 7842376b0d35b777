"""Metaclusters of the features themselves.

A unit near the border of two programs holds features of both, and each seed draws the borders anew. Grouping the
features by their denoised coordinates avoids that. The map then only shows where each group lies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtri

from somics._core.matrix import indicators
from somics._core.som.batch import Neighborhood
from somics._core.som.criteria import feature_aic, total_variance, used_rank
from somics._core.som.diagnostics import CLEAR_STRENGTH, is_weak, mean_strength
from somics._core.som.kmeans import Partition, best_partitions
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import Metaclusters
from somics._core.som.patches import cluster_means, grow
from somics._core.som.points import Points, best_units, unit_length

_LEAST_WEIGHT = 0.06  # of a feature without signal: enough for such features to get metaclusters of their own
_BREATHS_TO_CHOOSE_SIZE = 30
_BREATHS_AT_ONE_SIZE = 120
_CHANCE_OF_JOINING = 0.15  # that a feature of pure noise is near enough to any of the centroids
_MAX_SEARCH_POINTS = 2000
_MAX_SUMMARISED_POINTS = 50_000
_ROUNDS_TO_SUMMARISE = 2
_MAX_LAST_ROUNDS = 30
_SMOOTHING = 0.7  # unit spacings; gives an empty unit the metacluster around it


@dataclass(frozen=True)
class WeightedPoints:
    """Points × dimensions, and each point's say in where the centroids go."""

    coordinates: np.ndarray
    weights: np.ndarray

    def nearest(self, centroids: np.ndarray) -> np.ndarray:
        """Return each point's nearest centroid, counting only those that get a point."""
        return _without_gaps(best_units(Points(self.coordinates), centroids).unit)

    def centroids(self, labels: np.ndarray) -> np.ndarray:
        """Return the weighted mean of each group."""
        return cluster_means(self.coordinates, self.weights, labels).astype(np.float32)

    def coreset(self, size: int) -> "WeightedPoints":
        """Return at most `size` points that stand for all: the means and total weights of many small clusters."""
        n_points = len(self.weights)
        if n_points <= size:
            return self
        rng = np.random.default_rng(0)
        chosen = rng.permutation(n_points)[:_MAX_SUMMARISED_POINTS]
        sample = WeightedPoints(self.coordinates[chosen], self.weights[chosen])
        centroids = rng.choice(sample.coordinates, size, replace=False, p=sample.weights / sample.weights.sum())
        for _ in range(_ROUNDS_TO_SUMMARISE):
            labels = sample.nearest(centroids)
            centroids = sample.centroids(labels)
        return WeightedPoints(centroids, np.bincount(labels, sample.weights))


@dataclass(frozen=True)
class WeightedFeatures(WeightedPoints):
    """Features of unit length. The direction of a weak one is mostly chance, so it weighs little."""

    strength: np.ndarray

    @classmethod
    def of(cls, coordinates: np.ndarray, strength: np.ndarray) -> Self:
        """Weigh the features by their strength."""
        weights = _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * strength.astype(np.float64) ** 2
        return cls(np.ascontiguousarray(coordinates, dtype=np.float32), weights, strength)


def feature_metaclusters(
    features: WeightedFeatures, units: np.ndarray, lattice: Lattice, sizes: Sequence[int], dimensionality: int | None
) -> Metaclusters:
    """Group the features that are on the map, and give each group a piece of it. `units` is -1 for the others."""
    labels, curve, dimensionality = group_features(features, sizes, dimensionality)
    on_map = units >= 0
    of_feature = np.full(len(units), -1, dtype=np.int32)
    of_feature[on_map] = labels
    return Metaclusters(_pieces_of_map(labels, units[on_map], lattice), curve, dimensionality, of_feature)


def group_features(
    features: WeightedFeatures, sizes: Sequence[int], dimensionality: int | None = None
) -> tuple[np.ndarray, pd.DataFrame, int]:
    """Return each feature's group, the score of each of the `sizes`, and the dimensionality that was used.

    Groups are numbered by their total weight, largest first.
    """
    rank = used_rank(features.coordinates, features.weights)
    dimensionality = dimensionality or rank
    variance = total_variance(features.coordinates, features.weights)
    coreset = features.coreset(max(_MAX_SEARCH_POINTS, 2 * sizes[-1]))
    sizes = sorted({min(size, len(coreset.weights)) for size in sizes})
    # What the coreset hides is unexplained at every size.
    hidden_variance = variance - total_variance(coreset.coordinates, coreset.weights)
    total_weight = coreset.weights.sum()

    def score(partition: Partition) -> float:
        unexplained = (partition.inertia / total_weight + hidden_variance) / max(variance, 1e-12)
        return feature_aic(unexplained, len(partition), rank, dimensionality)

    def search(sizes: Sequence[int], n_breaths: int) -> list[Partition]:
        return best_partitions(coreset.coordinates, coreset.weights, sizes, score, n_breaths)

    scores = [score(partition) for partition in search(sizes, _BREATHS_TO_CHOOSE_SIZE if len(sizes) > 1 else 0)]
    # A fresh search, so that asking for the chosen number gives the same groups.
    (best,) = search([sizes[np.argmin(scores)]], _BREATHS_AT_ONE_SIZE)
    labels = _set_strays_aside(features, _settle(features, best.centroids))
    heaviest_first = np.argsort(-np.bincount(labels, features.weights), kind="stable")
    place = np.argsort(heaviest_first)
    return place[labels].astype(np.int32), pd.DataFrame({"k": sizes, "aic": scores}), dimensionality


def _settle(features: WeightedFeatures, centroids: np.ndarray) -> np.ndarray:
    """Return the labels after Lloyd's iteration on all features. Unlike `kmeans.lloyd`, it uses the threads."""
    labels = features.nearest(centroids)
    for _ in range(_MAX_LAST_ROUNDS):
        before = labels
        labels = features.nearest(features.centroids(before))
        if np.array_equal(labels, before):
            break
    return labels


def _set_strays_aside(features: WeightedFeatures, labels: np.ndarray) -> np.ndarray:
    """Move weak features that resemble their group no more than chance would have it to the nearest group of noise."""
    n_groups = int(labels.max()) + 1
    noise = np.flatnonzero(is_weak(mean_strength(features.strength, labels, n_groups)))
    if not len(noise):
        return labels
    directions = unit_length(features.centroids(labels))
    cosine = np.einsum("ij,ij->i", features.coordinates, directions[labels])
    # The cosine of a random direction is about normal, with a variance of 1 / dimensions.
    by_chance = -ndtri(_CHANCE_OF_JOINING / n_groups) / np.sqrt(directions.shape[1])
    is_stray = (cosine < by_chance) & (features.strength < CLEAR_STRENGTH) & ~np.isin(labels, noise)
    nearest_noise = noise[(features.coordinates @ directions[noise].T).argmax(axis=1)]
    return _without_gaps(np.where(is_stray, nearest_noise, labels))


def _without_gaps(labels: np.ndarray) -> np.ndarray:
    """Renumber the labels so that each one is in use."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _pieces_of_map(labels: np.ndarray, units: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return each unit's group. A group grows in one piece, from where its features are densest."""
    n_groups = int(labels.max()) + 1
    counts = (indicators(units, lattice.n_units).T @ indicators(labels, n_groups)).toarray().astype(np.float32)
    nearby = Neighborhood.gaussian(lattice, _SMOOTHING).smooth(counts).astype(np.float64)
    shares = nearby / nearby.sum(axis=1, keepdims=True).clip(1e-12)
    # Each group starts from a unit of its own, where its features are both many and unmixed.
    _, seeds = linear_sum_assignment((nearby * shares).T, maximize=True)
    return grow(shares, np.eye(n_groups), seeds, lattice).astype(np.int32)
