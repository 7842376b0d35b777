"""Columns of `obs` as named groups of cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.messages import examples
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import Data, obs_column
from somics._resolve.traits import binned

type Group = str | float | bool


def as_groups(column: pd.Series, *, cut_numbers: bool = True) -> pd.Categorical:
    """Return a column as groups named by text. Numbers with many values are cut into ranges of equal size."""
    column = binned(column) if cut_numbers else column
    groups = pd.Categorical(column)
    return groups.rename_categories(
        [str(name).removesuffix(".0") if is_numeric(column) else str(name) for name in groups.categories]
    )


def group_label(column: str, group: str) -> str:
    """Name a group where its column is not in sight: a bare number or truth value says nothing."""
    is_word = any(character.isalpha() for character in group) and group not in ("True", "False")
    return group if is_word else f"{column} {group}"


def check_groups(wanted: Sequence[str], known: Sequence[str] | pd.Index, column: str) -> None:
    """Refuse names that are not groups of a column."""
    if unknown := [name for name in wanted if name not in known]:
        raise KeyError(f"No group {examples(unknown)} in {column!r}. There are {examples(known, 20)}.")


def cells_of_group(data: Data, adata: AnnData, trait: str | None, group: Group) -> np.ndarray:
    """Return a mask of the modality's cells that are in a group. `3`, `3.0` and `"3"` name the same one."""
    if trait is None:
        raise ValueError(f"group={group!r} needs `trait=`, the obs column that holds it.")
    cells = as_groups(obs_column(data, adata, trait), cut_numbers=False).remove_unused_categories()
    name = str(group).removesuffix(".0") if isinstance(group, float) else str(group)
    check_groups([name], cells.categories, trait)
    return cells == name
