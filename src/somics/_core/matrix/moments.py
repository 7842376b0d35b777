"""Each feature's mean and variance in each group of cells, in one pass over the matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit, uint64

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.matrix import Matrix


@dataclass(frozen=True)
class Moments:
    """Groups × features: the number of observed values, their sum, and the sum of their squares."""

    n: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, codes: np.ndarray, n_groups: int, features: np.ndarray) -> Self:
        """Sum some features, given by position. `codes` holds each cell's group, or -1."""
        columns = np.full(matrix.shape[1], -1, dtype=np.int32)
        columns[features] = np.arange(len(features))
        shape = (n_groups, len(features))
        n_missing, sums, squares = matrix.map_blocks(_block_sums, per_cell=[codes], shared=[columns, shape]).totals
        sizes = np.bincount(codes[codes >= 0], minlength=n_groups)
        return cls(sizes[:, None] - n_missing, sums, squares)

    def take(self, features: np.ndarray) -> "Moments":
        """Return those of some of the features."""
        return Moments(self.n[:, features], self.sums[:, features], self.squares[:, features])

    def of_others(self) -> "Moments":
        """Return, for each group, the moments of all the other groups together."""
        return Moments(*(part.sum(axis=0) - part for part in (self.n, self.sums, self.squares)))

    @property
    def mean(self) -> np.ndarray:
        """NaN where nothing was observed."""
        return ratio(self.sums, self.n)

    @property
    def variance(self) -> np.ndarray:
        """NaN where fewer than two values were observed."""
        return ratio(np.maximum(self.squares - self.sums * self.mean, 0), self.n - 1)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _block_sums(block: Block, codes: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Parts:
    n_missing = np.zeros(shape, dtype=np.int32)
    sums = np.zeros(shape)
    squares = np.zeros(shape)
    by_group = np.argsort(codes, kind="stable")  # so that the sums in use stay in the cache
    rows = by_group[codes[by_group] >= 0]
    _add_by_group(block.indptr, block.indices, block.data, rows, codes, columns, n_missing, sums, squares)
    return Parts(totals=[n_missing, sums, squares])


@njit(cache=True, nogil=True)
def _add_by_group(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    n_missing: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    for row in rows:
        group = codes[row]
        for entry in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            column = columns[uint64(indices[entry])]
            if column < 0:
                continue
            value = np.float64(data[entry])
            if np.isfinite(value):
                sums[group, column] += value
                squares[group, column] += value * value
            else:
                n_missing[group, column] += 1
