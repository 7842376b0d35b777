"""Each feature's mean and variance in each group of cells, in one pass over the matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import Block, Matrix, with_data
from somics._core.matrix.matrix import Parts


@dataclass(frozen=True)
class Moments:
    """Groups × features: the number of observed values, their sum, and the sum of their squares."""

    n: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, members: sp.csr_array) -> Self:
        """Sum a matrix by `members`, which is cells × groups."""
        _, (n_missing, sums, squares) = matrix.scan(_block_sums, per_cell=[members])
        return cls(members.sum(axis=0)[:, None] - n_missing, sums, squares)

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


def _block_sums(block: Block, members: sp.csr_array) -> Parts:
    by_group = sp.csr_array(members.T)
    is_missing = ~np.isfinite(block.data)
    observed = with_data(block, np.where(is_missing, 0, block.data)).astype(np.float64)
    terms = [with_data(block, is_missing), observed, observed.power(2)]
    return [], [(by_group @ term).toarray() for term in terms]
