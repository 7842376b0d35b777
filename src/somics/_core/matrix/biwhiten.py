"""Scaling rows and columns so that noise is about equal everywhere (Landa, Zhang and Kluger, arXiv:2103.13840).

An entry's variance is estimated by its squared residual from the level, `(x - cell level × feature level)²`. That
assumes no distribution, so it serves sparse and deep counts, overdispersed or not, and their logarithms alike. It is
a sparse matrix plus one of rank one, so the input stays sparse.
"""

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.matrix import Matrix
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
    # Level and squared scale side by side, since the kernel reads both for every entry.
    features = np.zeros((matrix.shape[1], 2), dtype=np.float32)
    level, weight = features.T
    level[:] = 0 if signed else summary.feature_sum / matrix.shape[0]
    np.divide(matrix.shape[0], summary.feature_squares, out=weight, where=usable)
    # Sinkhorn's iteration: weigh the cells so that their variances are equal, then the features, in turn.
    for _ in range(n_passes):
        level_energy = float(np.einsum("i,i,i->", level, level, weight, dtype=np.float64))
        (cell_weight,), (variance,) = matrix.map_blocks(
            _sinkhorn_pass, per_cell=[cell_level], shared=[features, level_energy]
        )
        cell_weight *= usable.sum()
        variance *= usable.sum()
        if not signed:
            # The level's own square, which the zeros have too.
            variance += np.square(level, dtype=np.float64) * (cell_weight @ cell_level**2)
        np.divide(np.count_nonzero(cell_weight), variance, out=weight, where=usable)
    offset = None if signed else (cell_level, level.copy())
    if keep_calls:
        offset = summary.cell_nonzero / summary.cell_nonzero.sum(), summary.feature_sum.astype(np.float32)
    return ScaledMatrix(matrix, np.sqrt(cell_weight), np.sqrt(weight), offset)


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
                variance[column] += _beyond_level(np.float64(data[entry]), twice_level * features[column, 0]) * weight


@njit(cache=True, nogil=True, inline="always")
def _beyond_level(value: float, twice_level: float) -> float:
    """Return what a stored value adds to the squared residual: (x − level)² − level²."""
    return value * (value * (1 + _VARIANCE_FLOOR) - twice_level)
