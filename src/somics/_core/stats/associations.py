"""Groups of features against a trait."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from somics._core.matrix import ValueKind, Values, row_squares
from somics._core.parallel import slices
from somics._core.som.cross_fit import HeldOut, MapComponents, cell_folds, cross_fit
from somics._core.stats.composition import (
    SHIFT_MARGIN,
    against_reference,
    pairwise_contrasts,
    saturation_bias,
    stable_columns,
    votes,
)
from somics._core.stats.contrasts import COLUMNS_PER_BLOCK
from somics._core.stats.design import Design
from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.group_values import GroupValues, by_group, observed_means, shares
from somics._core.stats.trait_tests import Scale, trait_tests


@dataclass(frozen=True)
class FeatureGroups:
    """Groups of a matrix's features, and how they are measured.

    Linear values are compared with the stable reference, or divided by a `depth` that is given. With `as_means`, a
    group's value is the mean of its features.
    """

    values: Values
    codes: np.ndarray  # each feature's group, or -1
    n_groups: int
    as_means: bool
    depth: np.ndarray | None = None
    components: MapComponents | None = None  # those on which the groups were made, if any
    _cross_fitted: dict[bytes, tuple[HeldOut, GroupValues]] = field(default_factory=dict)  # by the cells' folds

    @cached_property
    def measured(self) -> GroupValues:
        """The groups as they are."""
        return self.measure(self.codes)

    def cross_fitted(self, samples: np.ndarray | None) -> tuple[HeldOut, GroupValues] | tuple[None, None]:
        """Choose the members again without each fold's cells or `samples`, and measure those cells with them."""
        if self.components is None:
            return None, None
        folds = cell_folds(self.values.matrix.shape[0], samples)
        if folds.tobytes() not in self._cross_fitted:  # most traits share their folds
            summary = self.values.summary
            counts = summary.feature_sum if summary.kind.is_linear else None
            held_out = cross_fit(self.components, self.codes, self.n_groups, folds, counts)
            self._cross_fitted[folds.tobytes()] = held_out, self.measure(held_out.codes, folds)
        return self._cross_fitted[folds.tobytes()]

    def measure(self, codes: np.ndarray, folds: np.ndarray | None = None) -> GroupValues:
        """Measure any grouping of the features."""
        matrix = self.values.matrix
        summary = self.values.summary
        if self.as_means:
            return observed_means(matrix, summary, codes, self.n_groups, folds=folds)
        return shares(matrix, summary, codes, self.n_groups, self.depth, folds=folds)

    @property
    def scale(self) -> Scale:
        """The scale of the values that are tested."""
        if self.as_means:
            return "ratio" if self.values.summary.kind.is_linear else "difference"
        return "odds" if self.depth is None else "ratio"


def group_tests(designs: Sequence[Design], groups: FeatureGroups, samples: np.ndarray | None = None) -> pd.DataFrame:
    """Return the table of `trait_tests`, without `padj`. `samples` holds each cell's replicate, if those are tested."""
    members = groups.measured
    held_out, refitted = groups.cross_fitted(samples)
    weight = by_group(votes(groups.values.summary.feature_nonzero), groups.codes, groups.n_groups)[0]
    saturation = _saturation(groups) if groups.values.saturating and not groups.as_means else 0

    tables = []
    for design in designs:
        reference = None
        if groups.scale == "odds":
            reference = _reference(design, _tested_values(refitted or members, groups.scale), weight)
        values = _tested_values(members, groups.scale, reference)[:, :-1]
        confirming = None if refitted is None else _tested_values(refitted, groups.scale, reference)[:, :-1]
        if groups.values.may_shift:
            confirming = _beyond_common_shift(design, _tested_values(refitted or members, groups.scale), weight)
        level = values[design.cells].mean(axis=0, dtype=np.float64)
        table = trait_tests(
            [design],
            values,
            scale=groups.scale,
            coverage=members.coverage,
            unit_noise=_unit_noise(groups, level),
            depth_bias=level * saturation,
            confirming=confirming,
            confirming_inflation=None if held_out is None else held_out.variance_inflation,
        )
        tables.append(table.drop(columns="padj"))
    return pd.concat(tables).sort_values("column", kind="stable", ignore_index=True)


def overall_tests(designs: Sequence[Design], values: Values) -> pd.DataFrame:
    """Test each cell's mean over all observed features."""
    summary = values.summary
    n_features = values.matrix.shape[1]
    n_observed = np.full(len(summary.cell_sum), n_features)
    if summary.kind is ValueKind.SIGNED:
        n_observed = observed_means(values.matrix, summary, np.zeros(n_features, dtype=int), 1).coverage.clip(1)
    scale: Scale = "difference" if summary.kind is ValueKind.SIGNED else "ratio"
    table = trait_tests(designs, (summary.cell_sum / n_observed)[:, None], scale=scale)
    return table.drop(columns=["column", "padj"])


