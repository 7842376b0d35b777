"""How high each group of features is in each cell, measured on the data rather than on a map."""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix import Block, Matrix, Summary, ValueKind, with_data
from somics._core.matrix.groups import group_sums
from somics._core.matrix.normalize import undo_log

_STRENGTH_OF_NOISE = 0.15  # strength stops at 0, so its mean over pure noise is about this


@dataclass(frozen=True)
class Profiles:
    """Values to test, with what `contrast_tests` needs to know of their noise."""

    values: np.ndarray  # cells × groups
    overall: np.ndarray  # each cell's mean over all features
    coverage: np.ndarray  # the features seen in each cell; 0 where the values mean nothing
    unit_noise: np.ndarray  # of each group
    ratio_scale: bool  # whether a fold change of the values means something


def shares(
    matrix: Matrix, summary: Summary, group: np.ndarray, n_groups: int, depth: np.ndarray | None = None
) -> Profiles:
    """Return each group's share of a cell's counts, or of its `depth`. A feature in no group has `group` -1."""
    linear = matrix.transform(undo_log) if summary.kind is ValueKind.LOG else matrix
    sums, _ = group_sums(linear, group, n_groups)
    overall = summary.cell_sum / matrix.shape[1]
    if depth is None:
        depth = sums.sum(axis=1, dtype=np.float64)
    else:
        overall /= np.where(depth > 0, depth, np.inf)
    sums /= np.where(depth > 0, depth, np.inf)[:, None]
    values = sums[:, :-1]
    # A share of n reads has a variance of at most share / n, and each feature that is seen took a read.
    return Profiles(values, overall, np.where(depth > 0, summary.cell_nonzero, 0), values.mean(axis=0), True)


def levels(matrix: Matrix, summary: Summary, group: np.ndarray, n_groups: int) -> Profiles:
    """Return each group's mean over the features that were observed in a cell."""
    signed, sizes = summary.kind is ValueKind.SIGNED, np.bincount(group % (n_groups + 1), minlength=n_groups + 1)
    sums, missing = group_sums(matrix, group, n_groups)
    observed = sizes.astype(np.float32) - missing
    if summary.zeros_are_unobserved:
        observed = group_sums(matrix.transform(_stored), group, n_groups)[0]
    # A cell that says nothing of a group gets the common mean, which favours no trait.
    common = sums.sum(axis=0, dtype=np.float64) / np.maximum(observed.sum(axis=0), 1)
    values = np.divide(sums, observed, out=np.tile(common.astype(np.float32), (len(sums), 1)), where=observed > 0)
    n_observed = observed.sum(axis=1)
    return Profiles(
        values=values[:, :-1],
        overall=summary.cell_sum / np.maximum(n_observed, 1),
        coverage=n_observed if signed else summary.cell_nonzero,
        unit_noise=np.full(n_groups, np.inf if signed else 0),
        ratio_scale=summary.kind in {ValueKind.COUNTS, ValueKind.LINEAR},
    )


def without_selection(profiles: Profiles, basis: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Return the values without what each group owes to how its members were chosen.

    Features are grouped by their loadings on `basis`, so even pure noise adds up along it, and follows any trait that
    the basis follows. Of a group's variation along the basis, only the share that its mean `strength` tells is kept.
    """
    seen = profiles.coverage > 0
    basis = basis[seen]
    basis -= basis.mean(axis=0)
    signal = ((strength - _STRENGTH_OF_NOISE) / (1 - _STRENGTH_OF_NOISE)).clip(0, 1)
    slopes = np.linalg.pinv(basis.T @ basis, rtol=1e-5, hermitian=True) @ (basis.T @ profiles.values[seen])
    values = profiles.values.copy()
    values[seen] -= basis @ (slopes * (1 - signal)).astype(np.float32)
    return values


def depth_error(profiles: Profiles, basis: np.ndarray, n_noisy: np.ndarray) -> np.ndarray:
    """Return the variance of the slope on log coverage that each group can owe to how its members were chosen.

    Features are grouped by their loadings on `basis` (cells × components), noise included. As far as the basis follows
    coverage, the chance slopes of a group's `n_noisy` features' worth of noise point the same way, and do not cancel.
    """
    seen = profiles.coverage > 0
    depth = np.log(profiles.coverage[seen])
    depth -= depth.mean()
    if (spread := depth @ depth) < 1e-9:
        return np.zeros(len(n_noisy))
    basis = basis[seen] - basis[seen].mean(axis=0, dtype=np.float64)
    overlap = depth @ basis
    explained = overlap @ np.linalg.pinv(basis.T @ basis, hermitian=True) @ overlap / spread
    sampling = np.minimum(profiles.unit_noise * np.mean(1 / profiles.coverage[seen]), profiles.values.var(axis=0))
    return explained * n_noisy * sampling / spread


def _stored(block: Block) -> Block:
    return with_data(block, np.ones_like(block.data))
