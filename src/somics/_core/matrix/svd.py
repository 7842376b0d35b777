"""Truncated SVD by block Lanczos iteration on the Gram matrix of the shorter side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, qr

from somics._core.matrix.scaled import ScaledMatrix
from somics._core.matrix.simd import LANES
from somics._core.parallel import progress

_ROUNDING = 2e-7  # of float32, relative to the largest squared singular value


@dataclass(frozen=True)
class SVD:
    """Leading singular values, and their cell vectors with the largest entry of each made positive.

    The feature vectors are `matrix.tdot(cells) / values`. Components that are only rounding error are left out.
    """

    cells: np.ndarray
    values: np.ndarray


def truncated_svd(
    matrix: ScaledMatrix,
    n_comps: int,
    *,
    tolerance: float = 1e-4,
    max_steps: int = 30,
    n_wanted: Callable[[np.ndarray], int] | None = None,
) -> SVD:
    """Return at most `n_comps` components. A step is one pass if there are more cells than features, else two.

    Iteration ends when each residual is within `tolerance` of its squared singular value. `n_wanted` may tell from the
    squared singular values so far that fewer components need to get there. The start is fixed, as the result should
    not depend on it.
    """
    by_cells = matrix.shape[0] <= matrix.shape[1]
    gram = matrix.cell_gram if by_cells else matrix.feature_gram
    size = min(matrix.shape)
    random = np.random.default_rng(0)
    capacity = min(size, max(max_steps * LANES, 4 * n_comps))
    # The Krylov basis grows by a block each step. `projected` is the Gram matrix in that basis.
    basis = np.empty((size, capacity), dtype=np.float32, order="F")
    projected = np.zeros((capacity, capacity))
    image = random.standard_normal((size, LANES), dtype=np.float32)

    for start in progress(range(0, capacity, LANES), "SVD"):
        end = min(start + LANES, capacity)
        basis[:, start:end] = _orthonormalize(image[:, : end - start], basis[:, :start], random)
        image = gram(basis[:, start:end])
        overlap = basis[:, :end].T @ image
        projected[:end, start:end] = overlap
        image = image - basis[:, :end] @ overlap
        is_too_early = end < min(n_comps + LANES, capacity)
        exact_is_cheap = capacity == size <= 8 * LANES
        if is_too_early or (exact_is_cheap and end < size):
            continue
        # Rayleigh–Ritz: the eigenpairs of the projection approach those of the whole.
        squares, vectors = eigh(projected[:end, :end], lower=False, driver="evd")
        squares = squares[::-1][:n_comps]
        vectors = vectors[:, ::-1][:, :n_comps].astype(np.float32)
        residuals = np.linalg.norm(image @ vectors[start:end], axis=0)
        wanted = n_wanted(squares) if n_wanted else n_comps
        has_converged = residuals <= tolerance * squares + _ROUNDING * squares[0]
        if has_converged[:wanted].all():
            break

    real = squares > _ROUNDING * squares[0]
    values = np.sqrt(squares[real])
    cells = basis[:, :end] @ vectors[:, real]
    if not by_cells and real.any():
        cells = matrix.dot(cells / values.astype(np.float32))
    elif real.any():
        cells[matrix.cell_scale == 0] = 0
    if real.any():
        cells *= largest_entry_signs(cells)
    return SVD(np.ascontiguousarray(cells), values)


def largest_entry_signs(vectors: np.ndarray) -> np.ndarray:
    """Return the signs that make each column's entry of largest size positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -1, 1).astype(vectors.dtype)


def _orthonormalize(block: np.ndarray, basis: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return orthonormal columns outside the span of `basis`, even where `block` has run out of new directions."""
    size = np.abs(block).max() or 1.0
    jitter = random.random(block.shape, dtype=np.float32) - np.float32(0.5)
    block = block / size + np.float32(1e-6) * jitter
    for _ in range(2):
        block = qr(block - basis @ (basis.T @ block), mode="economic", check_finite=False)[0]
    return block
