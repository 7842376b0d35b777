"""Pearson correlation over cells, for chosen pairs of features of two sparse matrices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.linalg import orth

from somics._core.matrix import Block, Matrix, Parts, Summary, ValueKind, with_data
from somics._core.matrix.blocks import csr_view
from somics._core.matrix.memo import remembered
from somics._core.matrix.normalize import without_missing
from somics._core.matrix.tiles import fetch_ahead, tile_bounds

_N_AXES = 4  # one that marks the cells, and at most three of depth; the kernel is fast only for a fixed number
_ROUNDING = 1e-10  # a variance below this share of the sum of squares is that of a constant

type _Change = Callable[[Block], Block]


@remembered
def pair_correlations(
    left: Matrix, right: Matrix, left_features: np.ndarray, right_features: np.ndarray, right_cells: np.ndarray
) -> np.ndarray:
    """Correlate each pair over the cells in which both are observed, allowing for depth; 0 if either is constant.

    It is the partial correlation given each cell's sum in both matrices, or the plain one if either holds signed
    values, which have no depth. `right_cells` gives the row in `right` of each row of `left`, or -1. `left` is read in
    blocks, and only its nonzero values cost time. `right` is held in memory, or the paired features if they are few.
    """
    summaries = left.summary(), right.summary()
    has_missing = any(summary.feature_missing.any() for summary in summaries)
    paired = np.flatnonzero(right_cells >= 0)
    depth_axes = _depth_axes(*summaries, paired, right_cells[paired])
    x = _Sums.of(left, paired, depth_axes, left_features)
    y = _Sums.of(right, right_cells[paired], depth_axes, right_features)

    used, position = np.unique(right_features, return_inverse=True)
    if 2 * len(used) < right.shape[1]:
        right = right.columns(used)
        right_features = position
    in_memory = right.to_csr()

    def products(of_left: _Change, of_right: _Change) -> np.ndarray:
        return _pair_products(left.transform(of_left), of_right(in_memory), left_features, right_features, right_cells)

    n_cells = len(paired) - x.n_missing - y.n_missing
    if has_missing:  # a cell that lacks one of a pair is taken out of the other's sums
        n_cells = n_cells + products(_is_missing, _is_missing)
        x = x.without(products(without_missing, _is_missing), products(_squares, _is_missing))
        y = y.without(products(_is_missing, without_missing), products(_is_missing, _squares))
        sum_xy = products(without_missing, without_missing)
    else:
        sum_xy = _pair_products(left, in_memory, left_features, right_features, right_cells)
    n_cells = np.maximum(n_cells, 1)

    # Sums of squares and products about the means, less the part that lies along the cells' depths.
    spread_x = x.squares - x.total**2 / n_cells - (x.along_depth**2).sum(axis=1)
    spread_y = y.squares - y.total**2 / n_cells - (y.along_depth**2).sum(axis=1)
    product = sum_xy - x.total * y.total / n_cells - (x.along_depth * y.along_depth).sum(axis=1)
    varies = (spread_x > _ROUNDING * x.all_squares) & (spread_y > _ROUNDING * y.all_squares)
    correlation = np.zeros(len(left_features))
    correlation[varies] = product[varies] / np.sqrt((spread_x * spread_y)[varies])
    return correlation.clip(-1, 1)


class _Sums(NamedTuple):
    """Of one side's feature in each pair, over the cells that both sides have."""

    n_missing: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    all_squares: np.ndarray  # before any cell was taken out
    along_depth: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, cells: np.ndarray, depth_axes: np.ndarray, features: np.ndarray) -> "_Sums":
        axes = np.zeros((matrix.shape[0], _N_AXES))
        of_cells = np.column_stack([np.ones(len(cells)), depth_axes])
        np.add.at(axes[:, : of_cells.shape[1]], cells, of_cells)
        (sums,) = matrix.map_blocks(_feature_sums, per_cell=[axes]).totals
        n_missing, squares, total = sums[features, :3].T
        return cls(n_missing, total, squares, squares, sums[features, 3:])

    def without(self, total: np.ndarray, squares: np.ndarray) -> "_Sums":
        return self._replace(total=self.total - total, squares=self.squares - squares)


