"""The whole decomposition: from the modalities' matrices to joint cell factors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from somics._core.messages import warn
from somics._core.tensor.embedding import embed
from somics._core.tensor.hosvd import Decomposition, hosvd
from somics._core.tensor.missing import check_joined, fill_missing, presence
from somics._core.tensor.reduction import FactorFit, Modality, Reduction, reduce_modality

_RELIABLE = 0.5  # of the noise edge, for a singular value that is shrunk already
_FEW_SHARED_CELLS = 20


@dataclass(frozen=True)
class JointFactors:
    """A decomposition, with each modality's part in it by name."""

    decomposition: Decomposition
    embedding: np.ndarray  # cells × factors, for neighbour search
    n_reliable: int  # how many leading factors are more than the noise of the features that they are made of
    has_values: np.ndarray  # whether each cell took part in any modality
    reductions: dict[str, Reduction]
    fits: dict[str, FactorFit]


def joint_factors(
    modalities: Mapping[str, Modality], n_cells: int, *, impute: bool, loadings: bool, seed: int
) -> JointFactors:
    """Reduce each modality by SVD, stack the components into a tensor, and take its higher-order SVD."""
    reductions = {name: reduce_modality(modality, loadings=loadings) for name, modality in modalities.items()}
    measured = [modalities[name].cells[reduction.has_values] for name, reduction in reductions.items()]
    present = presence(measured, n_cells)
    check_joined(present, list(modalities))

    noise_edge = max(reduction.noise_edge or 0 for reduction in reductions.values())
    scores = _stack(modalities, reductions, n_cells, noise_edge)
    if impute:
        _warn_about_few_shared_cells(modalities, present)
        fill_missing(scores, present, np.random.default_rng(seed))

    decomposition = hosvd(scores)
    factors = decomposition.cell_factors
    return JointFactors(
        decomposition=decomposition,
        embedding=embed(scores, decomposition, noise_edge) if noise_edge else factors,
        n_reliable=int(np.count_nonzero(decomposition.singular_values > _RELIABLE * noise_edge)),
        has_values=present.any(axis=1),
        reductions=reductions,
        fits={name: reduction.fit(factors[modalities[name].cells]) for name, reduction in reductions.items()},
    )


def _stack(
    modalities: Mapping[str, Modality], reductions: Mapping[str, Reduction], n_cells: int, noise_edge: float
) -> np.ndarray:
    """Return cells × modalities × components, with each denoised modality scaled to the same `noise_edge`.

    Singular values grow with the number of features, whether these hold signal or not. Beside the edge, they do not.
    """
    n_comps = max(reduction.scores.shape[1] for reduction in reductions.values())
    scores = np.zeros((n_cells, len(reductions), n_comps))
    for position, (name, reduction) in enumerate(reductions.items()):
        weight = noise_edge / reduction.noise_edge if reduction.noise_edge else 1
        n_own = reduction.scores.shape[1]
        scores[modalities[name].cells, position, :n_own] = weight * reduction.scores
    return scores


def _warn_about_few_shared_cells(modalities: Mapping[str, Modality], present: np.ndarray) -> None:
    if len(modalities) == 1:
        return
    in_several = present.sum(axis=1) > 1
    for modality, has_modality in zip(modalities.values(), present.T, strict=True):
        n_shared = np.count_nonzero(has_modality & in_several)
        if n_shared < min(_FEW_SHARED_CELLS, has_modality.sum() / 2):
            warn(f"Only {n_shared} cells of {modality.title} are in another modality, which is too few to impute from.")
