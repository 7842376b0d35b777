"""Overlap of intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from somics._core.genome.contigs import match_contigs


def overlaps_any(
    regions: pd.DataFrame, peaks: pd.DataFrame, aliases: Mapping[str, str] | None = None, *, name: str = "the peaks"
) -> np.ndarray:
    """Return whether each region shares a base with a peak. Both have `chrom`, `start` and `end`, half-open.

    Contigs are matched as `match_contigs` does, and `name` stands for the peaks in its error.
    """
    overlaps = np.zeros(len(regions), dtype=bool)
    if peaks.empty:
        return overlaps
    peaks = peaks.sort_values("start")
    region_rows, peak_rows = (table.groupby("chrom").indices for table in (regions, peaks))
    starts, ends, peak_starts, peak_ends = (t[side].to_numpy() for t in (regions, peaks) for side in ("start", "end"))
    contigs = match_contigs(map(str, region_rows), map(str, peak_rows), aliases, sides=("the regions", name))
    for contig, peak_contig in contigs.items():
        rows, nearby = region_rows[contig], peak_rows[peak_contig]
        farthest_end = np.r_[-1, np.maximum.accumulate(peak_ends[nearby])]
        overlaps[rows] = farthest_end[np.searchsorted(peak_starts[nearby], ends[rows])] > starts[rows]
    return overlaps