def _depth_axes(left: Summary, right: Summary, left_cells: np.ndarray, right_cells: np.ndarray) -> np.ndarray:
    """Return paired cells × axes: an orthonormal basis of both sides' centred depths."""
    if ValueKind.SIGNED in (left.kind, right.kind):
        return np.zeros((len(left_cells), 0))
    depths = np.column_stack([left.cell_sum[left_cells], right.cell_sum[right_cells]])
    depths /= np.maximum(depths.mean(axis=0), np.finfo(float).tiny)
    # The constant is there so that a depth that is equal in all cells but for rounding drops out.
    basis = orth(np.column_stack([np.ones(len(depths)), depths]), rcond=1e-5)
    return basis - basis.mean(axis=0)


def _is_missing(block: Block) -> Block:
    return with_data(block, np.isnan(block.data))


def _squares(block: Block) -> Block:
    squares = np.square(np.nan_to_num(block.data), dtype=np.float64)
    return csr_view(squares, block.indices, block.indptr, block.shape[1])


def _feature_sums(block: Block, axes: np.ndarray) -> Parts:
    sums = np.zeros((block.shape[1], 2 + _N_AXES))
    _add_feature_sums(tile_bounds(block, sums[0].nbytes), block.indices, block.data, axes, sums)
    return Parts(totals=[sums])


@njit(cache=True, nogil=True)
def _add_feature_sums(
    bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, axes: np.ndarray, sums: np.ndarray
) -> None:
    """Add up the number of NaN, the squares, and the product with each axis. The first axis marks the cells."""
    for tile in range(len(bounds) - 1):
        for cell in range(len(axes)):
            fetch_ahead(bounds, tile, cell, indices, data)
            weights = to_fixed_tuple(axes[cell], _N_AXES)
            for entry in range(uint64(bounds[tile, cell]), uint64(bounds[tile + 1, cell])):
                feature = uint64(indices[entry])
                value = np.float64(data[entry])
                if np.isnan(value):
                    sums[feature, 0] += weights[0]
                    continue
                sums[feature, 1] += weights[0] * value * value
                for axis in range(_N_AXES):
                    sums[feature, 2 + axis] += weights[axis] * value


def _pair_products(
    left: Matrix, right: Block, left_features: np.ndarray, right_features: np.ndarray, right_cells: np.ndarray
) -> np.ndarray:
    """Return Σxy of each pair."""
    order = np.argsort(left_features, kind="stable")
    first_pair = np.searchsorted(left_features[order], np.arange(left.shape[1] + 1)).astype(np.uint32)
    shared = [right, first_pair, right_features[order].astype(np.uint32)]
    (in_order,) = left.map_blocks(_block_products, per_cell=[right_cells], shared=shared).totals
    products = np.empty(len(order))
    products[order] = in_order
    return products


def _block_products(
    block: Block, right_cells: np.ndarray, right: Block, first_pair: np.ndarray, partner: np.ndarray
) -> Parts:
    products = np.zeros(len(partner))
    left_arrays, right_arrays = ((side.indptr, side.indices, side.data) for side in (block, right))
    _add_products(left_arrays, right_arrays, right.shape[1], right_cells, first_pair, partner, products)
    return Parts(totals=[products])


@njit(cache=True, nogil=True)
def _add_products(
    left: tuple[np.ndarray, ...],
    right: tuple[np.ndarray, ...],
    n_partners: int,
    right_cells: np.ndarray,
    first_pair: np.ndarray,
    partner: np.ndarray,
    products: np.ndarray,
) -> None:
    indptr, indices, data = left
    right_indptr, right_indices, right_data = right
    values = np.zeros(n_partners)  # of one cell on the right
    for cell, right_cell in enumerate(right_cells):
        if right_cell < 0:
            continue
        right_entries = range(uint64(right_indptr[right_cell]), uint64(right_indptr[right_cell + 1]))
        for entry in right_entries:
            values[uint64(right_indices[entry])] = right_data[entry]
        for entry in range(uint64(indptr[cell]), uint64(indptr[cell + 1])):
            feature = uint64(indices[entry])
            for pair in range(first_pair[feature], first_pair[feature + uint64(1)]):
                products[pair] += data[entry] * values[partner[pair]]
        for entry in right_entries:
            values[uint64(right_indices[entry])] = 0
