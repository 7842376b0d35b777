"""The tables of links, between features and between programs."""

from collections.abc import Iterator, Mapping

import pandas as pd

from somics import get
from somics._core.som.portraits import excess_links
from somics._report.content.analysis import Analysis, once
from somics._report.content.features import with_symbols
from somics._report.content.tables import Table, best_rows
from somics._results.network import stored_networks

MAX_LINKS = 200_000


def link_tables(analysis: Analysis, tables: Mapping[str, Table]) -> Iterator[Table]:
    """Yield the tables, if the modalities were linked. `tables` holds the network's sites, if there are any."""
    if analysis.links_key is None:
        return
    if analysis.links_key == analysis.key:
        yield _linked_metaclusters(analysis)
    links = _linked(analysis, analysis.links_key)
    if "network_sites" in tables:
        links = pd.concat([links, _other_links_of_edges(analysis, tables["network_sites"].rows)])
    links = links.sort_values("score", ascending=False, kind="stable")
    links = with_symbols(analysis, links, "target_mod", "target", "target_symbol")
    yield best_rows("links", links, analysis.limit(MAX_LINKS))


@once
def _linked(analysis: Analysis, key: str) -> pd.DataFrame:
    return get.links(analysis.mdata, linked_only=True, key=key, n_jobs=analysis.n_jobs)


def _linked_metaclusters(analysis: Analysis) -> Table:
    linked = get.linked_metaclusters(analysis.mdata, key=analysis.key)
    # The accessor's one flag is that of the target. A flag for each side agrees with both programs' own.
    noisy = [name for clusters in analysis.metaclusters.values() for name in clusters.names[clusters.noise]]
    linked["source_noise"] = linked["source_metacluster"].isin(noisy)
    linked["target_noise"] = linked["target_metacluster"].isin(noisy)
    linked["excess"] = excess_links(linked)
    return best_rows("linked_metaclusters", linked.sort_values("excess", ascending=False, kind="stable"))


def _other_links_of_edges(analysis: Analysis, sites: pd.DataFrame) -> pd.DataFrame:
    """Return the links that an edge goes through, but that are in no linked metacluster."""
    unlinked = sites[sites["linked_metacluster"].isna()]
    used = unlinked[["region", "target", "mod"]].set_axis(["source", "target", "source_mod"], axis=1)
    return _unlinked_of_networks(analysis).merge(used.drop_duplicates())


@once
def _unlinked_of_networks(analysis: Analysis) -> pd.DataFrame:
    tables = []
    for network in stored_networks(analysis.data, analysis.key):
        unlinked = network.edges.loc[network.edges["linked"] < 0, ["region", "gene"]]
        ends = unlinked.drop_duplicates().set_axis(["source", "target"], axis=1)
        candidates = network.links.candidates
        of_same_regions = candidates[candidates["source"].isin(ends["source"])]
        tables.append(network.links.named(of_same_regions.merge(ends)))
    return pd.concat(tables)
