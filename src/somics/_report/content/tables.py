"""Tables as the page takes them: cut to a limit, and with a definition for every column."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from somics._report.packing import pack_column

MAX_ROWS = 50_000
_SHARES = {"mod": "modality", "source": "TF", "group": "group", "motif": "motif"}


@dataclass(frozen=True)
class Table:
    """The rows that a report holds. `name` is its entry in `tables.toml`, and its accessor's name where it has one."""

    name: str
    rows: pd.DataFrame
    left_out: str = ""


def best_rows(name: str, rows: pd.DataFrame, limit: int = MAX_ROWS, shared_by: tuple[str, ...] = ()) -> Table:
    """Keep the first rows, and say so. The groups of the columns `shared_by` get equal shares of the limit."""
    if len(rows) <= limit:
        return Table(name, rows)
    rank = np.arange(len(rows))
    if shared_by:
        rank = rows.groupby(list(shared_by)).cumcount().to_numpy()
    kept = np.sort(np.argsort(rank, kind="stable")[:limit])
    which = f"the best of each {_SHARES[shared_by[-1]]}" if shared_by else "the best"
    left_out = f"The report holds {limit:,} of the whole table's {len(rows):,} rows, {which}; somics.get has all."
    return Table(name, rows.iloc[kept], left_out)


def describe_table(table: Table) -> dict[str, Any]:
    """Return the columns that `tables.toml` defines, in its order. So no column is shown without a definition."""
    wording = _wording()[table.name]
    columns = [
        {"name": name, "definition": definition, **pack_column(table.rows[name])}
        for pattern, definition in wording["columns"].items()
        for name in _columns_named(table.rows, pattern)
    ]
    return {
        "name": table.name,
        "title": wording["title"],
        "about": wording["about"],
        "leftOut": table.left_out,
        "nRows": len(table.rows),
        "columns": columns,
    }


def _columns_named(rows: pd.DataFrame, pattern: str) -> list[str]:
    """Return the columns with a name, or with a prefix if the pattern ends in `*`."""
    if pattern.endswith("*"):
        return [name for name in rows if name.startswith(pattern[:-1])]
    return [pattern] if pattern in rows else []


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("tables.toml").read_text(encoding="utf-8"))
