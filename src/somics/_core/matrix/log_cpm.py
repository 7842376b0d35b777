"""Logarithms with another pseudocount than 1, such as edgeR's log CPM, and the way back to amounts.

No count is 0 on that scale, and many may be negative. So they look like signed values, but they are shares of a total.
"""

import numpy as np

from somics._core.matrix.blocks import Block, as_block
from somics._core.matrix.encoding import (
    LOG_BASES,
    Encoding,
    Values,
    have_equal_totals,
    sample_cells,
)
from somics._core.matrix.steps import STEP_TOLERANCE, step_error
from somics._core.matrix.summary import MAX_LOG_VALUE, MOSTLY_OBSERVED, Summary

_ROUNDING = 1e-4  # of a logarithm
_CELLS_AT_FLOOR = 0.5
_USUAL_PSEUDOCOUNTS = (0.5, 0.25, 0.1, 0.05, 0.01, 0.001)


def amounts_of_log_cpm(values: Values, base: float | None = None) -> Values | None:
    """Return the amounts behind log(amount + pseudocount), or None if the values are not known to be that.

    Unless the user has declared the `base`, it must be proven.
    """
    is_signed = values.encoding in (Encoding.SIGNED, Encoding.FLOORED)
    if not (base and is_signed) and not _could_be_log_cpm(values.stored):
        return None
    sample: np.ndarray = sample_cells(values.matrix, values.summary).toarray().astype(np.float64)
    least = float(values.stored.cell_least.min())
    # Counts of 0 give the same least value in many cells.
    has_floor = np.mean(sample.min(axis=1) < least + _ROUNDING) > _CELLS_AT_FLOOR
    if not has_floor and not is_signed:
        return None
    floor = least if has_floor else -np.inf
    base = base or _base_of_counts(sample) or _base_of_pseudocount(floor)
    if base is None:
        return None
    matrix = values.matrix.transform(_undo_log, shared=[base, floor])
    return Values.of(matrix, matrix.summary(), Encoding.LINEAR)


def _could_be_log_cpm(summary: Summary) -> bool:
    is_dense = summary.observed_share > MOSTLY_OBSERVED if summary.lowest < 0 else summary.observed_share == 1
    is_in_range = 1 < summary.highest < MAX_LOG_VALUE  # rates and signed calls end at 1
    return is_dense and is_in_range and not summary.whole and not summary.feature_missing.any()


def _base_of_counts(cells: np.ndarray) -> float | None:
    """Return the base whose powers rise in whole steps from each cell's least, or have equal totals."""
    for base in LOG_BASES.values():
        powers = base**cells
        above_least = powers - powers.min(axis=1, keepdims=True)
        if step_error(as_block(above_least)) < STEP_TOLERANCE or have_equal_totals(as_block(powers)):
            return base
    return None


def _base_of_pseudocount(floor: float) -> float | None:
    """Return the base in which the floor is the logarithm of a usual pseudocount: −3.3219 is log2(0.1).

    A whole floor proves nothing, as values are also clipped there.
    """
    for base in LOG_BASES.values():
        is_usual = np.isclose(base**floor, _USUAL_PSEUDOCOUNTS, rtol=_ROUNDING, atol=0).any()
        if is_usual and floor != round(floor):
            return base
    return None


def _undo_log(block: Block, base: float, floor: float) -> Block:
    logarithms = block.toarray().astype(np.float64)
    amounts = base**logarithms - base**floor
    return as_block(np.where(logarithms < floor + _ROUNDING, 0, amounts))
