from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.genome.domains import MAX_DISTANCE, REACH
from somics._core.genome.linking import check_assembly, link_by_rule, link_by_table, match_regions, on_contigs_of
from somics._core.genome.symbols import match_annotation, match_genes
from somics._core.messages import check_choice, examples, logger, warn
from somics._core.parallel import threads
from somics._formats.genes import read_genes
from somics._formats.headers import ColumnMap
from somics._formats.pairs import read_pairs
from somics._formats.tables import FilePath
from somics._resolve.arguments import Mods, PerMod, copied, describe, for_modality
from somics._resolve.docs import shared_docs
from somics._resolve.features import (
    gene_identifiers,
    gene_modalities,
    holds_regions,
    region_coordinates,
    region_modalities,
)
from somics._results.links import LinkEnd, NewLinks, links_draft, takes_part, tensor_to_link
from somics._results.maps import stored_metaclusters
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def link(
    mdata: MuData,
    annotation: FilePath | pd.DataFrame | None = None,
    *,
    rule: Literal["scored", "nearest", "two_nearest", "basal"] = "scored",
    max_distance: int | None = None,
    pairs: FilePath | pd.DataFrame | None = None,
    columns: ColumnMap = None,
    source_mod: Mods = None,
    target_mod: Mods = None,
    gene_symbols: PerMod[str | None] = None,
    contig_aliases: Mapping[str, str] | None = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> MuData | None:
    r"""Link regions to genes, and with them the metaclusters of two maps.

    Each region's candidates are its 20 nearest genes within 1 Mb. A link's score, from 0 to 1, falls with the distance
    :math:`d`, with the gene's rank :math:`r` among the candidates, and with the competition :math:`c` from the gene's
    other open regions:

    .. math:: \operatorname{logit} \text{score} = b_0 + b_1 \log(d + 1\,\text{kb}) + b_2 \log r + b_3 \log c.

    The weights are fitted to CRISPRi screens. The linked metacluster ``atac_7|rna_3`` holds the regions of ``atac_7``
    whose best link, with a score of at least 0.1, is to a gene of ``rna_3``. The modalities need not share any cells.

    Links go only to genes in the data, but all protein-coding genes of the annotation (all genes, if it has no
    biotypes) compete for a region.

    Without maps, the features of :func:`~somics.tl.tensor` are linked. There are then no linked metaclusters.

    Parameters
    ----------
    mdata
        Data on which :func:`~somics.tl.metacluster` or :func:`~somics.tl.tensor` has been run.
    annotation
        Genes, in any form that :func:`~somics.io.read_genes` takes.
    rule
        ``"scored"`` is described above. The others are GREAT's rules, and all their links are in linked metaclusters.
        ``"nearest"``, as in Jansen et al. (2019): the nearest transcription start site (TSS). ``"two_nearest"``: the
        nearest on each side. ``"basal"``: each gene has 5 kb upstream and 1 kb downstream, extended to its neighbours'
        basal domains.
    max_distance
        The farthest that a region's midpoint may be from a TSS, in base pairs. By default 1 Mb for ``"scored"``, and
        50 kb for the other rules.
    pairs
        Instead of an annotation: a table with the columns ``source`` and ``target``, and optionally ``distance`` and
        ``score``, such as miRNA targets or Hi-C contacts. A region that is not itself a feature stands for those
        centred in it. Scores are kept, and a linked metacluster then takes each region's best link.
    columns
        The columns of `pairs`, if they have unusual names, such as ``{"source": "Peak1", "score": "coaccess"}``.
    source_mod, target_mod
        The modalities to link. By default, each clustered modality of regions with each one of genes; with `pairs`,
        those in which the names are found.
    gene_symbols
        A ``var`` column of gene symbols. ``var_names`` and the usual columns of ids and symbols are always tried.
    contig_aliases
        $contig_aliases
    key
        The key of the maps, or of a tensor. If the default holds no map, the default tensor is used.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if ``copy=True``, else None. Sets:

    ``mdata.uns[key]``
        For each pair of modalities, the links and linked metaclusters. Read them with :func:`~somics.get.links` and
        :func:`~somics.get.linked_metaclusters`.

    See Also
    --------
    somics.get.links, somics.pl.links, somics.pl.locus

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> genes = mdata.uns["simulation"]["genes"]  # or the path of a GTF file
    >>> som.tl.link(mdata, genes, rule="basal", max_distance=1_000_000)
    """
    if not isinstance(mdata, MuData):
        raise TypeError(f"Linking needs a MuData with two modalities, not {type(mdata).__name__}.")
    if (annotation is None) == (pairs is None):
        raise ValueError("Give either a gene `annotation` or a table of `pairs`.")
    check_choice("rule", rule, REACH)
    if pairs is not None and (rule != "scored" or max_distance is not None):
        raise ValueError("`rule` and `max_distance` go with an annotation. A table of `pairs` is taken as it is.")
    if columns is not None and pairs is None:
        raise ValueError("`columns` goes with `pairs`. For an annotation, pass it to `som.io.read_genes`.")
    reach = REACH[rule] if max_distance is None else max_distance
    if not reach >= 0:
        raise ValueError(f"max_distance must be a number of base pairs, 0 or more, not {max_distance!r}.")
    mdata = copied(mdata) if copy else mdata
    symbols = {mod: for_modality(mdata, gene_symbols, mod) for mod in mdata.mod}
    params: dict[str, Any] = {"rule": "pairs"}
    if annotation is not None:
        params = {"rule": rule, "max_distance": int(min(reach, MAX_DISTANCE))}
        sources = _ends(mdata, key, source_mod, list(region_modalities(mdata, source_mod)))
        targets = _ends(mdata, key, target_mod, list(gene_modalities(mdata, target_mod)))
        with threads(n_jobs):
            found = list(_by_rule(sources, targets, read_genes(annotation), symbols, contig_aliases, **params))
    elif pairs is not None:
        sources = list(_linkable(mdata, key, source_mod).values())
        targets = list(_linkable(mdata, key, target_mod).values())
        found = list(_by_pairs(sources, targets, read_pairs(pairs, columns), symbols, contig_aliases))
    store(mdata, [links_draft(mdata, new, params) for new in found])
    return mdata if copy else None


def _linkable(mdata: MuData, key: str, mod: Mods) -> Mapping[str, LinkEnd]:
    """Return the chosen modalities' maps with metaclusters, or their parts of a tensor, or name the missing step."""
    tensor = tensor_to_link(mdata, key)
    if tensor is None:
        return {name: clusters.map for name, clusters in stored_metaclusters(mdata, key, mod).items()}
    parts = tensor.chosen_reductions(mod)
    for name, part in parts.items():
        if not part.adata.var_names.is_unique:
            raise ValueError(
                f"Without maps, links know features by name, and those of {describe(name)} repeat. "
                "Call its `var_names_make_unique()`."
            )
    return parts


def _ends(mdata: MuData, key: str, mod: Mods, suitable: list[str]) -> list[LinkEnd]:
    """Return those of the suitable modalities that can be linked, or name the step that they lack."""
    linkable = _linkable(mdata, key, mod)
    present = [name for name in suitable if name in linkable]
    return list(_linkable(mdata, key, present or suitable).values())


def _by_rule(
    sources: list[LinkEnd],
    targets: list[LinkEnd],
    genes: pd.DataFrame,
    symbols: Mapping[str, str | None],
    aliases: Mapping[str, str] | None,
    rule: str,
    max_distance: int,
) -> Iterator[NewLinks]:
    matches = {target.mod: _find_genes(target, genes, symbols[target.mod]) for target in targets}
    if all(found.empty for found in matches.values()):
        raise ValueError(
            f"No gene of {describe(targets[0].mod)} ({examples(targets[0].adata.var_names, 3)}) is in the "
            f"annotation ({examples(genes['gene_name'], 3)}; {examples(genes['gene_id'], 3)}). "
            "Check the species, or name a var column of symbols with `gene_symbols=`."
        )
    for source in sources:
        coordinates = region_coordinates(source.adata)
        regions = on_contigs_of(coordinates, genes, aliases)
        if skipped := len(coordinates) - len(regions):
            logger.info(f"{skipped:,} regions of {describe(source.mod)} are on contigs without genes.")
        check_assembly(regions, genes, describe(source.mod))
        spelling = coordinates["chrom"][regions.index].groupby(regions["chrom"]).first()
        regions["on_map"] = takes_part(source)[regions.index]
        regions["openness"] = source.unscaled.summary.feature_nonzero[regions.index]
        for target in targets:
            matched = matches[target.mod]
            if matched.empty:
                warn(f"Did not link {describe(target.mod)}: none of its features is in the annotation.")
                continue
            links = link_by_rule(regions, genes, matched, rule, max_distance)
            if links.empty:
                raise ValueError(
                    f"No region of {describe(source.mod)} is within {max_distance:,} bp of a gene of "
                    f"{describe(target.mod)}. The annotation may be of the wrong assembly; else raise max_distance."
                )
            loci = genes.iloc[matched["row"]].assign(target=matched["gene"].to_numpy())
            loci["chrom"] = loci["chrom"].map(spelling).fillna(loci["chrom"])
            yield NewLinks(source, target, links, loci)


def _find_genes(target: LinkEnd, genes: pd.DataFrame, gene_symbols: str | None) -> pd.DataFrame:
    names = target.adata.var_names
    matches = match_annotation(genes, gene_identifiers(target.adata, gene_symbols))
    n_found = matches["gene"].nunique()
    logger.info(f"Found {n_found:,} of {len(names):,} genes ({n_found / len(names):.0%}) in the annotation.")
    shared = matches["gene"][matches["row"].duplicated(keep=False)]
    if len(shared):
        warn(
            f"No id tells these genes of {describe(target.mod)} apart, so each takes the links of all loci with its "
            f"name: {examples(names[shared].unique())}. Add var['gene_ids'], and use an annotation with those ids."
        )
    return matches.assign(on_map=takes_part(target)[matches["gene"]])


def _by_pairs(
    sources: list[LinkEnd],
    targets: list[LinkEnd],
    table: pd.DataFrame,
    symbols: Mapping[str, str | None],
    aliases: Mapping[str, str] | None,
) -> Iterator[NewLinks]:
    source_rows = [_find_features(one, table["source"], symbols[one.mod], aliases) for one in sources]
    target_rows = [_find_features(one, table["target"], symbols[one.mod], aliases) for one in targets]
    n_found = 0
    for source, from_rows in zip(sources, source_rows, strict=True):
        # A region has one gene of its own, but a miRNA has many.
        best_only = "score" in table and holds_regions(source.adata, source.mod)
        for target, to_rows in zip(targets, target_rows, strict=True):
            links = link_by_table(from_rows, to_rows, table, best_only=best_only)
            # A modality is linked with itself only on request.
            if len(links) and (source.mod != target.mod or len(sources) == len(targets) == 1):
                logger.info(f"{links['row'].nunique():,} of {len(table):,} pairs are on both maps.")
                n_found += 1
                yield NewLinks(source, target, links)
    if not n_found:
        features = "; ".join(dict.fromkeys(examples(side.adata.var_names, 2) for side in (*sources, *targets)))
        raise ValueError(
            f"No pair has its source ({examples(table['source'], 3)}) on one map and its target "
            f"({examples(table['target'], 3)}) on another. The features are named {features}."
        )


def _find_features(
    stored: LinkEnd, column: pd.Series, gene_symbols: str | None, aliases: Mapping[str, str] | None
) -> pd.DataFrame:
    """Return each `row` of the table with the features on the map that it names."""
    codes, names = pd.factorize(column.astype(str))
    found = match_genes(names, gene_identifiers(stored.adata, gene_symbols), as_library=True).rename(
        columns={"gene": "feature"}
    )
    if holds_regions(stored.adata, stored.mod):
        unnamed = names.where(~np.isin(np.arange(len(names)), found["query"]), "")
        found = pd.concat([found, match_regions(unnamed, region_coordinates(stored.adata), aliases)])
    found = found[takes_part(stored)[found["feature"]]]
    rows = pd.DataFrame({"row": np.arange(len(codes)), "query": codes}).merge(found, on="query")
    return rows[["row", "feature"]]
