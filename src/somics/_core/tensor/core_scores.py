"""Feature scores as published by Taguchi and Turki (2021): the loadings of one component factor."""

from typing import Literal

import numpy as np
from scipy.stats import chi2

from somics._core.tensor.feature_scores import FeatureScores

type CoreNorm = Literal["abs", "square"]


def leading_component_factor(core: np.ndarray, cell_factors: np.ndarray, norm: CoreNorm) -> int:
    """Return the component factor with the largest part of the core among the marked cell factors."""
    entries = core[:, cell_factors]
    sizes = np.abs(entries) if norm == "abs" else np.square(entries)
    return int(sizes.sum(axis=(1, 2)).argmax())


def core_scores(loadings: np.ndarray, mask: np.ndarray, component_factor: np.ndarray) -> FeatureScores:
    """Return the features' standardised weights in a component factor, and their p-values as χ² with one degree."""
    n_comps = loadings.shape[1]
    # u_i = Σ_l u_{l₁ l} u_{l i}
    weights = loadings @ component_factor[:n_comps].astype(loadings.dtype)
    weights = weights[mask].astype(np.float64)
    spread = weights.std(ddof=1) if len(weights) > 1 else 0
    scores = np.zeros(len(mask))
    if spread:
        scores[mask] = (weights - weights.mean()) / spread
    pval = np.where(mask, chi2.sf(scores**2, df=1), np.nan)
    return FeatureScores.without_groups(scores, pval)
