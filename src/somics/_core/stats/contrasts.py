"""t-tests of a design's contrasts that hold for skewed values, small groups and unequal depth.

A contrast is a weighted sum of the observations, d = Σ aᵢ yᵢ. Its variance is estimated in two ways:

    model     Σ aᵢ² (σ² + b / coverageᵢ)    the cells' own variance, plus sampling noise
    sandwich  Σ aᵢ² rᵢ² / (1 − hᵢ)          from the residuals r and leverages h, as in Welch's test

The first is too small when an outlier falls in a small group, and the second when none does. So the larger is used.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from somics._core.matrix import indicators, row_squares
from somics._core.parallel import slices, thread_map
from somics._core.stats.design import Design

COLUMNS_PER_BLOCK = 8
_VALUES_PER_BLOCK = 2**17  # so that few cells are not tested in many tiny steps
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
    solve = np.linalg.solve(design.trait.T @ design.trait, design.trait.T)
    weights = design.contrasts.weights @ solve  # a, as contrasts × observations
    squared_weights = weights**2
    sandwich = _Sandwich(design, weights)

    coverage = np.maximum(coverage, 1)
    depth_difference = np.abs(weights @ design.observe(np.log(coverage)))
    noise = design.average(1 / coverage)
    if design.averaging is not None:
        noise /= np.diff(design.averaging.indptr)
    # The pooled variance holds the mean sampling noise already. Contrasts that rest on shallow cells have more.
    extra_noise = np.maximum(squared_weights @ (noise - noise.mean()), 0)
    if design.whitening is not None:  # its weights allow for the number of cells
        extra_noise[:] = 0

    def test(columns: slice) -> np.ndarray:
        cell_values = values[:, columns].astype(np.float64)
        means = design.average(cell_values)
        observed = design.whiten(means)
        coefficients = solve @ observed
        difference = design.contrasts.weights @ coefficients
        rounding = _ROUNDING * np.abs(means).max(axis=0) + 1e-100
        difference[np.abs(difference) < rounding] = 0

        residuals = design.adjust(observed) - design.trait @ coefficients
        squares = residuals**2
        pooled = np.maximum(squares.sum(axis=0) / design.residual_df, rounding**2)
        # b is the bound that the caller gave, or less if the residuals are too small for it.
        most_that_fits = (squares / noise[:, None]).sum(axis=0) / design.residual_df
        sampling = np.minimum(unit_noise[columns], most_that_fits)
        modelled = np.outer(squared_weights.sum(axis=1), pooled) + np.outer(extra_noise, sampling)
        variance = np.maximum(modelled, sandwich.variance(residuals, pooled))
        if variance_inflation is not None:
            variance *= variance_inflation[columns]
        beyond_bias = np.maximum(np.abs(difference) - np.outer(depth_difference, depth_bias[columns]), 0)
        pval = 2 * stdtr(sandwich.df[:, None], -beyond_bias / np.sqrt(variance))

        # The effect is in standard deviations of single cells, also where samples are tested.
        cell_variance = pooled
        if design.whitening is not None:
            cell_variance = np.var(unweighted.adjust(means) - unweighted.trait @ coefficients, axis=0) + rounding**2
        if design.averaging is not None:
            within_samples = np.maximum(design.average(cell_values**2) - means**2, 0)
            cell_variance = cell_variance + within_samples.mean(axis=0)
        baseline = means.mean(axis=0) + design.contrasts.baselines @ coefficients
        return np.array([baseline, difference, difference / np.sqrt(cell_variance), pval])

    columns_per_block = max(COLUMNS_PER_BLOCK, _VALUES_PER_BLOCK // len(values))
    parts = list(thread_map(test, slices(values.shape[1], columns_per_block)))
    return ContrastTests(*np.concatenate(parts, axis=2))


class _Sandwich:
    """The sandwich variance over independent units: observations, or samples whose observations are correlated."""

    def __init__(self, design: Design, weights: np.ndarray) -> None:
        basis = np.hstack([design.nuisance, design.trait_basis])
        self._sums = None
        # A unit's residuals show only the share `freedom` of its variance, 1 − h for a single observation.
        if design.samples is None:
            unit_weights = weights**2
            freedom = np.broadcast_to(1 - row_squares(basis), weights.shape)
        else:
            members = indicators(design.samples).T
            self._sums = [members.multiply(row).tocsr() for row in weights]
            unit_weights = (members @ weights.T**2).T
            fitted = np.array([row_squares(sums @ basis) for sums in self._sums])
            freedom = 1 - fitted / np.maximum(unit_weights, 1e-300)
        # A unit that is fitted exactly, such as a group of one, borrows the pooled variance.
        alone = freedom < _NO_FREEDOM
        freedom = np.where(alone, 1, freedom)
        self._borrowed = (unit_weights * alone).sum(axis=1)
        self._scale = ~alone / freedom * (unit_weights if self._sums is None else 1)

        self.df = np.full(len(weights), float(min(design.residual_df, design.sample_df or design.residual_df)))
        if design.averaging is None and len(basis) > MAX_BULK_SAMPLES:  # means over many cells are close to normal
            satterthwaite = unit_weights.sum(axis=1) ** 2 / (unit_weights**2 / freedom).sum(axis=1)
            self.df = np.minimum(self.df, satterthwaite)

    def variance(self, residuals: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        """Return contrasts × columns."""
        if self._sums is None:
            own = self._scale @ residuals**2
        else:
            own = np.array(
                [scale @ (sums @ residuals) ** 2 for scale, sums in zip(self._scale, self._sums, strict=True)]
            )
        return own + np.outer(self._borrowed, pooled)
