"""Bringing values of any kind to a scale on which features can be compared."""

import numpy as np

from somics._core.matrix.blocks import Block, as_block, with_data
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.summary import Summary


def normalize(matrix: Matrix, summary: Summary) -> tuple[Matrix, Summary]:
    """Return the matrix, ready for many passes, and its new summary.

    Counts and other linear values are brought to the median depth and go through log1p, as in scanpy. With NaN, each
    feature is centred on its observed values and the rest is 0. Other values stay as they are.
    """
    if summary.feature_missing.any():
        matrix = matrix.transform(_center_observed, shared=[summary.feature_sum / summary.feature_observed.clip(1)])
    elif summary.kind.is_linear:
        matrix = matrix.transform(_log_normalize, per_cell=[summary.depth_factors()])
    else:
        return matrix.cached(), summary
    matrix = matrix.cached()
    return matrix, matrix.summary()


def _log_normalize(block: Block, factors: np.ndarray) -> Block:
    values = np.repeat(factors.astype(np.float32), np.diff(block.indptr))
    values *= block.data
    return with_data(block, np.log1p(values, out=values))


def _center_observed(block: Block, means: np.ndarray) -> Block:
    return as_block(np.nan_to_num(block.toarray() - means.astype(np.float32)))
