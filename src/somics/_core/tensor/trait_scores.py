"""Feature scores from the part of the cell factors that follows a trait.

Let `a` be a feature, `d` a unit column of the trait's design and `P` the projection on the cell factors. The covariance
`a·Pd` varies by chance for two reasons. Other labels would meet the feature's signal `Pa` differently: over
permutations that variance is `|Pa|² / n`. And other noise would meet the trait differently: `ρ |a − Pa|² / n`, where
`ρ` is the share of the trait that the factors explain beyond chance. The squared covariance over both is like an R²,
and is referred to a beta distribution whose spread allows for sparse features and small groups (Box and Watson 1962).

A weak factor is partly made of the features' own noise, and so flatters them. A score therefore never passes the
feature's plain R² with the trait.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.special import betainc, gammaincc

from somics._core.matrix import ScaledMatrix
from somics._core.parallel import thread_map
from somics._core.stats.composition import saturation_bias
from somics._core.stats.contrasts import row_squares
from somics._core.stats.design import Design
from somics._core.stats.moderation import variance_prior
from somics._core.tensor.comparable import Comparable
from somics._core.tensor.feature_moments import ROUNDING, Moments, feature_means, feature_moments
from somics._core.tensor.feature_scores import FeatureScores


@dataclass(frozen=True)
class _Model:
    """Orthonormal bases over the observations. Those of the trait and the factors lie outside the nuisance."""

    nuisance: np.ndarray
    trait: np.ndarray
    factors: np.ndarray  # the leading columns are the canonical directions with the trait
    explained: np.ndarray  # their squared correlations with it
    contrasts: np.ndarray  # the design's comparisons, as unit rows of weights on the columns of `trait`

    @classmethod
    def of(cls, design: Design, weights: np.ndarray, factors: np.ndarray) -> Self:
        nuisance = orth(weights[:, None] * design.nuisance)
        trait = _outside(nuisance, weights[:, None] * design.trait_basis)
        trait *= np.copysign(1, trait.T @ (weights * design.trait[:, 0]))  # so that a score has the trait's sign
        basis = _outside(nuisance, design.observe(factors))
        rotation, correlations, _ = np.linalg.svd(basis.T @ trait)
        # The weighted design is Q R, with Q = `trait`. So a comparison c of its coefficients is c R⁻¹ Qᵀa.
        contrasts = design.contrasts.weights @ np.linalg.pinv(trait.T @ (weights[:, None] * design.trait))
        contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True).clip(1e-300)
        return cls(nuisance, trait, basis @ rotation, correlations**2, contrasts)

    def strongest_contrast(self, moments: Moments) -> np.ndarray:
        """Return each feature's comparison with the largest t-statistic, as in `FeatureScores.contrast`."""
        statistics = moments.products[:, : self.trait.shape[1]] @ self.contrasts.T
        strongest = np.abs(statistics).argmax(axis=1)
        signs = np.sign(statistics[np.arange(len(statistics)), strongest])
        return (strongest + 1) * signs * (moments.squares > 0)


def trait_scores(features: Comparable, factors: np.ndarray, design: Design) -> FeatureScores:
    """Test each feature against the trait, and find the group in which it stands out."""
    design = design.weighted_for(factors)
    scaled, cell_weights = features.for_design(design)
    weights = cell_weights[design.cells] if design.averaging is None else np.ones(len(design.trait))
    model = _Model.of(design, weights, factors)
    saturation = _Saturation.of(features, scaled, design, weights[:, None] * model.trait)
    if design.averaging is None:
        scaled = replace(scaled, cell_scale=scaled.cell_scale * cell_weights)
    unevenness = _unevenness(model.trait)
    chunks = feature_moments(scaled, design, model.nuisance, np.hstack([model.trait, model.factors]))

    def test(moments: Moments) -> np.ndarray:
        return np.array([*_test(moments, model, unevenness, saturation), model.strongest_contrast(moments)])

    score, pval, contrast = np.hstack(list(thread_map(test, chunks)))
    return FeatureScores(score, pval, contrast, design.groups)


