"""Values whose mean does not depend on sequencing depth, for testing features one by one.

The logarithms that the factors are made of will not do, as their mean falls in shallow cells. Nor will depth as a
covariate: among cells of one depth, those of a shallow library are the larger cell types.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import Matrix, ScaledMatrix, Summary, ValueKind
from somics._core.matrix.biwhiten import MIN_CELLS
from somics._core.stats.design import Design
from somics._core.stats.profiles import undo_log
from somics._core.tensor.whitening import whiten

_MAX_REFERENCE_FEATURES = 2_000
_MIN_REFERENCE_FEATURES = 50
_MAX_FOLD = 2
_OUTLYING = 5  # median absolute deviations


@dataclass(frozen=True)
class Comparable:
    """Shares of each cell's counts, or whitened signed values."""

    values: ScaledMatrix  # a scale of 0 leaves a cell or a feature out
    weights: np.ndarray  # about one over the noise of each cell
    reference: np.ndarray  # the positions of well-measured features, if the values are shares

    def relative_to_typical_feature(self, design: Design) -> Self:
        """Rescale shares so that most features are flat in the trait; else a rise of some lowers all the others."""
        if not len(self.reference):
            return self
        trait, averaging = design.trait_basis, design.averaging
        if averaging is None:
            averaging = sp.eye_array(len(design.cells), format="csr")[design.cells]
        everything = replace(self.values, feature_scale=np.ones_like(self.values.feature_scale))
        sums = everything.tdot(averaging.T @ np.column_stack([np.ones(len(trait)), trait]))[self.reference]
        totals, changes = np.hsplit(sums[sums[:, 0] > 0], [1])
        if len(totals) < _MIN_REFERENCE_FEATURES:
            return self
        fold = 1 + trait @ _common_change(changes, totals) * len(trait)
        fold = ((averaging > 0).T @ fold).clip(1 / _MAX_FOLD, _MAX_FOLD)
        weights = self.weights * np.sqrt(fold.clip(max=1))  # counts in the features that rose do not steady the others
        return replace(self, values=replace(self.values, cell_scale=self.values.cell_scale / fold), weights=weights)


def comparable(matrix: Matrix, summary: Summary, mask: np.ndarray) -> Comparable:
    """Prepare the features in the mask. Shares are of all features, and log1p is undone first."""
    if summary.kind is ValueKind.SIGNED:
        whitened = whiten(matrix, summary)
        values = replace(whitened, feature_scale=whitened.feature_scale * mask)
        return Comparable(values, np.ones(matrix.shape[0]), np.empty(0, dtype=int))
    if summary.kind is ValueKind.LOG:
        matrix = matrix.transform(undo_log).cached()
        summary = matrix.summary()
    tested = mask & ~summary.constant & (summary.feature_nonzero >= MIN_CELLS)
    values = ScaledMatrix(matrix, summary.depth_factors(), tested.astype(np.float32))
    best_measured = np.argsort(-summary.feature_nonzero, kind="stable")[: min(_MAX_REFERENCE_FEATURES, len(mask) // 2)]
    return Comparable(values, np.sqrt(summary.cell_nonzero), best_measured)


def _common_change(changes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the relative change of all features but the outlying ones. The median alone is too low for few counts."""
    deviations = np.abs(changes - totals * np.median(changes / totals, axis=0)) / np.sqrt(totals)
    common = deviations <= _OUTLYING * np.median(deviations, axis=0)
    return (changes * common).sum(axis=0) / (totals * common).sum(axis=0)
