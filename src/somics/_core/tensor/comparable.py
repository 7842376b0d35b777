"""Values whose mean does not depend on sequencing depth, for testing features one by one.

The logarithms that the factors are made of will not do, as their mean falls in shallow cells. Nor will depth as a
covariate: among cells of one depth, those of a shallow library are the larger cell types. Shares of a cell's counts
will, but in deep data their outliers hide clear markers. So shares are kept linear as far as sampling noise reaches,
and are logarithmic above that.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import Matrix, ScaledMatrix, Summary, ValueKind
from somics._core.matrix.biwhiten import MIN_CELLS, biwhiten
from somics._core.matrix.normalize import log_normalize, undo_log
from somics._core.stats.design import Design

_LINEAR_READS = 20  # shares are linear up to about this many reads of a shallow cell
_SHALLOW_QUANTILE = 0.9
_MAX_REFERENCE_FEATURES = 2_000
_MIN_REFERENCE_FEATURES = 50
_MAX_FOLD = 2
_OUTLYING = 5  # median absolute deviations


@dataclass(frozen=True)
class Comparable:
    """Shares of each cell's counts, or whitened signed values."""

    values: ScaledMatrix  # a scale of 0 leaves a cell or a feature out
    summary: Summary | None  # of the counts; None for signed values

    @classmethod
    def of(cls, matrix: Matrix, summary: Summary, mask: np.ndarray) -> Self:
        """Prepare the features in the mask. Shares are of all features, and log1p is undone first."""
        if summary.kind is ValueKind.SIGNED:
            whitened = biwhiten(matrix, summary, spare_memory=False)
            return cls(replace(whitened, feature_scale=whitened.feature_scale * mask), None)
        if summary.kind is ValueKind.LOG:
            matrix = matrix.transform(undo_log)
            summary = matrix.summary()
        tested = mask & ~summary.constant & (summary.feature_nonzero >= MIN_CELLS)
        return cls(ScaledMatrix(matrix, summary.depth_factors(), tested.astype(np.float32)), summary)

    def for_design(self, design: Design) -> tuple[ScaledMatrix, np.ndarray]:
        """Return the values to test, and about one over the noise of each cell."""
        matrix, ones = self.values.matrix, np.ones(len(design.cells))
        if self.summary is None:
            return self.values, ones
        fold = _composition(self.values, self.summary, design)
        factors = self.values.cell_scale / fold
        smallest = np.nan_to_num(self.summary.cell_least, posinf=0)
        one_read = np.quantile((smallest * factors)[design.cells], _SHALLOW_QUANTILE)
        compressed = matrix.transform(log_normalize, per_cell=[factors / (_LINEAR_READS * one_read)]).cached()
        # Counts in the features that rose do not steady the others.
        weights = np.sqrt(self.summary.cell_nonzero * fold.clip(max=1))
        return ScaledMatrix(compressed, ones, self.values.feature_scale), weights


def _composition(shares: ScaledMatrix, summary: Summary, design: Design) -> np.ndarray:
    """Return each cell's fold change that most features have in common, as a rise of some lowers all other shares."""
    trait, averaging = design.trait_basis, design.averaging
    if averaging is None:
        averaging = sp.eye_array(len(design.cells), format="csr")[design.cells]
    n_reference = min(_MAX_REFERENCE_FEATURES, shares.shape[1] // 2)
    best_measured = np.argsort(-summary.feature_nonzero, kind="stable")[:n_reference]
    everything = replace(shares, feature_scale=np.ones_like(shares.feature_scale))
    sums = everything.tdot(averaging.T @ np.column_stack([np.ones(len(trait)), trait]))[best_measured]
    totals, changes = np.hsplit(sums[sums[:, 0] > 0], [1])
    if len(totals) < _MIN_REFERENCE_FEATURES:
        return np.ones(len(design.cells))
    # The median alone is too low where counts are few, so it only tells which features to leave out.
    deviations = np.abs(changes - totals * np.median(changes / totals, axis=0)) / np.sqrt(totals)
    common = deviations <= _OUTLYING * np.median(deviations, axis=0)
    fold = 1 + len(trait) * trait @ ((changes * common).sum(axis=0) / (totals * common).sum(axis=0))
    return ((averaging > 0).T @ fold).clip(1 / _MAX_FOLD, _MAX_FOLD)
