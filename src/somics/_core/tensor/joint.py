"""From the components of each modality to joint cell factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somics._core.tensor.hosvd import Decomposition, hosvd
from somics._core.tensor.missing import fill_missing
from somics._core.tensor.reduction import Reduction

_RELIABLE = 0.5  # of the noise edge, for a singular value that is shrunk already


@dataclass(frozen=True)
class JointFactors:
    """A decomposition, and the cells' coordinates for neighbour search."""

    decomposition: Decomposition
    embedding: np.ndarray
    n_reliable: int  # how many leading factors are more than the noise of the features that they are made of


def joint_factors(
    reductions: Sequence[Reduction],
    positions: Sequence[np.ndarray],
    present: np.ndarray,
    *,
    impute: bool,
    rng: np.random.Generator,
) -> JointFactors:
    """Decompose the tensor of the modalities' components, with the denoised ones brought to the same noise edge.

    `positions` says where each modality's cells stand among all, and `present` marks cells × modalities with values.
    """
    # Singular values grow with the number of features, whether these hold signal or not. Beside the edge, they do not.
    common_edge = max(one.noise_edge or 0 for one in reductions)
    n_comps = max(one.scores.shape[1] for one in reductions)
    scores = np.zeros((*present.shape, n_comps))
    for modality, one in enumerate(reductions):
        weight = common_edge / one.noise_edge if one.noise_edge else 1
        scores[positions[modality], modality, : one.scores.shape[1]] = weight * one.scores
    if impute:
        fill_missing(scores, present, rng)
    decomposition = hosvd(scores)
    embedding = _embedding(scores, decomposition) if common_edge else decomposition.cell_factors
    n_reliable = int(np.count_nonzero(decomposition.singular_values > _RELIABLE * common_edge))
    return JointFactors(decomposition, embedding, n_reliable)


def _embedding(scores: np.ndarray, decomposition: Decomposition) -> np.ndarray:
    """Return the scores along the cell factors, with each modality's lengths evened out, at a mean square of 1."""
    n_cells, n_modalities, _ = scores.shape
    # X = U S Vᵀ, so the factors' axes are V = Xᵀ U / S.
    axes = scores.reshape(n_cells, -1).T @ decomposition.cell_factors / decomposition.singular_values
    evened = np.hstack([_even_lengths(scores[:, modality]) for modality in range(n_modalities)])
    return evened @ axes * (np.sqrt(n_cells) / np.linalg.norm(decomposition.singular_values))


def _even_lengths(scores: np.ndarray) -> np.ndarray:
    """Draw the rows of cells × components towards their typical length.

    A cell's length is mostly its depth, if there are many dimensions; with one, it is all that there is. So the
    length is raised to the power of one over the effective number of dimensions, (Σ s²)² / Σ s⁴.
    """
    squares = np.square(scores).sum(axis=0)
    n_dimensions = squares.sum() ** 2 / np.square(squares).sum()
    lengths = np.linalg.norm(scores, axis=1, keepdims=True)
    lengths /= np.sqrt(squares.sum() / np.count_nonzero(lengths))
    return scores * np.where(lengths > 0, lengths, 1) ** (1 / n_dimensions - 1)
