"""The maps' scaling, with the zeros of signed calls read as unobserved.

Left as they are, calls make coverage the strongest cell factor: a cell that sees more sites repeats more site means.
"""

from dataclasses import replace

import numpy as np

from somics._core.matrix import Block, Matrix, ScaledMatrix, Summary, ValueKind, biwhiten, with_data

_MOSTLY_OBSERVED = 0.95  # above this share of non-zero entries, zeros are values like any other
_RARELY_OBSERVED = 0.05


def whiten(matrix: Matrix, summary: Summary, *, spare_memory: bool = False) -> ScaledMatrix:
    """Biwhiten, with signed calls centred on each feature's observed mean.

    That takes a copy of the values. With `spare_memory`, very sparse calls lose only what is expected of that mean at
    each cell's coverage, which removes the same factor and leaves a little more noise.
    """
    if summary.kind is not ValueKind.SIGNED or summary.feature_missing.any():
        return biwhiten(matrix, summary)
    coverage = summary.cell_nonzero
    observed = coverage.sum() / (np.count_nonzero(coverage) * np.count_nonzero(summary.feature_nonzero))
    if observed > _MOSTLY_OBSERVED:
        return biwhiten(matrix, summary)
    if spare_memory and observed < _RARELY_OBSERVED:
        whitened = biwhiten(matrix, summary)
        return replace(whitened, offset=(coverage / coverage.sum(), summary.feature_sum.astype(np.float32)))
    means = (summary.feature_sum / summary.feature_nonzero.clip(1)).astype(np.float32)
    centred = matrix.transform(_center_stored, shared=[means]).cached()
    return biwhiten(centred, centred.summary())


def _center_stored(block: Block, means: np.ndarray) -> Block:
    values = means[block.indices]
    return with_data(block, np.subtract(block.data, values, out=values))
