import numpy as np
import pandas as pd

from somics._core.stats.overlap import fold_enrichment
from somics._resolve.arguments import Data, PerMod, for_modality
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_labels
from somics._results.gene_sets import StoredGeneSets, stored_gene_sets

_MAX_FULL_TABLE = 1_000_000


@shared_docs
def gene_set_enrichment(
    data: Data,
    *,
    groupby: str | None = None,
    library: str | None = None,
    mod: str | None = None,
    alpha: float | None = None,
    collapse: bool = False,
    genes: bool = False,
    gene_symbols: PerMod[str | None] = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the tests of :func:`~somics.tl.enrich_gene_sets`, best first.

    Parameters
    ----------
    data
        Data with stored tests.
    groupby, library, mod
        Only these results; by default all.
    alpha
        Only the rows with ``padj < alpha``.
    collapse
        With `alpha`, leave out near-synonyms: a set of which most genes in the group are in one better set.
    genes
        Add the column ``genes``.
    gene_symbols
        A ``var`` column to name those genes by.
    key
        $map_key

    Returns
    -------
    A row per group and set. A result of over a million tests comes without those that have no overlap and so p = 1.

    ``mod``, ``gene_mod``, ``groupby``, ``library``
        The modality that was grouped, that of the genes, and the step's arguments.
    ``group``, ``term``
        The group and the set. A unit is named by its number, and the group of a boolean column is ``"True"``.
    ``count``, ``group_size``, ``set_size``, ``background_size``
        The genes in both, in the group, in the set and in the background, when the test was made.
    ``fold``
        The set's share of the group over its share of the background.
    ``pval``
        Fisher's one-sided p-value.
    ``pval_matched``, ``padj``
        The p-value that allows for each gene's number of links, which is ``pval`` where no links are used, and its
        Benjamini–Hochberg adjustment.
    ``genes``
        If asked for: the genes in both that are still in the data, joined by commas.

    See Also
    --------
    somics.tl.enrich_gene_sets, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> called = som.get.gene_set_enrichment(mdata, alpha=0.05, genes=True)
    """
    if collapse and alpha is None:
        raise ValueError("collapse=True chooses among the significant sets, so it needs `alpha=`.")
    tables = []
    for stored in stored_gene_sets(data, key, library=library, groupby=groupby, mod=mod):
        group, term, tests = _rows(stored, alpha)
        label = stored.result.label
        n_background = stored.set_members.shape[1]
        group_size = stored.group_members.sum(axis=1)[group]
        set_size = stored.set_members.sum(axis=1)[term]
        table = pd.DataFrame(
            {
                "mod": label["mod"],
                "gene_mod": stored.gene_mod,
                "groupby": label["groupby"],
                "library": label["library"],
                "group": stored.groups[group],
                "term": stored.terms[term],
                "count": tests["count"],
                "group_size": group_size,
                "set_size": set_size,
                "background_size": n_background,
                "fold": fold_enrichment(tests["count"].to_numpy(), group_size, set_size, n_background),
                "pval": tests["pval"],
                "pval_matched": tests["pval_matched"],
                "padj": tests["padj"],
            }
        )
        if genes:
            table["genes"] = _overlaps(stored, group, term, for_modality(data, gene_symbols, stored.gene_mod))
        if collapse and alpha is not None:
            table = table.merge(stored.distinct_calls(alpha)[["group", "term"]])
        tables.append(table)
    return pd.concat(tables).sort_values("pval_matched", kind="stable", ignore_index=True)


def _rows(stored: StoredGeneSets, alpha: float | None) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return the group, the set and the test of each row."""
    distinct = stored.tests.distinct
    which = stored.tests.which
    if alpha is None and np.prod(which.shape) <= _MAX_FULL_TABLE:
        group, term = np.indices(which.shape).reshape(2, -1)
        test = which.toarray().ravel()
    else:
        entries = which.tocoo()
        kept = distinct["padj"].to_numpy()[entries.data] < (np.inf if alpha is None else alpha)
        group = entries.row[kept]
        term = entries.col[kept]
        test = entries.data[kept]
    return group, term, distinct.iloc[test].reset_index(drop=True)


def _overlaps(stored: StoredGeneSets, group: np.ndarray, term: np.ndarray, gene_symbols: str | None) -> pd.Series:
    present = stored.positions >= 0
    labels = gene_labels(stored.adata, gene_symbols).to_numpy()[stored.positions[present]]
    groups = stored.group_members[:, present]
    sets = stored.set_members[:, present]
    texts = np.empty(len(group), dtype=object)
    for code, rows in pd.Series(group).groupby(group).indices.items():
        members = np.sort(groups[[code]].indices)
        shared = sets[term[rows]][:, members].sorted_indices()
        hit_labels = labels[members][shared.indices]
        by_row = np.split(hit_labels, shared.indptr[1:-1])
        texts[rows] = [", ".join(names) for names in by_row]
    return pd.Series(texts, dtype=str)
