"""Any cells × columns values against a trait, as a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from somics._core.stats.contrasts import ContrastTests, contrast_tests
from somics._core.stats.design import Design
from somics._core.stats.fdr import benjamini_hochberg

# "difference": values of either sign. "ratio": amounts. "odds": shares, whose fold change is that of y / (1 − y).
type Scale = Literal["difference", "ratio", "odds"]

MAX_FOLD = 2**10
_SCORING_STEPS = 25


def trait_tests(
    designs: Sequence[Design],
    values: np.ndarray,
    *,
    scale: Scale = "difference",
    coverage: np.ndarray | None = None,
    unit_noise: np.ndarray | None = None,
    depth_bias: np.ndarray | None = None,
    confirming: np.ndarray | None = None,
    confirming_inflation: np.ndarray | None = None,
) -> pd.DataFrame:
    """Test each column of cells × columns `values` under each design.

    `coverage`, `unit_noise` and `depth_bias` are those of `contrast_tests`. `confirming` holds the columns measured in
    another way, such as cross-fitted. They must show each difference too, with their variance multiplied by
    `confirming_inflation`.

    The table has a row for each column, stratum and contrast: `column` (its position), `within` (if there are strata),
    `group`, `effect`, `baseline`, `difference`, `log2_fold_change` (unless the scale is "difference"), `peak` (for a
    curve), `pval`, and `padj` over all rows.
    """
    n_cells, n_columns = values.shape
    coverage = np.ones(n_cells) if coverage is None else coverage
    unit_noise = np.zeros(n_columns) if unit_noise is None else unit_noise
    depth_bias = np.zeros(n_columns) if depth_bias is None else depth_bias

    def test(design: Design, values: np.ndarray, inflation: np.ndarray | None = None) -> ContrastTests:
        if design.main_effects is None or scale == "difference":
            return contrast_tests(design, values, coverage, unit_noise, depth_bias, variance_inflation=inflation)
        return _interaction_tests(design, values, scale, coverage, unit_noise, depth_bias, inflation)

    tables = []
    for design in designs:
        tests = test(design, values)
        if confirming is not None:
            again = test(design, confirming, confirming_inflation)
            same_direction = again.difference * tests.difference > 0
            tests = replace(tests, pval=np.where(same_direction, np.maximum(tests.pval, again.pval), 1))
        tables.append(_table(design, tests, scale))
    table = pd.concat(tables).sort_values("column", kind="stable", ignore_index=True)
    return table.assign(padj=benjamini_hochberg(table["pval"]))


def _interaction_tests(
    design: Design,
    values: np.ndarray,
    scale: Scale,
    coverage: np.ndarray,
    unit_noise: np.ndarray,
    bias: np.ndarray,
    inflation: np.ndarray | None,
) -> ContrastTests:
    """Test for a departure from effects that multiply: twofold by time and twofold by treatment is no interaction.

    This is the score test of a generalised linear model with a log or logit link. With a standard deviation in
    proportion to the link's slope, all observations weigh the same, so each scoring step is a least-squares fit.
    """
    link, inverse = (logit, expit) if scale == "odds" else (np.log, np.exp)

    def slope(mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean) if scale == "odds" else mean

    means = design.average(values).astype(np.float64)
    level = means.mean(axis=0).clip(1e-12, 1 - 1e-6 if scale == "odds" else None)
    predictor = np.tile(link(level), (len(means), 1))
    limits = link(level) - np.log(MAX_FOLD), link(level) + np.log(MAX_FOLD)
    for _ in range(_SCORING_STEPS):
        fitted = inverse(predictor.clip(*limits))
        working = (means - fitted) / slope(fitted)
        step = working - design.adjust(working)
        predictor += step / np.maximum(np.abs(step).max(axis=0), 1)  # a long step would overshoot
    fitted = inverse(predictor.clip(*limits))
    residuals = (values - design.spread(fitted)) * design.spread(1 / slope(fitted))

    tests = contrast_tests(
        design, residuals, coverage, unit_noise / slope(level) ** 2, bias / slope(level), variance_inflation=inflation
    )
    baseline = np.broadcast_to(level, tests.difference.shape)
    changed_level = inverse(link(level) + tests.difference.clip(-20, 20))
    return replace(tests, baseline=baseline, difference=changed_level - level)


def _table(design: Design, tests: ContrastTests, scale: Scale) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product([range(tests.pval.shape[1]), design.groups], names=["column", "group"])
    table = rows.to_frame(index=False)
    for name in ("effect", "baseline", "difference", "pval"):
        table[name] = getattr(tests, name).T.ravel()
    if design.contrasts.knots is not None:
        table = _curves(table.assign(knot=np.tile(design.contrasts.knots, tests.pval.shape[1])))
    if scale != "difference":
        before = table["baseline"].to_numpy()
        table.insert(5, "log2_fold_change", _log2_fold(before, before + table["difference"].to_numpy(), scale))
    if design.stratum is not None:
        table.insert(1, "within", design.stratum)
    return table


def _curves(knots: pd.DataFrame) -> pd.DataFrame:
    """Sum up the rows of each curve: the rise from its lowest knot to its highest, and Simes's p-value of them all."""
    curves = knots.groupby(["column", "group"], sort=False)
    n_knots = curves["pval"].transform("size")
    simes = knots["pval"] * n_knots / curves["pval"].rank(method="max")
    lowest = knots.loc[curves["difference"].idxmin()].reset_index(drop=True)
    highest = knots.loc[curves["difference"].idxmax()].reset_index(drop=True)
    return lowest[["column", "group"]].assign(
        effect=highest["effect"] - lowest["effect"],
        baseline=lowest["baseline"] + lowest["difference"],
        difference=highest["difference"] - lowest["difference"],
        peak=highest["knot"],
        pval=simes.groupby(curves.ngroup()).min().to_numpy(),
    )


def _log2_fold(before: np.ndarray, after: np.ndarray, scale: Scale) -> np.ndarray:
    if scale == "odds":  # the ratio of the odds, with the denominators multiplied out
        share_before = before.clip(0, 1)
        share_after = after.clip(0, 1)
        before = share_before * (1 - share_after)
        after = share_after * (1 - share_before)
    floor = np.maximum(np.maximum(before, after) / MAX_FOLD, np.finfo(float).tiny)  # a fitted mean can be 0 or less
    return np.log2(np.maximum(after, floor) / np.maximum(before, floor))
