"""The members of metaclusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from somics._core.messages import examples
from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels
from somics._results.links import linked_genes
from somics._results.maps import StoredMetaclusters, check_gene_symbols, stored_metaclusters


@shared_docs
def features(
    data: Data,
    metacluster: str | int | Sequence[str] | None = None,
    *,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the features of metaclusters, best first: the strongest, and among equals the nearest to its unit.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`.
    metacluster
        One name such as ``"rna_3"``, or several; by default all.
    mod
        The modalities; by default all that have metaclusters.
    gene_symbols
        $gene_symbols
    key
        $map_key

    Returns
    -------
    One row for each feature, indexed by its name: `mod`, `metacluster`, `feature`, `symbol`, `unit`, `distance`,
    `strength` and `linked_genes` (joined by commas; empty until :func:`somics.tl.link` has run).

    See Also
    --------
    somics.tl.train, somics.tl.metacluster

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> best = som.get.features(mdata, "rna_0").head(10)
    """
    stored = stored_metaclusters(data, key, mod)
    known = [name for clusters in stored.values() for name in clusters.names]
    wanted = known if metacluster is None else [str(name) for name in np.atleast_1d(metacluster)]
    if unknown := [name for name in wanted if not any(len(clusters.codes_of(name)) for clusters in stored.values())]:
        raise KeyError(f"No metacluster {examples(unknown)}. There are {examples(known)}.")
    check_gene_symbols(stored, gene_symbols)
    return pd.concat([_members(data, clusters, wanted, gene_symbols) for clusters in stored.values()])


def _members(data: Data, stored: StoredMetaclusters, wanted: list[str], gene_symbols: str | None) -> pd.DataFrame:
    adata = stored.map.adata
    placed = stored.map.features
    codes = stored.of_feature
    genes = linked_genes(data, stored.map.key, stored.map.mod, gene_symbols)
    table = pd.DataFrame(
        {
            "mod": stored.map.mod,
            "metacluster": stored.names[codes],
            "feature": adata.var_names,
            "symbol": feature_labels(adata, gene_symbols),
            **{column: placed[column].to_numpy() for column in ("unit", "distance", "strength")},
            "linked_genes": "" if genes is None else genes.array,
        },
        index=adata.var_names.rename(None),
    )
    order = stored.best_first
    order = order[np.isin(codes[order], [code for name in wanted for code in stored.codes_of(name)])]
    return table.iloc[order[np.argsort(codes[order], kind="stable")]]
