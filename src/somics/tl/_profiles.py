"""Metacluster profiles from the values that a map's layer holds now, which may have been normalised since."""

import pandas as pd

from somics._core.matrix import ValueKind
from somics._core.messages import warn
from somics._core.stats.profiles import Profiles, levels, shares
from somics._resolve.arguments import Data, describe, obs_column
from somics._results.maps import StoredMetaclusters

TOTAL = "total"


def metacluster_profiles(data: Data, clusters: StoredMetaclusters, depth: str | None = TOTAL) -> Profiles:
    """Return shares of counts, or levels for signed data and for `depth=None`."""
    summary = clusters.map.summary()
    arguments = clusters.map.matrix(), summary, clusters.of_feature, len(clusters.names)
    if depth not in (None, TOTAL):
        column = obs_column(data, clusters.map.adata, depth)
        if not pd.api.types.is_numeric_dtype(column):
            raise ValueError(f"depth={depth!r} must be a column of numbers.")
        if summary.kind is ValueKind.COUNTS:
            return shares(*arguments, column.to_numpy(float, na_value=0))
        warn(f"depth={depth!r} is not used for {describe(clusters.map.mod)}, whose values are not raw counts.")
    return levels(*arguments) if depth is None or summary.kind is ValueKind.SIGNED else shares(*arguments)
