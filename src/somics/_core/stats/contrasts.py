"""t-tests of a design's contrasts that hold for skewed values, small groups and unequal depth.

A contrast is a weighted sum of the observations, d = Σ aᵢ yᵢ. Its variance is estimated in two ways:

    model     Σ aᵢ² (σ² + b / coverageᵢ)    the cells' own variance, plus sampling noise
    sandwich  Σ aᵢ² rᵢ² / (1 − hᵢ)          from the residuals r and leverages h, as in Welch's test

The first is too small when an outlier falls in a small group, and the second when none does. So the larger is used.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from somics._core.matrix import indicators, row_squares
from somics._core.parallel import slices, thread_map
from somics._core.stats.design import Design

COLUMNS_PER_BLOCK = 8
_VALUES_AT_A_TIME = 2**17
MAX_BULK_SAMPLES = 12  # so few observations are not single cells
_ROUNDING = 1e-6  # relative to the values, which were summed in single precision
_NO_FREEDOM = 1e-8


@dataclass(frozen=True)
class ContrastTests:
    """Arrays of contrasts × columns."""

    baseline: np.ndarray  # the fitted value that the contrast starts from
    difference: np.ndarray
    effect: np.ndarray  # the difference in standard deviations of single cells within groups
    pval: np.ndarray


def contrast_tests(
    design: Design,
    values: np.ndarray,
    coverage: np.ndarray,
    unit_noise: np.ndarray,
    depth_bias: np.ndarray,
    *,
    variance_inflation: np.ndarray | None = None,
) -> ContrastTests:
    """Test each column of cells × columns `values`.

    Up to `unit_noise[column] / coverage[cell]` of the variance is sampling noise. Without knowing that, a group of
    shallow cells that are all 0 would seem to have no variance. `depth_bias` bounds each column's spurious slope on log
    coverage; only the part of a difference that this cannot explain is tested. Each column's variance is multiplied by
    its `variance_inflation`.
    """
    unweighted = design
    design = design.weighted_for(values)
    gram = design.trait.T @ design.trait
    weights = np.linalg.solve(gram, design.contrasts.weights.T).T @ design.trait.T  # a, as contrasts × observations
    sandwich = _Sandwich(design, weights)

    coverage = np.maximum(coverage, 1)
    depth_difference = np.abs(weights @ design.observe(np.log(coverage)))
    noise = design.average(1 / coverage)
    if design.averaging is not None:
        noise /= np.diff(design.averaging.indptr)
    # The pooled variance holds the mean sampling noise already. Contrasts that rest on shallow cells have more.
    extra_noise = np.maximum(np.einsum("ci,ci,i->c", weights, weights, noise - noise.mean()), 0)
    if design.whitening is not None:  # its weights allow for the number of cells
        extra_noise[:] = 0

    means, within_samples = _observation_moments(design, values)
    fit = _Fit.of(design, design.whiten(means), noise, sandwich)
    difference = design.contrasts.weights @ fit.coefficients
    rounding = _ROUNDING * np.maximum(means.max(axis=0), -means.min(axis=0), dtype=np.float64) + 1e-100
    difference[np.abs(difference) < rounding] = 0

    pooled = np.maximum(fit.squares / design.residual_df, rounding**2)
    # b is the bound that the caller gave, or less if the residuals are too small for it.
    sampling = np.minimum(unit_noise, fit.squares_over_noise / design.residual_df)
    modelled = np.outer(row_squares(weights), pooled) + np.outer(extra_noise, sampling)
    variance = np.maximum(modelled, fit.sandwich + np.outer(sandwich.borrowed, pooled))
    if variance_inflation is not None:
        variance *= variance_inflation
    beyond_bias = np.maximum(np.abs(difference) - np.outer(depth_difference, depth_bias), 0)
    pval = 2 * stdtr(sandwich.df[:, None], -beyond_bias / np.sqrt(variance))

    # The effect is in standard deviations of single cells, also where samples are tested.
    between = pooled
    if design.whitening is not None:
        between = np.var(unweighted.adjust(means) - unweighted.trait @ fit.coefficients, axis=0) + rounding**2
    baseline = means.mean(axis=0, dtype=np.float64) + design.contrasts.baselines @ fit.coefficients
    return ContrastTests(baseline, difference, difference / np.sqrt(between + within_samples), pval)


def _observation_moments(design: Design, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the observations × columns, and each column's mean variance of the cells within an observation."""
    if design.averaging is None:
        return values if design.cells.all() else values[design.cells], np.zeros(values.shape[1])
    blocks = [values[:, columns] for columns in slices(values.shape[1], COLUMNS_PER_BLOCK)]
    means = np.hstack([design.average(block) for block in blocks])
    mean_squares = np.hstack([design.average(np.square(block, dtype=np.float64)) for block in blocks])
    return means, np.maximum(mean_squares - means**2, 0).mean(axis=0)


