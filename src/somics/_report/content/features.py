"""The tables of features and of metaclusters, with the symbols and coordinates that the page's search needs."""

from collections.abc import Sequence

import pandas as pd

from somics import get
from somics._resolve.arguments import Data, modalities
from somics._resolve.features import feature_labels, holds_regions, region_coordinates
from somics._results.links import linked_genes, stored_links
from somics._results.maps import stored_maps, stored_metaclusters
from somics._store.results import find, has_run

_N_TOP_FEATURES = 5
_COORDINATES = ["chrom", "start", "end"]


def feature_table(data: Data, key: str, mods: Sequence[str], gene_symbols: str | None) -> pd.DataFrame:
    """Return all features of some modalities, best first; those that are on no map come last."""
    tables = [
        pd.concat(
            [_names(data, mod, gene_symbols), _places(data, key, mod, gene_symbols), _coordinates(data, key, mod)],
            axis=1,
        )
        for mod in mods
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.sort_values(["strength", "distance"], ascending=[False, True]) if "strength" in table else table


def metacluster_table(data: Data, key: str, features: pd.DataFrame) -> pd.DataFrame:
    """Return the metaclusters with their first `features`, and their stability if that was measured."""
    table = pd.concat([stored.describe() for stored in stored_metaclusters(data, key).values()], ignore_index=True)
    if find(data, "stability", key):
        stability = get.stability(data, key=key)[["mod", "metacluster", "stability", "expected", "jaccard"]]
        table = table.merge(stability, how="left")
    best = features.groupby("metacluster").head(_N_TOP_FEATURES)
    labels = best["symbol"].where(best["symbol"] != "", best["feature"])
    return table.assign(top_features=table["metacluster"].map(labels.groupby(best["metacluster"]).agg(", ".join)))


def with_symbols(table: pd.DataFrame, mod: str, name: str, symbol: str, features: pd.DataFrame) -> pd.DataFrame:
    """Add a column `symbol` for the features that the columns `mod` and `name` identify, if any of them has one."""
    known = features[features["symbol"] != ""].drop_duplicates(["mod", "feature"]).set_index(["mod", "feature"])
    if known.empty:
        return table
    table = table.join(known["symbol"].rename(symbol), on=[mod, name])
    table.insert(table.columns.tolist().index(name) + 1, symbol, table.pop(symbol))
    return table


def _names(data: Data, mod: str, gene_symbols: str | None) -> pd.DataFrame:
    """Return each feature's name, and its symbol if that differs."""
    adata = modalities(data)[mod]
    names, labels = adata.var_names, feature_labels(adata, gene_symbols)
    return pd.DataFrame({"mod": mod, "feature": names, "symbol": labels.where(labels != names, "")})


def _places(data: Data, key: str, mod: str, gene_symbols: str | None) -> pd.DataFrame | None:
    if not has_run(data, "train", mod, key):
        return None
    stored = stored_maps(data, key)[mod]
    table = stored.features[["unit", "strength", "distance"]].reset_index(drop=True)
    if has_run(data, "metacluster", mod, key):
        clusters = stored_metaclusters(data, key)[mod]
        table.insert(0, "metacluster", clusters.names[clusters.of_feature])
    table = table[stored.units >= 0]
    genes = linked_genes(data, key, mod, gene_symbols)
    return table if genes is None else table.assign(linked_genes=genes)


def _coordinates(data: Data, key: str, mod: str) -> pd.DataFrame | None:
    """Return, by position in `var`, the coordinates of regions or of the genes that linking located."""
    if holds_regions(adata := modalities(data)[mod], mod):
        return region_coordinates(adata)
    if find(data, "link", key, target_mod=mod):
        loci = stored_links(data, key, target_mod=mod)[0].loci
        return loci.drop_duplicates("target").set_index("target")[_COORDINATES]
    return None
