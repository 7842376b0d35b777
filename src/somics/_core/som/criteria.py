"""Scores that choose the number of metaclusters. Lower is better."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from somics._core.som.regions import region_means

# The map counts as this many observations for each dimension that it uses, shared out by its features. So k follows
# the structure of the data, and not the number of units or of features.
_OBSERVATIONS_PER_DIMENSION = 60
_USED_VARIANCE = 0.99
_MIN_RANK = 10
_MAX_CELLS_IN_TREE = 5000


def used_rank(vectors: np.ndarray, weights: np.ndarray) -> int:
    """Return the number of principal axes that hold 99 % of the units' variance, but at least 10."""
    spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(vectors.T, aweights=weights, ddof=0)))[::-1].cumsum()
    return max(int(spectrum.searchsorted(_USED_VARIANCE * spectrum[-1])) + 1, _MIN_RANK)


def aic(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray, rank: int, dimensionality: int) -> float:
    """Return `rank · Σ_k n_k log(1 + S_k / (n_k·V)) + 4·k·dimensionality`, with weighted units.

    Variance is pooled over the dimensions. Taken one by one, those that hold only noise ask for many more clusters.
    """
    within, overall = _variances(vectors, weights, labels)
    sizes = _OBSERVATIONS_PER_DIMENSION * rank * np.bincount(labels, weights) / weights.sum()
    return float(rank * sizes @ np.log1p((within / overall.sum()).sum(axis=1)) + 4 * len(sizes) * dimensionality)


def somatic_aic(vectors: np.ndarray, labels: np.ndarray, dimensionality: int) -> float:
    """Return SOMatic's `Σ_k n_k Σ_p log(S_kp + V_p) + 4·k·dimensionality`."""
    within, overall = _variances(vectors, np.ones(len(vectors)), labels)
    sizes = np.bincount(labels)
    return float(sizes @ np.log(within * sizes[:, None] + overall).sum(axis=1) + 4 * len(sizes) * dimensionality)


def _variances(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance in each region and over all units, for the dimensions that vary."""
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    squares, means = region_means(centred**2, weights, labels), region_means(centred, weights, labels)
    overall = np.average(squares, axis=0, weights=np.bincount(labels, weights))
    return (squares - means**2).clip(0)[:, overall > 0], overall[overall > 0]


def somatic_dimensionality(codebook: np.ndarray, basis: np.ndarray | None) -> int:
    """Count the groups of cells in a hierarchical clustering of the weights, cut at 30 % of its height."""
    n_cells = codebook.shape[1] if basis is None else len(basis)
    if n_cells < 2:
        return 1
    cells = np.linspace(0, n_cells - 1, min(n_cells, _MAX_CELLS_IN_TREE)).astype(int)
    # For a low-rank map, these few columns are as far apart as the cells' weights on all units.
    profiles = codebook[:, cells].T if basis is None else basis[cells] @ np.linalg.qr(codebook, mode="r").T
    if basis is None and (codebook >= 0).all():  # SOMatic weighs units alike; signed ones have no level to divide by
        profiles = profiles / codebook.mean(axis=1).clip(np.finfo(np.float32).tiny)
    tree = linkage(profiles, method="average")
    return int(fcluster(tree, 0.3 * tree[-1, 2], criterion="distance").max())