class _Fit(NamedTuple):
    """The least-squares fit of each column, and what the variances need of its residuals."""

    coefficients: np.ndarray  # the trait's, × columns
    squares: np.ndarray
    squares_over_noise: np.ndarray
    sandwich: np.ndarray  # contrasts × columns

    @classmethod
    def of(cls, design: Design, observed: np.ndarray, noise: np.ndarray, sandwich: "_Sandwich") -> "_Fit":
        """Go through a few observations at a time, unless their residuals have to be added up by sample."""
        n_rows = max(_VALUES_AT_A_TIME // observed.shape[1], 1) if design.samples is None else len(observed)
        chunks = slices(len(observed), n_rows)

        def project(rows: slice) -> np.ndarray:
            return np.hstack([design.nuisance[rows], design.trait[rows]]).T @ observed[rows]

        projections = reduce(np.add, thread_map(project, chunks))
        on_nuisance, on_trait = np.vsplit(projections, [design.nuisance.shape[1]])
        coefficients = np.linalg.solve(design.trait.T @ design.trait, on_trait)

        def residual_sums(rows: slice) -> np.ndarray:
            residuals = observed[rows] - design.nuisance[rows] @ on_nuisance - design.trait[rows] @ coefficients
            squares = residuals**2
            return np.vstack([squares.sum(axis=0), (1 / noise[rows]) @ squares, sandwich.variance(residuals, rows)])

        sums = reduce(np.add, thread_map(residual_sums, chunks))
        return cls(coefficients, squares=sums[0], squares_over_noise=sums[1], sandwich=sums[2:])


class _Sandwich:
    """The sandwich variance over independent units: observations, or samples whose observations are correlated."""

    def __init__(self, design: Design, weights: np.ndarray) -> None:
        self._sums = None
        # A unit's residuals show only the share `freedom` of its variance, 1 − h for a single observation.
        if design.samples is None:
            unit_weights = weights**2
            freedom = 1 - (row_squares(design.nuisance) + row_squares(design.trait_basis))[None]
        else:
            basis = np.hstack([design.nuisance, design.trait_basis])
            members = indicators(design.samples).T
            self._sums = [members.multiply(row).tocsr() for row in weights]
            unit_weights = (members @ weights.T**2).T
            fitted = np.array([row_squares(sums @ basis) for sums in self._sums])
            freedom = 1 - fitted / np.maximum(unit_weights, 1e-300)
        # A unit that is fitted exactly, such as a group of one, borrows the pooled variance.
        alone = freedom < _NO_FREEDOM
        freedom = np.where(alone, 1, freedom)
        self.borrowed = unit_weights.sum(axis=1, where=alone)

        self.df = np.full(len(weights), float(min(design.residual_df, design.sample_df or design.residual_df)))
        if design.averaging is None and len(design.trait) > MAX_BULK_SAMPLES:  # means of many cells are near normal
            satterthwaite = unit_weights.sum(axis=1) ** 2 / row_squares(unit_weights / np.sqrt(freedom))
            self.df = np.minimum(self.df, satterthwaite)
        self._scale = ~alone / freedom * (unit_weights if self._sums is None else 1)

    def variance(self, residuals: np.ndarray, rows: slice) -> np.ndarray:
        """Return contrasts × columns: the part of some observations, which must be all if the units are samples."""
        if self._sums is None:
            return self._scale[:, rows] @ residuals**2
        by_sample = (sums @ residuals for sums in self._sums)
        return np.array([scale @ summed**2 for scale, summed in zip(self._scale, by_sample, strict=True)])
