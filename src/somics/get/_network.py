from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.genome.names import format_regions
from somics._core.genome.symbols import match_genes
from somics._core.messages import check_choice, examples, warn
from somics._core.network.graph import merge_regions, steps_from
from somics._resolve.features import gene_identifiers, gene_labels, region_coordinates
from somics._results.associations import ALPHA, MIN_EFFECT
from somics._results.network import StoredNetwork, stored_networks, validation_tables
from somics._store.results import MissingStepError
from somics.get._links import linked_metaclusters


def network(
    mdata: MuData,
    *,
    level: Literal["gene", "cre"] = "gene",
    root: str | Sequence[str] | None = None,
    depth: int | None = None,
    tf_only: bool = False,
    dynamic: bool = False,
    trait: str | None = None,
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
        ``"gene"`` gives a row per factor and target, as decoupler takes it; ``"cre"`` a row per region between them.
    root
        Keep what lies downstream of these factors, given by name, id or symbol. It applies after the other filters.
    depth
        The most steps from ``root``; 1 keeps its direct targets. By default there is no limit.
    tf_only
        Keep the edges whose target is itself a detected factor with a motif.
    dynamic
        Keep the edges of dynamic linked metaclusters.
    trait, alpha, min_effect
        What makes them dynamic, as in :func:`somics.get.linked_metaclusters`.
    gene_symbols
        The ``var`` column of symbols.
    mod
        Only the edges through this modality's regions.
    key
        The key of the maps.

    Returns
    -------
    ``source``, ``target``
        The factor and the gene, as in ``var_names``. Where those are Ensembl ids, or with ``gene_symbols``, there are
        also ``source_symbol`` and ``target_symbol``.
    ``sign``
        1 if they vary together, -1 if against each other, 0 without support.
    ``score``
        The evidence, from 0 to 1. A gene's is 1 − ∏(1 − score) over its regions.
    ``weight``
        The score, negative for a repressor. An edge without a sign counts as activating.
    ``correlation``
        Of the factor's mRNA with the target's metacluster; 0 with ``method="motif"``.
    ``n_cres``
        For ``"gene"``: the number of regions.
    ``cre``, ``region``, ``motif``, ``linked_metacluster``, ``mod``
        For ``"cre"``: the region as ``chr7-100-200`` and as in ``var_names``, the id of its best motif, and its groups.
    ``depth``
        With ``root``: the number of steps from it to the target.

    Examples
    --------
    >>> som.get.network(mdata, root="Ikzf1", depth=2, tf_only=True, dynamic=True)  # doctest: +SKIP
    """
    check_choice("level", level, ["gene", "cre"])
    if depth is not None and (root is None or depth < 1):
        raise ValueError("depth counts steps from a root, so it needs `root=` and must be at least 1.")
    networks, tables = stored_networks(mdata, key, mod), []
    for stored in networks:
        if reason := stored.result["why_empty"]:
            warn(reason)
        edges = stored.edges
        if tf_only:
            edges = edges[edges["target"].isin(stored.tfs)]
        if dynamic:
            edges = edges[_dynamic(mdata, stored, trait, alpha, min_effect)[edges["linked"]]]
        tables.append(_named(edges, stored, gene_symbols, level))
    table = pd.concat(tables, ignore_index=True)
    if root is not None:
        table = _downstream(table, _root_names(networks, root, gene_symbols), depth)
    if level == "gene":
        table = merge_regions(table.sort_values("score", ascending=False, kind="stable"))
    table.insert(4, "weight", table["score"].where(table["sign"] >= 0, -table["score"]))
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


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
        The key of the maps.

    Returns
    -------
    A row per kind of evidence and factor:

    ``source``
        The factor as in ``var_names``. For known edges, the row ``"all"`` pools the factors that the list covers.
    ``n``, ``n_supported``, ``share``
        Its regions or its targets, those that the evidence supports, and their share.
    ``expected``, ``fold``
        The share among matched random regions or genes, and the ratio of the two.
    ``pval``, ``padj``
        The binomial tail, and its Benjamini–Hochberg adjustment over the factors.
    ``evidence``, ``source_mod``, ``target_mod``
        ``"chip"`` or ``"known"``, and the network's modalities.
    """
    return pd.concat(validation_tables(mdata, key, mod, evidence), ignore_index=True)


def _named(edges: pd.DataFrame, stored: StoredNetwork, gene_symbols: str | None, level: str) -> pd.DataFrame:
    genes, regions = stored.links.target.map.adata, stored.links.source.map.adata
    columns = {end: genes.var_names[edges[end]] for end in ("source", "target")}
    columns |= {
        name: edges[name].to_numpy(kind) for name, kind in [("sign", int), ("score", float), ("correlation", float)]
    }
    if not (labels := gene_labels(genes, gene_symbols)).equals(genes.var_names):
        columns |= {f"{end}_symbol": labels[edges[end]] for end in ("source", "target")}
    if level == "cre":
        columns |= {
            "cre": format_regions(region_coordinates(regions), "{}-{}-{}")[edges["region"]],
            "region": regions.var_names[edges["region"]],
            "motif": stored.scan.ids[edges["motif"]],
            "linked_metacluster": stored.links.names_of(edges["linked"]),
            "mod": stored.scan.mod,
        }
    return pd.DataFrame(columns)


def _dynamic(mdata: MuData, stored: StoredNetwork, trait: str | None, alpha: float, min_effect: float) -> np.ndarray:
    table = linked_metaclusters(
        mdata, trait=trait, alpha=alpha, min_effect=min_effect, key=stored.result.key, **stored.links.label
    )
    if table["dynamic"].isna().any():
        raise MissingStepError("dynamic=True needs a trait tested in both modalities. Run `som.tl.associate` first.")
    return stored.links.names.isin(table["linked_metacluster"][table["dynamic"]])


def _root_names(networks: list[StoredNetwork], root: str | Sequence[str], gene_symbols: str | None) -> pd.Index:
    wanted = [root] if isinstance(root, str) else list(root)
    genes = [gene_identifiers(stored.links.target.map.adata, gene_symbols) for stored in networks]
    identifiers = pd.concat(genes, ignore_index=True)
    matches = match_genes(wanted, identifiers)
    if unknown := [name for position, name in enumerate(wanted) if position not in matches["query"].to_numpy()]:
        raise KeyError(f"No such gene to be the root: {examples(unknown)}.")
    return pd.Index(identifiers["name"].iloc[matches["gene"]])


def _downstream(table: pd.DataFrame, roots: pd.Index, depth: int | None) -> pd.DataFrame:
    codes, names = pd.factorize(pd.concat([table["source"], table["target"]]))
    steps = steps_from(np.flatnonzero(names.isin(roots)), codes[: len(table)], codes[len(table) :], depth)
    return table.assign(depth=steps)[steps > 0]
