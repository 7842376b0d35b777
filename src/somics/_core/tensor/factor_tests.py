"""Which cell factors follow a trait."""

import numpy as np
import pandas as pd
from scipy.stats import f

from somics._core.parallel import progress, thread_map
from somics._core.stats.design import Design
from somics._core.stats.fdr import benjamini_hochberg

N_PERMUTATIONS = 199
_ROUNDING = 1e-6


def factor_tests(design: Design, factors: np.ndarray, alpha: float, *, permute: bool, seed: int) -> pd.DataFrame:
    """Regress each factor on the trait: `statistic` (F), `r2`, `pval`, `padj` and `selected`.

    With `permute`, a selected factor must also pass the max-R² permutation test, since the F-test alone is fooled when
    a small group holds a factor's outliers.
    """
    design = design.weighted_for(factors)
    residuals = _unit_residuals(design, factors)
    r2 = _r2(design.trait_basis, residuals)
    n_terms = design.trait.shape[1]
    # F = (R² / q) / ((1 − R²) / df), for q terms of the trait.
    statistic = r2 / n_terms / (np.maximum(1 - r2, 1e-15) / design.residual_df)
    pval = f.sf(statistic, n_terms, design.residual_df)
    padj = benjamini_hochberg(pval)
    selected = padj < alpha
    if permute and selected.any():
        selected &= r2 >= _r2_by_chance(design, residuals, alpha, seed)
    return pd.DataFrame({"statistic": statistic, "r2": r2, "pval": pval, "padj": padj, "selected": selected})


def _r2_by_chance(design: Design, residuals: np.ndarray, alpha: float, seed: int) -> float:
    """Return the R² that the best factor passes in a share `alpha` of label permutations.

    Permutations that give back the same groups are not counted, so a handful of samples is left to the F-test rather
    than ruled out.
    """
    by_block = np.argsort(design.blocks, kind="stable")
    blocks = design.blocks[by_block]
    basis = design.trait_basis.astype(np.float32)[by_block]
    residuals = residuals.astype(np.float32)[by_block]

    def best_r2(random: np.random.Generator) -> float:
        within_blocks = np.argsort(blocks + random.random(len(blocks)))
        permuted = basis[within_blocks]
        has_same_groups = _r2(permuted, basis).min() > 1 - 1e-4
        return np.nan if has_same_groups else _r2(permuted, residuals).max()

    streams = np.random.default_rng(seed).spawn(N_PERMUTATIONS)
    best = np.fromiter(progress(thread_map(best_r2, streams), "Permuting labels", N_PERMUTATIONS), dtype=float)
    best = best[~np.isnan(best)]
    return float(np.quantile(best, 1 - alpha, method="higher")) if len(best) else 0.0


def _unit_residuals(design: Design, factors: np.ndarray) -> np.ndarray:
    """Return the factors with the covariates regressed out, at length 1; zeros where nothing is left."""
    observed = design.observe(factors.astype(np.float64))
    residuals = design.adjust(observed)
    lengths = np.linalg.norm(residuals, axis=0)
    is_left = lengths > _ROUNDING * np.linalg.norm(observed, axis=0)
    return residuals / np.where(is_left, lengths, np.inf)


def _r2(basis: np.ndarray, unit_columns: np.ndarray) -> np.ndarray:
    """Return R² = |Qᵀy|² of each column y on the orthonormal basis Q."""
    return np.minimum(np.square(basis.T @ unit_columns).sum(axis=0), 1)
