"""Bringing values of any kind to a scale on which features can be compared."""

import numpy as np

from somics._core.matrix.blocks import Block, as_block, with_data
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.memo import remembered
from somics._core.matrix.summary import Summary, ValueKind


@remembered
def normalize(matrix: Matrix, summary: Summary, *, keep_calls: bool = False) -> tuple[Matrix, Summary]:
    """Return the matrix, ready for many passes, and its new summary.

    Counts and other linear values are brought to the median depth and go through log1p, as in scanpy. With NaN, each
    feature is centred on its observed values and the rest is 0. So it is with signed calls, unless `keep_calls`: else
    the strongest factor would be coverage, as a cell that sees more sites repeats more of their means. Signed
    values with a raised level are centred too.
    """
    if summary.feature_missing.any() or summary.has_raised_level:
        matrix = centred(matrix, summary)
    elif summary.zeros_are_unobserved and not keep_calls:
        means = (summary.feature_sum / summary.feature_nonzero.clip(1)).astype(np.float32)
        matrix = matrix.transform(_center_stored, shared=[means])
    elif summary.kind.is_linear:
        matrix = matrix.transform(log_normalize, per_cell=[summary.depth_scale(_depth_in_reads(summary))])
    else:
        return matrix.cached(), summary
    matrix = matrix.cached()
    return matrix, matrix.summary()


def centred(matrix: Matrix, summary: Summary) -> Matrix:
    """Return each feature less the mean of its observed values, and 0 for NaN."""
    return matrix.transform(_center_observed, shared=[summary.feature_sum / summary.feature_observed.clip(1)])


def _depth_in_reads(summary: Summary) -> float | None:
    """Return the median depth of values such as CPM, whose log1p would tell little more than zero from not zero."""
    if summary.kind is ValueKind.COUNTS:
        return None
    # A cell's least value stands for one read.
    n_reads = summary.cell_sum / summary.cell_least.clip(min=1)
    return float(np.median(n_reads[summary.cell_sum > 0]))


def scale_cells(block: Block, scale: np.ndarray) -> Block:
    """Multiply each cell by its scale, in a copy of the values."""
    values = np.repeat(scale.astype(np.float32), np.diff(block.indptr))
    values *= block.data
    return with_data(block, values)


def log_normalize(block: Block, scale: np.ndarray) -> Block:
    """Multiply each cell by its scale, and take log1p."""
    values = scale_cells(block, scale).data
    return with_data(block, np.log1p(values, out=values))


def _center_observed(block: Block, means: np.ndarray) -> Block:
    return as_block(np.nan_to_num(block.toarray() - means.astype(np.float32)))


def _center_stored(block: Block, means: np.ndarray) -> Block:
    values = means[block.indices]
    return with_data(block, np.subtract(block.data, values, out=values))


def undo_log(block: Block) -> Block:
    """Undo log1p."""
    return with_data(block, np.expm1(block.data))


def without_missing(block: Block) -> Block:
    """Read NaN as 0."""
    return with_data(block, np.nan_to_num(block.data))
