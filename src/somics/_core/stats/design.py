"""A trait, its covariates and its replicates as a linear model.

The model's rows are *observations*: cells or, with replicates, means over the cells of a sample. Where the trait
varies inside samples, a sample gives one observation per group. If it does so in all of them, each sample has an
intercept of its own: a paired test. If only in some, those intercepts are random, so that all samples count.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.linalg import orth

from somics._core.matrix import indicators
from somics._core.stats.mixed import consensus_whitening
from somics._core.stats.terms import Contrasts, Term, is_known, is_numeric, spline_knots

__all__ = ["Design", "UntestableError", "build_design", "is_numeric", "share_between_samples"]

MAX_ENTRIES = 250_000_000  # observations × columns
MAX_KNOTS = 8  # resolves a pulse that lasts about a tenth of the cells
_REPLICATES_PER_KNOT = 3
_MAX_FIXED_VALUES = 12
_ROUNDING = 1e-7


class UntestableError(ValueError):
    """The cells hold too little to test the trait."""


@dataclass(frozen=True)
class Design:
    """What is tested, on which cells, and what is adjusted for."""

    cells: np.ndarray  # whether each cell takes part
    averaging: sp.csr_array | None  # observations × all cells; None if the observations are cells
    blocks: np.ndarray  # observations may be permuted among those with the same value
    nuisance: np.ndarray  # observations × columns, orthonormal: the intercept, the covariates and the blocks
    trait: np.ndarray  # observations × coefficients, with the nuisance regressed out
    contrasts: Contrasts
    main_effects: np.ndarray | None = None  # for an interaction, the columns of its two terms, which are nuisance
    samples: np.ndarray | None = None  # each observation's sample, where the errors within one are correlated
    sample_df: int | None = None  # the degrees of freedom that those samples give
    partly_paired: bool = False  # whether `weighted_for` has to be called before a test
    whitening: sp.csr_array | None = None  # makes the observations independent; part of `nuisance` and `trait`
    stratum: str | None = None  # the group of `within=` that the cells belong to

    @property
    def groups(self) -> list[str]:
        """The name of each contrast."""
        return self.contrasts.names

    @property
    def residual_df(self) -> int:
        """The degrees of freedom left for the error."""
        return len(self.trait) - self.nuisance.shape[1] - self.trait.shape[1]

    @cached_property
    def trait_basis(self) -> np.ndarray:
        """An orthonormal basis of `trait`."""
        return np.linalg.qr(self.trait).Q

    def average(self, values: np.ndarray) -> np.ndarray:
        """Turn values of all cells (rows) into means of the observations."""
        return values[self.cells] if self.averaging is None else self.averaging @ values

    def whiten(self, means: np.ndarray) -> np.ndarray:
        """Bring values of the observations to the scale of `nuisance` and `trait`."""
        return means if self.whitening is None else self.whitening @ means

    def observe(self, values: np.ndarray) -> np.ndarray:
        """Turn values of all cells (rows) into what the model is fitted to."""
        return self.whiten(self.average(values))

    def spread(self, means: np.ndarray) -> np.ndarray:
        """Give each cell the value of its observation, or 0 if it takes no part."""
        if self.averaging is not None:
            return (self.averaging > 0).T @ means
        values = np.zeros((len(self.cells), *means.shape[1:]))
        values[self.cells] = means
        return values

    def adjust(self, observed: np.ndarray) -> np.ndarray:
        """Regress the nuisance out of values of the observations."""
        return observed - self.nuisance @ (self.nuisance.T @ observed)

    def weighted_for(self, values: np.ndarray) -> Self:
        """Return the design with the random intercepts that suit cells × columns `values`, if it has any."""
        if not self.partly_paired or self.averaging is None or self.samples is None:
            return self
        model = np.hstack([self.nuisance, self.trait_basis])
        whitening = consensus_whitening(self.average(values), model, self.samples, np.diff(self.averaging.indptr))
        weighted = replace(self, nuisance=orth(whitening @ self.nuisance), whitening=whitening, partly_paired=False)
        return replace(weighted, trait=weighted.adjust(whitening @ self.trait))


def build_design(
    trait: pd.Series,
    *,
    covariates: pd.DataFrame | None = None,
    samples: pd.Series | None = None,
    reference: object = None,
    usable: np.ndarray | None = None,
    interaction: pd.Series | None = None,
    spline: bool = False,
) -> Design:
    """Model the cells that are `usable` and have a value in every column.

    With an `interaction`, its product with the trait is tested, and both are adjusted for. With `spline`, the first of
    the two that holds numbers is fitted as a curve.
    """
    tested_columns = [trait] if interaction is None else [trait, interaction]
    covariate_columns = [] if covariates is None else [column for _, column in covariates.items()]
    needed = [*tested_columns, *covariate_columns, *([] if samples is None else [samples])]
    cells = np.logical_and.reduce([is_known(column) for column in needed])
    if usable is not None:
        cells &= usable
    _check_varies([column[cells] for column in tested_columns])
    sample = None if samples is None else pd.factorize(samples[cells])[0]
    terms = _terms([column[cells] for column in tested_columns], sample, spline=spline)

    averaging = None
    sample_of_row = np.arange(np.count_nonzero(cells))
    if sample is not None:
        averaging, sample_of_row = _observations(terms, sample, cells)
    n_rows = len(sample_of_row)

    def of_rows(by_cell: sp.csr_array) -> sp.csr_array:
        return by_cell if averaging is None else averaging[:, cells] @ by_cell

    encoded = [term.encode() for term in terms]
    free = [columns[:, term.free] for term, columns in zip(terms, encoded, strict=True)]
    tested = of_rows(free[0] if interaction is None else _row_products(*free))
    adjusted_for = [sp.csr_array(np.ones((n_rows, 1)))]
    adjusted_for += [of_rows(Term(column[cells]).encode()) for column in covariate_columns]
    main_effects = [] if interaction is None else [of_rows(columns) for columns in free]
    fixed = sp.hstack([*adjusted_for, *main_effects])
    n_samples = 0 if sample is None else sample.max() + 1
    samples_repeat = 0 < n_samples < n_rows
    _check_size(trait.name, n_rows, tested.shape[1] + fixed.shape[1] + samples_repeat * n_samples)

    contrasts = terms[0].contrasts(of_rows(encoded[0]).mean(axis=0), reference)
    if interaction is not None:
        first_group = None if is_numeric(interaction) else terms[1].groups.categories[0]
        contrasts = contrasts.crossed(terms[1].contrasts(of_rows(encoded[1]).mean(axis=0), first_group))

    design = Design(
        cells=cells,
        averaging=averaging,
        blocks=np.zeros(n_rows, dtype=int),
        nuisance=orth(fixed.toarray(), rcond=_ROUNDING),
        trait=tested.toarray(),
        contrasts=contrasts,
        main_effects=sp.hstack(main_effects).toarray() if main_effects else None,
    )
    design = replace(design, trait=design.adjust(design.trait))
    _check_testable(design, trait.name)
    if interaction is not None and _has_few_design_points(terms, n_rows):
        design_point = pd.concat([term.column for term in terms], axis=1, keys=["trait", "other"])
        point_code = design_point.groupby(["trait", "other"], observed=True).ngroup().to_numpy()
        design = _with_pure_error(design, of_rows(indicators(point_code)).toarray())
    if averaging is not None and samples_repeat:
        has_curve = any(term.knots is not None for term in terms)
        design = _with_sample_intercepts(design, sample_of_row, np.diff(averaging.indptr), has_curve=has_curve)
        _check_testable(design, trait.name)
    return design


def share_between_samples(trait: pd.Series, samples: pd.Series) -> float:
    """Return the share of a trait's variance that lies between samples, beyond chance: 1 if it is constant in each."""
    cells = is_known(trait) & is_known(samples)
    sample = pd.factorize(samples[cells])[0]
    n_cells = len(sample)
    if trait[cells].nunique() < 2 or sample.max() + 1 == n_cells:
        return 0.0
    encoded = Term(trait[cells]).encode()
    sums = indicators(sample).T @ encoded
    squares = encoded.power(2).sum()
    within = squares - (sums.power(2).sum(axis=1) / np.bincount(sample)).sum()
    total = squares - np.square(encoded.sum(axis=0)).sum() / n_cells
    variance_within = within / (n_cells - sample.max() - 1)
    variance = total / (n_cells - 1)
    return float(1 - variance_within / variance)


