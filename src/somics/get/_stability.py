"""The stability of metaclusters."""

import pandas as pd

from somics._resolve.arguments import Data, Mods
from somics._results.maps import stored_metaclusters
from somics._store.results import require_by_modality


def stability(data: Data, *, mod: Mods = None, key: str = "som") -> pd.DataFrame:
    """Return the result of :func:`somics.tl.stability`.

    Parameters
    ----------
    data
        An AnnData or MuData.
    mod
        The modalities; by default all that have a result.
    key
        The key of the maps.

    Returns
    -------
    One row for each metacluster: `mod`, `metacluster`, `n_features`, `noise` and, as means over the runs, `stability`
    (the share of its pairs of features that stay together), `expected` (that share for any pair) and `jaccard` (its
    best overlap with one new metacluster).
    """
    tables = []
    for name, result in require_by_modality(data, "stability", key, mod).items():
        described = stored_metaclusters(data, key)[name].describe()[["mod", "metacluster", "n_features", "noise"]]
        tables.append(described.join(result["table"].reset_index(drop=True)))
    return pd.concat(tables, ignore_index=True)
