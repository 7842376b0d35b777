"""GREAT's rules for giving regions to genes (McLean et al. 2010), by each region's midpoint."""

import numpy as np
import pandas as pd

RULES = ("nearest", "two_nearest", "basal")
BASAL_UPSTREAM, BASAL_DOWNSTREAM = 5_000, 1_000
MAX_DISTANCE = 2**40  # longer than any contig
_CONTIG_SPAN = 2**42  # contigs are laid on one line, too far apart for any domain to reach the next


def assign_regions(regions: pd.DataFrame, genes: pd.DataFrame, rule: str, max_distance: int) -> pd.DataFrame:
    """Return `region` and `gene` (row positions) and `distance` for each region in a gene's domain.

    `regions` has `chrom`, `start` and `end`; `genes` has `chrom`, `tss` and `strand`. `distance` is midpoint − TSS,
    positive downstream. Of genes with the very same TSS, the nearest rules take the first.
    """
    midpoint, tss = _on_one_line((regions["chrom"], _midpoints(regions)), (genes["chrom"], genes["tss"]))
    forward = (genes["strand"] == "+").to_numpy()
    if rule == "basal":
        order = np.argsort(tss, kind="stable")
        start, end = _basal_domains(tss[order], forward[order], max_distance)
    else:
        distinct, order = np.unique(tss, return_index=True)
        start, end = (_nearest_domains if rule == "nearest" else _two_nearest_domains)(distinct, max_distance)
    domain, region = _contained(start, end, midpoint)
    gene = order[domain]
    distance = (midpoint[region] - tss[gene]) * np.where(forward[gene], 1, -1)
    ranked = np.lexsort((np.abs(distance), region))
    return pd.DataFrame({"region": region[ranked], "gene": gene[ranked], "distance": distance[ranked]})


def regions_within(intervals: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    """Return `interval` and `region` (row positions) for each region whose midpoint lies in an interval."""
    start, midpoint = _on_one_line((intervals["chrom"], intervals["start"]), (regions["chrom"], _midpoints(regions)))
    interval, region = _contained(start, start + (intervals["end"] - intervals["start"]).to_numpy(), midpoint)
    return pd.DataFrame({"interval": interval, "region": region})


def share_near_tss(regions: pd.DataFrame, genes: pd.DataFrame, shift: int = 0) -> float:
    """Return the share of regions, moved by `shift`, whose midpoint is within 1 kb of a TSS."""
    moved = regions.assign(start=regions["start"] + shift, end=regions["end"] + shift)
    return len(assign_regions(moved, genes, "nearest", 1_000)) / len(regions)


def _midpoints(regions: pd.DataFrame) -> pd.Series:
    return (regions["start"] + regions["end"]) // 2


def _on_one_line(*sets: tuple[pd.Series, pd.Series]) -> list[np.ndarray]:
    contigs = pd.Index(np.concatenate([chrom.unique() for chrom, _ in sets])).unique()
    return [contigs.get_indexer(chrom) * _CONTIG_SPAN + position.to_numpy(np.int64) for chrom, position in sets]


def _contained(start: np.ndarray, end: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all (interval, point) with start ≤ point < end."""
    order = np.argsort(points, kind="stable")
    first, stop = np.searchsorted(points[order], [start, end])
    counts = stop - first
    interval = np.repeat(np.arange(len(start)), counts)
    return interval, order[np.arange(counts.sum()) + (stop - counts.cumsum())[interval]]


def _extended(tss: np.ndarray, reach: int, after: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reach out from each TSS. In the i-th gap, the left gene stops at `before[i]` and the right at `after[i]`."""
    start, end = tss - reach, tss + reach + 1
    start[1:] = np.maximum(start[1:], after)
    end[:-1] = np.minimum(end[:-1], before)
    return start, end


def _nearest_domains(tss: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    halfway = tss[:-1] + np.diff(tss) // 2 + 1
    return _extended(tss, reach, after=halfway, before=halfway)


def _two_nearest_domains(tss: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    return _extended(tss, reach, after=tss[:-1], before=tss[1:])


def _basal_domains(tss: np.ndarray, forward: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    basal_start = tss - np.where(forward, BASAL_UPSTREAM, BASAL_DOWNSTREAM)
    basal_end = tss + np.where(forward, BASAL_DOWNSTREAM, BASAL_UPSTREAM)
    start, end = _extended(tss, reach, after=basal_end[:-1], before=basal_start[1:])
    return np.minimum(start, basal_start), np.maximum(end, basal_end)
