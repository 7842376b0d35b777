"""How often each metacluster's features stay together: one result for each modality."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from somics._resolve.arguments import Data, Mods
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import Draft, require_by_modality

STEP = "stability"


def stability_draft(clusters: StoredMetaclusters, table: pd.DataFrame, params: Mapping[str, Any]) -> Draft:
    """Prepare a table with a row for each metacluster for storing."""
    return Draft(
        step=STEP,
        key=clusters.map.key,
        holder=clusters.map.mod,
        params=params,
        content={"table": table},
        built_on=[clusters.result],
    )


def stability_table(data: Data, key: str, mod: Mods) -> pd.DataFrame:
    """Return the stored tables, with each metacluster's present name and size."""
    tables = []
    for name, result in require_by_modality(data, STEP, key, mod).items():
        described = stored_metaclusters(data, key)[name].describe()[["mod", "metacluster", "n_features", "noise"]]
        tables.append(described.join(result["table"].reset_index(drop=True)))
    return pd.concat(tables, ignore_index=True)
