"""The groups of cells that the report can show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from somics._core.messages import examples
from somics._resolve.arguments import Data, modalities, obs_column
from somics._resolve.traits import binned, is_measurement
from somics._store.results import Result

MAX_COLUMNS = 8
MAX_GROUPS = 50
MAX_CHOSEN_GROUPS = 200


@dataclass(frozen=True)
class Grouping:
    """An `obs` column as groups. A cell's code is its group's position in `groups`, or -1."""

    name: str
    groups: list[str]
    codes: np.ndarray
    colors: list[str] | None  # those that scanpy has stored for it


def choose_columns(data: Data, results: list[Result], groupby: str | Sequence[str] | None) -> tuple[list[str], str]:
    """Return the columns that were asked for, by default the tested traits and others, and a note on those left out."""
    if groupby is not None:
        columns = list(dict.fromkeys([groupby] if isinstance(groupby, str) else groupby))
        for column in columns:
            if (n_groups := _n_groups(data, column)) > MAX_CHOSEN_GROUPS:
                raise ValueError(f"{column!r} has {n_groups:,} groups, but a report takes at most {MAX_CHOSEN_GROUPS}.")
        return columns, ""
    traits = [result.label["trait"] for result in results if "trait" in result.label]
    holders = [*modalities(data).values(), data]
    present = {name: column for holder in holders for name, column in holder.obs.items() if isinstance(name, str)}
    pulled = {f"{mod}:{name}" for mod, adata in modalities(data).items() for name in adata.obs}
    labels = [name for name, column in present.items() if name not in pulled and not is_measurement(column)]
    sizes = {name: _n_groups(data, name) for name in dict.fromkeys([*traits, *labels]) if name in present}
    usable = [name for name, n in sizes.items() if 2 <= n <= (MAX_CHOSEN_GROUPS if name in traits else MAX_GROUPS)]
    columns = usable[:MAX_COLUMNS]
    left_out = [name for name, n in sizes.items() if 2 <= n <= MAX_CHOSEN_GROUPS and name not in columns]
    return columns, f"To see cells by {examples(left_out)}, name them in write_report's groupby." if left_out else ""


def groupings(data: Data, cells_of: Data, columns: list[str]) -> list[Grouping]:
    """Return the groups of a modality's cells, or of all cells. A column that none of them has is left out."""
    found = []
    for name in columns:
        column = binned(obs_column(data, cells_of, name))
        codes, levels = pd.factorize(column, sort=True)
        if len(levels):
            found.append(Grouping(name, [_label(level) for level in levels], codes, _colors(data, name, levels)))
    return found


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
