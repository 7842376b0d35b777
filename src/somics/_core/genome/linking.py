"""From an annotation or a table of pairs to links between the features of two modalities."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.contigs import common_contigs, match_contigs
from somics._core.genome.domains import assign_regions, shares_near_tss
from somics._core.genome.link_scores import MIN_SCORE, is_best, link_scores
from somics._core.genome.names import parse_regions
from somics._core.genome.overlap import regions_within
from somics._core.messages import warn

_MIN_REGIONS_TO_JUDGE = 200
_REGIONS_TO_JUDGE = 10_000
_LEAST_NEAR_TSS = 0.08
_LEAST_EXCESS_NEAR_TSS = 1.8  # times chance: real peaks have 2.3 or more on their own assembly, under 1.5 on another


def is_coding(genes: pd.DataFrame) -> np.ndarray:
    """Whether each gene is protein-coding; all are, in an annotation without biotypes."""
    if genes["biotype"].isna().all():
        return np.ones(len(genes), dtype=bool)
    return genes["biotype"].str.fullmatch("protein.coding.*", flags=re.IGNORECASE).to_numpy(dtype=bool)


def on_contigs_of(regions: pd.DataFrame, genes: pd.DataFrame, aliases: Mapping[str, str] | None) -> pd.DataFrame:
    """Return the regions on the annotation's contigs, spelled as it does. The index is kept."""
    contigs = match_contigs(
        regions["chrom"].unique(), genes["chrom"].unique(), aliases, sides=("the regions", "the annotation")
    )
    return regions.assign(chrom=regions["chrom"].map(contigs)).dropna()


def link_by_rule(
    regions: pd.DataFrame, genes: pd.DataFrame, matches: pd.DataFrame, rule: str, max_distance: int
) -> pd.DataFrame:
    """Return `source` (from the index of `regions`), `target`, `distance`, `score` and `accepted`, nearest first.

    `regions` has coordinates, `openness` and `on_map`. `matches` pairs a `row` of `genes` with a `gene` of the data,
    and says whether that is `on_map`. The accepted links, if both ends are on their maps, make up the linked
    metaclusters. Those are all links or, for the scored rule, each region's best.
    """
    mapped = matches[matches["on_map"]]
    if rule == "scored":
        # Features off the map take part too: a region that is rarely seen to be open can still be an enhancer.
        competing = [mapped["row"], np.flatnonzero(is_coding(genes))]
        targets = matches
    else:
        regions = regions[regions["on_map"]]
        # In this order, so that a gene on the map wins a TSS that it shares with another.
        competing = [mapped["row"], matches["row"], np.flatnonzero(is_coding(genes))]
        targets = mapped
    rivals = pd.unique(np.concatenate(competing))
    pairs = assign_regions(regions, genes.iloc[rivals], rule, max_distance)
    if pairs.empty:
        return pairs
    region, gene, distance = (pairs[column].to_numpy() for column in ("region", "gene", "distance"))
    score = link_scores(region, gene, distance, regions["openness"].to_numpy())

    # Each link is repeated for every gene of the data that its row of the annotation stands for.
    shape = (len(genes), int(matches["gene"].max()) + 1)
    is_match = np.ones(len(targets), dtype=bool)
    genes_of_row = sp.csr_array((is_match, (targets["row"], targets["gene"])), shape=shape)
    link, target = genes_of_row[rivals][gene].tocoo().coords
    source = regions.index.to_numpy()[region[link]]
    links = pd.DataFrame(
        {"source": source, "distance": distance[link], "score": score[link], "target": target}, copy=False
    )
    if targets["gene"].duplicated().any():  # a gene with several loci keeps the nearest
        links = links.drop_duplicates(["source", "target"])
    if rule != "scored":
        return links.assign(accepted=True)
    best = is_best(links["source"].to_numpy(), links["score"].to_numpy())
    return links.assign(accepted=best & (links["score"] >= MIN_SCORE))


def link_by_table(
    sources: pd.DataFrame, targets: pd.DataFrame, table: pd.DataFrame, *, best_only: bool
) -> pd.DataFrame:
    """Return the links of a table of pairs, with the columns of `link_by_rule`. Its scores are kept as they are.

    `sources` and `targets` pair each `row` of the table with the `feature` that it names.
    """
    links = sources.rename(columns={"feature": "source"}).merge(targets.rename(columns={"feature": "target"}), on="row")
    for column, default in {"distance": np.nan, "score": 1.0}.items():
        links[column] = table[column].to_numpy()[links["row"]] if column in table else default
    # Of rows that name the same two features, the best stays.
    best_first = links.sort_values("score", ascending=False, kind="stable")
    links = best_first.drop_duplicates(["source", "target"]).sort_index()
    if not best_only:
        return links.assign(accepted=True)
    score = links["score"].fillna(-np.inf).to_numpy()
    return links.assign(accepted=is_best(links["source"].to_numpy(), score))


def check_assembly(regions: pd.DataFrame, genes: pd.DataFrame, what: str) -> None:
    """Warn if regions keep away from promoters, as they do on the wrong assembly."""
    genes = genes[is_coding(genes)]
    if len(regions) < _MIN_REGIONS_TO_JUDGE or genes.empty:
        return
    regions = regions.iloc[:: math.ceil(len(regions) / _REGIONS_TO_JUDGE)]
    near, *shifted = shares_near_tss(regions, genes, shifts=[0, -30_000, 30_000])
    by_chance = np.mean(shifted)
    if near <= _LEAST_EXCESS_NEAR_TSS * by_chance and near < _LEAST_NEAR_TSS:
        warn(
            f"Only {near:.1%} of the regions of {what} are within 1 kb of a TSS ({by_chance:.1%} by chance; 8–50% is "
            "usual). Unless they were chosen to be distal, the annotation is probably of the wrong genome assembly."
        )


def match_regions(names: pd.Index, regions: pd.DataFrame, aliases: Mapping[str, str] | None) -> pd.DataFrame:
    """Return all pairs of positions (`query`, `feature`): the equal region, else those centred in the named one."""
    named = parse_regions(names, errors="drop")
    contigs = common_contigs(named["chrom"].unique(), regions["chrom"].unique(), aliases)
    named = named.assign(chrom=named["chrom"].map(contigs)).dropna().astype({"chrom": str})
    equal = named.reset_index(names="query").merge(regions.reset_index(names="feature"))[["query", "feature"]]
    others = named.drop(index=equal["query"])
    within = regions_within(others, regions)
    centred = pd.DataFrame({"query": others.index[within["interval"]], "feature": within["region"]})
    return pd.concat([equal, centred])
