"""Products of a block with thin dense matrices, which are given as panels (see `simd`)."""

from typing import Any

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block
from somics._core.matrix.simd import add_scaled, load_vector, store_vector, zero_panels, zeros


@njit(cache=True, nogil=True, inline="always")
def row_product(start: int, end: int, indices: np.ndarray, data: np.ndarray, first: int, panel: np.ndarray) -> Any:
    """Return one sparse row times a panel whose rows begin at column `first`, as a vector."""
    # Two sums, so that one addition need not wait for the one before.
    even = zeros()
    odd = zeros()
    entry = uint64(start)
    one = uint64(1)
    while entry + one < uint64(end):
        even = add_scaled(even, data[entry], load_vector(panel, indices[entry] - first))
        odd = add_scaled(odd, data[entry + one], load_vector(panel, indices[entry + one] - first))
        entry += one + one
    if entry < uint64(end):
        even = add_scaled(even, data[entry], load_vector(panel, indices[entry] - first))
    return add_scaled(even, np.float32(1), odd)


@njit(cache=True, nogil=True)
def _gather(
    starts: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: int,
    panel: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(starts)):
        store_vector(out, row, row_product(starts[row], ends[row], indices, data, first, panel))


@njit(cache=True, nogil=True)
def _scatter(
    starts: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: int,
    panel: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(starts)):
        weights = load_vector(panel, row)
        for entry in range(uint64(starts[row]), uint64(ends[row])):
            column = indices[entry] - first
            store_vector(out, column, add_scaled(load_vector(out, column), data[entry], weights))


def _entry_ranges(block: Block, columns: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return where each row's entries in `columns` start and end."""
    starts = block.indptr[:-1]
    ends = block.indptr[1:]
    if columns.stop - columns.start == block.shape[1]:
        return starts, ends
    limits = np.array([columns.start, columns.stop], dtype=block.indices.dtype)
    bounds = [start + block.indices[start:end].searchsorted(limits) for start, end in zip(starts, ends, strict=True)]
    starts, ends = np.array(bounds, dtype=starts.dtype).T.copy()
    return starts, ends


def block_dot(block: Block, panels: np.ndarray, columns: slice) -> np.ndarray:
    """Return `block[:, columns] @ panels`, as panels."""
    out = zero_panels(block.shape[0], len(panels) * panels.shape[2])
    starts, ends = _entry_ranges(block, columns)
    for panel, target in zip(panels, out, strict=True):
        _gather(starts, ends, block.indices, block.data, columns.start, panel, target)
    return out


def block_tdot(block: Block, panels: np.ndarray, columns: slice, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return `block[rows, columns].T @ panels`, as panels."""
    out = zero_panels(columns.stop - columns.start, len(panels) * panels.shape[2])
    starts, ends = _entry_ranges(block, columns)
    for panel, target in zip(panels, out, strict=True):
        _scatter(starts[rows], ends[rows], block.indices, block.data, columns.start, panel, target)
    return out
