"""The names of groups in stored results, which must outlast a renaming of the metaclusters."""

from collections.abc import Mapping

import pandas as pd

from somics._resolve.arguments import Data
from somics._results.groups import LINKED, METACLUSTER
from somics._results.links import stored_links
from somics._results.maps import stored_metaclusters


def present_names(data: Data, key: str, label: Mapping[str, str]) -> pd.Series | None:
    """Return, in the order of their codes, the groups' present names by their original ones.

    `label` is that of the `Groups`. None means that they are not made of metaclusters.
    """
    if label["groupby"] == METACLUSTER:
        clusters = stored_metaclusters(data, key)[label["mod"]]
        return pd.Series(clusters.names, clusters.original_names)
    if label["groupby"] == LINKED:
        (links,) = stored_links(data, key, label["mod"], label["target_mod"])
        sources = links.source.original_names[links.source_codes]
        targets = links.target.original_names[links.target_codes]
        return pd.Series(links.names, sources + "|" + targets)
    return None
