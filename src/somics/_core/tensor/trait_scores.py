"""Feature scores from the part of the cell factors that follows a trait.

Let `a` be a feature, `d` a unit column of the trait's design and `P` the projection on the cell factors. The covariance
`a·Pd` varies by chance for two reasons. Other labels would meet the feature's signal `Pa` differently: over
permutations that variance is `|Pa|² / n`. And other noise would meet the trait differently: `ρ |a − Pa|² / n`, where
`ρ` is the share of the trait that the factors explain beyond chance. The squared covariance over both is like an R²,
and is referred to a beta distribution whose spread allows for sparse features and small groups (Box and Watson 1962).

A weak factor is partly made of the features' own noise, and so flatters them. A score therefore never passes the
feature's plain R² with the trait.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import orth
from scipy.special import betainc, gammaincc

from somics._core.matrix import ScaledMatrix
from somics._core.parallel import thread_map
from somics._core.stats.composition import SHIFT_MARGIN, pairwise_contrasts, saturation_bias, stable_columns, votes
from somics._core.stats.contrasts import row_squares
from somics._core.stats.design import Design
from somics._core.stats.moderation import variance_prior
from somics._core.tensor.comparable import Comparable
from somics._core.tensor.feature_moments import ROUNDING, Moments, feature_means, feature_moments
from somics._core.tensor.feature_scores import FeatureScores

_LEAST_SKEWNESS = 0.01  # below it, the beta distribution will do


@dataclass(frozen=True)
class _Model:
    """Orthonormal bases over the observations.

    The nuisance is the intercept and the covariates. The bases of the trait and of the factors lie outside it.
    """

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
        # Canonical correlation analysis: the SVD of the products of two orthonormal bases.
        rotation, correlations, _ = np.linalg.svd(basis.T @ trait)
        # The weighted design is Q R, with Q = `trait`. So a comparison c of its coefficients is c R⁻¹ Qᵀa.
        triangle = trait.T @ (weights[:, None] * design.trait)  # R
        contrasts = design.contrasts.weights @ np.linalg.pinv(triangle)
        contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True).clip(1e-300)
        return cls(nuisance, trait, basis @ rotation, correlations**2, contrasts)

    @property
    def n_terms(self) -> int:
        """The trait's degrees of freedom."""
        return self.trait.shape[1]

    @property
    def df(self) -> int:
        """The degrees of freedom that the nuisance leaves."""
        return len(self.trait) - self.nuisance.shape[1]

    def strongest_contrast(self, moments: Moments) -> np.ndarray:
        """Return each feature's comparison with the largest t-statistic, as in `FeatureScores.contrast`."""
        statistics = moments.products[:, : self.n_terms] @ self.contrasts.T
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
    chunks: Iterable[Moments] = feature_moments(scaled, design, model.nuisance, np.hstack([model.trait, model.factors]))

    shift = None
    if features.values.may_shift:
        chunks = list(chunks)
        shift = _common_shift(chunks, model, features, weights[:, None] * design.trait)

    test = partial(_test, model=model, unevenness=unevenness, saturation=saturation, shift=shift)
    tested = list(thread_map(test, chunks))
    return FeatureScores(
        score=np.concatenate([chunk.score for chunk in tested]),
        pval=np.concatenate([chunk.pval for chunk in tested]),
        contrast=np.concatenate([chunk.contrast for chunk in tested]),
        groups=design.groups,
    )


def _common_shift(chunks: list[Moments], model: _Model, features: Comparable, trait: np.ndarray) -> np.ndarray:
    """Return features × terms: the largest products with the trait of logarithms that only follow the majority."""
    on_trait = np.concatenate([moments.products[:, : model.n_terms] for moments in chunks]).astype(np.float64)
    variance = (np.concatenate([moments.squares for moments in chunks]) - row_squares(on_trait)) / model.df
    change = on_trait @ (model.trait.T @ pairwise_contrasts(trait))
    feature_scale = features.scaled.feature_scale
    weight = votes(features.values.summary.feature_nonzero)
    stable = stable_columns(feature_scale, change, variance, weight) & (feature_scale > 0)
    if not stable.any():
        return np.zeros_like(on_trait)
    typical = np.mean(on_trait[stable] / feature_scale[stable, None], axis=0)
    return np.outer(feature_scale, SHIFT_MARGIN * typical)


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


class _Tested(NamedTuple):
    """Part of `FeatureScores`, for a chunk of features."""

    score: np.ndarray
    pval: np.ndarray
    contrast: np.ndarray


