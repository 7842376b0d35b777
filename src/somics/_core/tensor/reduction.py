"""One modality, scaled and reduced to a few components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numba import njit

from somics._core.matrix import Block, Matrix, ScaledMatrix, Summary, biwhiten, denoise, truncated_svd
from somics._core.matrix.matrix import Parts
from somics._core.matrix.normalize import without_missing

type Scaling = Literal["denoised", "standardize", "l1", "none"]

SCALINGS = get_args(Scaling.__value__)
_MIN_WEIGHT = 0.05  # of a component that does not stand above the noise


@dataclass(frozen=True)
class Reduction:
    """Components past the rank of the matrix are zeros."""

    scores: np.ndarray  # cells × components
    loadings: np.ndarray | None  # features × components
    values: np.ndarray  # singular values
    has_values: np.ndarray  # whether each cell took part
    total_squares: float  # of the scaled matrix

    def r2(self, factors: np.ndarray) -> np.ndarray:
        """Return the share of the scaled matrix that each of cells × factors explains, through the components."""
        scores = self.scores[:, : len(self.values)]
        components = scores / np.linalg.norm(scores, axis=0).clip(1e-30)
        factors = factors * self.has_values[:, None]
        cosines = components.T @ factors / np.linalg.norm(factors, axis=0).clip(1e-30)
        return self.values**2 @ cosines**2 / self.total_squares


def reduce_modality(matrix: Matrix, summary: Summary, scaling: Scaling, n_comps: int, *, loadings: bool) -> Reduction:
    """Scale a matrix and take its SVD. Denoised scores are in units of the noise, and shrunk where they are near it."""
    if scaling == "denoised":
        scaled = biwhiten(matrix, summary)
        denoised = denoise(scaled, n_comps)
        total_squares = float(np.count_nonzero(scaled.cell_scale)) * float(np.count_nonzero(scaled.feature_scale))
        cells, values = denoised.cells, denoised.values
        weights = values * np.sqrt(denoised.shrinkage).clip(_MIN_WEIGHT)
    else:
        scaled, total_squares = _scale_cells(matrix, summary, scaling)
        svd = truncated_svd(scaled, n_comps)
        cells, values, weights = svd.cells, svd.values, svd.values
    if not len(values):
        raise ValueError("Nothing varies between the cells, apart from their depth.")
    padding = ((0, 0), (0, n_comps - len(values)))
    feature_vectors = scaled.tdot(np.pad(cells / values, padding)) if loadings else None
    return Reduction(np.pad(cells * weights, padding), feature_vectors, values, scaled.cell_scale > 0, total_squares)


def stacked_scores(n_cells: int, reductions: Sequence[Reduction], positions: Sequence[np.ndarray]) -> np.ndarray:
    """Return the tensor, cells × modalities × components, given where each modality's cells stand among all."""
    scores = np.zeros((n_cells, len(reductions), max(one.scores.shape[1] for one in reductions)))
    for modality, (reduction, cells) in enumerate(zip(reductions, positions, strict=True)):
        scores[cells, modality, : reduction.scores.shape[1]] = reduction.scores
    return scores


def _scale_cells(matrix: Matrix, summary: Summary, scaling: Scaling) -> tuple[ScaledMatrix, float]:
    """Return the matrix with each cell scaled, and its sum of squares."""
    matrix = (matrix.transform(without_missing) if summary.feature_missing.any() else matrix).cached()
    n_features, ones = matrix.shape[1], np.ones(matrix.shape[1], dtype=np.float32)
    (sizes, squares), _ = matrix.scan(_cell_norms)
    means = summary.cell_sum / n_features
    match scaling:
        case "standardize":
            deviations = squares - n_features * means**2
            divisor = np.sqrt(deviations * (deviations > 1e-12 * squares) / max(n_features - 1, 1))
        case "l1":
            divisor = sizes
        case _:
            divisor = 1.0 * (sizes > 0)
    scale = np.divide(1, divisor, out=np.zeros(len(divisor)), where=divisor > 0)
    if scaling == "standardize":
        return ScaledMatrix(matrix, scale, ones, (means, ones)), float(scale**2 @ deviations)
    return ScaledMatrix(matrix, scale, ones), float(scale**2 @ squares)


def _cell_norms(block: Block) -> Parts:
    return list(_row_norms(block.indptr, block.data)), []


@njit(cache=True, nogil=True)
def _row_norms(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return each row's sums of absolute values and of squares, without a copy of the values."""
    norms = np.zeros((2, len(indptr) - 1))
    for row in range(len(indptr) - 1):
        for value in data[indptr[row] : indptr[row + 1]]:
            norms[0, row] += abs(value)
            norms[1, row] += np.float64(value) ** 2
    return norms
