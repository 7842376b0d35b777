"""The space that a map is trained in: what each metric makes of the features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import stdtrit

from somics._core.matrix import Matrix, ScaledMatrix, Summary, ValueKind, biwhiten, denoise, normalize, row_squares
from somics._core.matrix.axes import centred_basis, principal_axes
from somics._core.som.points import Points, unit_length

METRICS = ("denoised", "euclidean", "cosine", "correlation")
FEW_SAMPLES = 12
LITTLE_STRUCTURE = 5  # fewer components above the noise than this
_MAX_COMPONENTS = 64
# Fewer dimensions would leave most features in one or two metaclusters, so weak components are kept at a low weight.
_MIN_COMPONENTS = 10
_MIN_WEIGHT = 0.3
_N_SHUFFLES = 5
_DENSE_ABOVE = 0.3  # the share of non-zero values from which dense products are faster


@dataclass(frozen=True)
class Space:
    """The features that can be placed, as points."""

    points: Points
    on_map: np.ndarray  # for each feature, whether it has a point
    variation: np.ndarray  # each point's squared distance from a flat profile
    origin: np.ndarray | float = 0.0  # what was taken off every point
    basis: np.ndarray | None = None  # cells × dimensions, orthonormal; None if the dimensions are the cells
    strength: np.ndarray | None = None  # of each point; None where the metric has no model of noise
    n_signal: int | None = None  # components above the noise

    @property
    def has_little_structure(self) -> bool:
        """Whether few components stand above the noise."""
        return self.n_signal is not None and self.n_signal < LITTLE_STRUCTURE

    def strength_on(self, distance: np.ndarray) -> np.ndarray:
        """Return `strength` or, without it, the share of each point's variation that its unit explains."""
        if self.strength is not None:
            return self.strength
        unexplained = distance**2 / self.variation.clip(np.finfo(np.float32).tiny)
        return (1 - unexplained).clip(0, 1)


def feature_space(matrix: Matrix, metric: str, representation: np.ndarray | None, summary: Summary) -> Space:
    """Return the space of a metric. `representation` (cells × k) is for the denoised metric only."""
    if metric != "denoised":
        return _plain_space(matrix, summary, metric)
    if representation is None and matrix.shape[0] <= FEW_SAMPLES:
        # So few samples have no spectrum of noise to cut away.
        plain = "cosine" if summary.kind == ValueKind.SIGNED else "correlation"
        return _plain_space(*normalize(matrix, summary), plain)
    return _denoised_space(matrix, summary, representation)


class _Components(NamedTuple):
    """The axes that features are placed on."""

    basis: np.ndarray  # cells × components
    loadings: np.ndarray  # the features on the map × components
    n_signal: int
    shrinkage: np.ndarray  # of each component: 1 for pure signal, and 0 for pure noise
    noise: np.ndarray  # the mean squared loading of a feature without signal


def _denoised_space(matrix: Matrix, summary: Summary, representation: np.ndarray | None) -> Space:
    """Place features by their loadings on the components above the noise, or on a given cells × k representation."""
    whitened = biwhiten(matrix, summary)
    components = _own_components(whitened) if representation is None else _given_components(whitened, representation)
    basis, loadings, n_signal, shrinkage, noise = components

    weights = np.ones(len(shrinkage))
    if shrinkage.any():
        weights = np.sqrt(shrinkage / shrinkage.max()).clip(_MIN_WEIGHT)
    # Each feature's squares add up to the number of cells, so what the components leave is its own noise.
    n_cells = np.count_nonzero(whitened.cell_scale)
    unexplained = (n_cells - row_squares(loadings)).clip(0)
    own_noise = unexplained / max(n_cells - len(weights), 1)

    loadings *= weights.astype(np.float32)
    squared_length = row_squares(loadings).clip(np.finfo(np.float32).tiny)
    squared_length_of_noise = own_noise * (noise @ weights**2)
    strength = (1 - squared_length_of_noise / squared_length).clip(0, 1)
    if representation is not None and n_signal == 0:
        strength[:] = 0
    return Space(
        Points(unit_length(loadings)),
        on_map=whitened.feature_scale > 0,
        variation=np.ones(len(loadings)),
        basis=basis,
        strength=strength,
        n_signal=n_signal,
    )


