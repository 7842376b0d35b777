"""The columns of a large CSR matrix, one by one, without a transposed copy of all."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numba import njit, uint64

from somics._core.matrix.simd import prefetch
from somics._core.matrix.tiles import ENTRIES_PER_CACHE_LINE
from somics._core.parallel import slices

_ENTRIES_AT_A_TIME = 2**23
_ROWS_AHEAD = 8


def sparse_columns(matrix: sp.csr_matrix, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows and the values of each of the `wanted` columns, which must ascend."""
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    n_columns = matrix.shape[1]
    indptr = np.cumsum([0, *_column_sizes(matrix.indices, n_columns)])
    next_entry = matrix.indptr[:-1].copy()  # of each row; every batch goes on where the last one stopped
    for batch in slices(n_columns, max(_ENTRIES_AT_A_TIME * n_columns // max(matrix.nnz, 1), 1)):
        bounds = indptr[batch.start : batch.stop + 1] - indptr[batch.start]
        rows = np.empty(bounds[-1], dtype=np.int32)
        values = np.empty(bounds[-1], dtype=matrix.dtype)
        next_place = bounds[:-1].copy()  # of each column
        _transpose(matrix.indptr, matrix.indices, matrix.data, next_entry, batch.start, next_place, rows, values)
        for column in wanted[(wanted >= batch.start) & (wanted < batch.stop)] - batch.start:
            entries = slice(bounds[column], bounds[column + 1])
            yield rows[entries], values[entries]


@njit(cache=True, nogil=True)
def _column_sizes(indices: np.ndarray, n_columns: int) -> np.ndarray:
    """Do what `np.bincount` does, without its copy of the indices."""
    sizes = np.zeros(n_columns, dtype=np.int64)
    for column in indices:
        sizes[uint64(column)] += 1
    return sizes


@njit(cache=True, nogil=True)
def _transpose(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    next_entry: np.ndarray,
    first_column: int,
    next_place: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
) -> None:
    stop_column = first_column + len(next_place)
    for row in range(len(next_entry)):
        later = next_entry[min(row + _ROWS_AHEAD, len(next_entry) - 1)]
        for offset in (0, ENTRIES_PER_CACHE_LINE, 2 * ENTRIES_PER_CACHE_LINE):
            prefetch(indices, later + offset)
            prefetch(data, later + offset)
        entry = uint64(next_entry[row])
        while entry < uint64(indptr[row + 1]) and indices[entry] < stop_column:
            column = uint64(indices[entry] - first_column)
            place = uint64(next_place[column])
            rows[place] = row
            values[place] = data[entry]
            next_place[column] += 1
            entry += uint64(1)
        next_entry[row] = entry
