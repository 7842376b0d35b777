from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.genome.names import format_regions
from somics._core.genome.symbols import match_genes
from somics._core.messages import MissingStepError, check_choice, examples, warn
from somics._core.network.graph import merge_regions, signed_scores, steps_from
from somics._core.network.in_group import edges_in_group
from somics._core.parallel import threads
from somics._core.stats.specificity import group_signal
from somics._resolve.arguments import as_list
from somics._resolve.cell_groups import Group, cells_of_group
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers, region_coordinates
from somics._results.associations import ALPHA, MIN_EFFECT
from somics._results.enrichment import linked_motif_enrichment
from somics._results.motifs import StoredScan
from somics._results.network import StoredNetwork, are_known, stored_networks, validation_tables
from somics.get._links import linked_metaclusters


@shared_docs
def network(
    mdata: MuData,
    *,
    level: Literal["gene", "cre", "site"] = "gene",
    root: str | Sequence[str] | None = None,
    depth: int | None = None,
    tf_only: bool = False,
    dynamic: bool = False,
    trait: str | None = None,
    group: Group | None = None,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    gene_symbols: str | None = None,
    mod: str | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the edges of :func:`somics.tl.network`, best first, for the features that are still there.

    Parameters
    ----------
    mdata
        Data with a network.
    level
        ``"gene"`` gives a row per TF and target, as decoupler takes it; ``"cre"`` a row per region between them; and
        ``"site"`` a row per site of the TF's motif in that region.
    root
        Keep what lies downstream of these TFs, given by name, id or symbol. It applies after the other filters.
    depth
        The most steps from ``root``; 1 keeps its direct targets. By default there is no limit.
    tf_only
        Keep the edges whose target is itself a detected TF with a motif.
    dynamic
        Keep the edges of dynamic linked metaclusters.
    trait, group
        An ``obs`` column and one of its groups: keep the edges at work in those cells, where the region is open and the
        TF expressed, and score them by how particular to those cells they are. The trait need not have been tested.
    alpha, min_effect
        With `trait`, what makes a linked metacluster dynamic, as in :func:`somics.get.linked_metaclusters`.
    gene_symbols
        $gene_symbols
    mod
        Only the edges through this modality's regions.
    key
        $map_key

    Returns
    -------
    ``source``, ``target``
        The TF and the gene, as in ``var_names``. Where those are Ensembl ids, or with ``gene_symbols``, there are
        also ``source_symbol`` and ``target_symbol``.
    ``sign``
        1 if the target rises with the TF's activity (the accessibility of its sites), -1 if it falls, 0 if neither is
        significant.
    ``score``
        The evidence, from 0 to 1. A gene's is 1 − ∏(1 − score) over its regions.
    ``weight``
        The score, negative for a repressor. An edge without a sign counts as activating.
    ``correlation``
        Of the target's expression with the TF's denoised activity, over cells; 0 with ``method="motif"``.
    ``known``
        After :func:`somics.tl.validate_network` with ``known=``: whether that list has the edge.
    ``n_cres``
        For ``"gene"``: the number of regions.
    ``cre``, ``region``, ``motif``, ``linked_metacluster``, ``mod``
        For ``"cre"``: the region as ``chr7-100-200`` and as in ``var_names``, the id of the TF's best motif there, and
        the link's linked metacluster, if it is in one.
    ``enriched``
        For ``"cre"``, after :func:`somics.tl.enrich_motifs` on linked metaclusters: whether the motif is enriched in
        the region's metacluster or in the linked one.
    ``start``, ``end``, ``strand``, ``pval``
        For ``"site"``, besides those of ``"cre"``: as in :func:`somics.get.motif_sites`.
    ``depth``
        With ``root``: the number of steps from it to the target.

    See Also
    --------
    somics.tl.network, somics.pl.network, somics.io.write_network

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> cascade = som.get.network(mdata, root="Ikzf1", depth=2, tf_only=True)
    >>> late_sites = som.get.network(mdata, trait="time", group="20h", level="site")
    """
    check_choice("level", level, ["gene", "cre", "site"])
    if depth is not None and (root is None or depth < 1):
        raise ValueError("depth counts steps from a root, so it needs `root=` and must be at least 1.")
    if trait is not None and group is None and not dynamic:
        raise ValueError(f"trait={trait!r} goes with `group=` or with `dynamic=True`.")
    if (alpha, min_effect) != (ALPHA, MIN_EFFECT) and not dynamic:
        raise ValueError("`alpha` and `min_effect` go with `dynamic=True`.")
    networks = stored_networks(mdata, key, mod)
    tables = []
    for stored in networks:
        if reason := stored.why_empty:
            warn(reason)
        edges = stored.edges if group is None else _in_group(mdata, stored, trait, group)
        if tf_only:
            edges = edges[edges["gene"].isin(stored.tfs)]
        if dynamic:
            edges = edges[edges["linked"].isin(_dynamic(mdata, stored, trait, alpha, min_effect))]
        table = stored.named(edges, gene_symbols)
        if (known := are_known(mdata, stored, edges)) is not None:
            table["known"] = known
        if level != "gene":
            table = table.assign(**_region_columns(mdata, edges, stored))
        tables.append(_with_sites(table, edges, stored.scan) if level == "site" else table)
    table = pd.concat(tables, ignore_index=True)
    if "known" in table and table["known"].isna().any():  # only some of the networks were held against the list
        table = table.drop(columns="known")
    if root is not None:
        table = _downstream(table, _root_names(networks, root, gene_symbols), depth)
    if level == "gene":
        table = merge_regions(table.sort_values("score", ascending=False, kind="stable"), ends=["source", "target"])
    table.insert(4, "weight", signed_scores(table))
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


@shared_docs
def validation(
    mdata: MuData, *, evidence: Literal["chip", "known"] | None = None, mod: str | None = None, key: str = "som"
) -> pd.DataFrame:
    """Return the results of :func:`somics.tl.validate_network`.

    Parameters
    ----------
    mdata
        Data with a validated network.
    evidence, mod
        Keep only this kind of evidence, or the network through this modality's regions.
    key
        $map_key

    Returns
    -------
    A row per kind of evidence and TF:

    ``source``
        The TF as in ``var_names``. For known edges, the row ``"all"`` pools the TFs that the list covers.
    ``n``, ``n_supported``, ``share``
        Its regions or its targets, those that the evidence supports, and their share.
    ``expected``, ``fold``
        The share among matched random regions or genes, and the ratio of the two.
    ``pval``, ``padj``
        The binomial tail, and its Benjamini–Hochberg adjustment over the TFs.
    ``n_changed``, ``n_up``, ``n_down``
        For ChIP at two times: the supported regions whose signal changes over ``min_fold``, and those of them where it
        is higher or lower at the second.
    ``evidence``, ``source_mod``, ``target_mod``
        ``"chip"`` or ``"known"``, and the network's modalities.

    See Also
    --------
    somics.tl.validate_network

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.validate_network(mdata, known=mdata.uns["simulation"]["network"])
    >>> pooled = som.get.validation(mdata).query("source == 'all'")
    """
    return pd.concat(validation_tables(mdata, key, mod, evidence), ignore_index=True)


def _in_group(mdata: MuData, stored: StoredNetwork, trait: str | None, group: Group) -> pd.DataFrame:
    sides = stored.regions, stored.genes
    with threads(None):
        signals = [
            group_signal(side.unscaled.matrix, cells_of_group(mdata, side.adata, trait, group)) for side in sides
        ]
    return edges_in_group(stored.edges, *signals)


def _region_columns(mdata: MuData, edges: pd.DataFrame, stored: StoredNetwork) -> dict[str, Any]:
    regions = stored.regions.adata
    distinct, of_edge = np.unique(edges["region"], return_inverse=True)
    columns = {
        "cre": format_regions(region_coordinates(regions).iloc[distinct], "{}-{}-{}")[of_edge],
        "region": regions.var_names[edges["region"]],
        "motif": stored.scan.ids[edges["motif"]],
        "linked_metacluster": stored.links.names_of(edges["linked"]),
        "mod": stored.scan.mod,
    }
    if enrichment := linked_motif_enrichment(mdata, stored.links):
        region_code = stored.links.source.of_feature[edges["region"]]
        columns["enriched"] = enrichment.is_called(region_code, edges["linked"].to_numpy(), edges["motif"].to_numpy())
    return columns


def _with_sites(table: pd.DataFrame, edges: pd.DataFrame, scan: StoredScan) -> pd.DataFrame:
    """Repeat each edge's row for each site of its motif in its region."""
    region = edges["region"].to_numpy()
    sites = scan.sites_of_pairs(region, edges["motif"].to_numpy())
    places = scan.site_table(sites, region)[["start", "end", "strand", "pval"]]
    return table.iloc[sites.region].reset_index(drop=True).join(places)


def _dynamic(mdata: MuData, stored: StoredNetwork, trait: str | None, alpha: float, min_effect: float) -> np.ndarray:
    table = linked_metaclusters(
        mdata, trait=trait, alpha=alpha, min_effect=min_effect, key=stored.result.key, **stored.links.label
    )
    if table["dynamic"].isna().any():
        raise MissingStepError("dynamic=True needs a trait tested in both modalities. Run `som.tl.associate` first.")
    return stored.links.names.get_indexer(table["linked_metacluster"][table["dynamic"]])


def _root_names(networks: list[StoredNetwork], root: str | Sequence[str], gene_symbols: str | None) -> pd.Index:
    wanted = as_list(root)
    genes = [gene_identifiers(stored.genes.adata, gene_symbols) for stored in networks]
    identifiers = pd.concat(genes, ignore_index=True)
    matches = match_genes(wanted, identifiers)
    if unknown := [name for position, name in enumerate(wanted) if position not in matches["query"].to_numpy()]:
        raise KeyError(f"No such gene to be the root: {examples(unknown)}.")
    return pd.Index(identifiers["name"].iloc[matches["gene"]])


def _downstream(table: pd.DataFrame, roots: pd.Index, depth: int | None) -> pd.DataFrame:
    codes, names = pd.factorize(pd.concat([table["source"], table["target"]]))
    sources, targets = np.split(codes, [len(table)])
    root_codes = np.flatnonzero(names.isin(roots))
    steps = steps_from(root_codes, sources, targets, depth)
    return table.assign(depth=steps)[steps > 0]
