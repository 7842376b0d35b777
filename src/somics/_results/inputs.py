"""The matrix that a map or a tensor was made from, as it is now."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData

from somics._core.matrix import Matrix, Summary, Values
from somics._core.messages import warn
from somics._resolve import arguments
from somics._resolve.arguments import describe
from somics._resolve.values import AUTO, decide_values, linear_values_for
from somics._store.results import Result


def input_content(values: Values) -> dict[str, Any]:
    """Return what a result keeps of its whole layer, to notice a change."""
    return {"value_kind": values.encoding.value, "input_checksum": _checksum(values.stored)}


def _checksum(summary: Summary) -> np.ndarray:
    """Return the shape, two sums that no reordering changes, and the range."""
    shape = len(summary.cell_sum), len(summary.feature_sum)
    sums = summary.feature_squares.sum(), np.abs(summary.cell_sum).sum()
    return np.array([*shape, *sums, summary.lowest, summary.highest, summary.whole], dtype=float)


@dataclass(frozen=True)
class StoredInput:
    """The layer of a modality that `result` was made from, with all present cells and features."""

    adata: AnnData
    result: Result

    @cached_property
    def _layer(self) -> tuple[Matrix, Summary]:
        return self.matrix(), self.matrix().summary()

    @cached_property
    def has_changed(self) -> bool:
        """Whether the values were changed since, as far as can be told. A subset is no change."""
        if "input_checksum" not in self.result.content:
            return False
        then, now = self.result["input_checksum"], _checksum(self._layer[1])
        if (then[:2] == now[:2]).all():
            return not np.allclose(then, now, rtol=1e-6, atol=0)
        # A subset stays within the range, and its whole numbers stay whole.
        lowest, highest, whole = now[4:] - then[4:]
        return bool(lowest < 0 or highest > 0 or whole < 0)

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

    def linear_values(self, values: str = AUTO) -> Values:
        """Return what tests read, as `_resolve.values.linear_values` does."""
        own = self.values if values == AUTO else decide_values(self.adata, *self._layer, values)
        declared = self._declared(values) != AUTO
        return linear_values_for(
            self.adata, own, self.result.params["layer"], declared=declared, mod=self.result.holder
        )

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
