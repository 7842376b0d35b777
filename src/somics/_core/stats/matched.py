"""Whether groups of regions hold a property more often than regions of like GC content and length do."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import bdtrc, expit, logit

from somics._core.matrix import indicators
from somics._core.matrix.sets import FeatureSets
from somics._core.parallel import slices, thread_map

_N_CUTS = 24
_REGIONS_PER_KNOT = 4_000
_MAX_KNOTS = 8
_RIDGE = 0.01  # keeps the fit of a rare property finite
_MAX_STEPS = 50
_TOLERANCE = 1e-4  # of the log-likelihood
_TASK_SIZE = 32


class Enrichment(NamedTuple):
    """Groups × properties, but for `size`, which has one entry per group."""

    size: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    fold: np.ndarray
    pval: np.ndarray


@dataclass(frozen=True)
class MatchedModel:
    """Each region's chance to have each property, such as a motif's site or a ChIP peak, from GC content and length.

    Regions that are nearly alike in both share a bin of a fine grid, so the cost of the fit does not grow with their
    number. Region `i` has property `j` with probability `rates[bins[i], j]`.
    """

    present: FeatureSets
    bins: np.ndarray
    rates: np.ndarray

    @classmethod
    def fit(cls, present: FeatureSets, length: np.ndarray, gc: np.ndarray | None = None) -> "MatchedModel":
        """Fit a logistic model to each property, given as the set of regions that have it.

        The terms are GC (a cubic spline), log length (quadratic) and their product. Regions whose `gc` is NaN, or all
        if it is None, get a model of their own on length alone.
        """
        log_length = np.log(np.asarray(length, dtype=float))
        gc = np.full(len(log_length), np.nan) if gc is None else np.asarray(gc, dtype=float)
        gc_bins = np.where(np.isnan(gc), -1, _cut(gc))
        place_in_grid = gc_bins * (2 * _N_CUTS + 1) + _cut(log_length)
        _, bins = np.unique(place_in_grid, return_inverse=True)
        sizes = np.bincount(bins)
        bin_gc = np.bincount(bins, gc) / sizes
        bin_length = np.bincount(bins, log_length) / sizes
        counts = present.counts(indicators(bins).T)

        rates = np.empty(counts.shape)
        for stratum in (np.isnan(bin_gc), ~np.isnan(bin_gc)):
            if stratum.any():
                design = _design(np.nan_to_num(bin_gc[stratum]), bin_length[stratum], sizes[stratum])
                rates[stratum] = _fit_rates(design, counts[stratum], sizes[stratum])
        return cls(present, bins, rates)

    def expected(self, members: sp.spmatrix | np.ndarray) -> np.ndarray:
        """Return groups × properties: how many of each group's regions should have the property."""
        return sp.csr_matrix(members, dtype=np.int32) @ indicators(self.bins) @ self.rates

    def test(self, members: sp.spmatrix | np.ndarray) -> Enrichment:
        """Test boolean groups × regions for an excess of each property.

        Unequal rates vary less than their mean rate does, so the binomial tail errs on the safe side.
        `fold` is observed over expected inside the group, divided by the same outside it.
        """
        members = sp.csr_matrix(members, dtype=np.int32)
        size = np.asarray(members.sum(axis=1)).ravel()
        observed = self.present.counts(members)
        expected = self.expected(members)

        rate = np.minimum(expected / np.maximum(size, 1)[:, None], 1)

        def upper_tail(groups: slice) -> np.ndarray:
            return bdtrc(observed[groups] - 1, size[groups, None], rate[groups])

        tails = thread_map(upper_tail, slices(len(size), _TASK_SIZE))
        pval = np.vstack([rate[:0], *tails])  # there may be no group

        total = np.bincount(self.bins) @ self.rates  # equals the observed total, as the model has an intercept
        # Half a region stands in for none, so that a property seen only inside the group has a finite fold.
        outside = np.maximum(total - observed, 0.5) / np.maximum(total - expected, 0.5)
        fold = np.divide(observed, expected * outside, out=np.ones(observed.shape), where=expected > 0)
        return Enrichment(size, observed, expected, fold, np.maximum(pval, np.finfo(float).tiny))


