"""Means over groups of features."""

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block
from somics._core.matrix.matrix import Matrix, Parts


def feature_group_means(matrix: Matrix, codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Return cells × groups means of the observed values, and each cell's sum over all features, in one pass.

    A code of -1 is no group. A cell that has nothing observed in a group gets the mean of the other cells.
    """
    codes = np.where(codes < 0, n_groups, codes).astype(np.int32)
    (means, totals), _ = matrix.scan(_group_means, shared=[codes, np.bincount(codes, minlength=n_groups + 1)])
    unobserved = np.isnan(means)
    if unobserved.any():
        means = np.where(unobserved, np.nansum(means, axis=0) / (~unobserved).sum(axis=0).clip(1), means)
    return means.astype(np.float32, copy=False), totals


def _group_means(block: Block, codes: np.ndarray, sizes: np.ndarray) -> Parts:
    sums, observed = np.zeros((block.shape[0], len(sizes))), np.tile(sizes.astype(np.int32), (block.shape[0], 1))
    _add_by_group(block.indptr, block.indices, block.data, codes, sums, observed)
    means = np.divide(sums, observed, out=np.full(sums.shape, np.nan, dtype=np.float32), where=observed > 0)
    return [means[:, :-1], sums.sum(axis=1)], []


@njit(cache=True, nogil=True)
def _add_by_group(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, codes: np.ndarray, sums: np.ndarray, observed: np.ndarray
) -> None:
    for row in range(len(sums)):
        for entry in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            group = uint64(codes[uint64(indices[entry])])
            if np.isfinite(data[entry]):
                sums[row, group] += data[entry]
            else:
                observed[row, group] -= 1
