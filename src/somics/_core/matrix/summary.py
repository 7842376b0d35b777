"""What one pass tells about a matrix: sums, missing values and the kind of its values."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import pandas as pd
from numba import njit, uint64

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.tiles import fetch_ahead, tile_bounds
from somics._core.messages import examples

# log1p of a count stays far below this.
MAX_LOG_VALUE = 25.0
_MAX_SIZE = 1e15
MOSTLY_OBSERVED = 0.95
_RAISED_LEVEL = 0.5  # of a mean over its root mean square, which averages about 0 for z-scores and log-ratios
_OWN_LEVELS = 0.25  # of the same ratio, without its sign


class ValueKind(StrEnum):
    """The scale of a matrix, which decides what its level and its depth mean."""

    COUNTS = "counts"  # whole numbers from 0 up
    LOG = "log"  # small non-negative values, as after log1p
    LINEAR = "linear"  # other non-negative values, such as CPM
    SIGNED = "signed"  # z-scores, log-ratios, methylation calls and rates: no level and no depth

    @property
    def is_linear(self) -> bool:
        """Whether the values grow in step with a cell's depth."""
        return self in (ValueKind.COUNTS, ValueKind.LINEAR)


@dataclass(frozen=True)
class Summary:
    """Sums and counts leave out NaN.

    `Matrix.summary` takes the `kind` from the range of the values. For a user's matrix, `encoding.Values` decides it.
    """

    cell_sum: np.ndarray
    cell_nonzero: np.ndarray
    cell_least: np.ndarray  # the smallest value that is not 0; infinite for an empty cell
    cell_most: np.ndarray  # the largest value, at least 0
    feature_sum: np.ndarray
    feature_squares: np.ndarray
    feature_nonzero: np.ndarray
    feature_missing: np.ndarray  # the number of NaN
    infinite: np.ndarray  # the positions of features that hold an infinity
    whole: bool  # whether all values are whole numbers
    kind: ValueKind
    zeros_are_values: bool = False  # as in rates, however many there are

    @property
    def lowest(self) -> float:
        """The smallest value, at most 0."""
        return min(float(self.cell_least.min()), 0.0)

    @property
    def highest(self) -> float:
        """The largest value, at least 0."""
        return float(self.cell_most.max())

    @property
    def feature_observed(self) -> np.ndarray:
        """The number of cells in which each feature is not NaN."""
        return len(self.cell_sum) - self.feature_missing

    def depth_scale(self, depth: float | None = None) -> np.ndarray:
        """Return what brings each cell's sum to `depth`; by default, to the `median_depth`."""
        return scale_to_depth(self.cell_sum, depth or median_depth(self.cell_sum))

    @property
    def observed_share(self) -> float:
        """The share of non-zero entries, among the cells and features that have any."""
        return self.cell_nonzero.sum() / max(
            np.count_nonzero(self.cell_nonzero) * np.count_nonzero(self.feature_nonzero), 1
        )

    @property
    def zeros_are_unobserved(self) -> bool:
        """Whether these are signed calls with gaps, such as methylation. Z-scores and log-ratios are hardly ever 0."""
        if self.kind is not ValueKind.SIGNED or self.zeros_are_values or self.feature_missing.any():
            return False
        return self.observed_share <= MOSTLY_OBSERVED

    @property
    def has_raised_level(self) -> bool:
        """Whether signed values are amounts all the same, as log CPM are: most features lie well to one side of 0."""
        return bool(abs(self._signed_heights().mean()) > _RAISED_LEVEL)

    @property
    def could_be_logarithms(self) -> bool:
        """Whether signed values could be logarithms of amounts. Unlike log-ratios, their features each have a level."""
        are_rates_or_calls = self.zeros_are_values or self.whole or max(self.highest, -self.lowest) <= 1
        return not are_rates_or_calls and bool(np.abs(self._signed_heights()).mean() > _OWN_LEVELS)

    def _signed_heights(self) -> np.ndarray:
        """Return each feature's mean over its root mean square, or 0 unless the values are signed and dense."""
        seen = self.feature_squares > 0
        if self.kind is not ValueKind.SIGNED or self.zeros_are_unobserved or not seen.any():
            return np.zeros(1)
        return self.feature_sum[seen] / np.sqrt(self.feature_squares[seen] * self.feature_observed[seen])

    def check_finite(self, names: pd.Index) -> Self:
        """Refuse infinite values by the names of their features, and values whose squares leave single precision."""
        if len(self.infinite):
            raise ValueError(f"These features hold infinite values: {examples(names[self.infinite])}.")
        size = np.sqrt(self.feature_squares.max())
        if size > _MAX_SIZE or 0 < size < 1 / _MAX_SIZE:
            raise ValueError(f"Values of about {size:.0e} are out of range. Rescale them toward 1.")
        return self

    @property
    def constant(self) -> np.ndarray:
        """Whether each feature has one value wherever it is observed. Cells without any value do not count."""
        n_cells = np.minimum(self.feature_observed, np.count_nonzero(self.cell_nonzero))
        n_cells = np.where(self.feature_missing > 0, self.feature_observed, n_cells)
        return n_cells * self.feature_squares * (1 - 1e-12) <= self.feature_sum**2