def _cut(values: np.ndarray) -> np.ndarray:
    """Cut both evenly and at quantiles, so that bins are narrow in the tails and in the bulk."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.zeros(len(values), dtype=int)
    steps = np.arange(1, _N_CUTS + 1) / (_N_CUTS + 1)
    even_cuts = known.min() + steps * np.ptp(known)
    return np.searchsorted(np.union1d(np.quantile(known, steps), even_cuts), values)


def _design(gc: np.ndarray, log_length: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a constant, then uncorrelated terms of unit variance. Those of a constant covariate drop out."""
    weights = sizes / sizes.sum()
    gc = gc - weights @ gc
    log_length = log_length - weights @ log_length
    # Among tens of thousands of regions the misfit of one cubic would pass for enrichment.
    n_knots = min(_MAX_KNOTS, sizes.sum() // _REGIONS_PER_KNOT)
    knots = np.quantile(gc, np.arange(1, n_knots + 1) / (n_knots + 1), weights=weights, method="inverted_cdf")
    splines = np.maximum(gc[:, None] - knots, 0) ** 3
    terms = np.column_stack([gc, gc**2, gc**3, splines, log_length, log_length**2, gc * log_length])
    terms -= weights @ terms
    _, spreads, axes = np.linalg.svd(terms * np.sqrt(weights)[:, None], full_matrices=False)
    varies = spreads > 1e-9
    whitened = terms @ axes[varies].T / spreads[varies]
    return np.column_stack([np.ones(len(sizes)), whitened])


def _fit_rates(design: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    overall = counts.sum(axis=0) / sizes.sum()
    rates = np.tile(overall, (len(sizes), 1))
    varying = np.flatnonzero((overall > 0) & (overall < 1))
    parts = [varying[part] for part in slices(len(varying), _TASK_SIZE)]
    fits = thread_map(lambda part: _logistic(design, counts[:, part].T.astype(float, order="C"), sizes), parts)
    for part, fitted in zip(parts, fits, strict=True):
        rates[:, part] = fitted.T
    return rates


def _logistic(design: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Fit properties × bins of binomial counts by Newton's method, and return the probabilities."""
    n_terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    ridge = np.r_[0, np.full(n_terms - 1, _RIDGE)]
    moments = counts @ design

    def likelihood(coefficients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        odds = coefficients @ design.T
        softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))  # log(1 + exp(odds)), without overflow
        penalised = (moments[rows] - ridge * coefficients / 2) * coefficients
        return penalised.sum(axis=1) - softplus @ sizes

    coefficients = np.zeros((len(counts), n_terms))
    coefficients[:, 0] = logit(counts.sum(axis=1) / sizes.sum())
    active = np.arange(len(counts))
    best = likelihood(coefficients, active)
    reach = np.ones(len(counts))
    for _ in range(_MAX_STEPS):
        rates = expit(coefficients[active] @ design.T)
        gradient = moments[active] - (rates * sizes) @ design - ridge * coefficients[active]
        curvature = (rates * (1 - rates) * sizes) @ products
        curvature = curvature.reshape(-1, n_terms, n_terms) + np.diag(ridge + 1e-9)
        steps = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        trial = coefficients[active] + reach[active, None] * steps
        reached = likelihood(trial, active)
        better = reached >= best[active]
        coefficients[active[better]] = trial[better]
        best[active[better]] = reached[better]
        reach[active] = np.where(better, 1, reach[active] / 4)  # a step that overshot is tried again, shorter
        expected_gain = (gradient * steps).sum(axis=1)
        active = active[expected_gain > _TOLERANCE]
        if not len(active):
            break
    return expit(coefficients @ design.T)
