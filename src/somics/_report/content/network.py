"""The network's tables: its edges, the sites behind them, and the edges at work in each group of cells."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from somics import get
from somics._core.genome.names import is_among
from somics._core.network.graph import merge_regions
from somics._core.network.in_group import edges_in_group
from somics._core.stats.specificity import group_signals
from somics._report.content.analysis import Analysis, once
from somics._report.content.groupings import columns_with_findings, grouping_of
from somics._report.content.tables import Table, best_rows
from somics._results.network import StoredNetwork, stored_networks

MAX_EDGES = 40_000
MAX_GROUP_EDGES = 80_000
MAX_GROUP_NETWORKS = 60
_EDGE = ["source", "target"]
_SIGN_WORDS = {1: "activates", -1: "represses", 0: "unknown"}


def why_no_edges(analysis: Analysis) -> str:
    """Say why the network is empty, if it was built and is."""
    networks = stored_networks(analysis.data, analysis.key) if analysis.has("network") else []
    if not networks or any(len(network.edges) for network in networks):
        return ""
    return networks[0].why_empty.replace("`", "") or "The network's features were removed."


def network_tables(analysis: Analysis, columns: list[str]) -> Iterator[Table]:
    """Yield the tables of a network that has edges."""
    if not analysis.has("network") or why_no_edges(analysis):
        return
    table = _best_edges(analysis, analysis.limit(MAX_EDGES))
    yield table

    # Every edge that is held has all of its evidence, and no evidence is held without its edge.
    held = table.rows[_EDGE]
    only_held = "Edges that the report's network leaves out are left out here too." if table.left_out else ""
    yield Table("network_sites", _sites(analysis).merge(held), only_held)

    if in_groups := _edges_in_groups(analysis, columns):
        rows = pd.concat(in_groups).merge(table.rows[[*_EDGE, "sign", "why_unknown"]])
        rows = rows.sort_values("score", ascending=False, kind="stable")
        by_group = best_rows("group_network", rows, analysis.limit(MAX_GROUP_EDGES), shared_by=("trait", "group"))
        yield replace(by_group, left_out=f"{by_group.left_out} {only_held}".strip())
    if analysis.has("validate_network"):
        validation = get.validation(analysis.mdata, key=analysis.key)
        yield Table("validation", validation.sort_values("pval", kind="stable"))


@once
def _best_edges(analysis: Analysis, limit: int) -> Table:
    edges = get.network(analysis.mdata, gene_symbols=analysis.gene_symbols, key=analysis.key)
    table = best_rows("network", edges, limit, shared_by=("source",))
    why_unknown = _why_unknown(table.rows, stored_networks(analysis.data, analysis.key)[0])
    return replace(table, rows=table.rows.assign(why_unknown=why_unknown, sign=table.rows["sign"].map(_SIGN_WORDS)))


@once
def _sites(analysis: Analysis) -> pd.DataFrame:
    return get.network(analysis.mdata, level="site", gene_symbols=analysis.gene_symbols, key=analysis.key)


def _why_unknown(edges: pd.DataFrame, network: StoredNetwork) -> np.ndarray:
    """Give the reason for each sign of 0."""
    region_cells = network.regions.adata.obs_names
    is_paired = is_among(region_cells, network.genes.adata.obs_names).any()
    reasons: str | np.ndarray
    if network.method == "motif":
        reasons = "the network was built from motifs alone, which give no sign"
    elif not is_paired and not edges["correlation"].any():
        reasons = "regions and genes were measured in different cells, and no trait relates them"
    else:
        reasons = np.where(
            edges["correlation"] == 0,
            "this edge's motif hardly varies in activity",
            "the gene does not clearly follow the TF's activity",
        )
    return np.where(edges["sign"] == 0, reasons, "")


def _groups_with_networks(analysis: Analysis, networks: list[StoredNetwork], trait: str) -> list[str]:
    """Return the groups of a trait that have cells in all of the network's modalities."""
    sides = [side.adata for network in networks for side in (network.regions, network.genes)]
    by_side = [grouping for adata in sides if (grouping := grouping_of(analysis.data, adata, trait))]
    if len(by_side) < len(sides) or isinstance(by_side[0].levels[0], pd.Interval):  # get.network takes no ranges
        return []
    return [group for group in by_side[0].groups if all(group in side.groups for side in by_side)]


@once
def _edges_in_groups(analysis: Analysis, columns: list[str]) -> list[pd.DataFrame]:
    """Return what `get.network` gives for each group of the traits that fit the limit, of the edges that fit theirs."""
    networks = stored_networks(analysis.data, analysis.key)
    most_edges = _best_edges(analysis, MAX_EDGES).rows[_EDGE]
    tables: list[pd.DataFrame] = []
    for trait in columns_with_findings(analysis, columns):
        groups = _groups_with_networks(analysis, networks, trait)
        if not groups or len(tables) + len(groups) > MAX_GROUP_NETWORKS:
            continue
        by_network = [_edges_by_group(analysis, network, trait, groups) for network in networks]
        for group, parts in zip(groups, zip(*by_network, strict=True), strict=True):
            best_first = pd.concat(parts).sort_values("score", ascending=False, kind="stable")
            edges = merge_regions(best_first.merge(most_edges), ends=_EDGE)
            tables.append(edges.drop(columns="sign").assign(trait=trait, group=group))
    return tables


def _edges_by_group(
    analysis: Analysis, network: StoredNetwork, trait: str, groups: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield the named edges of each group, from one pass over each matrix."""
    signals = []
    for side in network.regions, network.genes:
        grouping = grouping_of(analysis.data, side.adata, trait)
        assert grouping is not None
        of_groups = group_signals(side.unscaled.matrix, grouping.codes, len(grouping.groups))
        signals.append([of_groups[grouping.groups.index(group)] for group in groups])
    for of_regions, of_genes in zip(*signals, strict=True):
        yield network.named(edges_in_group(network.edges, of_regions, of_genes), analysis.gene_symbols)