def _terms(columns: list[pd.Series], sample: np.ndarray | None, *, spline: bool) -> list[Term]:
    terms = [Term(column) for column in columns]
    for position, column in enumerate(columns if spline else []):
        # Where all cells of a sample have one value, the samples are the points that the curve is fitted to.
        n_points = len(column) if sample is None else len(set(zip(sample, column, strict=True)))
        knots = spline_knots(column, int(np.clip(n_points // _REPLICATES_PER_KNOT, 3, MAX_KNOTS)))
        if knots is not None:
            terms[position] = Term(column, knots)
            break
    return terms


def _observations(terms: list[Term], sample: np.ndarray, cells: np.ndarray) -> tuple[sp.csr_array, np.ndarray]:
    """Return the averaging matrix, and each observation's sample."""
    code = sample.astype(np.int64)
    for term in terms:
        part = term.parts(sample)
        code = code * (part.max() + 1) + part
    _, first_cell, observation, size = np.unique(code, return_index=True, return_inverse=True, return_counts=True)
    entries = (1 / size[observation], (observation, np.flatnonzero(cells)))
    return sp.csr_array(entries, shape=(len(size), len(cells))), sample[first_cell]


def _row_products(first: sp.csr_array, second: sp.csr_array) -> sp.csr_array:
    """Multiply each column of `first` with each of `second`, in the order of `np.kron`."""
    return sp.hstack([second.multiply(first[:, [column]]) for column in range(first.shape[1])], format="csr")


def _with_sample_intercepts(design: Design, sample: np.ndarray, n_cells: np.ndarray, *, has_curve: bool) -> Design:
    """Give each sample an intercept: fixed if all samples compare groups within themselves, else random."""
    n_samples = int(sample.max()) + 1
    # How many of the model's dimensions lie between samples, with each observation weighed by its cells.
    weight = np.sqrt(n_cells)[:, None]
    sample_length = np.sqrt(np.bincount(sample, n_cells))
    sample_basis = indicators(sample).multiply(weight / sample_length[sample, None])
    nuisance_between = np.square(sample_basis.T @ orth(weight * design.nuisance)).sum()
    model_basis = orth(weight * np.hstack([design.nuisance, design.trait]))
    model_between = np.square(sample_basis.T @ model_basis).sum()
    mostly_within = model_between - nuisance_between < design.trait.shape[1] / 2

    if np.bincount(sample).min() == 1 or not mostly_within:
        sample_df = max(n_samples - round(model_between), 1)
        return replace(design, samples=sample, sample_df=sample_df, partly_paired=True)
    nuisance = orth(np.hstack([design.nuisance, indicators(sample).toarray()]), rcond=_ROUNDING)
    design = replace(design, blocks=sample, nuisance=nuisance)
    if has_curve and n_samples > 1:  # neighbouring stretches of one sample's curve are no replicates of each other
        design = replace(design, samples=sample, sample_df=n_samples - 1)
    return replace(design, trait=design.adjust(design.trait))


def _has_few_design_points(terms: list[Term], n_observations: int) -> bool:
    """Whether a slope is fitted to a few fixed values, such as time points, with replicates of each combination."""
    n_values = [term.column.nunique() for term in terms]
    slopes = [n for term, n in zip(terms, n_values, strict=True) if term.is_slope]
    has_curve = any(term.knots is not None for term in terms)
    is_replicated = 2 * np.prod(n_values) <= n_observations
    return bool(slopes) and max(slopes) <= _MAX_FIXED_VALUES and is_replicated and not has_curve


def _with_pure_error(design: Design, design_points: np.ndarray) -> Design:
    """Adjust for what a straight line leaves of the means of the `design_points`, so that replicates give the error.

    A response that jumps and then stays would else hide its own trend, by its lack of fit.
    """
    model = np.hstack([design.nuisance, design.trait_basis])
    lack_of_fit = design_points - model @ (model.T @ design_points)
    return replace(design, nuisance=orth(np.hstack([design.nuisance, lack_of_fit]), rcond=_ROUNDING))


def _check_varies(columns: list[pd.Series]) -> None:
    for column in columns:
        if column.empty:
            raise UntestableError(
                f"No cell that can be tested has a value of the trait {column.name!r} and of all that goes with it."
            )
        if column.nunique() < 2:
            raise UntestableError(
                f"The trait {column.name!r} is constant in the {len(column):,} cells that can be tested."
            )


def _check_size(name: object, n_observations: int, n_columns: int) -> None:
    if max(n_observations, n_columns) * n_columns > MAX_ENTRIES:
        raise ValueError(
            f"The model of {name!r} has {n_observations:,} rows and {n_columns:,} columns, over the limit of "
            f"{MAX_ENTRIES:,} entries. Use fewer groups, or average over replicates with `sample_key=`."
        )


def _check_testable(design: Design, name: object) -> None:
    if np.linalg.eigvalsh(design.trait.T @ design.trait)[0] < _ROUNDING:
        if design.main_effects is not None:
            raise UntestableError(f"The interaction of {name!r} cannot be tested: not every combination has cells.")
        raise UntestableError(f"The trait {name!r} cannot be told apart from the covariates or the samples.")
    if design.residual_df < 1:
        rows = "cells" if design.averaging is None else "samples"
        raise UntestableError(
            f"{len(design.trait)} {rows} leave no replicates to test {name!r} with. "
            "Use fewer groups or covariates, or give the trait as numbers."
        )
