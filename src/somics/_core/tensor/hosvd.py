"""Higher-order singular value decomposition of the components × cells × modalities tensor."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from somics._core.matrix.svd import largest_entry_signs

RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Decomposition:
    """`x[l, j, k] = Σ core[a, b, c] · component_factors[l, a] · cell_factors[j, b] · modality_factors[k, c]`."""

    core: np.ndarray
    component_factors: np.ndarray
    cell_factors: np.ndarray
    modality_factors: np.ndarray
    singular_values: np.ndarray  # of the cell factors
    shares: np.ndarray  # cell factors × modalities


def hosvd(scores: np.ndarray) -> Decomposition:
    """Decompose cells × modalities × components. Only cell factors that carry something are kept."""
    n_cells, n_modalities, n_comps = scores.shape
    left, singular_values, right = scipy.linalg.svd(scores.reshape(n_cells, -1), full_matrices=False)
    rank = np.count_nonzero(singular_values > RANK_TOLERANCE * singular_values[0])
    left[~scores.any(axis=(1, 2))] = 0  # rather than rounding error
    signs = largest_entry_signs(left[:, :rank])
    right = (right[:rank] * signs[:, None]).reshape(rank, n_modalities, n_comps)

    # Projecting the cells on their orthonormal factors loses nothing, so the other modes are read from S Vᵀ.
    projected = right * singular_values[:rank, None, None]  # cell factors × modalities × components
    component_factors = _mode_factors(projected, axis=2)
    modality_factors = _mode_factors(projected, axis=1)
    return Decomposition(
        core=np.einsum("bkl,la,kc->abc", projected, component_factors, modality_factors, optimize=True),
        component_factors=component_factors,
        cell_factors=left[:, :rank] * signs,
        modality_factors=modality_factors,
        singular_values=singular_values[:rank],
        shares=np.square(right).sum(axis=2),
    )


def _mode_factors(tensor: np.ndarray, axis: int) -> np.ndarray:
    """Return the square matrix of left singular vectors of the tensor, unfolded along one mode."""
    unfolded = np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)
    factors = scipy.linalg.svd(unfolded, full_matrices=len(unfolded) > unfolded.shape[1])[0]
    return factors * largest_entry_signs(factors)
