"""The components of a biwhitened matrix that stand above its noise."""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix.scaled import ScaledMatrix
from somics._core.matrix.svd import truncated_svd

# The largest noise eigenvalue passes the Marchenko–Pastur edge by a Tracy–Widom amount, and by a little more where
# the scaling is imperfect.
_TRACY_WIDOM_QUANTILE = 2.02  # 99 %
_EDGE_MARGIN = 1.01


@dataclass(frozen=True)
class Denoised:
    """Leading components of a biwhitened matrix, and how much of each is signal under the spiked noise model."""

    cells: np.ndarray  # orthonormal, cells × components
    values: np.ndarray  # singular values
    n_signal: int  # how many stand above the edge
    noise_variance: float  # of one entry
    shrinkage: np.ndarray  # best factor for each singular value (Gavish and Donoho); 0 below the edge
    reliability: np.ndarray  # share of signal in each component's feature loadings; 0 below the edge


def denoise(whitened: ScaledMatrix, n_comps: int, *, min_comps: int | None = None) -> Denoised:
    """Decompose the result of `biwhiten` into at most `n_comps` components.

    With `min_comps`, those past the edge are kept only as far as needed to make that number.
    """
    has_level = whitened.offset is not None
    n_cells = int(np.count_nonzero(whitened.cell_scale))
    n_features = int(np.count_nonzero(whitened.feature_scale))
    total = float(n_cells) * n_features  # the sum of all squares, after whitening
    # Taking off the level costs each side a degree of freedom.
    shape = (max(n_cells - has_level, 1), max(n_features - has_level, 1))

    def n_kept(squares: np.ndarray) -> int:
        return n_comps if min_comps is None else max(_noise(squares, total, shape)[0], min_comps)

    svd = truncated_svd(whitened, n_comps, tolerance=0.03, max_steps=12, n_wanted=n_kept)
    squares = svd.values**2
    n_signal, variance = _noise(squares, total, shape)

    # In units of the noise, a spike t gives the squared singular value (1 + t)(ratio + t) / t.
    ratio = shape[0] / shape[1]
    observed = squares[:n_signal] / (variance * shape[1])
    gap = np.sqrt((observed - ratio - 1) ** 2 - 4 * ratio)
    spike = (observed - ratio - 1 + gap) / 2
    shrinkage = np.zeros(len(squares))
    reliability = np.zeros(len(squares))
    shrinkage[:n_signal] = gap / observed
    reliability[:n_signal] = gap / (spike + 1)
    kept = slice(n_kept(squares))
    cells = np.ascontiguousarray(svd.cells[:, kept])
    return Denoised(cells, svd.values[kept], n_signal, variance, shrinkage[kept], reliability[kept])


def _noise(squares: np.ndarray, total: float, shape: tuple[int, int]) -> tuple[int, float]:
    """Return the number of components above the edge, and the variance of what is left without them."""
    roots = np.sqrt(shape)
    marchenko_pastur_edge = roots.sum() ** 2
    tracy_widom_scale = roots.sum() * (1 / roots).sum() ** (1 / 3)
    edge = _EDGE_MARGIN * (marchenko_pastur_edge + _TRACY_WIDOM_QUANTILE * tracy_widom_scale)
    # Each component that is found lowers the estimate of the noise, which can reveal the next.
    n_signal = 0
    while True:
        residual = max(total - squares[:n_signal].sum(), 1e-6 * total)
        variance = residual / ((shape[0] - n_signal) * (shape[1] - n_signal))
        # Half of the spectrum has to remain for its mean to say anything about the noise.
        above = min(int(np.count_nonzero(squares > edge * variance)), min(shape) // 2)
        if above <= n_signal:
            return above, float(variance)
        n_signal = above
