import numpy as np
import pandas as pd

from somics._core.messages import MissingStepError
from somics._core.stats.enrichment import Level
from somics._resolve.arguments import Data
from somics._resolve.docs import shared_docs
from somics._results.enrichment import MOTIFS, REGIONS, StoredEnrichment, stored_enrichments
from somics._results.motifs import stored_scans


@shared_docs
def motif_enrichment(
    data: Data,
    *,
    groupby: str | None = None,
    mod: str | None = None,
    alpha: float | None = None,
    control: bool = False,
    key: str = "som",
) -> pd.DataFrame:
    """Return the tests of :func:`~somics.tl.enrich_motifs`, lowest p-value first.

    Parameters
    ----------
    data
        Data with stored tests.
    groupby, mod
        Only these results; by default all.
    alpha
        Only the rows with ``padj < alpha``.
    control
        Return the control with random groups instead: a row per ``draw``, where draw 0 is the real groups, with
        ``n_hits`` (the sum of ``count``) and ``n_significant``.
    key
        $map_key

    Returns
    -------
    A row per tested group and motif:

    ``group``, ``level``
        The group and its kind. Linked metaclusters (``"linked"``) come with their ``"metacluster"``.
    ``motif``, ``name``, ``tfs``
        The motif's id and name, and its TFs joined by ``::``.
    ``count``, ``group_size``, ``expected``
        The group's regions with a site, all that were scanned, and the count expected of them.
    ``fold``
        ``count / expected``, over the same ratio outside the group (for ``"zscore"``, over 1).
    ``pval``, ``padj``, ``significant``
        The one-sided p-value, its adjustment over all groups and motifs of the level, and whether the pair is called.
    ``method``, ``groupby``, ``mod``, ``target_mod``
        The run. The last is there only for linked metaclusters.

    See Also
    --------
    somics.tl.enrich_motifs, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> called = som.get.motif_enrichment(mdata, alpha=0.05)
    """
    tables = []
    for stored in stored_enrichments(data, MOTIFS, key, groupby=groupby, mod=mod):
        if control:
            if stored.control is not None:
                draws = stored.control.rename_axis("draw").reset_index()
                tables.append(draws.assign(method=stored.method, **stored.label))
            continue
        motifs = stored_scans(data)[stored.label["mod"]].table
        terms = pd.DataFrame(
            {"motif": stored.terms, **{name: motifs[name].astype(str).array for name in ("name", "tfs")}}
        )
        tables += [_table(stored, level, terms, alpha) for level in stored.levels]
    if not tables:
        raise MissingStepError("No random groups were drawn. Run `som.tl.enrich_motifs` with `n_random=100` first.")
    return pd.concat(tables, ignore_index=True) if control else _best_first(tables)


@shared_docs
def region_enrichment(
    data: Data,
    *,
    groupby: str | None = None,
    library: str | None = None,
    mod: str | None = None,
    alpha: float | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the tests of :func:`~somics.tl.enrich_regions`, lowest p-value first.

    Parameters
    ----------
    data
        Data with stored tests.
    groupby, library, mod
        Only these results; by default all.
    alpha
        Only the rows with ``padj < alpha``.
    key
        $map_key

    Returns
    -------
    A row per tested group and set, with the columns of :func:`motif_enrichment`. ``term`` names the set, ``library``
    the sets that were tested together, and ``count`` is the number of the group's regions that overlap the set.

    See Also
    --------
    somics.tl.enrich_regions, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> files = som.io.write_regions(mdata, "regions", groupby="metacluster")
    >>> som.tl.enrich_regions(mdata, {"first": "regions/atac_0.bed"}, groupby="metacluster")
    >>> som.get.region_enrichment(mdata, alpha=0.05)["group"].tolist()
    ['atac_0']
    """
    return _best_first(
        [
            _table(stored, level, pd.DataFrame({"term": stored.terms}), alpha)
            for stored in stored_enrichments(data, REGIONS, key, groupby=groupby, library=library, mod=mod)
            for level in stored.levels
        ]
    )


def _table(stored: StoredEnrichment, level: Level, terms: pd.DataFrame, alpha: float | None) -> pd.DataFrame:
    pairs = np.nonzero(level.padj < (np.inf if alpha is None else alpha))
    group, term = pairs
    return pd.DataFrame(
        {
            "group": level.groups[group],
            "level": level.name,
            **{name: column.array[term] for name, column in terms.items()},
            "count": level.tests.observed[pairs],
            "group_size": level.tests.size[group],
            "expected": level.tests.expected[pairs].astype(float),
            "fold": level.tests.fold[pairs].astype(float),
            "pval": level.tests.pval[pairs],
            "padj": level.padj[pairs],
            "significant": level.significant[pairs],
            "method": stored.method,
            **stored.label,
        }
    )


def _best_first(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    if "target_mod" in table:
        table["target_mod"] = table["target_mod"].fillna("")
    return table.take(np.lexsort((-table["fold"], table["pval"]))).reset_index(drop=True)
