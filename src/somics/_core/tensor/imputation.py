"""Unobserved values, from a Bayesian regression of each feature on the cell factors.

A feature's observed values are y = X w + e, where X holds an intercept and the factors, e ~ N(0, σ²) and w ~ N(μ, Σ).
The prior and σ² are shared by the features and fitted by expectation–maximisation. So a site that few cells cover
behaves as sites of its level do, and factors that tell nothing of a modality drop out.
"""

import math
from dataclasses import dataclass

import numpy as np

from somics._core.parallel import slices, thread_map

_PRIOR_FEATURES = 2_000
_EM_STEPS = 20
_ENTRIES_AT_A_TIME = 2**22


@dataclass(frozen=True)
class _Sums:
    """What the regression needs of each feature, over the cells that observe it."""

    gram: np.ndarray  # XᵀX, features × terms × terms
    products: np.ndarray  # Xᵀy, features × terms
    squares: float  # yᵀy of all features
    n_observed: int


@dataclass(frozen=True)
class Prior:
    """The distribution of the features' coefficients, and the variance of the noise."""

    mean: np.ndarray
    covariance: np.ndarray
    noise: float


def impute(values: np.ndarray, examples: np.ndarray, factors: np.ndarray, limits: tuple[float, float]) -> None:
    """Replace the NaN of cells × features in place. The prior is fitted to the features in `examples`."""
    if not np.isnan(values).any():
        return
    terms = _with_intercept(factors)
    _fill_unobserved(values, terms, _fit_prior(examples, terms), limits)


def _with_intercept(factors: np.ndarray) -> np.ndarray:
    """Return X: a column of ones, and the factors at a mean square of 1."""
    sizes = np.sqrt(np.square(factors, dtype=np.float64).mean(axis=0))
    return np.column_stack([np.ones(len(factors)), factors / sizes.clip(1e-30)])


def prior_features(n_observed: np.ndarray, n_cells: int) -> np.ndarray:
    """Return the positions of evenly spaced features, which are enough to fit the prior."""
    seen = np.flatnonzero(n_observed)
    if not len(seen):
        raise ValueError("No value is observed, so there is nothing to impute from.")
    n_features = np.clip(8 * _ENTRIES_AT_A_TIME // n_cells, 100, _PRIOR_FEATURES)
    step = math.ceil(len(seen) / n_features)
    return seen[::step]


def _fit_prior(values: np.ndarray, terms: np.ndarray) -> Prior:
    """Fit the prior to cells × features with NaN where unobserved. `terms` is X."""
    sums = _sums(values, terms)
    n_features, n_terms = sums.products.shape
    variance = float(np.nanvar(values, dtype=np.float64)) or 1.0
    # At the start, the intercept is the overall mean, and the factors share the variance evenly.
    start_mean = np.zeros(n_terms)
    start_mean[0] = np.nanmean(values, dtype=np.float64)
    start_covariance = variance * np.diag([1, *[1 / n_terms] * (n_terms - 1)])
    prior = Prior(start_mean, start_covariance, noise=variance)
    for _ in range(_EM_STEPS):
        # Expectation: each feature's posterior of w.
        precision, shift = _posterior(sums, prior)
        uncertainty = np.linalg.inv(precision)
        coefficients = np.einsum("fab,fb->fa", uncertainty, shift)
        moments = uncertainty + coefficients[:, :, None] * coefficients[:, None, :]  # E[w wᵀ]
        # Maximisation: the prior and the noise. E|y − X w|² = yᵀy − 2 E[w]ᵀ Xᵀy + tr(XᵀX E[w wᵀ])
        residual = sums.squares - 2 * np.vdot(coefficients, sums.products) + np.vdot(sums.gram, moments)
        mean = coefficients.mean(axis=0)
        scatter = moments.sum(axis=0) - n_features * np.outer(mean, mean)
        # The start counts as one more feature, which keeps Σ invertible where features are few.
        covariance = (scatter + start_covariance) / (n_features + 1)
        noise = max(residual / sums.n_observed, 1e-9 * variance)
        prior = Prior(mean, covariance, noise)
    return prior


def _fill_unobserved(values: np.ndarray, terms: np.ndarray, prior: Prior, limits: tuple[float, float]) -> None:
    """Replace the NaN of cells × features in place by their posterior means, within `limits`."""

    def fill(columns: slice) -> None:
        part = values[:, columns]
        precision, shift = _posterior(_sums(part, terms), prior)
        coefficients = np.linalg.solve(precision, shift[:, :, None])[:, :, 0]
        predicted = (terms @ coefficients.T).clip(*limits)
        np.copyto(part, predicted, where=np.isnan(part))

    entries_per_feature = max(len(terms), terms.shape[1] ** 2)  # its values, or its Gram matrix
    width = max(_ENTRIES_AT_A_TIME // entries_per_feature, 1)
    list(thread_map(fill, slices(values.shape[1], width)))


def _posterior(sums: _Sums, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's precision P = XᵀX / σ² + Σ⁻¹, and P E[w] = Xᵀy / σ² + Σ⁻¹ μ."""
    inverse = np.linalg.inv(prior.covariance)
    return sums.gram / prior.noise + inverse, sums.products / prior.noise + inverse @ prior.mean


def _sums(values: np.ndarray, terms: np.ndarray) -> _Sums:
    observed = ~np.isnan(values)
    known = np.where(observed, values, 0).astype(np.float64)
    of_all_cells = terms.T @ terms

    def gram_of(cells: np.ndarray) -> np.ndarray:
        is_mostly_observed = 2 * np.count_nonzero(cells) > len(cells)
        fewer = terms[cells != is_mostly_observed]  # the observed cells or the others, whichever are fewer
        return of_all_cells - fewer.T @ fewer if is_mostly_observed else fewer.T @ fewer

    gram = np.stack([gram_of(cells) for cells in observed.T])
    return _Sums(gram, known.T @ terms, float(np.vdot(known, known)), int(observed.sum()))
