"""From an annotation or a table of pairs to links between the features of two modalities."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from somics._core.genome.contigs import common_contigs, match_contigs
from somics._core.genome.domains import assign_regions, regions_within, share_near_tss
from somics._core.genome.names import parse_regions
from somics._core.messages import warn

_MIN_REGIONS_TO_JUDGE = 200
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
    """Return `source` (from the index of `regions`), `target` and `distance`, nearest first within a source.

    `matches` pairs a `row` of `genes` with a `gene` of the data, and says whether that is `on_map`.
    """
    mapped = matches[matches["on_map"]]
    # In this order, so that a gene on the map wins a TSS that it shares with another.
    rivals = pd.unique(np.concatenate([mapped["row"], matches["row"], np.flatnonzero(is_coding(genes))]))
    assigned = assign_regions(regions, genes.iloc[rivals], rule, max_distance)
    assigned = assigned.assign(source=regions.index[assigned["region"]], row=rivals[assigned["gene"]])
    links = assigned[["source", "row", "distance"]].merge(mapped, on="row").rename(columns={"gene": "target"})
    return links[["source", "target", "distance"]].drop_duplicates(["source", "target"])


def check_assembly(regions: pd.DataFrame, genes: pd.DataFrame, what: str) -> None:
    """Warn if regions keep away from promoters, as they do on the wrong assembly."""
    genes = genes[is_coding(genes)]
    if len(regions) < _MIN_REGIONS_TO_JUDGE or genes.empty:
        return
    near = share_near_tss(regions, genes)
    by_chance = np.mean([share_near_tss(regions, genes, shift) for shift in (-30_000, 30_000)])
    if near <= _LEAST_EXCESS_NEAR_TSS * by_chance and near < _LEAST_NEAR_TSS:
        warn(
            f"Only {near:.1%} of the regions of {what} are within 1 kb of a TSS ({by_chance:.1%} by chance; 8–50% is "
            "usual). Unless they were chosen to be distal, the annotation is probably of the wrong genome assembly."
        )


def match_regions(names: pd.Index, regions: pd.DataFrame, aliases: Mapping[str, str] | None) -> pd.DataFrame:
    """Return all pairs of positions (`query`, `feature`): the equal region, else those centred in the named one."""
    named = parse_regions(names, errors="drop")
    contigs = common_contigs(named["chrom"].unique(), regions["chrom"].unique(), aliases)
    named = named.assign(chrom=named["chrom"].map(contigs).astype(str)).dropna()
    equal = named.reset_index(names="query").merge(regions.reset_index(names="feature"))[["query", "feature"]]
    others = named.drop(index=equal["query"])
    within = regions_within(others, regions)
    return pd.concat([equal, pd.DataFrame({"query": others.index[within["interval"]], "feature": within["region"]})])
