"""Products of a block with thin dense matrices, which are given as panels (see `simd`), and of chosen rows."""

from typing import Any

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block
from somics._core.matrix.simd import VECTOR_BYTES, add_scaled, load_vector, store_vector, zero_panels, zeros
from somics._core.matrix.tiles import fetch_ahead, tile_bounds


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
    bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, first: int, panels: np.ndarray, out: np.ndarray
) -> None:
    for tile in range(len(bounds) - 1):
        for index, panel in enumerate(panels):
            sums = out[index]
            for row in range(bounds.shape[1]):
                fetch_ahead(bounds, tile, row, indices, data)
                product = row_product(bounds[tile, row], bounds[tile + 1, row], indices, data, first, panel)
                store_vector(sums, row, add_scaled(load_vector(sums, row), np.float32(1), product))


@njit(cache=True, nogil=True)
def _scatter(
    bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, first: int, panels: np.ndarray, out: np.ndarray
) -> None:
    for tile in range(len(bounds) - 1):
        for index, panel in enumerate(panels):
            sums = out[index]
            for row in range(bounds.shape[1]):
                fetch_ahead(bounds, tile, row, indices, data)
                weights = load_vector(panel, row)
                for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                    column = indices[entry] - first
                    store_vector(sums, column, add_scaled(load_vector(sums, column), data[entry], weights))


def block_dot(block: Block, panels: np.ndarray, columns: slice) -> np.ndarray:
    """Return `block[:, columns] @ panels`, as panels."""
    out = zero_panels(block.shape[0], len(panels) * panels.shape[2])
    _gather(tile_bounds(block, VECTOR_BYTES, columns), block.indices, block.data, columns.start, panels, out)
    return out


def block_tdot(block: Block, panels: np.ndarray, columns: slice, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return `block[rows, columns].T @ panels`, as panels."""
    out = zero_panels(columns.stop - columns.start, len(panels) * panels.shape[2])
    _scatter(tile_bounds(block, VECTOR_BYTES, columns, rows), block.indices, block.data, columns.start, panels, out)
    return out


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def pair_products(left: np.ndarray, right: np.ndarray, left_rows: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    """Return `(left[left_rows] * right[right_rows]).sum(axis=1)` in float32, without copying the rows."""
    products = np.empty(len(left_rows), dtype=np.float32)
    for pair in range(len(products)):
        one = left[left_rows[pair]]
        other = right[right_rows[pair]]
        product = np.float32(0)
        for column in range(len(one)):
            product += one[column] * other[column]
        products[pair] = product
    return products
