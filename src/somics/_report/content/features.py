"""The table of features, with the symbols and coordinates that the page's search needs."""

import numpy as np
import pandas as pd

from somics._report.content.analysis import Analysis, once
from somics._report.content.tables import Table, best_rows
from somics._resolve.features import feature_labels, holds_regions, region_coordinates
from somics._results.links import feature_links, has_links, linked_genes

MAX_FEATURES = 200_000
_COORDINATES = ["chrom", "start", "end"]


def feature_table(analysis: Analysis) -> Table:
    """Return the features of all modalities, strongest first, with each one's `position` in `var`."""
    return best_rows("features", _all_features(analysis), analysis.limit(MAX_FEATURES), shared_by=("mod",))


@once
def _all_features(analysis: Analysis) -> pd.DataFrame:
    tables = []
    for mod in analysis.modalities:
        parts = [
            _names(analysis, mod),
            _places(analysis, mod),
            _linked_genes(analysis, mod),
            _coordinates(analysis, mod),
        ]
        tables.append(pd.concat(parts, axis=1))
    table = pd.concat(tables, ignore_index=True)
    if "strength" in table:
        table = table.sort_values(["strength", "distance"], ascending=[False, True])
    return table


def with_symbols(analysis: Analysis, table: pd.DataFrame, mod: str, name: str, symbol: str) -> pd.DataFrame:
    """Add a column `symbol` for the features that the columns `mod` and `name` identify, if any of them has one."""
    names = pd.concat([_names(analysis, modality) for modality in analysis.modalities])
    known = names[names["symbol"] != ""].drop_duplicates(["mod", "feature"])
    if known.empty:
        return table
    symbols = known.set_index(["mod", "feature"])["symbol"]
    return table.join(symbols.rename(symbol), on=[mod, name])


@once
def _names(analysis: Analysis, mod: str) -> pd.DataFrame:
    """Return each feature's name, and its symbol if that differs."""
    adata = analysis.modalities[mod]
    names = adata.var_names
    labels = feature_labels(adata, analysis.gene_symbols)
    symbols = labels.where(labels != names, "")
    return pd.DataFrame({"mod": mod, "feature": names, "symbol": symbols, "position": np.arange(adata.n_vars)})


def _places(analysis: Analysis, mod: str) -> pd.DataFrame | None:
    if mod not in analysis.maps:
        return None
    stored = analysis.maps[mod]
    table = stored.features[["unit", "strength", "distance"]].reset_index(drop=True)
    if mod in analysis.metaclusters:
        clusters = analysis.metaclusters[mod]
        table["metacluster"] = clusters.names[clusters.of_feature]
    return table[stored.units >= 0]


def _linked_genes(analysis: Analysis, mod: str) -> pd.Series | None:
    if analysis.links_key is None:
        return None
    genes = linked_genes(analysis.data, analysis.links_key, mod, analysis.gene_symbols)
    return None if genes is None else genes.rename("linked_genes")


def _coordinates(analysis: Analysis, mod: str) -> pd.DataFrame | None:
    """Return, by position in `var`, the coordinates of regions or of the genes that linking located."""
    adata = analysis.modalities[mod]
    if adata.n_vars and holds_regions(adata, mod):
        return region_coordinates(adata)
    if analysis.links_key and has_links(analysis.data, analysis.links_key, target_mod=mod):
        loci = feature_links(analysis.data, analysis.links_key, target_mod=mod)[0].loci
        return loci.drop_duplicates("target").set_index("target")[_COORDINATES]
    return None