def median_depth(totals: np.ndarray) -> float:
    """Return the median total of the cells that have any."""
    return float(np.median(totals[totals > 0])) if (totals > 0).any() else 0.0


def scale_to_depth(totals: np.ndarray, depth: float) -> np.ndarray:
    """Return what brings each cell's total to `depth`, or 0 for an empty cell."""
    return np.divide(depth, totals, out=np.zeros(len(totals)), where=totals > 0)


@njit(cache=True, nogil=True)
def _accumulate(
    bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, cells: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    for tile in range(len(bounds) - 1):
        for row in range(len(cells)):
            fetch_ahead(bounds, tile, row, indices, data)
            total = cells[row, 0]
            n_values = 0
            low = cells[row, 2]
            high = cells[row, 3]
            fractional = cells[row, 4] > 0
            for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                column = uint64(indices[entry])
                value = np.float64(data[entry])
                if np.isnan(value):
                    counts[column, 1] += 1
                elif value != 0:
                    sums[column, 0] += value
                    sums[column, 1] += value * value
                    counts[column, 0] += 1
                    total += value
                    n_values += 1
                    low = min(low, value)
                    high = max(high, value)
                    fractional |= value != np.floor(value)
            cells[row, 0] = total
            cells[row, 1] += n_values
            cells[row, 2] = low
            cells[row, 3] = high
            cells[row, 4] = fractional


def summarize_block(block: Block) -> Parts:
    """Return a block's part of the summary; a task for `Matrix.map_blocks`."""
    cells = np.tile([0, 0, np.inf, 0, 0], (block.shape[0], 1))  # total, number, least, largest, has fractions
    sums = np.zeros((block.shape[1], 2))
    counts = np.zeros((block.shape[1], 2), dtype=np.int32)
    bounds = tile_bounds(block, feature_bytes=sums[0].nbytes + counts[0].nbytes)
    _accumulate(bounds, block.indices, block.data, cells, sums, counts)
    return Parts(by_cell=[cells], totals=[sums, counts])


def combine(cells: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> Summary:
    """Build the summary from what a pass with `summarize_block` returned."""
    total, nonzero, low, high, fractional = cells.T
    if low.min() < 0 or counts[:, 1].any():
        kind = ValueKind.SIGNED
    elif not fractional.any():
        kind = ValueKind.COUNTS
    else:
        kind = ValueKind.LOG if high.max() < MAX_LOG_VALUE else ValueKind.LINEAR
    return Summary(
        cell_sum=total,
        cell_nonzero=nonzero.astype(np.int64),
        cell_least=low,
        cell_most=high,
        feature_sum=sums[:, 0],
        feature_squares=sums[:, 1],
        feature_nonzero=counts[:, 0],
        feature_missing=counts[:, 1],
        infinite=np.flatnonzero(np.isinf(sums[:, 1])),
        whole=not fractional.any(),
        kind=kind,
    )
