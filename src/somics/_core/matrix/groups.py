"""Sums, means and counts over features and groups of them. A feature in no group has the code -1."""

import numpy as np
import scipy.sparse as sp
from numba import njit, uint64

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.matrix import Matrix


def indicators(codes: np.ndarray, n_groups: int | None = None) -> sp.csr_array:
    """Return items × groups, with a 1 for each item's group."""
    items = np.flatnonzero(codes >= 0)
    shape = (len(codes), int(codes.max()) + 1 if n_groups is None else n_groups)
    return sp.csr_array((np.ones(len(items)), (items, codes[items])), shape=shape)


def group_sums(
    matrix: Matrix, codes: np.ndarray, n_groups: int, *, folds: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return cells × (groups + 1): the sums of observed values, and the numbers of NaN. The last column is no group.

    With `folds`, the `codes` are folds × features, and each cell is summed by those of its fold.
    """
    columns = _as_columns(codes, n_groups)
    folds = np.zeros(matrix.shape[0], dtype=np.int64) if folds is None else folds
    sums, missing = matrix.map_blocks(_block_sums, per_cell=[folds], shared=[columns, n_groups + 1]).by_cell
    return sums, missing


def sums_by_group(block: Block, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the sums of `group_sums` for one block, without the last column."""
    one_fold = np.zeros(block.shape[0], dtype=np.int64)
    sums, _ = _block_sums(block, one_fold, _as_columns(codes, n_groups), n_groups + 1).by_cell
    return sums[:, :-1]


def _as_columns(codes: np.ndarray, n_groups: int) -> np.ndarray:
    columns = np.array(codes, dtype=np.int32, ndmin=2)
    columns[columns < 0] = n_groups
    return columns


def group_means(matrix: Matrix, codes: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Return cells × groups means of the observed values, and each cell's sum over all features.

    A cell that has nothing observed in a group gets the mean of the other cells.
    """
    sums, missing = group_sums(matrix, codes, n_groups)
    totals = sums.sum(axis=1, dtype=np.float64)
    sizes = np.bincount(codes % (n_groups + 1), minlength=n_groups + 1)
    # In place, as cells × units can be large.
    observed = np.subtract(sizes, missing, out=missing)
    common_mean = sums.sum(axis=0, dtype=np.float64) / observed.sum(axis=0).clip(1)
    means = np.divide(sums, observed, out=sums, where=observed > 0)
    np.copyto(means, common_mean, where=observed == 0)
    return means[:, :-1], totals


def count_above(matrix: Matrix, limit: float) -> np.ndarray:
    """Return in how many cells each feature is above a limit. NaN never is."""
    (n_above,) = matrix.map_blocks(_count_above, shared=[limit]).totals
    return n_above


def _count_above(block: Block, limit: float) -> Parts:
    above = np.bincount(block.indices[block.data > limit], minlength=block.shape[1])
    if limit < 0:  # the zeros, which are not stored, count too
        above += block.shape[0] - np.bincount(block.indices, minlength=block.shape[1])
    return Parts(totals=[above])


def _block_sums(block: Block, folds: np.ndarray, codes: np.ndarray, n_columns: int) -> Parts:
    sums = np.zeros((block.shape[0], n_columns))
    missing = np.zeros((block.shape[0], n_columns), dtype=np.int32)
    _add_by_group(block.indptr, block.indices, block.data, folds, codes, sums, missing)
    return Parts(by_cell=[sums.astype(np.float32), missing])


@njit(cache=True, nogil=True)
def _add_by_group(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    folds: np.ndarray,
    codes_by_fold: np.ndarray,
    sums: np.ndarray,
    missing: np.ndarray,
) -> None:
    for row in range(len(sums)):
        codes = codes_by_fold[folds[row]]
        for entry in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            group = uint64(codes[uint64(indices[entry])])
            if np.isfinite(data[entry]):
                sums[row, group] += data[entry]
            else:
                missing[row, group] += 1
