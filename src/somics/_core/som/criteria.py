"""Scores that choose the number of metaclusters. Lower is better."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from somics._core.matrix import row_squares
from somics._core.som.patches import cluster_means

# The map counts as this many observations for each dimension that it uses, shared out by its features. So k follows
# the structure of the data, and not the number of units or of features.
_OBSERVATIONS_PER_DIMENSION = 64
_USED_VARIANCE = 0.99
_MIN_RANK = 10
_MAX_CELLS_IN_TREE = 5000


def used_rank(vectors: np.ndarray, weights: np.ndarray) -> int:
    """Return the number of principal axes that hold 99 % of the variance, but at least 10."""
    covariance = np.atleast_2d(np.cov(vectors.T, aweights=weights, ddof=0))
    explained = np.linalg.eigvalsh(covariance)[::-1].cumsum()
    n_axes = int(explained.searchsorted(_USED_VARIANCE * explained[-1])) + 1
    return max(n_axes, _MIN_RANK)


def total_variance(vectors: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted mean squared distance from the mean."""
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    return float(np.average(row_squares(centred), weights=weights))


def feature_aic(unexplained: float, n_clusters: int, rank: int, dimensionality: int) -> float:
    """Return `rank · n · S / V + 4·k·dimensionality`, for the `unexplained` share S / V of the features' variance."""
    n_observations = _OBSERVATIONS_PER_DIMENSION * rank
    return rank * n_observations * unexplained + _penalty(n_clusters, dimensionality)


def unit_aic(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray, rank: int, dimensionality: int) -> float:
    """Return `rank · Σ_k n_k log(1 + S_k / (n_k·V)) + 4·k·dimensionality`, with weighted units.

    Variance is pooled over the dimensions. Taken one by one, those that hold only noise ask for many more clusters.
    """
    within, overall = _variances(vectors, weights, labels)
    unexplained = within.sum(axis=1) / max(overall.sum(), 1e-300)
    n_observations = _OBSERVATIONS_PER_DIMENSION * rank * np.bincount(labels, weights) / weights.sum()
    misfit = rank * n_observations @ np.log1p(unexplained)
    return float(misfit) + _penalty(len(within), dimensionality)


def somatic_aic(vectors: np.ndarray, labels: np.ndarray, dimensionality: int) -> float:
    """Return SOMatic's `Σ_k n_k Σ_p log(S_kp + V_p) + 4·k·dimensionality`."""
    within, overall = _variances(vectors, np.ones(len(vectors)), labels)
    sizes = np.bincount(labels)
    sums_of_squares = within * sizes[:, None]
    misfit = sizes @ np.log(sums_of_squares + overall).sum(axis=1)
    return float(misfit) + _penalty(len(sizes), dimensionality)


def _penalty(n_clusters: int, dimensionality: int) -> int:
    """Return twice the number of parameters: a mean and a variance for each cluster and dimension."""
    return 4 * n_clusters * dimensionality


def _variances(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variance in each cluster and over all units, for the dimensions that vary."""
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    mean_squares = cluster_means(centred**2, weights, labels)
    within = (mean_squares - cluster_means(centred, weights, labels) ** 2).clip(0)
    overall = np.average(mean_squares, axis=0, weights=np.bincount(labels, weights))
    varies = overall > 0
    return within[:, varies], overall[varies]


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
