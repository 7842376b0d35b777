"""Pearson correlation over cells, for chosen pairs of features of two sparse matrices."""

import numpy as np
from numba import njit
from scipy.linalg import orth

from somics._core.matrix import Block, Matrix, Parts, ValueKind

_ROUNDING = 1e-10  # a variance below this share of the sum of squares is that of a constant


def pair_correlations(
    left: Matrix, right: Matrix, left_features: np.ndarray, right_features: np.ndarray, right_cells: np.ndarray
) -> np.ndarray:
    """Correlate each pair over the cells in which both are observed, allowing for depth; 0 if either is constant.

    It is the partial correlation given each cell's sum in both matrices, or the plain one if either holds signed
    values, which have no depth. `right_cells` gives the row in `right` of each row of `left`, or -1. `left` is read in
    blocks, and only its nonzero values cost time. Of `right`, the features that are in a pair are held in memory.
    """
    order = np.argsort(left_features, kind="stable")
    first_pair = np.searchsorted(left_features[order], np.arange(left.shape[1] + 1))
    used, partner = np.unique(right_features[order], return_inverse=True)
    shared = [right.columns(used).to_csr(), first_pair, partner]
    by_pair, by_partner = left.map_blocks(_block_sums, per_cell=[right_cells], shared=shared).totals

    sum_x, sum_xx, sum_xy = by_pair[:, :3].T
    n_cells, sum_y, sum_yy = (by_partner[partner] - by_pair[:, 3:]).T
    n_cells = np.maximum(n_cells, 1)
    # Sums of squares and products about the means, less the part that lies along the cells' depths.
    left_depth, right_depth = _along_depth(left, right, right_cells)
    depth_x = left_depth[left_features[order]]
    depth_y = right_depth[right_features[order]]
    spread_x = sum_xx - sum_x**2 / n_cells - (depth_x**2).sum(axis=1)
    spread_y = sum_yy - sum_y**2 / n_cells - (depth_y**2).sum(axis=1)
    product = sum_xy - sum_x * sum_y / n_cells - (depth_x * depth_y).sum(axis=1)

    varies = (spread_x > _ROUNDING * sum_xx) & (spread_y > _ROUNDING * by_partner[partner, 2])
    correlation = np.zeros(len(order))
    correlation[order[varies]] = product[varies] / np.sqrt((spread_x * spread_y)[varies])
    return correlation.clip(-1, 1)


def _along_depth(left: Matrix, right: Matrix, right_cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each side's features × axes: their projections on an orthonormal basis of both sides' depths."""
    left_summary = left.summary()
    right_summary = right.summary()
    if ValueKind.SIGNED in (left_summary.kind, right_summary.kind):
        return np.zeros((left.shape[1], 0)), np.zeros((right.shape[1], 0))
    paired = right_cells >= 0
    depths = np.column_stack([left_summary.cell_sum[paired], right_summary.cell_sum[right_cells[paired]]])
    depths /= np.maximum(depths.mean(axis=0), np.finfo(float).tiny)
    # The constant is there so that a depth that is equal in all cells but for rounding drops out.
    basis = orth(np.column_stack([np.ones(len(depths)), depths]), rcond=1e-5)
    basis -= basis.mean(axis=0)

    def project(matrix: Matrix, rows: np.ndarray) -> np.ndarray:
        axes = np.zeros((matrix.shape[0], basis.shape[1]))
        axes[rows] = basis
        (projections,) = matrix.map_blocks(_projection, per_cell=[axes]).totals
        return projections

    return project(left, paired), project(right, right_cells[paired])


def _projection(block: Block, axes: np.ndarray) -> Parts:
    return Parts(totals=[block.T @ axes])  # in double precision, as the sums that it is taken from


def _block_sums(
    block: Block, right_cells: np.ndarray, right: Block, first_pair: np.ndarray, partner: np.ndarray
) -> Parts:
    by_pair = np.zeros((len(partner), 6))
    by_partner = np.zeros((right.shape[1], 3))
    by_partner[:, 0] = np.count_nonzero(right_cells >= 0)
    left_arrays, right_arrays = ((side.indptr, side.indices, side.data) for side in (block, right))
    _add_sums(left_arrays, right_arrays, right_cells, first_pair, partner, by_pair, by_partner)
    return Parts(totals=[by_pair, by_partner])


@njit(cache=True, nogil=True)
def _add_sums(
    left: tuple[np.ndarray, ...],
    right: tuple[np.ndarray, ...],
    right_cells: np.ndarray,
    first_pair: np.ndarray,
    partner: np.ndarray,
    by_pair: np.ndarray,
    by_partner: np.ndarray,
) -> None:
    """Update the sums over a block's cells.

    By partner: n (less its unobserved cells), Σy, Σy². By pair: Σx, Σx², Σxy, then n, Σy, Σy² where x is unobserved.
    """
    indptr, indices, data = left
    right_indptr, right_indices, right_data = right
    values = np.zeros(len(by_partner))
    for cell, right_cell in enumerate(right_cells):
        if right_cell < 0:
            continue
        for entry in range(right_indptr[right_cell], right_indptr[right_cell + 1]):
            values[right_indices[entry]] = right_data[entry]
        for entry in range(indptr[cell], indptr[cell + 1]):
            x = np.float64(data[entry])
            for pair in range(first_pair[indices[entry]], first_pair[indices[entry] + 1]):
                y = values[partner[pair]]
                if np.isnan(y):
                    continue
                if np.isnan(x):
                    by_pair[pair, 3] += 1
                    by_pair[pair, 4] += y
                    by_pair[pair, 5] += y * y
                else:
                    by_pair[pair, 0] += x
                    by_pair[pair, 1] += x * x
                    by_pair[pair, 2] += x * y
        for entry in range(right_indptr[right_cell], right_indptr[right_cell + 1]):
            feature = right_indices[entry]
            y = values[feature]
            values[feature] = 0
            if np.isnan(y):
                by_partner[feature, 0] -= 1
            else:
                by_partner[feature, 1] += y
                by_partner[feature, 2] += y * y