@dataclass(frozen=True)
class _Saturation:
    """How much of a saturating feature's covariance with the trait can be due to depth."""

    reach: np.ndarray  # the covariance of each feature, if it rose in proportion to coverage
    frequency: np.ndarray  # the share of cells that see each feature
    overall: float  # the mean probability of all detections
    over_cells: bool

    @classmethod
    def of(cls, features: Comparable, tested: ScaledMatrix, design: Design, trait: np.ndarray) -> Self | None:
        if not features.values.saturating:
            return None
        summary = features.values.summary
        coverage = summary.cell_nonzero.clip(1)
        depth_difference = np.linalg.norm(design.observe(np.log(coverage)) @ trait)
        # Deep cells make most of the detections, and see each feature more often.
        frequency = summary.feature_nonzero * np.square(coverage / coverage.sum()).sum()
        overall = float(np.average(frequency, weights=summary.feature_nonzero))
        return cls(feature_means(tested, design) * depth_difference, frequency, overall, design.averaging is None)

    def bound(self, features: slice, explained: np.ndarray) -> np.ndarray:
        """Return the bound. A feature that the factors have `explained` is seen in few cells, but there often."""
        frequency = self.frequency[features]
        probability = frequency + self.over_cells * explained * (1 - frequency)
        return self.reach[features] * saturation_bias(probability, self.overall)


def _test(
    moments: Moments, model: _Model, unevenness: float, saturation: _Saturation | None
) -> tuple[np.ndarray, np.ndarray]:
    n_terms = model.trait.shape[1]
    n_free: float = len(model.trait) - model.nuisance.shape[1]
    on_trait, on_factors = np.hsplit(moments.products, [n_terms])
    by_chance = model.factors.shape[1] / n_free
    beyond_chance = np.maximum(model.explained - by_chance, 0) / max(1 - by_chance, ROUNDING)
    signal = row_squares(on_factors)
    variance = signal[:, None] + np.outer(np.maximum(moments.squares - signal, 0), beyond_chance)
    projected = model.explained * on_factors[:, : len(model.explained)] ** 2 / np.where(variance > 0, variance, np.inf)
    total = np.where(moments.squares > 0, moments.squares, np.inf)
    covariance = np.sqrt(row_squares(on_trait))
    if saturation is not None:
        covariance = np.maximum(covariance - saturation.bound(moments.features, signal / total), 0)
    plain = covariance**2 / total
    r2 = np.minimum(projected.sum(axis=1), plain).clip(max=1)
    if moments.cell_variance is not None:
        r2, n_free = _moderated(r2, moments, moments.cell_variance, n_terms, int(n_free))

    inflation = 1 + np.maximum(moments.kurtosis, 0) * unevenness
    size = np.maximum((n_free / 2 + 1) / inflation - 1, ROUNDING)
    mean = n_terms / n_free
    pvals = betainc((1 - mean) * size, mean * size, 1 - r2)
    sign = np.sign(on_trait[:, 0]) if n_terms == 1 else 1
    if n_terms == 1 and moments.cell_variance is None:
        skewness = sign * moments.skewness * np.sum(model.trait**3)
        pvals = np.maximum(pvals, _long_tail(np.sqrt(n_free * r2), skewness))
    return sign * np.sqrt(n_free * r2 / inflation), np.where(moments.squares > 0, pvals, np.nan)


def _long_tail(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Return two-sided p-values on the long side of a skewed statistic, from the gamma distribution with its moments.

    A few counts in a small group make a covariance large far more often than their absence makes it small.
    """
    shape = 4 / np.maximum(skewness, 0.01) ** 2
    return np.where(skewness > 0.01, np.minimum(2 * gammaincc(shape, shape + z * np.sqrt(shape)), 1), 0)


def _moderated(
    r2: np.ndarray, moments: Moments, cell_variance: np.ndarray, n_terms: int, n_free: int
) -> tuple[np.ndarray, float]:
    """Return R² and its degrees of freedom, with the variance between samples steadied by that of all features."""
    df = n_free - n_terms
    residual = (moments.squares - row_squares(moments.products[:, :n_terms])) / df
    varies = (moments.squares > 0) & (cell_variance > 0)
    centre, prior_df = variance_prior(residual[varies] / cell_variance[varies], df)
    explained = r2 * moments.squares
    own = (moments.squares - explained) / df
    posterior = (df * own + prior_df * centre * cell_variance) / (df + prior_df)
    # A variance is never lowered: features that differ between donors are too unlike the rest.
    unexplained = (df + prior_df) * np.maximum(own, posterior)
    return explained / np.maximum(explained + unexplained, 1e-300), n_free + prior_df


def _unevenness(basis: np.ndarray) -> float:
    """Return by how much each unit of a feature's kurtosis raises the variance of its R² with these columns."""
    n_rows, n_columns = basis.shape
    excess = np.square(row_squares(basis)).sum() - n_columns * (n_columns + 2) / n_rows
    return max(excess, 0) / (2 * n_columns)


def _outside(nuisance: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of what the orthonormal `nuisance` leaves of the columns."""
    basis = orth(columns.astype(np.float64), rcond=ROUNDING)
    left, sizes, _ = np.linalg.svd(basis - nuisance @ (nuisance.T @ basis), full_matrices=False)
    return left[:, sizes > ROUNDING]
