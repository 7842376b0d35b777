"""The groups of cells that the report can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import indicators
from somics._core.messages import examples
from somics._core.parallel import slices
from somics._report.content.analysis import Analysis
from somics._resolve.arguments import Data, has_obs_column, modalities, obs_column
from somics._resolve.traits import binned, is_measurement
from somics._results.portraits import leading_trait

MAX_COLUMNS = 8
MAX_GROUPS = 50
MAX_CHOSEN_GROUPS = 200
EACH_CELL = "each cell or sample"
_CELLS_AT_A_TIME = 2**12


@dataclass(frozen=True)
class Grouping:
    """An `obs` column as groups. A cell's code is its group's position in `groups`, or -1."""

    name: str
    groups: list[str]
    codes: np.ndarray
    colors: list[str] | None  # those that scanpy has stored for it
    levels: pd.Index  # the groups as they are in `obs`

    @property
    def members(self) -> sp.csr_array:
        """Cells × groups, with a 1 for each cell's group."""
        return indicators(self.codes, len(self.groups))

    @property
    def sizes(self) -> np.ndarray:
        """The number of cells in each group."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.groups))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Turn cells × items into items × groups."""
        # A few cells at a time, as the product makes a copy in double precision.
        members = self.members
        parts = (members[cells].T @ values[cells] for cells in slices(len(values), _CELLS_AT_A_TIME))
        return np.transpose(sum(parts)) / self.sizes

    def describe(self) -> dict[str, Any]:
        """Return what the page needs to name and colour the groups."""
        return {"name": self.name, "groups": self.groups, "sizes": self.sizes, "colors": self.colors}


def choose_columns(analysis: Analysis, groupby: str | Sequence[str] | None) -> tuple[list[str], str]:
    """Return the columns that were asked for, by default the tested traits and others, and a note on those left out."""
    data = analysis.data
    if groupby is not None:
        columns = _unambiguous(data, [groupby] if isinstance(groupby, str) else groupby)
        for column in columns:
            if (n_groups := _n_groups(data, column)) > MAX_CHOSEN_GROUPS:
                raise ValueError(f"{column!r} has {n_groups:,} groups, but a report takes at most {MAX_CHOSEN_GROUPS}.")
        return columns, ""
    traits = [trait for trait in analysis.traits if has_obs_column(data, data, trait)]
    leading = leading_trait(data, analysis.key)
    traits.sort(key=lambda trait: trait != leading)
    sizes = {name: _n_groups(data, name) for name in _unambiguous(data, [*traits, *_label_columns(data)])}
    usable = [name for name, n in sizes.items() if 2 <= n <= (MAX_CHOSEN_GROUPS if name in traits else MAX_GROUPS)]
    columns = usable[:MAX_COLUMNS]
    left_out = [name for name, n in sizes.items() if 2 <= n <= MAX_CHOSEN_GROUPS and name not in columns]
    return columns, f"To see cells by {examples(left_out)}, name them in write_report's groupby." if left_out else ""


def columns_with_findings(analysis: Analysis, columns: list[str]) -> list[str]:
    """Return the columns whose groups get programs and networks: the first, and those that were tested."""
    return [name for name in columns if name == columns[0] or name in analysis.traits]


def grouping_of(data: Data, cells_of: Data, column: str) -> Grouping | None:
    """Return the groups of a modality's cells, or of all cells; None if no cell has a value."""
    codes, levels = pd.factorize(binned(obs_column(data, cells_of, column)), sort=True)
    if not len(levels):
        return None
    return Grouping(column, [_label(level) for level in levels], codes, _colors(data, column, levels), levels)


def groupings(data: Data, cells_of: Data, columns: list[str]) -> list[Grouping]:
    """Return the groupings that these cells have and, if the cells are few, one with a group for each."""
    found = [grouping for column in columns if (grouping := grouping_of(data, cells_of, column))]
    cells = cells_of.obs_names
    if 0 < len(cells) <= MAX_GROUPS:
        found.append(Grouping(EACH_CELL, cells.tolist(), np.arange(len(cells)), None, cells))
    return found


def describe_profiles(label: str, names: Sequence[str], values: np.ndarray, by: list[Grouping]) -> dict[str, Any]:
    """Return each group's mean of some items, such as programs. `values` is cells × items."""
    means = [grouping.describe() | {"means": grouping.means(values)} for grouping in by]
    return {"label": label, "names": pd.Index(names, dtype=str), "groupings": means}


def _label_columns(data: Data) -> list[str]:
    """Return the columns that hold no measurements, without the copies that a MuData pulls from its modalities."""
    holders = [*modalities(data).values(), data]
    present = {name: column for holder in holders for name, column in holder.obs.items() if isinstance(name, str)}
    pulled = {f"{mod}:{name}" for mod, adata in modalities(data).items() for name in adata.obs}
    return [name for name, column in present.items() if name not in pulled and not is_measurement(column)]


def _unambiguous(data: Data, columns: Sequence[str]) -> list[str]:
    """Name each modality's copy of a column whose copies disagree, as `rna:leiden` and `atac:leiden`."""
    names = []
    for column in columns:
        try:
            obs_column(data, data, column)
        except ValueError:
            names += [f"{mod}:{column}" for mod, adata in modalities(data).items() if column in adata.obs]
        else:
            names.append(column)
    return list(dict.fromkeys(names))


def _n_groups(data: Data, name: str) -> int:
    return max(binned(obs_column(data, adata, name)).nunique() for adata in modalities(data).values())


def _label(level: object) -> str:
    if isinstance(level, pd.Interval):
        return f"{_label(level.left)} to {_label(level.right)}"
    return f"{level:.10g}" if isinstance(level, float) else str(level)


def _colors(data: Data, name: str, levels: pd.Index) -> list[str] | None:
    for holder in (data, *modalities(data).values()):
        colors = holder.uns.get(f"{name}_colors")
        if colors is not None and name in holder.obs and holder.obs[name].dtype == "category":
            positions = holder.obs[name].cat.categories.get_indexer(list(levels))
            if positions.min() >= 0 and positions.max() < len(colors):
                return [str(colors[position]) for position in positions]
    return None
