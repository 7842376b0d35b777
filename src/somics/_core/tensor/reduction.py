"""One modality, scaled and reduced to a few components."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numba import njit

from somics._core.matrix import Block, Matrix, Parts, ScaledMatrix, Summary, biwhiten, denoise, truncated_svd
from somics._core.matrix.normalize import without_missing
from somics._core.stats.contrasts import row_squares

type Scaling = Literal["denoised", "standardize", "l1", "none"]

SCALINGS = get_args(Scaling.__value__)
N_COMPS = 20  # of a modality whose noise is not modelled
MIN_CHOSEN_COMPS = 3
MAX_CHOSEN_COMPS = 50
_MIN_WEIGHT = 0.05  # of a component that does not stand above the noise


@dataclass(frozen=True)
class Modality:
    """One matrix of cells × features, and how to reduce it."""

    title: str  # what messages call it
    matrix: Matrix
    summary: Summary
    cells: np.ndarray  # the position of each row among the cells of all modalities
    scaling: Scaling
    n_comps: int | None  # None keeps the components above the noise, or `N_COMPS` where that is not modelled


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
        loadings = None
        if self.loadings is not None:
            loadings = np.empty((len(self.loadings), factors.shape[1]), dtype=np.float32)

        def regress(columns: slice) -> np.ndarray:
            products = self.scaled.tdot(factors, columns)
            if loadings is not None:
                loadings[columns] = products / np.sqrt(np.count_nonzero(self.has_values))
            return row_squares(products.T)

        explained = np.sum(list(self.scaled.map_chunks(regress)), axis=0)
        return FactorFit(explained / self.total_squares, loadings)


def reduce_modality(modality: Modality, *, loadings: bool) -> Reduction:
    """Scale a matrix and take its SVD, A = U S Vᵀ. The scores are U S, and the loadings V."""
    try:
        svd = _denoised_svd(modality) if modality.scaling == "denoised" else _plain_svd(modality)
        if not len(svd.values):
            raise ValueError("Nothing varies between the cells, apart from their depth.")
    except ValueError as error:
        raise ValueError(f"Cannot decompose {modality.title}. {error}") from None

    n_beyond_rank = modality.n_comps - len(svd.values) if modality.n_comps else 0
    padding = ((0, 0), (0, n_beyond_rank))
    return Reduction(
        scaled=svd.scaled,
        total_squares=svd.total_squares,
        scores=np.pad(svd.cells * svd.weights, padding),
        loadings=svd.scaled.tdot(np.pad(svd.cells / svd.values, padding)) if loadings else None,  # V = Aᵀ U / S
        values=svd.values,
        noise_edge=svd.noise_edge,
    )


class _ScaledSVD(NamedTuple):
    scaled: ScaledMatrix
    total_squares: float
    cells: np.ndarray  # U
    values: np.ndarray  # S
    weights: np.ndarray  # S, shrunk where it is near the noise
    noise_edge: float | None


def _denoised_svd(modality: Modality) -> _ScaledSVD:
    scaled = biwhiten(modality.matrix, modality.summary)
    denoised = denoise(scaled, modality.n_comps or MAX_CHOSEN_COMPS, min_comps=modality.n_comps or MIN_CHOSEN_COMPS)
    n_cells = float(np.count_nonzero(scaled.cell_scale))
    n_features = float(np.count_nonzero(scaled.feature_scale))
    return _ScaledSVD(
        scaled=scaled,
        total_squares=n_cells * n_features,  # biwhitened entries have a mean square of 1
        cells=denoised.cells,
        values=denoised.values,
        weights=denoised.values * np.sqrt(denoised.shrinkage).clip(_MIN_WEIGHT),
        noise_edge=np.sqrt(denoised.noise_variance) * (np.sqrt(n_cells) + np.sqrt(n_features)),  # Marchenko–Pastur
    )


def _plain_svd(modality: Modality) -> _ScaledSVD:
    """Scale each cell as published, with NaN read as 0."""
    matrix = modality.matrix
    if modality.summary.feature_missing.any():
        matrix = matrix.transform(without_missing)
    matrix = matrix.cached()
    n_features = matrix.shape[1]
    ones = np.ones(n_features, dtype=np.float32)
    absolute_sums, squares = matrix.map_blocks(_cell_norms).by_cell

    offset = None
    match modality.scaling:
        case "standardize":
            means = modality.summary.cell_sum / n_features
            offset = (means, ones)
            centred_squares = squares - n_features * means**2
            squares = np.where(centred_squares > 1e-12 * squares, centred_squares, 0)  # else it is rounding error
            divisor = np.sqrt(squares / max(n_features - 1, 1))
        case "l1":
            divisor = absolute_sums
        case _:
            divisor = np.where(absolute_sums > 0, 1.0, 0.0)
    cell_scale = np.divide(1, divisor, out=np.zeros(len(divisor)), where=divisor > 0)

    scaled = ScaledMatrix(matrix, cell_scale, ones, offset)
    svd = truncated_svd(scaled, modality.n_comps or N_COMPS)
    return _ScaledSVD(
        scaled=scaled,
        total_squares=float(cell_scale**2 @ squares),
        cells=svd.cells,
        values=svd.values,
        weights=svd.values,
        noise_edge=None,
    )


def _cell_norms(block: Block) -> Parts:
    return Parts(by_cell=list(_row_norms(block.indptr, block.data)))


@njit(cache=True, nogil=True)
def _row_norms(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return each row's sums of absolute values and of squares, without a copy of the values."""
    norms = np.zeros((2, len(indptr) - 1))
    for row in range(len(indptr) - 1):
        for value in data[indptr[row] : indptr[row + 1]]:
            norms[0, row] += abs(value)
            norms[1, row] += np.float64(value) ** 2
    return norms
