"""The matrix that a map or a tensor was made from, as it is now."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from anndata import AnnData

from somics._core.matrix import Matrix, Summary, Values
from somics._core.messages import warn
from somics._resolve import arguments
from somics._resolve.arguments import describe
from somics._resolve.values import AUTO, before_scaling, decide_values, linear_values_for
from somics._store.results import Result


def input_content(values: Values) -> dict[str, Any]:
    """Return what a result keeps of its whole layer, to notice a change."""
    return {"value_kind": values.encoding.value, "input_checksum": np.array(_Checksum.of(values.stored))}


class _Checksum(NamedTuple):
    """What no reordering of cells or features changes."""

    n_cells: float
    n_features: float
    sum_of_squares: float
    sum_of_cell_totals: float
    lowest: float
    highest: float
    is_whole: float

    @classmethod
    def of(cls, summary: Summary) -> Self:
        return cls(
            n_cells=len(summary.cell_sum),
            n_features=len(summary.feature_sum),
            sum_of_squares=float(summary.feature_squares.sum()),
            sum_of_cell_totals=float(np.abs(summary.cell_sum).sum()),
            lowest=float(summary.lowest),
            highest=float(summary.highest),
            is_whole=float(summary.whole),
        )


@dataclass(frozen=True)
class StoredInput:
    """The layer of a modality that `result` was made from, with all present cells and features."""

    adata: AnnData
    result: Result

    @property
    def mod(self) -> str:
        """The modality's name."""
        return self.result.holder

    @cached_property
    def _layer(self) -> tuple[Matrix, Summary]:
        return self.matrix(), self.matrix().summary()

    @cached_property
    def has_changed(self) -> bool:
        """Whether the values were changed since, as far as can be told. A subset is no change."""
        if "input_checksum" not in self.result.content:
            return False
        then = _Checksum(*self.result["input_checksum"])
        now = _Checksum.of(self._layer[1])
        if (then.n_cells, then.n_features) == (now.n_cells, now.n_features):
            return not np.allclose(then, now, rtol=1e-6, atol=0)
        # A subset stays within the range, and its whole numbers stay whole.
        return bool(now.lowest < then.lowest or now.highest > then.highest or now.is_whole < then.is_whole)

    @property
    def is_subset(self) -> bool:
        """Whether cells or features were removed since, as far as can be told."""
        if "input_checksum" not in self.result.content:
            return False
        return tuple(self.result["input_checksum"][:2]) != self.adata.shape

    def _declared(self, values: str = AUTO) -> str:
        """Return `values` or else what was declared then, while that holds."""
        return values if values != AUTO or self.has_changed else self.result.params.get("values", AUTO)

    @cached_property
    def values(self) -> Values:
        """The layer in its present encoding."""
        return decide_values(self.adata, *self._layer, self._declared())

    @cached_property
    def unscaled(self) -> Values:
        """The present values or, if they were scaled so that their zeros are lost, those that were kept from before."""
        self.summary()  # refuses infinities
        return before_scaling(self.adata, self.values, self.result.params["layer"], declared=self._declared())

    def linear_values(self, values: str = AUTO) -> Values:
        """Return what tests read, as `_resolve.values.linear_values` does."""
        own = self.values if values == AUTO else decide_values(self.adata, *self._layer, values)
        layer = self.result.params["layer"]
        return linear_values_for(self.adata, own, layer, declared=self._declared(values), mod=self.mod)

    def matrix(self) -> Matrix:
        """Return the values as they are stored."""
        return Matrix(arguments.values(self.adata, self.result.params["layer"]))

    def summary(self) -> Summary:
        """Summarise `matrix`, or name the features that hold infinities. With NaN in it, it counts as signed."""
        values = self.values
        summary = values.stored if values.stored.feature_missing.any() else values.summary
        return summary.check_finite(self.adata.var_names)

    def warn_if_changed(self) -> None:
        """Tell the user that a step works on other values than the result was made from."""
        if self.has_changed:
            step = self.result.step
            warn(
                f"The values of {describe(self.result.holder)} have changed since `som.tl.{step}`. They were "
                f"{self.result['value_kind']}, and are now read as {self.values.encoding}. If they were more than "
                f"normalised, run `som.tl.{step}` again."
            )
