"""A column of `obs` as columns of a linear model: groups, a slope or a curve."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.interpolate import CubicSpline

from somics._core.matrix import indicators
from somics._core.messages import examples


@dataclass(frozen=True)
class Contrasts:
    """Comparisons, as rows of weights on a term's `free` columns."""

    names: list[str]  # the rows of a curve share one name
    weights: np.ndarray
    baselines: np.ndarray  # what each comparison starts from, relative to the overall mean
    knots: np.ndarray | None = None  # for a curve, where each row is taken

    def crossed(self, other: "Contrasts") -> "Contrasts":
        """Return how each comparison differs along each of `other`."""
        names = [f"{first} × {second}" for first in self.names for second in other.names]
        weights = np.kron(self.weights, other.weights)
        knots = None
        if self.knots is not None:
            knots = np.repeat(self.knots, len(other.names))
        elif other.knots is not None:
            knots = np.tile(other.knots, len(self.names))
        return Contrasts(names, weights, np.zeros_like(weights), knots)


@dataclass(frozen=True)
class Term:
    """One column, for cells that all have a value.

    Groups get an indicator each. Numbers are centred and put in units of two standard deviations, which is the distance
    between two equal groups. With `knots` they get a natural cubic spline, whose coefficients are its heights there.
    """

    column: pd.Series
    knots: np.ndarray | None = None

    @property
    def is_slope(self) -> bool:
        """Whether the term is a single column of numbers."""
        return is_numeric(self.column) and self.knots is None

    @property
    def groups(self) -> pd.Categorical:
        """The column as the groups that occur in it."""
        return pd.Categorical(self.column).remove_unused_categories()

    @property
    def free(self) -> slice:
        """The columns to fit beside an intercept. Those of groups and curves add up to 1, so the first is implied."""
        return slice(None) if self.is_slope else slice(1, None)

    def encode(self) -> sp.csr_array:
        """Return cells × columns."""
        if not is_numeric(self.column):
            return indicators(self.groups.codes)
        numbers = self.column.to_numpy(float)
        if self.knots is not None:
            return sp.csr_array(CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="natural")(numbers))
        centred = numbers - numbers.mean()
        return sp.csr_array(centred[:, None] / (2 * numbers.std() or 1))

    def parts(self, sample: np.ndarray) -> np.ndarray:
        """Return a code for each cell, so that the cells of a sample with the same code can be averaged."""
        if not is_numeric(self.column):
            return self.groups.codes.astype(int)
        numbers = self.column.to_numpy(float)
        if self.knots is not None:
            return np.searchsorted((self.knots[1:] + self.knots[:-1]) / 2, numbers)
        # The two halves of a sample give one slope, so that there are as many slopes as samples.
        rank = pd.Series(numbers).groupby(sample).rank()
        return (rank > rank.groupby(sample).transform("mean")).to_numpy(int)

    def contrasts(self, means: np.ndarray, reference: object = None) -> Contrasts:
        """Compare groups with the reference or the rest, or a curve with its mean. `means` are those of the columns."""
        name = str(self.column.name)
        if is_numeric(self.column) and reference is not None:
            raise ValueError(f"The trait {name!r} is numeric. Make it categorical to compare with a reference.")
        if self.is_slope:
            return Contrasts([name], np.ones((1, 1)), np.full((1, 1), -0.5))
        own = np.eye(len(means))
        if self.knots is not None:
            weights = (own - means)[:, self.free]
            return Contrasts([name] * len(own), weights, np.zeros_like(weights), self.knots)

        names = [str(group) for group in self.groups.categories]
        if reference is None and len(names) > 2:
            start = (1 - own) * means / (1 - means[:, None])  # all the other groups, by their sizes
        else:
            if reference is not None and str(reference) not in names:
                raise ValueError(
                    f"The reference {reference!r} is not a group of {name!r}. There are {examples(names)}."
                )
            base = 0 if reference is None else names.index(str(reference))
            del names[base]
            start = np.tile(own[base], (len(names), 1))
            own = np.delete(own, base, axis=0)
        return Contrasts(names, (own - start)[:, self.free], (start - means)[:, self.free])


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers rather than groups."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def is_known(column: pd.Series) -> np.ndarray:
    """Whether each cell has a value. Infinity is none."""
    return np.isfinite(column.to_numpy(float, na_value=np.nan)) if is_numeric(column) else column.notna().to_numpy()


def spline_knots(column: pd.Series, max_knots: int) -> np.ndarray | None:
    """Return knots at evenly spaced quantiles, or None where no more than a line can be fitted."""
    if not is_numeric(column):
        return None
    numbers = column.to_numpy(float)
    knots = np.unique(numbers)
    if len(knots) > max_knots:
        quantiles = np.linspace(0, 1, max_knots)
        by_cells = np.unique(np.quantile(numbers, quantiles, method="nearest"))
        # Where most cells have one value, their quantiles coincide.
        knots = by_cells if len(by_cells) == max_knots else np.quantile(knots, quantiles, method="nearest")
    return knots if len(knots) > 2 else None
