"""Tests of a design's contrasts that hold for skewed values, small groups and unequal depth.

The usual t-test errs on the long side of a skewed distribution: one outlier moves a small group's mean, but hardly the
pooled variance. Welch's test errs on the short side: a small group without outliers seems too precise. Each is
conservative where the other errs, so the larger of their p-values holds on both sides, with no permutations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from somics._core.parallel import slices
from somics._core.stats.design import Design

COLUMNS_PER_BLOCK = 8
MAX_BULK_SAMPLES = 12  # so few observations are not single cells
_ROUNDING = 1e-6  # relative to the values, which were summed in single precision


@dataclass(frozen=True)
class ContrastTests:
    """Arrays of contrasts × columns."""

    baseline: np.ndarray  # the fitted value that the contrast starts from
    difference: np.ndarray
    effect: np.ndarray  # the difference in standard deviations of single cells within groups
    pval: np.ndarray


def contrast_tests(
    design: Design, values: np.ndarray, coverage: np.ndarray, unit_noise: np.ndarray, depth_error: np.ndarray
) -> ContrastTests:
    """Test each column of cells × columns `values`.

    Up to `unit_noise[column] / coverage[cell]` of the variance is sampling noise. Without knowing that, a group of
    shallow cells that are all 0 would seem to have no variance. `depth_error` is the variance of each column's spurious
    slope on log coverage, which counts against a contrast as far as its two sides differ in coverage.
    """
    solve = np.linalg.solve(design.trait.T @ design.trait, design.trait.T)
    weights = (design.contrasts @ solve) ** 2  # of each observation's variance in each contrast's
    imbalance = design.contrasts @ (solve @ design.observe(np.log(np.maximum(coverage, 1))))
    freedom = 1 - _row_squares(design.nuisance) - _row_squares(design.trait_basis)
    alone = freedom < 1e-8  # fitted exactly, as in a group of one, so its residual says nothing
    freedom[alone] = 1
    noise = design.observe(1 / np.maximum(coverage, 1))
    if design.averaging is not None:
        noise /= np.diff(design.averaging.indptr)
    welch_df = np.minimum(weights.sum(axis=1) ** 2 / (weights**2 @ (1 / freedom)), design.residual_df)[:, None]
    if design.averaging is not None or len(noise) <= MAX_BULK_SAMPLES:  # means over many cells are close to normal
        welch_df[:] = design.residual_df

    def block(columns: slice) -> np.ndarray:
        cell_values = values[:, columns].astype(np.float64)
        observed = design.observe(cell_values)
        coefficients = solve @ observed
        difference = design.contrasts @ coefficients
        rounding = _ROUNDING * np.abs(observed).max(axis=0) + 1e-100
        difference[np.abs(difference) < rounding] = 0
        squares = (design.adjust(observed) - design.trait @ coefficients) ** 2
        pooled = np.maximum(squares.sum(axis=0) / design.residual_df, rounding**2)
        own = np.where(alone[:, None], pooled, squares / freedom[:, None])
        sampling = np.minimum(unit_noise[columns], (own / noise[:, None]).mean(axis=0))
        excess = np.maximum(weights @ (noise - noise.mean()), 0)  # of contrasts that rest on shallow cells
        modelled = np.outer(weights.sum(axis=1), pooled) + np.outer(excess, sampling)
        modelled += np.outer(imbalance**2, depth_error[columns])
        pval = np.maximum(
            _two_sided(difference, modelled, design.residual_df),
            _two_sided(difference, np.maximum(weights @ own, 1e-200), welch_df),
        )
        within = np.maximum(design.observe(cell_values**2) - observed**2, 0).mean(axis=0)
        baseline = observed.mean(axis=0) + design.baselines @ coefficients
        return np.array([baseline, difference, difference / np.sqrt(pooled + within), pval])

    return ContrastTests(*np.concatenate([block(part) for part in slices(values.shape[1], COLUMNS_PER_BLOCK)], axis=2))


def _row_squares(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix)


def _two_sided(difference: np.ndarray, variance: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    return 2 * stdtr(df, -np.abs(difference) / np.sqrt(variance))
