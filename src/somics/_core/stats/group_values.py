"""How high each group of features is in each cell, measured on the data rather than on a map.

A feature in no group has the code -1. With `folds`, the codes are folds × features, and a cell takes those of its fold.
"""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix import Block, Matrix, Summary, ValueKind, with_data
from somics._core.matrix.groups import group_sums


@dataclass(frozen=True)
class GroupValues:
    """Cells × (groups + 1) values. The last column is of the features in no group."""

    with_rest: np.ndarray
    expected: np.ndarray  # folds × (groups + 1): the same for all cells together
    coverage: np.ndarray  # the features seen in each cell; 0 where the values mean nothing
    folds: np.ndarray | None  # of each cell

    @property
    def values(self) -> np.ndarray:
        """Cells × groups."""
        return self.with_rest[:, :-1]


def shares(
    matrix: Matrix,
    summary: Summary,
    group: np.ndarray,
    n_groups: int,
    depth: np.ndarray | None = None,
    *,
    folds: np.ndarray | None = None,
) -> GroupValues:
    """Return each group's share of a cell's counts or other linear values, or of its `depth`."""
    sums, _ = group_sums(matrix, group, n_groups, folds=folds)
    if depth is None:
        depth = sums.sum(axis=1, dtype=np.float64)
    sums /= np.where(depth > 0, depth, np.inf)[:, None]
    expected = by_group(summary.feature_sum, group, n_groups) / max(summary.feature_sum.sum(), 1e-300)
    return GroupValues(sums, expected, np.where(depth > 0, summary.cell_nonzero, 0), folds)


def observed_means(
    matrix: Matrix, summary: Summary, group: np.ndarray, n_groups: int, *, folds: np.ndarray | None = None
) -> GroupValues:
    """Return each group's mean over the features that were observed in a cell."""
    fold = np.zeros(matrix.shape[0], dtype=int) if folds is None else folds
    sums, missing = group_sums(matrix, group, n_groups, folds=folds)
    if summary.zeros_are_unobserved:
        observed, _ = group_sums(matrix.transform(_stored), group, n_groups, folds=folds)
        feature_observed = summary.feature_nonzero
    else:
        n_members = by_group(np.ones(matrix.shape[1]), group, n_groups).astype(np.float32)
        observed = n_members[fold] - missing
        feature_observed = summary.feature_observed
    expected = by_group(summary.feature_sum, group, n_groups) / by_group(feature_observed, group, n_groups).clip(1)
    # A cell that says nothing of a group gets the common mean, which favours no trait.
    values = np.divide(sums, observed, out=expected.astype(np.float32)[fold], where=observed > 0)
    coverage = observed.sum(axis=1) if summary.kind is ValueKind.SIGNED else summary.cell_nonzero
    return GroupValues(values, expected, coverage, folds)


def by_group(of_features: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
    """Return folds × (groups + 1): the sums of a number that each feature has."""
    columns_by_fold = np.atleast_2d(group) % (n_groups + 1)
    return np.array([np.bincount(columns, of_features, n_groups + 1) for columns in columns_by_fold])


def _stored(block: Block) -> Block:
    return with_data(block, np.ones_like(block.data))
