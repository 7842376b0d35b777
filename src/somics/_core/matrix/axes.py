"""Orthonormal axes of tall matrices, from their small Gram matrix."""

import numpy as np
from scipy.linalg import eigh

from somics._core.parallel import slices

_ROWS_AT_A_TIME = 2**14  # in double precision


def centred_basis(columns: np.ndarray, least_share: float) -> np.ndarray:
    """Return an orthonormal basis of the centred columns, without axes under `least_share` of the largest variance."""
    mean = columns.mean(axis=0, dtype=np.float64)
    chunks = slices(len(columns), _ROWS_AT_A_TIME)
    gram = np.zeros((len(mean), len(mean)))
    for rows in chunks:
        centred = columns[rows] - mean
        gram += centred.T @ centred
    squares, axes = eigh(gram)
    is_real = squares > least_share * squares[-1]
    whitening = axes[:, is_real] / np.sqrt(squares[is_real])
    basis = np.empty((len(columns), whitening.shape[1]), dtype=np.float32)
    for rows in chunks:
        basis[rows] = (columns[rows] - mean) @ whitening
    return basis


def principal_axes(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the features' mean square along each principal axis, largest first, and the rotation to those axes.

    Constant features, whose rows are 0, do not count.
    """
    n_varying = max(np.count_nonzero(loadings.any(axis=1)), 1)
    squares, axes = eigh((loadings.T @ loadings).astype(np.float64) / n_varying)
    return squares[::-1], axes[:, ::-1].astype(np.float32)
