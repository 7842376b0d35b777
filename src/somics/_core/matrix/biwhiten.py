"""Scaling rows and columns so that noise is about equal everywhere (Landa, Zhang and Kluger, arXiv:2103.13840).

An entry's variance is estimated by its squared residual from the level, `(x - cell level × feature level)²`. That
assumes no distribution, so it serves sparse and deep counts, overdispersed or not, and their logarithms alike. It is
a sparse matrix plus one of rank one, so the input stays sparse.
"""

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.memo import remembered
from somics._core.matrix.normalize import normalize
from somics._core.matrix.scaled import ScaledMatrix
from somics._core.matrix.summary import Summary, ValueKind
from somics._core.matrix.tiles import fetch_ahead, tile_bounds

MIN_CELLS = 3
_SINKHORN_PASSES = 3
_RARELY_OBSERVED = 0.05
# A share of x² that counts as variance, so that rounding error is never scaled up to look like signal.
_VARIANCE_FLOOR = 1e-7


def biwhiten(
    matrix: Matrix, summary: Summary, *, spare_memory: bool = True, n_passes: int = _SINKHORN_PASSES
) -> ScaledMatrix:
    """Return the matrix without its level, scaled so that each feature's squares add up to the number of cells.

    The values go through `normalize` first. Signed values keep their level, as it is their signal. Empty cells,
    constant features and features seen in fewer than `MIN_CELLS` cells get a scale of 0.

    Centring signed calls takes a copy of the values. With `spare_memory`, very sparse calls instead lose what is
    expected of each feature's mean at each cell's coverage: the same factor, at a little more noise.
    """
    has_missing = bool(summary.feature_missing.any())
    signed = summary.kind == ValueKind.SIGNED
    n_seen = summary.feature_observed if has_missing else summary.feature_nonzero
    usable = ~summary.constant & (n_seen >= MIN_CELLS)
    keep_calls = spare_memory and summary.zeros_are_unobserved and summary.observed_share < _RARELY_OBSERVED
    matrix, summary = normalize(matrix, summary, keep_calls=keep_calls)
    usable &= summary.feature_squares > 0
    if not usable.any():
        raise ValueError(f"No feature varies and is seen in at least {MIN_CELLS} cells.")

    cell_level = np.zeros(matrix.shape[0]) if signed else summary.cell_sum / summary.cell_sum.mean()
    feature_level = np.zeros(matrix.shape[1], dtype=np.float32)
    if not signed:
        feature_level[:] = summary.feature_sum / matrix.shape[0]
    first_weight = np.zeros(matrix.shape[1], dtype=np.float32)
    np.divide(matrix.shape[0], summary.feature_squares, out=first_weight, where=usable)
    cell_scale, feature_scale = _sinkhorn(matrix, cell_level, feature_level, first_weight, n_passes)
    offset = None if signed else (cell_level, feature_level)
    if keep_calls:
        offset = summary.cell_nonzero / summary.cell_nonzero.sum(), summary.feature_sum.astype(np.float32)
    return ScaledMatrix(matrix, cell_scale, feature_scale, offset)


@remembered
def _sinkhorn(
    matrix: Matrix, cell_level: np.ndarray, feature_level: np.ndarray, first_weight: np.ndarray, n_passes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weigh the cells so that their variances are equal, then the features, in turn. Return the roots of both."""
    usable = first_weight > 0
    features = np.column_stack([feature_level, first_weight])  # side by side, as the kernel reads both for each entry
    weight = features[:, 1]
    for _ in range(n_passes):
        level_energy = float(np.einsum("i,i,i->", feature_level, feature_level, weight, dtype=np.float64))
        (cell_weight,), (variance,) = matrix.map_blocks(
            _sinkhorn_pass, per_cell=[cell_level], shared=[features, level_energy]
        )
        cell_weight *= usable.sum()
        variance *= usable.sum()
        if cell_level.any():
            # The level's own square, which the zeros have too.
            variance += np.square(feature_level, dtype=np.float64) * (cell_weight @ cell_level**2)
        np.divide(np.count_nonzero(cell_weight), variance, out=weight, where=usable)
    return np.sqrt(cell_weight), np.sqrt(weight)


def _sinkhorn_pass(block: Block, cell_level: np.ndarray, features: np.ndarray, level_energy: float) -> Parts:
    """Weigh each cell so that its variances add up to 1, then add its stored entries' part to each feature."""
    bounds = tile_bounds(block, feature_bytes=2 * features[0].nbytes)
    total = level_energy * cell_level**2  # as if the cell were all zeros
    is_seen = np.zeros(block.shape[0], dtype=bool)
    _add_by_cell(bounds, block.indices, block.data, cell_level, features, total, is_seen)
    cell_weight = np.divide(1, total, out=np.zeros(len(total)), where=is_seen)
    variance = np.zeros(block.shape[1])
    _add_by_feature(bounds, block.indices, block.data, cell_level, features, cell_weight, variance)
    return Parts(by_cell=[cell_weight], totals=[variance])


@njit(cache=True, nogil=True)
def _add_by_cell(
    bounds: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    cell_level: np.ndarray,
    features: np.ndarray,
    totals: np.ndarray,
    is_seen: np.ndarray,
) -> None:
    for tile in range(len(bounds) - 1):
        for row in range(len(totals)):
            fetch_ahead(bounds, tile, row, indices, data)
            twice_level = 2 * cell_level[row]
            total = totals[row]
            seen = is_seen[row]
            for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                column = uint64(indices[entry])
                weight = features[column, 1]
                total += _beyond_level(np.float64(data[entry]), twice_level * features[column, 0]) * weight
                seen |= weight > 0
            totals[row] = total
            is_seen[row] = seen


@njit(cache=True, nogil=True)
def _add_by_feature(
    bounds: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    cell_level: np.ndarray,
    features: np.ndarray,
    cell_weight: np.ndarray,
    variance: np.ndarray,
) -> None:
    for tile in range(len(bounds) - 1):
        for row, weight in enumerate(cell_weight):
            fetch_ahead(bounds, tile, row, indices, data)
            twice_level = 2 * cell_level[row]
            for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                column = uint64(indices[entry])
                excess = _beyond_level(np.float64(data[entry]), twice_level * features[column, 0])
                variance[column] += excess * weight


@njit(cache=True, nogil=True, inline="always")
def _beyond_level(value: float, twice_level: float) -> float:
    """Return what a stored value adds to the squared residual: (x − level)² − level²."""
    return value * (value * (1 + _VARIANCE_FLOOR) - twice_level)
