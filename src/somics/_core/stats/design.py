"""A trait, its covariates and its replicates as a linear model.

The model's rows are *observations*: cells or, with replicates, means over the cells of a sample. Where the trait
varies inside samples, each sample gives one observation per group and has an intercept of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.linalg import orth

from somics._core.messages import examples

MAX_ENTRIES = 250_000_000  # observations × columns
_ROUNDING = 1e-7


@dataclass(frozen=True)
class Design:
    """What is tested, on which cells, and what is held fixed.

    A contrast is a group minus the reference or, without one, minus all other observations. For a numeric trait it is
    the change over two standard deviations, which is the distance between two equal groups.
    """

    cells: np.ndarray  # whether each cell takes part
    averaging: sp.csr_array | None  # observations × all cells; None if the observations are cells
    blocks: np.ndarray  # observations may be permuted among those with the same value
    nuisance: np.ndarray  # observations × columns, orthonormal: the intercept, the covariates and the blocks
    trait: np.ndarray  # observations × coefficients, with the nuisance regressed out
    groups: list[str]  # the name of each contrast
    contrasts: np.ndarray  # contrasts × coefficients
    baselines: np.ndarray  # contrasts × coefficients: what each contrast starts from, relative to the overall mean

    @property
    def residual_df(self) -> int:
        """The degrees of freedom left for the error."""
        return len(self.trait) - self.nuisance.shape[1] - self.trait.shape[1]

    @cached_property
    def trait_basis(self) -> np.ndarray:
        """An orthonormal basis of `trait`."""
        return np.linalg.qr(self.trait).Q

    def observe(self, values: np.ndarray) -> np.ndarray:
        """Turn values of all cells (rows) into values of the observations."""
        return values[self.cells] if self.averaging is None else self.averaging @ values

    def adjust(self, observed: np.ndarray) -> np.ndarray:
        """Regress the nuisance out of values of the observations."""
        return observed - self.nuisance @ (self.nuisance.T @ observed)


def build_design(
    trait: pd.Series,
    *,
    covariates: pd.DataFrame | None = None,
    samples: pd.Series | None = None,
    reference: object = None,
    usable: np.ndarray | None = None,
) -> Design:
    """Model the cells that are `usable` and have the trait, every covariate and a sample."""
    others = [] if covariates is None else [column for _, column in covariates.items()]
    cells = np.logical_and.reduce([_known(column) for column in [trait, *others, samples] if column is not None])
    if usable is not None:
        cells &= usable
    trait, others = trait[cells], [column[cells] for column in others]
    if trait.empty:
        raise ValueError(
            f"No cell that can be tested has a value of the trait {trait.name!r} and of all that goes with it."
        )
    if trait.nunique() < 2:
        raise ValueError(f"The trait {trait.name!r} is constant in the {len(trait):,} cells that can be tested.")

    averaging, blocks = None, np.zeros(len(trait), dtype=int)
    coded, fixed = _encode(trait), sp.hstack([_indicators(blocks), *map(_encode, others)], format="csr")
    if samples is not None:
        observation, blocks = _observations(trait, pd.factorize(samples[cells])[0])
        weight = 1 / np.bincount(observation)[observation]
        averaging = sp.csr_array((weight, (observation, np.flatnonzero(cells))), shape=(len(blocks), len(cells)))
        coded = averaging[:, cells] @ coded
        fixed = sp.hstack([averaging[:, cells] @ fixed, _indicators(blocks)])
    _check_size(trait.name, len(blocks), coded.shape[1] + fixed.shape[1])

    groups, contrasts, baselines = _contrasts(trait, coded.mean(axis=0), reference)
    nuisance = orth(fixed.toarray(), rcond=_ROUNDING)
    # The first group's column follows from the others and the intercept.
    columns = slice(None) if is_numeric(trait) else slice(1, None)
    tested = coded[:, columns].toarray()
    tested -= nuisance @ (nuisance.T @ tested)
    design = Design(cells, averaging, blocks, nuisance, tested, groups, contrasts[:, columns], baselines[:, columns])
    _check_testable(design, trait.name)
    return design


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers rather than groups."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _known(column: pd.Series) -> np.ndarray:
    return np.isfinite(column.to_numpy(float, na_value=np.nan)) if is_numeric(column) else column.notna().to_numpy()


def _levels(column: pd.Series) -> pd.Categorical:
    return pd.Categorical(column).remove_unused_categories()


def _indicators(codes: np.ndarray) -> sp.csr_array:
    return sp.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _encode(column: pd.Series) -> sp.csr_array:
    """Return one indicator per group, or numbers centred and in units of two standard deviations."""
    if not is_numeric(column):
        return _indicators(_levels(column).codes)
    numbers = column.to_numpy(float)[:, None]
    return sp.csr_array((numbers - numbers.mean()) / (2 * numbers.std() or 1))


def _observations(trait: pd.Series, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's observation, and each observation's block."""
    if is_numeric(trait):
        # The two halves of a sample give one slope, so that there are as many slopes as samples.
        numbers = pd.Series(trait.to_numpy(float))
        rank = numbers.groupby(sample).rank()
        part = (rank > rank.groupby(sample).transform("mean")).to_numpy(int)
    else:
        part = _levels(trait).codes.astype(int)
    _, first_cell, observation = np.unique(sample * (part.max() + 1) + part, return_index=True, return_inverse=True)
    varies_within_samples = len(first_cell) > sample.max() + 1
    return observation, sample[first_cell] if varies_within_samples else np.zeros(len(first_cell), dtype=int)


def _contrasts(trait: pd.Series, means: np.ndarray, reference: object) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return names, contrasts and baselines over the columns of `_encode`, whose `means` are given."""
    if is_numeric(trait):
        if reference is not None:
            raise ValueError(f"The trait {trait.name!r} is numeric. Make it categorical to compare with a reference.")
        return [str(trait.name)], np.ones((1, 1)), np.full((1, 1), -0.5)
    names = [str(level) for level in _levels(trait).categories]
    own = np.eye(len(names))
    if reference is None and len(names) > 2:
        rest = (1 - own) * means / (1 - means[:, None])
        return names, own - rest, rest - means
    if reference is not None and str(reference) not in names:
        raise ValueError(f"The reference {reference!r} is not a group of {trait.name!r}. There are {examples(names)}.")
    base = 0 if reference is None else names.index(str(reference))
    del names[base]
    return names, np.delete(own, base, axis=0) - own[base], np.tile(own[base] - means, (len(names), 1))


def _check_size(name: object, n_observations: int, n_columns: int) -> None:
    if max(n_observations, n_columns) * n_columns > MAX_ENTRIES:
        raise ValueError(
            f"The model of {name!r} has {n_observations:,} rows and {n_columns:,} columns, over the limit of "
            f"{MAX_ENTRIES:,} entries. Use fewer groups, or average over replicates with `sample_key=`."
        )


def _check_testable(design: Design, name: object) -> None:
    if np.linalg.eigvalsh(design.trait.T @ design.trait)[0] < _ROUNDING:
        raise ValueError(f"The trait {name!r} cannot be told apart from the covariates or the samples.")
    if design.residual_df < 1:
        rows = "cells" if design.averaging is None else "samples"
        raise ValueError(
            f"{len(design.trait)} {rows} leave no replicates to test {name!r} with. "
            "Use fewer groups or covariates, or give the trait as numbers."
        )
