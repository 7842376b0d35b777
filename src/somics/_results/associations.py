"""Metaclusters tested against traits: one result for each modality and trait.

`table` has a row per metacluster (by code) and contrast; `overall` has a row per contrast.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from somics._core.messages import MissingStepError
from somics._resolve.arguments import Data, Mods, modalities
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import Draft, find, require

STEP = "associate"
ALPHA = 0.05
MIN_EFFECT = 0.2  # Cohen's "small"; with thousands of cells nearly everything is significant


def association_draft(
    clusters: StoredMetaclusters, params: Mapping[str, Any], table: pd.DataFrame, overall: pd.DataFrame
) -> Draft:
    """Wrap one modality's tests for `store`."""
    return Draft(
        step=STEP,
        key=clusters.map.key,
        holder=clusters.map.mod,
        label={"trait": params["trait"]},
        params=params,
        content={"table": table.rename(columns={"column": "metacluster"}), "overall": overall},
        built_on=[clusters.result],
    )


def tested_traits(data: Data, key: str, mod: Mods = None) -> list[str]:
    """Return the traits that were tested in any of the chosen modalities."""
    chosen = modalities(data, mod)
    return sorted({result.label["trait"] for result in find(data, STEP, key) if result.holder in chosen})


def association_table(
    data: Data, key: str, *, mod: Mods = None, trait: str | None = None, overall: bool = False
) -> pd.DataFrame:
    """Return the stored tests with `mod`, `trait` and, unless they are the `overall` ones, metacluster names."""
    chosen = modalities(data, mod)
    results = [result for result in require(data, STEP, key, trait=trait) if result.holder in chosen]
    if not results:
        raise MissingStepError(f"No such test in mod={mod!r}. Run `som.tl.associate` for it first.")
    clusters = stored_metaclusters(data, key)
    tables = []
    for result in sorted(results, key=lambda result: result.label["trait"]):
        table = result["overall" if overall else "table"]
        table = table.astype({name: str for name in ("group", "within") if name in table})
        if not overall:
            table["metacluster"] = clusters[result.holder].names[table["metacluster"]]
        table.insert(0, "trait", result.label["trait"])
        table.insert(0, "mod", result.holder)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def is_called(table: pd.DataFrame, alpha: float = ALPHA, min_effect: float = MIN_EFFECT) -> pd.Series:
    """Whether each row of `association_table` passes both limits."""
    return (table["padj"] < alpha) & (table["effect"].abs() >= min_effect)


def contrast_labels(table: pd.DataFrame) -> pd.Series:
    """Name the contrast of each row of `association_table`, with its stratum if it has one."""
    if "within" not in table:
        return table["group"]
    in_stratum = table["group"] + " in " + table["within"].fillna("")
    return in_stratum.where(table["within"].notna(), table["group"])


def called_effects(table: pd.DataFrame, alpha: float, min_effect: float) -> pd.DataFrame:
    """Return metaclusters × contrasts of one trait: the effects that pass both limits, and 0 for the others."""
    effects = table["effect"].where(is_called(table, alpha, min_effect), 0)
    return effects.groupby([table["metacluster"], contrast_labels(table)]).first().unstack(fill_value=0)
