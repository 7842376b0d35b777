"""One modality, scaled and reduced to a few components."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numba import njit

from somics._core.matrix import Block, Matrix, ScaledMatrix, Summary, biwhiten, denoise, truncated_svd
from somics._core.matrix.matrix import Parts
from somics._core.matrix.normalize import without_missing
from somics._core.stats.contrasts import row_squares

type Scaling = Literal["denoised", "standardize", "l1", "none"]

SCALINGS = get_args(Scaling.__value__)
N_COMPS = 20  # of a modality whose noise is not modelled
MIN_CHOSEN_COMPS = 3
MAX_CHOSEN_COMPS = 50
_MIN_WEIGHT = 0.05  # of a component that does not stand above the noise


@dataclass(frozen=True)
class FactorFit:
    """The regression of a modality's scaled features on each cell factor, over the cells that have the modality."""

    r2: np.ndarray  # of each factor, over all features
    loadings: np.ndarray | None  # features × factors


@dataclass(frozen=True)
class Reduction:
    """Components past the rank of the matrix are zeros."""

    scaled: ScaledMatrix
    total_squares: float  # of the scaled matrix
    scores: np.ndarray  # cells × components
    loadings: np.ndarray | None  # features × components
    values: np.ndarray  # singular values
    noise_edge: float | None  # the largest singular value that noise alone would give; None unless denoised

    @property
    def has_values(self) -> np.ndarray:
        """Whether each cell took part."""
        return self.scaled.cell_scale > 0

    def fit(self, factors: np.ndarray) -> FactorFit:
        """Regress the features on each of cells × factors, in one pass. Loadings are kept if the components' are.

        With a factor u at unit length, R² = |Aᵀu|² / |A|². The loadings are the slopes on u at a mean square of 1.
        """
        factors = factors * self.has_values[:, None]
        factors /= np.linalg.norm(factors, axis=0).clip(1e-30)
        explained = np.zeros(factors.shape[1])
        loadings = None if self.loadings is None else np.empty((len(self.loadings), len(explained)), dtype=np.float32)
        for columns in self.scaled.column_chunks:
            products = self.scaled.tdot(factors, columns)
            explained += row_squares(products.T)
            if loadings is not None:
                loadings[columns] = products / np.sqrt(np.count_nonzero(self.has_values))
        return FactorFit(explained / self.total_squares, loadings)


def reduce_modality(
    matrix: Matrix, summary: Summary, scaling: Scaling, n_comps: int | None, *, loadings: bool
) -> Reduction:
    """Scale a matrix and take its SVD. Denoised scores are shrunk where they are near the noise.

    Without `n_comps`, a denoised matrix keeps the components that stand above its noise.
    """
    noise_edge = None
    if scaling == "denoised":
        scaled = biwhiten(matrix, summary)
        denoised = denoise(scaled, n_comps or MAX_CHOSEN_COMPS, min_comps=n_comps or MIN_CHOSEN_COMPS)
        n_cells = float(np.count_nonzero(scaled.cell_scale))
        n_features = float(np.count_nonzero(scaled.feature_scale))
        total_squares = n_cells * n_features
        noise_edge = np.sqrt(denoised.noise_variance) * (np.sqrt(n_cells) + np.sqrt(n_features))  # Marchenko–Pastur
        cells, values = denoised.cells, denoised.values
        weights = values * np.sqrt(denoised.shrinkage).clip(_MIN_WEIGHT)
    else:
        scaled, total_squares = _scale_cells(matrix, summary, scaling)
        svd = truncated_svd(scaled, n_comps or N_COMPS)
        cells, values = svd.cells, svd.values
        weights = values
    if not len(values):
        raise ValueError("Nothing varies between the cells, apart from their depth.")
    padding = ((0, 0), (0, n_comps - len(values) if n_comps else 0))
    return Reduction(
        scaled=scaled,
        total_squares=total_squares,
        scores=np.pad(cells * weights, padding),
        loadings=scaled.tdot(np.pad(cells / values, padding)) if loadings else None,
        values=values,
        noise_edge=noise_edge,
    )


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
