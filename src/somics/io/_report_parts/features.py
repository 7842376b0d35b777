"""The tables of features and of metaclusters, with the symbols and coordinates that the page's search needs."""

import numpy as np
import pandas as pd
from anndata import AnnData

from somics import get
from somics._slots.features import gene_labels, holds_regions, region_coordinates
from somics._slots.links import linked_genes, stored_links
from somics._slots.maps import stored_maps, stored_metaclusters
from somics._slots.resolve import Data, modalities
from somics._slots.results import find

_N_TOP_FEATURES = 5
_COORDINATES = ["chrom", "start", "end"]


def symbol_column(adata: AnnData, gene_symbols: str | None) -> str | None:
    """Return `gene_symbols` for a modality that has the column."""
    return gene_symbols if gene_symbols in adata.var else None


def feature_table(data: Data, key: str, gene_symbols: str | None) -> pd.DataFrame:
    """Return all features of the modalities that have a map, best first; those that are off the map come last."""
    clustered = stored_metaclusters(data, key) if find(data, "metacluster", key) else {}
    tables = []
    for mod, stored in stored_maps(data, key).items():
        on_map, genes = stored.units >= 0, linked_genes(data, key, mod, gene_symbols)
        table = _identities(data, mod, gene_symbols)
        if table["start"].isna().all() and find(data, "link", key, target_mod=mod):
            loci = stored_links(data, key, target_mod=mod)[0].loci
            table[_COORDINATES] = loci.drop_duplicates("target").set_index("target")[_COORDINATES]
        placed = table.drop(columns=_COORDINATES).assign(
            metacluster=clustered[mod].names[clustered[mod].of_feature].where(on_map, "") if mod in clustered else "",
            **{name: np.where(on_map, stored.features[name], np.nan) for name in ("unit", "strength", "distance")},
            linked_genes="" if genes is None else genes,
        )
        tables.append(placed.join(table[_COORDINATES]))
    return pd.concat(tables, ignore_index=True).sort_values(["strength", "distance"], ascending=[False, True])


def metacluster_table(data: Data, key: str, features: pd.DataFrame) -> pd.DataFrame:
    """Return the metaclusters with their first `features`, and their stability if that was measured."""
    table = pd.concat([stored.describe() for stored in stored_metaclusters(data, key).values()], ignore_index=True)
    if find(data, "stability", key):
        stability = get.stability(data, key=key)[["mod", "metacluster", "stability", "expected", "jaccard"]]
        table = table.merge(stability, how="left")
    best = features.groupby("metacluster").head(_N_TOP_FEATURES)
    labels = best["symbol"].where(best["symbol"] != "", best["feature"])
    return table.assign(top_features=table["metacluster"].map(labels.groupby(best["metacluster"]).agg(", ".join)))


def selected_table(data: Data, tensor_key: str, gene_symbols: str | None) -> pd.DataFrame:
    """Return the features that the tensor selected."""
    selected = get.tensor_features(data, selected_only=True, key=tensor_key)
    known = pd.concat([_identities(data, mod, gene_symbols) for mod in modalities(data)])
    table = selected.merge(known.drop_duplicates(["mod", "feature"]), how="left")
    return table[["trait", "mod", "feature", "symbol", "score", "pval", "padj", *_COORDINATES]]


def _identities(data: Data, mod: str, gene_symbols: str | None) -> pd.DataFrame:
    """Return, in the order of `var`, each feature's name, its symbol if that differs, and a region's coordinates."""
    adata = modalities(data)[mod]
    labels = gene_labels(adata, symbol_column(adata, gene_symbols))
    table = pd.DataFrame(
        {"mod": mod, "feature": adata.var_names, "symbol": labels.where(labels != adata.var_names, "")}
    )
    if holds_regions(adata, mod):
        return table.join(region_coordinates(adata))
    return table.assign(chrom="", start=np.nan, end=np.nan)
