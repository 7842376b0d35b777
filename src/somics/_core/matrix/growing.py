"""A sparse matrix that is built row by row without being held twice."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Rows(NamedTuple):
    """Consecutive rows of a sparse matrix."""

    values: np.ndarray
    columns: np.ndarray
    sizes: np.ndarray  # the number of entries in each row

    @classmethod
    def empty(cls, n_rows: int, n_entries: int, value_type: type, column_type: type) -> "Rows":
        """Return rows without entries, and room for `n_entries`."""
        return cls(np.empty(n_entries, value_type), np.empty(n_entries, column_type), np.zeros(n_rows, int))


class GrowingMatrix:
    """Collects rows in arrays with room to spare, which takes no memory until it is written to."""

    def __init__(self, n_columns: int, value_type: type, capacity: int) -> None:
        self.n_entries = 0
        self._n_columns = n_columns
        self._values: np.ndarray = np.empty(capacity, value_type)
        self._columns = np.empty(capacity, sp.get_index_dtype(maxval=n_columns))
        self._sizes: list[np.ndarray] = []

    def append(self, rows: Rows) -> None:
        """Add rows."""
        entries = slice(self.n_entries, self.n_entries + len(rows.values))
        if entries.stop > len(self._values):
            self._resize(entries.stop + entries.stop // 8)
        self._values[entries] = rows.values
        self._columns[entries] = rows.columns
        self._sizes.append(rows.sizes)
        self.n_entries = entries.stop

    def to_csr(self) -> sp.csr_matrix:
        """Return the matrix, which takes over the memory."""
        self._resize(self.n_entries)
        index_type = sp.get_index_dtype(maxval=self.n_entries)
        indptr = np.cumsum(np.concatenate([[0], *self._sizes])).astype(index_type)
        return sp.csr_matrix((self._values, self._columns, indptr), shape=(len(indptr) - 1, self._n_columns))

    def _resize(self, capacity: int) -> None:
        """Let the system extend or cut the arrays in place. No view of them is ever kept."""
        self._values.resize(capacity, refcheck=False)
        self._columns.resize(capacity, refcheck=False)
