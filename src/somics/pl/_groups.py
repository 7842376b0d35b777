"""Columns of `obs` and `var` as groups to draw."""

from collections.abc import Iterable, Sequence

import pandas as pd

from somics._core.messages import examples
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import Data, has_obs_column
from somics._resolve.traits import binned
from somics._results.associations import tested_traits


def as_groups(column: pd.Series) -> pd.Categorical:
    """Return a column as groups named by text. Numbers with many values are cut into ranges of equal size."""
    column = binned(column)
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


def first_in_obs(data: Data, traits: Iterable[str]) -> str | None:
    """Return the first trait whose column is still there; a modality taken out of its MuData may have lost it."""
    return next((trait for trait in traits if has_obs_column(data, data, trait)), None)


def default_trait(data: Data, key: str, mod: str) -> str | None:
    """Return a trait that the modality's metaclusters were tested against, if there is one."""
    return first_in_obs(data, tested_traits(data, key, mod or None))