def _test(
    moments: Moments, *, model: _Model, unevenness: float, saturation: _Saturation | None, shift: np.ndarray | None
) -> _Tested:
    r2 = np.minimum(_r2_through_factors(moments, model), _plain_r2(moments, model, saturation, shift)).clip(max=1)
    df: float = model.df
    if moments.cell_variance is not None:
        r2, df = _moderated(r2, moments, moments.cell_variance, model)

    # Under permutation, R² has the mean q / df, and its normal-theory variance times `inflation` (Box and Watson).
    inflation = 1 + np.maximum(moments.kurtosis, 0) * unevenness
    mean = model.n_terms / df
    # Beta(a, b) has that mean and variance with a = mean × concentration, where the concentration is a + b.
    concentration = np.maximum((df / 2 + 1) / inflation - 1, ROUNDING)
    pval = betainc((1 - mean) * concentration, mean * concentration, 1 - r2)

    sign = np.sign(moments.products[:, 0]) if model.n_terms == 1 else 1
    if model.n_terms == 1 and moments.cell_variance is None:
        skewness = sign * moments.skewness * np.sum(model.trait**3)  # of the covariance, under permutation
        pval = np.maximum(pval, _long_tail(np.sqrt(df * r2), skewness))
    return _Tested(
        score=sign * np.sqrt(df * r2 / inflation),
        pval=np.where(moments.squares > 0, pval, np.nan),
        contrast=model.strongest_contrast(moments),
    )


def _r2_through_factors(moments: Moments, model: _Model) -> np.ndarray:
    """Return (a·Pd)² / (|Pa|² + ρ |a − Pa|²), summed over the canonical directions d."""
    on_factors = moments.products[:, model.n_terms :]
    signal = row_squares(on_factors)  # |Pa|²
    noise = np.maximum(moments.squares - signal, 0)  # |a − Pa|²
    by_chance = model.factors.shape[1] / model.df
    rho = np.maximum(model.explained - by_chance, 0) / max(1 - by_chance, ROUNDING)  # an adjusted R²
    variance = signal[:, None] + np.outer(noise, rho)
    # Pd is the canonical direction among the factors, times its correlation with d.
    squared_covariance = model.explained * on_factors[:, : len(model.explained)] ** 2
    return (squared_covariance / np.where(variance > 0, variance, np.inf)).sum(axis=1)


def _plain_r2(moments: Moments, model: _Model, saturation: _Saturation | None, shift: np.ndarray | None) -> np.ndarray:
    """Return (a·d)² / |a|², without the part of the covariance that saturation or a common shift can account for."""
    on_trait, on_factors = np.hsplit(moments.products, [model.n_terms])
    total = np.where(moments.squares > 0, moments.squares, np.inf)
    covariance = np.sqrt(row_squares(on_trait))
    if saturation is not None:
        explained = row_squares(on_factors) / total
        covariance = np.maximum(covariance - saturation.bound(moments.features, explained), 0)
    if shift is not None:
        beyond_shift = on_trait - shift[moments.features]
        same_direction = np.sum(beyond_shift * on_trait, axis=1) > 0
        covariance = np.minimum(covariance, np.sqrt(row_squares(beyond_shift))) * same_direction
    return covariance**2 / total


def _long_tail(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Return two-sided p-values on the long side of a skewed statistic, from the gamma distribution with its moments.

    A few counts in a small group make a covariance large far more often than their absence makes it small.
    """
    # A gamma distribution of shape k has the mean k, the variance k and the skewness 2 / √k.
    shape = 4 / np.maximum(skewness, _LEAST_SKEWNESS) ** 2
    upper_tail = gammaincc(shape, shape + z * np.sqrt(shape))
    return np.where(skewness > _LEAST_SKEWNESS, np.minimum(2 * upper_tail, 1), 0)


def _moderated(r2: np.ndarray, moments: Moments, cell_variance: np.ndarray, model: _Model) -> tuple[np.ndarray, float]:
    """Return R² and its degrees of freedom, with the variance between samples moderated by empirical Bayes."""
    df = model.df - model.n_terms
    residual = (moments.squares - row_squares(moments.products[:, : model.n_terms])) / df
    varies = (moments.squares > 0) & (cell_variance > 0)
    centre, prior_df = variance_prior(residual[varies] / cell_variance[varies], df)
    explained = r2 * moments.squares
    own = (moments.squares - explained) / df
    posterior = (df * own + prior_df * centre * cell_variance) / (df + prior_df)
    # A variance is never lowered: features that differ between donors are too unlike the rest.
    unexplained = (df + prior_df) * np.maximum(own, posterior)
    return explained / np.maximum(explained + unexplained, 1e-300), model.df + prior_df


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
