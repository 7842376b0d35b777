"""A sparse matrix that is built row by row without ever being held twice."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Rows(NamedTuple):
    """Consecutive rows of a sparse matrix."""

    values: np.ndarray
    columns: np.ndarray
    sizes: np.ndarray  # the number of entries in each row


class GrowingMatrix:
    """Collects rows in byte arrays, which the system extends in place. Stacking pieces would copy them all."""

    def __init__(self, n_columns: int) -> None:
        self.n_entries = 0
        self._n_columns = n_columns
        self._buffers = [bytearray() for _ in Rows._fields]
        self._types: list[np.dtype] = []

    def append(self, rows: Rows) -> None:
        """Add rows, whose types must be those of the earlier ones."""
        for buffer, array in zip(self._buffers, rows, strict=True):
            buffer += array.data
        self._types = [array.dtype for array in rows]
        self.n_entries += len(rows.values)

    def to_csr(self) -> sp.csr_matrix:
        """Return the matrix, which takes over the memory."""
        values, columns, sizes = map(np.frombuffer, self._buffers, self._types)
        indptr = np.concatenate([[0], np.cumsum(sizes)]).astype(sp.get_index_dtype(maxval=self.n_entries))
        return sp.csr_matrix((values, columns, indptr), shape=(len(sizes), self._n_columns))
