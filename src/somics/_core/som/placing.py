"""Features on a map that another program trained."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from somics._core.som.lattice import Lattice
from somics._core.som.points import Points, unit_length
from somics._core.som.space import Space
from somics._core.som.training import Map


def place_features(features: np.ndarray, lattice: Lattice, weights: np.ndarray, metric: str) -> tuple[Map, Space]:
    """Put each of features × samples in the nearest of units × samples."""
    on_map = np.ones(len(features), dtype=bool)
    if metric != "euclidean":
        on_map = np.ptp(features, axis=1) > 0 if metric == "correlation" else features.any(axis=1)
        if not on_map.any():
            raise ValueError(f"No feature varies between the samples, so none has a {metric} with a unit.")
        features = _directions(features[on_map], metric)
        weights = _directions(weights, metric)
    # In double precision, as SOMatic works: single precision would move features between units that nearly tie.
    unit, distance = pairwise_distances_argmin_min(features, weights)
    points = Points(features.astype(np.float32), spherical=metric != "euclidean")
    placed = replace(Map.of(points, lattice, weights.astype(np.float32)), unit=unit, distance=distance)
    return placed, Space(points, on_map, variation=features.var(axis=1) * features.shape[1])


def _directions(vectors: np.ndarray, metric: str) -> np.ndarray:
    return unit_length(vectors - (vectors.mean(axis=1, keepdims=True) if metric == "correlation" else 0))