def _own_components(whitened: ScaledMatrix) -> _Components:
    denoised = denoise(whitened, _MAX_COMPONENTS, min_comps=_MIN_COMPONENTS)
    loadings = _loadings(whitened, denoised.cells)
    mean_squares = denoised.values**2 / len(loadings)
    noise = mean_squares * (1 - denoised.reliability) / denoised.noise_variance
    return _Components(denoised.cells, loadings, denoised.n_signal, denoised.shrinkage, noise)


def _given_components(whitened: ScaledMatrix, representation: np.ndarray) -> _Components:
    """Turn the representation to this modality's own axes, so that those with its signal can be told from the rest."""
    basis = _usable_basis(representation, whitened.cell_scale > 0)
    loadings = _loadings(whitened, basis)
    squares, axes = principal_axes(loadings)
    by_chance = _squares_by_chance(whitened, basis)
    n_signal = int(np.count_nonzero(squares > _chance_limit(by_chance[:, 0])))

    n_cells = np.count_nonzero(whitened.cell_scale)
    residual_df = max(n_cells - len(squares), 1)
    noise_variance = max((n_cells - squares.sum()) / residual_df, 1e-6)
    shrinkage = 1 - noise_variance / np.maximum(squares, noise_variance)
    return _Components(basis @ axes, loadings @ axes, n_signal, shrinkage, by_chance.mean(axis=0))


def _loadings(whitened: ScaledMatrix, basis: np.ndarray) -> np.ndarray:
    if not basis.shape[1]:
        raise ValueError("Nothing varies between the cells, apart from their depth.")
    return whitened.tdot(basis)[whitened.feature_scale > 0]


def _squares_by_chance(whitened: ScaledMatrix, basis: np.ndarray) -> np.ndarray:
    """Return shuffles × axes: the mean squares on a basis whose cells are shuffled.

    Features that vary together meet even a random basis together, so independent noise would set the bar too low.
    """
    random = np.random.default_rng(0)
    cells = np.flatnonzero(basis.any(axis=1))
    squares = []
    for _ in range(_N_SHUFFLES):
        shuffled = np.zeros_like(basis)
        shuffled[cells] = basis[random.permutation(cells)]
        along_axes, _ = principal_axes(_loadings(whitened, shuffled))
        squares.append(along_axes)
    return np.maximum(squares, 1e-6)


def _chance_limit(largest: np.ndarray) -> float:
    """Return what the strongest axis of another shuffle passes about once in a hundred times."""
    spread = largest.std(ddof=1) * np.sqrt(1 + 1 / len(largest))
    return float(largest.mean() + stdtrit(len(largest) - 1, 0.99) * spread)


def _usable_basis(representation: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Return a basis of the centred representation, with 0 for cells that have no values on either side."""
    usable = usable & np.isfinite(representation).all(axis=1)
    if not usable.any():
        raise ValueError("None of the cells with values has a place in `use_rep`.")
    of_usable = centred_basis(representation[usable], least_share=1e-10)
    basis = np.zeros((len(usable), of_usable.shape[1]), dtype=np.float32)
    basis[usable] = of_usable
    return basis


def _plain_space(matrix: Matrix, summary: Summary, metric: str) -> Space:
    """Take the features as they are, or at unit length for cosine, or also centred for correlation."""
    on_map = ~summary.constant
    if not on_map.any():
        raise ValueError("No feature varies between the cells.")
    n_cells = matrix.shape[0]
    sums = summary.feature_sum[on_map]
    squares = summary.feature_squares[on_map]
    means = sums / n_cells if metric == "correlation" else np.zeros(len(sums))
    squared_length = squares - n_cells * means**2
    scale = np.ones(len(sums)) if metric == "euclidean" else squared_length**-0.5
    variation = (squares - sums**2 / n_cells) * scale**2
    values = matrix.columns(on_map).to_csr()

    if values.nnz <= _DENSE_ABOVE * values.shape[0] * values.shape[1]:
        values = sp.csr_array(values.T)
        values.data *= np.repeat(scale.astype(np.float32), np.diff(values.indptr))
        centre = (means * scale).astype(np.float32) if metric == "correlation" else None
        return Space(Points(values, spherical=metric != "euclidean", means=centre), on_map, variation)
    dense = values.T.toarray(order="C")
    if metric == "euclidean":
        origin = dense.mean(axis=0, dtype=np.float64).astype(np.float32)  # far from it, float32 products lose digits
        return Space(Points(dense - origin), on_map, variation, origin)
    directions = unit_length(dense - means.astype(np.float32)[:, None])
    return Space(Points(directions, spherical=True), on_map, variation)
