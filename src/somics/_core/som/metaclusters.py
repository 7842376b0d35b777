"""Metaclusters: connected groups of similar units, and how many of them to make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from somics._core.matrix import Matrix, ScaledMatrix, truncated_svd
from somics._core.parallel import progress, thread_map
from somics._core.som.criteria import somatic_aic, unit_aic, used_rank
from somics._core.som.lattice import Lattice
from somics._core.som.patches import refine, ward_partitions

CRITERIA = ("aic", "somatic")
MAX_METACLUSTERS = 2000
_LARGEST_DEFAULT_K = 100
_MAX_DIMS = 64
_EMPTY_UNIT_WEIGHT = 0.1


@dataclass(frozen=True)
class Metaclusters:
    """Each unit's metacluster, and the score of each number that was tried (`k`, `aic`)."""

    of_unit: np.ndarray
    curve: pd.DataFrame
    dimensionality: int
    of_feature: np.ndarray | None = None  # where features were grouped themselves; -1 off the map

    @property
    def n_clusters(self) -> int:
        """The number of metaclusters."""
        return int(self.of_unit.max()) + 1

    def of_features(self, units: np.ndarray) -> np.ndarray:
        """Return the metaclusters of features on these units, and -1 for those off the map."""
        if self.of_feature is not None:
            return self.of_feature
        return np.where(units >= 0, self.of_unit[units], -1)


def candidate_sizes(n_clusters: int | Sequence[int] | None, n_units: int, n_features: int) -> list[int]:
    """Return the numbers of metaclusters to try. By default, from 2 up to a third of the units, at most 100."""
    if n_clusters is None:
        a_third = min(n_units, n_features) // 3
        top = min(max(a_third, 2), _LARGEST_DEFAULT_K, n_units)
        return list(range(min(2, top), top + 1))
    asked = [n_clusters] if isinstance(n_clusters, int | np.integer) else n_clusters
    if not isinstance(asked, range | list | np.ndarray):
        raise TypeError(f"n_clusters must be None, an integer or a range such as range(20, 51), not {n_clusters!r}.")
    limit = min(n_units, MAX_METACLUSTERS)
    if not 0 < len(asked) <= MAX_METACLUSTERS or min(asked) < 1 or min(asked) > limit:
        raise ValueError(f"A map of {n_units} units can have 1 to {limit} metaclusters, not {n_clusters!r}.")
    return sorted({int(size) for size in asked if size <= limit})


def unit_metaclusters(
    codebook: np.ndarray,
    density: np.ndarray,
    lattice: Lattice,
    sizes: Sequence[int],
    *,
    criterion: str = "aic",
    dimensionality: int | None = None,
) -> Metaclusters:
    """Divide the map for each size and keep the best. Units weigh as much as the features that they hold."""
    weights = density + _EMPTY_UNIT_WEIGHT
    vectors = _few_dimensions(codebook)
    rank = used_rank(vectors, weights)
    n_dims = dimensionality or rank

    def divide(start: np.ndarray) -> tuple[np.ndarray, float]:
        labels = refine(vectors, weights, lattice, start)
        if criterion == "somatic":
            return labels, somatic_aic(codebook, labels, n_dims)
        return labels, unit_aic(vectors, weights, labels, rank, n_dims)

    divisions = thread_map(divide, ward_partitions(vectors, weights, lattice, sizes))
    labels, scores = zip(*progress(divisions, "Metaclustering", len(sizes)), strict=True)
    in_lattice_order, _ = pd.factorize(labels[np.argmin(scores)])
    return Metaclusters(in_lattice_order.astype(np.int32), pd.DataFrame({"k": sizes, "aic": scores}), n_dims)


def _few_dimensions(codebook: np.ndarray) -> np.ndarray:
    """Return the unit vectors or, if there is a dimension for each of many cells, their principal components."""
    if codebook.shape[1] <= _MAX_DIMS:
        return np.ascontiguousarray(codebook, dtype=np.float64)
    centred = Matrix(codebook - codebook.mean(axis=0)).cached()
    unscaled = ScaledMatrix(centred, np.ones(len(codebook)), np.ones(codebook.shape[1]))
    svd = truncated_svd(unscaled, _MAX_DIMS // 2, tolerance=1e-2, max_steps=6)
    return svd.cells * svd.values if len(svd.values) else np.zeros((len(codebook), 1))
