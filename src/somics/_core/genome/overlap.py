"""Overlap of intervals. All tables have `chrom`, `start` and `end`, 0-based and half-open."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from somics._core.genome.contigs import match_contigs

# Its import would turn on every library's INFO messages in the user's program, unless the root logger has a handler.
logging.root.addHandler(_placeholder := logging.NullHandler())
from pyranges1 import PyRanges  # noqa: E402

logging.root.removeHandler(_placeholder)


def as_pyranges(intervals: pd.DataFrame) -> PyRanges:
    """Return the table under PyRanges' names for the coordinates."""
    return PyRanges(intervals.rename(columns={"chrom": "Chromosome", "start": "Start", "end": "End"}))


def midpoints(regions: pd.DataFrame) -> pd.Series:
    """Return the base that stands for each region."""
    return (regions["start"] + regions["end"]) // 2


def regions_within(intervals: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    """Return `interval` and `region` (row positions) for each region whose midpoint lies in an interval."""
    middle = midpoints(regions)
    points = regions.assign(start=middle, end=middle + 1)
    joined = _numbered(intervals, "interval").join_overlaps(_numbered(points, "region"))
    return pd.DataFrame({name: joined[name].to_numpy(np.int64) for name in ("interval", "region")})


def overlaps_any(
    regions: pd.DataFrame, peaks: pd.DataFrame, aliases: Mapping[str, str] | None = None, *, name: str = "the peaks"
) -> np.ndarray:
    """Return whether each region shares a base with a peak.

    Contigs are matched as `match_contigs` does, and `name` stands for the peaks in its error.
    """
    overlaps = np.zeros(len(regions), dtype=bool)
    if peaks.empty:
        return overlaps
    respelled = _spelled_as(regions, peaks, aliases, name)
    overlapping = _numbered(respelled, "region").overlap(_numbered(peaks, "peak"))
    overlaps[overlapping["region"].to_numpy(np.int64)] = True
    return overlaps


def highest_signal(
    regions: pd.DataFrame, peaks: pd.DataFrame, aliases: Mapping[str, str] | None = None, *, name: str = "the peaks"
) -> np.ndarray:
    """Return the highest `signal` among the peaks that share a base with each region, or 0 if none does."""
    if peaks.empty:
        return np.zeros(len(regions))
    respelled = _spelled_as(regions, peaks, aliases, name)
    joined = _numbered(respelled, "region").join_overlaps(_numbered(peaks, "peak"))
    signal = pd.Series(peaks["signal"].to_numpy(float)[joined["peak"].to_numpy(np.int64)])
    highest = signal.groupby(joined["region"].to_numpy(np.int64)).max()
    return highest.reindex(range(len(regions)), fill_value=0).to_numpy()


def _spelled_as(
    regions: pd.DataFrame, peaks: pd.DataFrame, aliases: Mapping[str, str] | None, name: str
) -> pd.DataFrame:
    """Return the regions with the peaks' names for their contigs."""
    region_contigs = regions["chrom"].astype(str)
    peak_contigs = peaks["chrom"].astype(str)
    spelling = match_contigs(region_contigs.unique(), peak_contigs.unique(), aliases, sides=("the regions", name))
    return regions.assign(chrom=region_contigs.map(spelling))


def _numbered(intervals: pd.DataFrame, position: str) -> PyRanges:
    """Return the intervals that have a contig, with their row positions in the column `position`."""
    table = intervals[["chrom", "start", "end"]].reset_index(drop=True).reset_index(names=position)
    return as_pyranges(table.dropna().astype({"chrom": str, "start": np.int64, "end": np.int64}))
