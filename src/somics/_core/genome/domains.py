"""Which genes a region may belong to, by its midpoint: GREAT's rules (McLean et al. 2010), or the nearest few."""

import numpy as np
import pandas as pd
from numba import njit

from somics._core.genome.overlap import midpoints, regions_within

# Each rule's default reach in base pairs. 50 kb is that of Jansen et al. (2019).
REACH = {"scored": 1_000_000, "nearest": 50_000, "two_nearest": 50_000, "basal": 50_000}
MAX_CANDIDATES = 20  # genes per region; 1 Mb of a compact genome holds hundreds
BASAL_UPSTREAM = 5_000
BASAL_DOWNSTREAM = 1_000
MAX_DISTANCE = 2**40  # longer than any contig


def assign_regions(regions: pd.DataFrame, genes: pd.DataFrame, rule: str, max_distance: int) -> pd.DataFrame:
    """Return `region` and `gene` (row positions) and `distance` for the pairs of a rule, nearest first by region.

    `regions` has `chrom`, `start` and `end`; `genes` has `chrom`, `tss` and `strand`. `distance` is midpoint − TSS,
    positive downstream. Of genes with the very same TSS, the nearest rules take the first.
    """
    genes = genes[["chrom", "tss", "strand"]].reset_index(drop=True)
    if rule == "scored":
        region, gene = _candidates(regions, genes, max_distance)
    else:
        domains = pd.concat(_domains(part, rule, max_distance) for _, part in genes.groupby("chrom", observed=True))
        pairs = regions_within(domains, regions)
        region = pairs["region"].to_numpy()
        gene = domains.index.to_numpy()[pairs["interval"]]
    middle = midpoints(regions).to_numpy(np.int64)
    distance = middle[region]
    distance -= genes["tss"].to_numpy(np.int64)[gene]
    distance *= np.where(genes["strand"] == "+", 1, -1).astype(np.int8)[gene]
    found = pd.DataFrame({"region": region, "gene": gene, "distance": distance}, copy=False)
    if rule == "scored":  # already in order
        return found
    return found.iloc[np.lexsort((np.abs(distance), region))].reset_index(drop=True)


def shares_near_tss(regions: pd.DataFrame, genes: pd.DataFrame, shifts: list[int]) -> np.ndarray:
    """Return the share of regions whose midpoint is within 1 kb of a TSS, after each of the `shifts`."""
    moved = pd.concat(regions.assign(start=regions["start"] + by, end=regions["end"] + by) for by in shifts)
    promoters = genes[["chrom"]].assign(start=genes["tss"] - 1_000, end=genes["tss"] + 1_001)
    is_near = np.zeros(len(moved), dtype=bool)
    is_near[regions_within(promoters, moved)["region"]] = True
    return is_near.reshape(len(shifts), -1).mean(axis=1)


def _domains(genes: pd.DataFrame, rule: str, reach: int) -> pd.DataFrame:
    """Return the domains of one contig's genes, with the genes' index."""
    genes = genes.sort_values("tss", kind="stable")
    if rule != "basal":
        genes = genes.drop_duplicates("tss")
    tss = genes["tss"].to_numpy(np.int64)
    if rule == "nearest":
        halfway = tss[:-1] + np.diff(tss) // 2 + 1
        start, end = _extended(tss, reach, after=halfway, before=halfway)
    elif rule == "two_nearest":
        start, end = _extended(tss, reach, after=tss[:-1], before=tss[1:])
    else:
        forward = (genes["strand"] == "+").to_numpy()
        basal_start = tss - np.where(forward, BASAL_UPSTREAM, BASAL_DOWNSTREAM)
        basal_end = tss + np.where(forward, BASAL_DOWNSTREAM, BASAL_UPSTREAM)
        start, end = _extended(tss, reach, after=basal_end[:-1], before=basal_start[1:])
        start = np.minimum(start, basal_start)
        end = np.maximum(end, basal_end)
    return genes.assign(start=start, end=end)


def _extended(tss: np.ndarray, reach: int, after: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reach out from each TSS. In the i-th gap, the left gene stops at `before[i]` and the right at `after[i]`."""
    start = tss - reach
    end = tss + reach + 1
    start[1:] = np.maximum(start[1:], after)
    end[:-1] = np.minimum(end[:-1], before)
    return start, end


def _candidates(regions: pd.DataFrame, genes: pd.DataFrame, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each region and of its nearest genes within `reach`."""
    middle = midpoints(regions).to_numpy(np.int64)
    nearest = np.full((len(regions), MAX_CANDIDATES), -1, dtype=np.int32)
    rows_by_contig = regions.groupby("chrom", observed=True).indices
    for contig, part in genes.sort_values("tss", kind="stable").groupby("chrom", observed=True):
        if contig in rows_by_contig:
            rows = rows_by_contig[contig]
            tss = part["tss"].to_numpy(np.int64)
            nearest[rows] = _nearest(middle[rows], tss, part.index.to_numpy(np.int32), reach)
    is_found = nearest >= 0
    region = np.repeat(np.arange(len(regions)), is_found.sum(axis=1))
    return region, nearest[is_found].astype(np.intp)


@njit(cache=True, nogil=True)
def _nearest(points: np.ndarray, tss: np.ndarray, gene: np.ndarray, reach: int) -> np.ndarray:
    """Walk outward from each point through the sorted TSSs, always to the nearer side."""
    nearest = np.full((len(points), MAX_CANDIDATES), -1, dtype=np.int32)
    for row, point in enumerate(points):
        right = np.searchsorted(tss, point)
        left = right - 1
        for rank in range(MAX_CANDIDATES):
            to_left = point - tss[left] if left >= 0 else reach + 1
            to_right = tss[right] - point if right < len(tss) else reach + 1
            if min(to_left, to_right) > reach:
                break
            if to_left <= to_right:
                nearest[row, rank] = gene[left]
                left -= 1
            else:
                nearest[row, rank] = gene[right]
                right += 1
    return nearest
