"""What each metacluster stands for."""

import re

import pandas as pd

from somics._core.messages import examples
from somics._resolve.arguments import Data, Mods, has_obs_column
from somics._resolve.docs import shared_docs
from somics._results import portraits
from somics._results.maps import StoredMetaclusters, check_gene_symbols, stored_metaclusters

_N_NAMED = 3  # TFs, terms and linked metaclusters
_LABEL_LENGTH = 50
_TERM_ID = re.compile(r"\s*\(GO:\d+\)$")


@shared_docs
def metaclusters(
    data: Data,
    *,
    trait: str | None = None,
    n_genes: int = 5,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return a label for each metacluster, and what it was made from.

    It draws on the steps that have run, and a column stays empty until its step has. To name metaclusters yourself,
    rename the categories of the modality's ``var["som_metacluster"]``; tables and plots follow.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`.
    trait
        The ``obs`` column of the groups. By default, of those that :func:`somics.tl.associate` tested, the one with the
        largest effects.
    n_genes
        The most genes to name.
    mod
        The modalities; by default all that have metaclusters.
    gene_symbols
        $gene_symbols
    key
        $map_key

    Returns
    -------
    A row for each metacluster. Lists of names are joined by commas, and terms by semicolons; the best comes first.

    ``mod``, ``metacluster``, ``n_features``, ``strength``, ``noise``
        Its name, size and mean strength, and whether it holds mostly features without signal.
    ``label``
        Such as ``Oligo: Plp1, Mbp (Sox10; myelination)``, or the name that you gave it. Where several groups are high,
        it begins as in ``rises to hours 24``, ``dips at 8h`` or ``low in Oligo``. No two of a modality are equal.
    ``groups``
        The groups of cells with the highest scores. If the trait was tested, none unless a contrast was called.
    ``genes``
        The best members or, for regions after :func:`somics.tl.link`, the genes whose links gather in it.
    ``linked``
        The metaclusters of other modalities that it has clearly more links with than their sizes explain.
    ``tfs``
        The TFs whose edges in :func:`somics.tl.network` gather in it. Without a network, those of its enriched motifs,
        or else the :func:`somics.tl.regulators` of its first group.
    ``terms``
        Its gene sets of :func:`somics.tl.enrich_gene_sets` at ``padj < 0.05``, without near-synonyms.

    See Also
    --------
    somics.tl.metacluster, somics.pl.summary

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> labels = som.get.metaclusters(mdata).query("not noise")[["metacluster", "label"]]
    >>> column = mdata["rna"].var["som_metacluster"]
    >>> mdata["rna"].var["som_metacluster"] = column.cat.rename_categories({"rna_0": "early"})
    >>> som.get.metaclusters(mdata)["metacluster"].iloc[0]
    'early'
    """
    if n_genes < 1:
        raise ValueError(f"n_genes must be at least 1, not {n_genes}.")
    stored = stored_metaclusters(data, key, mod)
    check_gene_symbols(stored_metaclusters(data, key), gene_symbols)
    if trait is None:
        trait = portraits.leading_trait(data, key)
    elif not any(has_obs_column(data, clusters.map.adata, trait) for clusters in stored.values()):
        raise KeyError(f"No column {trait!r} in obs. There are {examples(data.obs.columns)}.")
    tables = [_table(data, clusters, trait, n_genes, gene_symbols) for clusters in stored.values()]
    return pd.concat(tables, ignore_index=True)


def _table(
    data: Data, clusters: StoredMetaclusters, trait: str | None, n_genes: int, gene_symbols: str | None
) -> pd.DataFrame:
    groups = portraits.groups_where_high(data, clusters, trait)
    # The scores of noise follow the groups through selection bias.
    groups = [[] if is_noise else high for high, is_noise in zip(groups, clusters.noise, strict=True)]
    genes = portraits.best_genes(data, clusters, gene_symbols, max(n_genes, 2))
    tfs = portraits.likely_tfs(data, clusters, trait, groups, gene_symbols)
    terms = [[_TERM_ID.sub("", term) for term in found] for found in portraits.enriched_terms(data, clusters)]

    table = clusters.describe()[["mod", "metacluster", "n_features", "strength", "noise"]]
    patterns = portraits.patterns(data, clusters, trait, groups)
    labels = pd.Series(map(_label, patterns, genes, tfs, terms), dtype=str).mask(clusters.noise, "noise")
    labels = labels.mask((labels == "") | clusters.is_renamed, table["metacluster"])
    labels = labels.mask(labels.duplicated(keep=False), labels + " (" + table["metacluster"] + ")")
    table.insert(2, "label", labels)
    return table.assign(
        groups=_joined(groups),
        genes=_joined(genes, n_genes),
        linked=_joined(portraits.linked_partners(data, clusters), _N_NAMED),
        tfs=_joined(tfs, _N_NAMED),
        terms=_joined(terms, _N_NAMED, "; "),
    )


def _label(pattern: portraits.Pattern, genes: list[str], tfs: list[str], terms: list[str]) -> str:
    """Name two groups, two genes, a TF and one of the best terms; fewer of them where that would be too long."""
    for term in [*terms[:_N_NAMED], None]:
        for n_names in 2, 1:
            label = ": ".join(filter(None, [_where(pattern, n_names), ", ".join(genes[:n_names])]))
            if notes := "; ".join(filter(None, [*tfs[:1], term])):
                label = f"{label} ({notes})" if label else notes
            if len(label) <= _LABEL_LENGTH:
                return label
    return label


def _where(pattern: portraits.Pattern, n_names: int) -> str:
    n_unnamed = len(pattern.groups) - n_names
    words = [pattern.lead, ", ".join(pattern.groups[:n_names]), f"+{n_unnamed}" if n_unnamed > 0 else ""]
    return " ".join(filter(None, words))


def _joined(lists: portraits.Lists, n_most: int | None = None, separator: str = ", ") -> pd.Series:
    return pd.Series([separator.join(names[:n_most]) for names in lists], dtype=str)
