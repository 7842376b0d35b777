"""Blocks of cells in one form, whatever the storage.

The cuts depend on the shape alone, and every block is float32 CSR with sorted indices. So the same values give the
same result, bit for bit, from memory, from disk and on a cluster.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from somics._core.parallel import slices

type Block = sp.csr_array

_MIN_BLOCKS = 8
_MAX_ROWS = 4096


class Parts(NamedTuple):
    """What a pass over the blocks gives."""

    by_cell: Sequence[Any] = ()  # arrays with a row for each cell, which are stacked
    totals: Sequence[Any] = ()  # new arrays, which are added up


def block_rows(shape: tuple[int, int]) -> list[slice]:
    """Cut the cells into blocks."""
    n_cells, n_features = shape
    # Every block has sums of its own for each feature, which only pays for enough cells.
    min_rows = np.clip(n_features // 256, 128, 1024)
    n_rows = math.ceil(n_cells / _MIN_BLOCKS)
    return slices(n_cells, int(np.clip(n_rows, min_rows, _MAX_ROWS)))


def csr_view(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_features: int) -> Block:
    """Wrap sorted arrays as they are; scipy's constructor would copy views of larger arrays."""
    block = sp.csr_array((len(indptr) - 1, n_features), dtype=data.dtype)
    block.data = data
    block.indices = indices
    block.indptr = indptr
    return block


def with_data(block: Block, data: np.ndarray) -> Block:
    """Return a block with the same pattern and other values."""
    return csr_view(data.astype(np.float32, copy=False), block.indices, block.indptr, block.shape[1])


def read_block(source: Any, rows: slice) -> Block:
    """Read some cells of anything that can be sliced. CSR in memory is not copied."""
    if not (sp.issparse(source) and source.format == "csr"):
        return as_block(source[rows])
    indptr = source.indptr[rows.start : rows.stop + 1]
    entries = slice(indptr[0], indptr[-1])
    view = csr_view(source.data[entries], source.indices[entries], indptr - indptr[0], source.shape[1])
    return as_block(view)


def is_view_of(block: Block, source: Any) -> bool:
    """Whether `read_block` had to copy nothing."""
    if not sp.issparse(source):
        return False
    return np.may_share_memory(block.data, source.data) and np.may_share_memory(block.indices, source.indices)


def as_block(values: Any) -> Block:
    """Convert a dense or sparse array, leaving it untouched."""
    if not sp.issparse(values):
        return _from_dense(np.asarray(values, dtype=np.float32))
    csr = values.tocsr()
    index_type = np.int32 if max(csr.nnz, csr.shape[1]) < 2**31 else np.int64
    block = csr_view(
        csr.data.astype(np.float32, copy=False),
        csr.indices.astype(index_type, copy=False),
        csr.indptr.astype(index_type, copy=False),
        csr.shape[1],
    )
    if not (block.has_canonical_format and block.data.all()):
        block = block.copy()
        block.sum_duplicates()
        block.eliminate_zeros()
    return block


def _from_dense(values: np.ndarray) -> Block:
    stored = values != 0
    index_type = np.int32 if values.size < 2**31 else np.int64
    indptr = np.zeros(len(values) + 1, dtype=index_type)
    np.cumsum(stored.sum(axis=1), out=indptr[1:])
    columns = np.broadcast_to(np.arange(values.shape[1], dtype=index_type), values.shape)
    return csr_view(values[stored], columns[stored], indptr, values.shape[1])


def row_squares(matrix: np.ndarray) -> np.ndarray:
    """Return each row's sum of squares."""
    return np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
