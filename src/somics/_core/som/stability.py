"""How well a grouping of features is kept by another."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from somics._core.matrix import Matrix, Values, indicators
from somics._core.parallel import progress
from somics._core.som.feature_groups import WeightedFeatures, group_features
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import unit_metaclusters
from somics._core.som.space import feature_space
from somics._core.som.training import Recipe, train


def resampled_metaclusters(
    values: Values,
    lattice: Lattice,
    recipe: Recipe,
    *,
    metric: str,
    representation: np.ndarray | None,
    n_clusters: int,
    by_features: bool,
    n_runs: int,
    cell_fraction: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yield each feature's metacluster, or -1, on new maps of cells that are drawn without replacement."""
    loaded = values.matrix.to_csr()
    n_cells, n_features = loaded.shape
    for _run in progress(range(n_runs), "Stability"):
        cells = np.sort(rng.choice(n_cells, int(np.ceil(cell_fraction * n_cells)), replace=False))
        matrix = Matrix(loaded[cells]).cached()
        drawn = Values.of(matrix, matrix.summary(), values.encoding)
        embedding = None if representation is None else representation[cells]
        space = feature_space(drawn.matrix, metric, embedding, drawn.summary)
        labels = np.full(n_features, -1)
        if by_features and space.strength is not None:
            features = WeightedFeatures.of(space.points.dense(), space.strength)
            labels[space.on_map], _, _ = group_features(features, [n_clusters])
        else:
            trained, _, _ = train(space.points, lattice, recipe, int(rng.integers(2**63)))
            found = unit_metaclusters(trained.codebook, trained.density, lattice, [n_clusters])
            labels[space.on_map] = found.of_features(trained.unit)
        yield labels


def mean_agreement(labels: np.ndarray, others: Iterable[np.ndarray], n_groups: int) -> pd.DataFrame:
    """Return a row for each group of `labels`: the mean of its `agreement` with the other groupings."""
    runs = [pd.DataFrame(agreement(labels, other, n_groups)) for other in others]
    return pd.concat(runs).groupby(level=0).mean().reset_index(drop=True)


def agreement(labels: np.ndarray, other: np.ndarray, n_groups: int) -> dict[str, np.ndarray]:
    """Compare each group of `labels` with `other`, where -1 is a feature that stands alone.

    `stability` is the share of the group's pairs that are still together, `expected` the share of all pairs that are,
    and `jaccard` its best overlap with one group of `other`.
    """
    sizes = np.bincount(labels, minlength=n_groups)
    # groups × other groups: the features in both
    shared = (indicators(labels, n_groups).T @ indicators(other, other.max(initial=0) + 1)).toarray()
    other_sizes = shared.sum(axis=0)
    pairs_kept = _pairs(shared).sum(axis=1) / _pairs(sizes).clip(1)
    by_chance = _pairs(other_sizes).sum() / max(_pairs(sizes.sum()), 1)
    union = sizes[:, None] + other_sizes - shared
    return {
        "stability": np.where(sizes > 1, pairs_kept, sizes),  # a group of one cannot fall apart
        "expected": np.full(n_groups, by_chance),
        "jaccard": (shared / union.clip(1)).max(axis=1),
    }


def _pairs(size: np.ndarray | np.integer) -> np.ndarray:
    return np.multiply(size, size - 1) / 2