def adjust_together(tables: Iterable[pd.DataFrame]) -> None:
    """Add `padj` to each table, with all their tests as one family."""
    tables = list(tables)
    adjusted = benjamini_hochberg(np.concatenate([table["pval"] for table in tables]))
    ends = np.cumsum([len(table) for table in tables])
    for table, part in zip(tables, np.split(adjusted, ends[:-1]), strict=True):
        table["padj"] = part


def _beyond_common_shift(design: Design, logarithms: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return cells × groups, less what the reference shows of a shift. The last column, of the rest, is dropped."""
    reference = _reference(design, logarithms, weight, are_logarithms=True)
    shift = SHIFT_MARGIN * np.average(logarithms[:, reference], axis=1, weights=weight[reference])
    return logarithms[:, :-1] - shift[:, None].astype(np.float32)


def _reference(design: Design, shares: np.ndarray, weight: np.ndarray, *, are_logarithms: bool = False) -> np.ndarray:
    """Mark the groups that are stable under the trait and, for an interaction, under both of its terms."""
    design = design.weighted_for(shares)
    contrasts = pairwise_contrasts(design.trait)
    if design.main_effects is not None:
        main_effects = design.whiten(design.main_effects - design.main_effects.mean(axis=0))
        contrasts = np.hstack([contrasts, pairwise_contrasts(main_effects)])

    level = np.empty(shares.shape[1])
    variance = np.empty(shares.shape[1])
    change = np.empty((shares.shape[1], contrasts.shape[1]))
    for columns in slices(shares.shape[1], COLUMNS_PER_BLOCK):
        means = design.average(shares[:, columns]).astype(np.float64)
        observed = design.whiten(means)
        residuals = design.adjust(observed) - design.trait_basis @ (design.trait_basis.T @ observed)
        variance[columns] = row_squares(residuals.T) / design.residual_df
        level[columns] = means.mean(axis=0)
        change[columns] = design.whiten(means - level[columns]).T @ contrasts
    if are_logarithms:
        level[:] = 1  # their change is a relative one already
    return stable_columns(level, change, variance, weight)


def _tested_values(measured: GroupValues, scale: Scale, reference: np.ndarray | None = None) -> np.ndarray:
    """Return cells × (groups + 1). Each fold has its own members, so the folds are brought to one level."""
    values = measured.with_rest
    expected = measured.expected
    folds = measured.folds
    if reference is not None:
        values = against_reference(values, reference)
        expected = np.nan_to_num(against_reference(expected, reference))
    if folds is not None and scale == "difference":
        values = values - (expected - expected.mean(axis=0)).astype(np.float32)[folds]
    elif folds is not None:
        to_one_level = expected.mean(axis=0) / np.where(expected > 0, expected, np.nan)
        values = values * to_one_level.astype(np.float32)[folds]
    # A cell that says nothing of a group gets the common mean, which favours no trait.
    known = ~np.isnan(values)
    common = np.sum(values, axis=0, where=known, dtype=np.float64) / known.sum(axis=0).clip(1)
    return np.where(known, values, common.astype(np.float32))


def _unit_noise(groups: FeatureGroups, level: np.ndarray) -> np.ndarray:
    """Bound each group's sampling variance in a cell that sees one feature."""
    if not groups.as_means:
        return level  # a share of n reads has a variance of at most share / n, and each feature seen took a read
    return np.full(len(level), np.inf if groups.values.summary.kind is ValueKind.SIGNED else 0)


def _saturation(groups: FeatureGroups) -> np.ndarray:
    """Return `saturation_bias` of each group."""
    summary = groups.values.summary
    # A cell that sees n of a group's features sees each with a probability of about n times its share of the group.
    n_seen = groups.measured.with_rest.astype(np.float64)
    n_seen *= (summary.cell_nonzero / n_seen.sum(axis=1).clip(1e-300))[:, None]
    frequency = summary.feature_nonzero.astype(np.float64)
    detections = by_group(frequency, groups.codes, groups.n_groups)[0].clip(1)
    concentration = by_group(frequency**2, groups.codes, groups.n_groups)[0] / detections**2
    probability = np.square(n_seen).sum(axis=0) * concentration / detections
    return saturation_bias(probability[:-1], float(np.average(probability, weights=detections)))
