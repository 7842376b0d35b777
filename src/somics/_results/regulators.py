"""TFs ranked for the groups of a trait: one result for each trait and region modality."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from somics._resolve.arguments import Data
from somics._results.motifs import KEY, StoredScan
from somics._store.results import Draft, find, in_label_order, require

STEP = "regulators"
_TEXT = ("within", "group", "tf", "symbol", "motif", "family")
_ORDER = (
    "within",
    "group",
    "tf",
    "symbol",
    "motif",
    "score",
    "effect",
    "pval",
    "padj",
    "family",
    "expression",
    "log2_fold_change",
)


def regulators_draft(scan: StoredScan, table: pd.DataFrame, params: Mapping[str, Any]) -> Draft:
    """Prepare the table of `rank_regulators` for storing. It goes to the MuData, as it may rest on RNA too."""
    table = table.assign(motif=scan.ids[table["motif"]])
    if params["within"] is None:
        table = table.drop(columns="within")
    return Draft(
        step=STEP,
        key=KEY,
        label={"trait": params["trait"], "mod": scan.mod},
        params=params,
        built_on=[scan.result],
        content={"table": table[[name for name in _ORDER if name in table]]},
    )


def regulator_traits(data: Data, mod: str | None = None) -> list[str]:
    """Return the traits that regulators were ranked for."""
    return sorted({result.label["trait"] for result in find(data, STEP, KEY, mod=mod)})


def regulator_table(data: Data, trait: str | None, mod: str | None) -> pd.DataFrame:
    """Return the stored rankings, with `trait` and `mod`."""
    results = in_label_order(require(data, STEP, KEY, trait=trait, mod=mod))
    tables = [result["table"].assign(**result.label) for result in results]
    as_text = [table.astype({name: str for name in _TEXT if name in table}) for table in tables]
    return pd.concat(as_text, ignore_index=True)
