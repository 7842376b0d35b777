"""Going through a block a narrow range of columns at a time.

A kernel that reads or writes something for each feature waits for memory at every entry, unless those features fit
into the processor's cache. In a tile they do. The rows are then read in short pieces, which are fetched ahead.
"""

import math

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block
from somics._core.matrix.simd import prefetch

_CACHE_BYTES = 2**19
_MIN_ENTRIES = 32  # of an average row in a tile
_ROWS_AHEAD = 4
_MAX_FETCHED = 128  # the processor follows longer runs by itself
ENTRIES_PER_CACHE_LINE = 16


def tile_bounds(
    block: Block, feature_bytes: int, columns: slice | None = None, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return (tiles + 1) × rows: a row's entries in a tile go from `bounds[tile, row]` to `bounds[tile + 1, row]`.

    `feature_bytes` is how much the kernel reads or writes for each feature.
    """
    columns = columns or slice(0, block.shape[1])
    columns_per_entry = block.shape[0] * block.shape[1] / max(block.nnz, 1)
    width = math.ceil(max(_CACHE_BYTES / feature_bytes, _MIN_ENTRIES * columns_per_entry))
    n_tiles = math.ceil((columns.stop - columns.start) / width)
    starts = block.indptr[:-1][rows]
    bounds = np.empty((n_tiles + 1, len(starts)), dtype=starts.dtype)
    bounds[0] = starts
    bounds[-1] = block.indptr[1:][rows]
    if columns.stop - columns.start < block.shape[1]:
        bounds[0] = _search_rows(block.indices, bounds[0], bounds[-1], columns.start)
        bounds[-1] = _search_rows(block.indices, bounds[0], bounds[-1], columns.stop)
    _divide(bounds, block.indices, columns.start, width)
    return bounds


@njit(cache=True, nogil=True)
def _search_rows(indices: np.ndarray, starts: np.ndarray, ends: np.ndarray, column: int) -> np.ndarray:
    """Return each row's first entry from a column on. The rows are bisected in step, so that their waits overlap."""
    low = starts.copy()
    high = ends.copy()
    is_open = len(indices) > 0
    while is_open:
        is_open = False
        for row in range(len(low)):
            middle = low[row] + (high[row] - low[row]) // 2
            in_range = uint64(min(middle, len(indices) - 1))  # a row that is done reads any entry, and ignores it
            is_before = (middle < high[row]) & (indices[in_range] < column)
            low[row] += is_before * (middle + 1 - low[row])
            high[row] -= (not is_before) * (high[row] - middle)
            is_open |= low[row] < high[row]
    return low


@njit(cache=True, nogil=True)
def _divide(bounds: np.ndarray, indices: np.ndarray, first: int, width: int) -> None:
    """Fill in the inner bounds: skip whole cache lines, then count within one."""
    for row in range(bounds.shape[1]):
        entry = np.int64(bounds[0, row])
        end = bounds[-1, row]
        for tile in range(1, len(bounds) - 1):
            limit = first + tile * width
            while entry + ENTRIES_PER_CACHE_LINE < end and indices[uint64(entry + ENTRIES_PER_CACHE_LINE)] < limit:
                entry += ENTRIES_PER_CACHE_LINE
            for column in indices[entry : min(entry + ENTRIES_PER_CACHE_LINE, end)]:
                entry += column < limit
            bounds[tile, row] = entry


@njit(cache=True, nogil=True, inline="always")
def fetch_ahead(bounds: np.ndarray, tile: int, row: int, indices: np.ndarray, data: np.ndarray) -> None:
    """Ask for the tile's entries of a row that comes a little later."""
    later = min(row + _ROWS_AHEAD, bounds.shape[1] - 1)
    start = bounds[tile, later]
    length = min(bounds[tile + 1, later] - start, _MAX_FETCHED)
    for offset in range(0, length + ENTRIES_PER_CACHE_LINE, ENTRIES_PER_CACHE_LINE):
        prefetch(indices, start + offset)
        prefetch(data, start + offset)
