"""Values whose mean does not depend on sequencing depth, for testing features one by one.

The logarithms that the factors are made of will not do, as their mean falls in shallow cells. Nor will depth as a
covariate: among cells of one depth, those of a shallow library are the larger cell types. Shares of a cell's counts
will, but in deep data their outliers hide clear markers. So shares are kept linear as far as sampling noise reaches,
and are logarithmic above that.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit, uint64

from somics._core.matrix import Block, Matrix, Parts, ScaledMatrix, ValueKind, Values, with_data
from somics._core.matrix.biwhiten import MIN_CELLS, biwhiten
from somics._core.matrix.normalize import centred, log_normalize
from somics._core.stats.composition import pairwise_contrasts, stable_columns, votes
from somics._core.stats.design import Design
from somics._core.tensor.feature_moments import feature_means, feature_moments

_LINEAR_READS = 20  # shares are linear up to about this many reads of a shallow cell
_SHALLOW_QUANTILE = 0.9
_MAX_REFERENCE_FEATURES = 2_000


@dataclass(frozen=True)
class Comparable:
    """Shares of each cell's counts, or whitened signed values."""

    scaled: ScaledMatrix  # a scale of 0 leaves a cell or a feature out
    values: Values

    @classmethod
    def of(cls, values: Values, mask: np.ndarray) -> Self:
        """Prepare the features in the mask, from linear or signed values. Shares are of all features."""
        summary = values.summary
        if summary.kind is ValueKind.SIGNED:
            matrix = values.matrix
            if not (summary.zeros_are_unobserved or summary.feature_missing.any()):  # `biwhiten` centres those
                # Else a feature's level would follow the trait, as soon as the cells' scale does.
                matrix = centred(matrix, summary)
                summary = matrix.summary()
            whitened = biwhiten(matrix, summary, spare_memory=False)
            return cls(replace(whitened, feature_scale=whitened.feature_scale * mask), values)
        tested = mask & ~summary.constant & (summary.feature_nonzero >= MIN_CELLS)
        return cls(ScaledMatrix(values.matrix, summary.depth_scale(), tested.astype(np.float32)), values)

    def for_design(self, design: Design) -> tuple[ScaledMatrix, np.ndarray]:
        """Return the values to test, and about one over the noise of each cell."""
        matrix = self.values.matrix
        summary = self.values.summary
        ones = np.ones(len(design.cells))
        if summary.kind is ValueKind.SIGNED:
            return self.scaled, ones
        in_reference = np.zeros(matrix.shape[1], dtype=bool)
        candidates, of_candidates = self._best_measured
        in_reference[candidates] = self._are_stable(design)
        reference, n_seen = of_candidates.map_blocks(_reference_sums, shared=[in_reference[candidates]]).by_cell

        linear_range = self._linear_range(reference, design)
        compressed = matrix.transform(_compressed_shares, per_cell=[reference], shared=[in_reference, linear_range])
        # Reads in the features that rose make no other share more precise, so they do not add to a cell's weight.
        return ScaledMatrix(compressed.cached(), ones, self.scaled.feature_scale), np.sqrt(n_seen)

    def _linear_range(self, total: np.ndarray, design: Design) -> float:
        """Return the share of `total` up to which values stay linear."""
        one_read = np.nan_to_num(self.values.summary.cell_least, posinf=0)
        share_of_a_read = one_read / np.maximum(total, one_read).clip(1e-30)
        return _LINEAR_READS * float(np.quantile(share_of_a_read[design.cells], _SHALLOW_QUANTILE))

    @cached_property
    def _best_measured(self) -> tuple[np.ndarray, Matrix]:
        """The features that the reference is chosen from, and their values."""
        by_frequency = np.argsort(-self.values.summary.feature_nonzero, kind="stable")
        candidates = np.sort(by_frequency[:_MAX_REFERENCE_FEATURES])
        return candidates, self.values.matrix.columns(candidates).cached()

    def _are_stable(self, design: Design) -> np.ndarray:
        """Mark the stable ones among the best-measured features, by their compressed shares of the total."""
        summary = self.values.summary
        candidates, of_candidates = self._best_measured
        scale = summary.depth_scale(1) / self._linear_range(summary.cell_sum, design)
        matrix = of_candidates.transform(log_normalize, per_cell=[scale]).cached()
        compressed = ScaledMatrix(matrix, np.ones(len(scale)), np.ones(len(candidates)))
        chunks = list(feature_moments(compressed, design, design.nuisance, design.trait_basis))
        products = np.concatenate([moments.products for moments in chunks]).astype(np.float64)
        squares = np.concatenate([moments.squares for moments in chunks])
        variance = (squares - np.square(products).sum(axis=1)) / design.residual_df
        change = products @ (design.trait_basis.T @ pairwise_contrasts(design.trait))

        level = feature_means(replace(compressed, matrix=matrix.transform(_response_to_scaling)), design)
        return stable_columns(level, change, variance, votes(summary.feature_nonzero[candidates]))


def _response_to_scaling(block: Block) -> Block:
    """Return how much t = log(1 + y) moves for a relative change of y, which is y / (1 + y)."""
    return with_data(block, -np.expm1(-block.data))


def _reference_sums(block: Block, in_reference: np.ndarray) -> Parts:
    """Return each cell's sum over the reference, and the number of its features that the cell sees."""
    chosen = in_reference.astype(np.float32)
    return Parts(by_cell=[block @ chosen, with_data(block, np.ones_like(block.data)) @ chosen])


def _compressed_shares(block: Block, reference: np.ndarray, in_reference: np.ndarray, linear_range: float) -> Block:
    """Return log(1 + y / linear_range), with y as in `composition.against_reference`."""
    shares = _shares(block.indptr, block.indices, block.data, reference, in_reference, np.float32(linear_range))
    return with_data(block, np.log1p(shares, out=shares))


@njit(cache=True, nogil=True, error_model="numpy")
def _shares(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, reference: np.ndarray, is_in: np.ndarray, unit: float
) -> np.ndarray:
    shares = np.empty_like(data)
    for row, of_reference in enumerate(reference):
        for entry in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            total = of_reference + data[entry] * np.float32(not is_in[uint64(indices[entry])])
            shares[entry] = data[entry] / (total * unit)
    return shares
