"""Feature scores as published by Taguchi and Turki (2021): the loadings of one component factor."""

from typing import Literal

import numpy as np
from scipy.stats import chi2

from somics._core.tensor.feature_scores import FeatureScores

type CoreNorm = Literal["abs", "square"]


def leading_component_factor(core: np.ndarray, cell_factors: np.ndarray, norm: CoreNorm) -> int:
    """Return the component factor with the largest part of the core among the marked cell factors."""
    sizes = np.abs(core[:, cell_factors]) ** (1 if norm == "abs" else 2)
    return int(sizes.sum(axis=(1, 2)).argmax())


def core_scores(loadings: np.ndarray, mask: np.ndarray, component_factor: np.ndarray) -> FeatureScores:
    """Return the features' standardised weights in a component factor, and their p-values as χ² with one degree."""
    weights = (loadings @ component_factor[: loadings.shape[1]].astype(loadings.dtype)).astype(np.float64)
    spread = weights[mask].std(ddof=1) if mask.sum() > 1 else 0
    scores = mask * (weights - weights[mask].mean()) / spread if spread else np.zeros(len(mask))
    return FeatureScores.without_groups(scores, np.where(mask, chi2.sf(scores**2, 1), np.nan))
