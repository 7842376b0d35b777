"""Metacluster profiles from the values that a map's layer holds now, which may have been normalised since."""

from somics._core.matrix import ValueKind
from somics._core.stats.profiles import Profiles, levels, shares
from somics._resolve.arguments import Data
from somics._results.maps import StoredMetaclusters


def metacluster_profiles(data: Data, clusters: StoredMetaclusters) -> Profiles:
    """Return shares of each cell's total, or levels for values without depth."""
    values = clusters.map.values.linear()
    measure = levels if values.summary.kind is ValueKind.SIGNED else shares
    return measure(values.matrix, values.summary, clusters.of_feature, len(clusters.names))
