"""Sets of genomic intervals, such as ChIP peaks."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from somics._core.genome.names import parse_regions
from somics._core.messages import examples
from somics._formats.tables import (
    FilePath,
    find_header,
    head_lines,
    read_table,
    refuse_rows,
    to_integers,
    to_numbers,
)

type Peaks = FilePath | pd.DataFrame | pd.Index | pd.Series | Sequence[str]
type PeakSets = Mapping[str, Peaks] | FilePath | pd.DataFrame | Sequence[FilePath]

_CHROM = {"chrom": ("chromosome", "chr", "seqnames", "seqname", "contig")}
_INTERVAL = {**_CHROM, "start": ("chromStart",), "end": ("chromEnd", "stop")}
_CLC = {**_CHROM, "region": ()}
_SIGNAL = {"signal": ("signalValue", "fold_enrichment", "peak shape score", "score", "value")}
_BED = ("chrom", "start", "end", "name", "bed_score", "strand", "seventh", "eighth", "ninth", "tenth", "eleventh")
_EXTRAS = dict.fromkeys((*_BED[3:], "abs_summit"), ())


def read_peak_sets(sets: PeakSets) -> dict[str, pd.DataFrame]:
    """Read sets by name. A file that is given without a name takes its own."""
    if isinstance(sets, pd.DataFrame):
        sets = {"regions": sets}
    if not isinstance(sets, Mapping):
        paths = [sets] if isinstance(sets, str | PathLike) else list(sets)
        sets = {Path(re.sub(r"\.b?gz$", "", str(path))).stem: path for path in paths}
        if len(sets) < len(paths):
            raise ValueError(f"Files share a name: {examples(paths)}. Name the sets in a dict.")
    if not sets:
        raise ValueError("No set of regions was given.")
    return {str(name): read_peaks(peaks) for name, peaks in sets.items()}


def read_peaks(source: Peaks, *, signal: bool = False) -> pd.DataFrame:
    """Return `chrom`, `start` and `end` (0-based, half-open) and, if asked for, `signal`.

    The source is a BED, narrowPeak, broadPeak or bedGraph file, a table with a header (CLC's and MACS's too), a frame
    or PyRanges, or region names. The signal is a column called so or `score`, a narrowPeak's or broadPeak's
    signalValue, a bedGraph's value, or BED's score.
    """
    if not isinstance(source, str | PathLike | pd.DataFrame):
        source = parse_regions(source)
    if not isinstance(source, pd.DataFrame) and _is_clc(head_lines(source)):
        table = read_table(source, _CLC, optional=_SIGNAL)
        places = table["region"].str.extract(r"^(?:complement\()?(\d{1,12})(?:\.\.(\d{1,12}))?\)?$")
        refuse_rows(table["region"][places[0].isna()], "is not a region such as 100..600")
        start, end = places[0].astype(np.int64) - 1, places[1].fillna(places[0]).astype(np.int64)
    else:
        table = read_table(source, _INTERVAL, optional={**_SIGNAL, **_EXTRAS}, headerless=_BED)
        start, end = to_integers(table["start"]), to_integers(table["end"])
        if "abs_summit" in table:  # MACS's own table counts from 1
            start -= 1
    refuse_rows(table["chrom"][(start < 0) | (end < start)], "has a start that is negative or past its end")
    peaks = pd.DataFrame({"chrom": table["chrom"].astype(str), "start": start, "end": np.maximum(end, start + 1)})
    if signal:
        peaks["signal"] = to_numbers(table[_signal_column(table, source)])
    return peaks.reset_index(drop=True)


def _is_clc(lines: list[str]) -> bool:
    return find_header(lines, _CLC) is not None and find_header(lines, _INTERVAL) is None


def _signal_column(table: pd.DataFrame, source: FilePath | pd.DataFrame) -> str:
    name = "The table" if isinstance(source, pd.DataFrame) else str(source)
    # ENCODE names its narrowPeak files *.bed; no other kind of BED has ten columns.
    is_peak_format = ("tenth" in table and "eleventh" not in table) or re.search(r"(?i)\.(broad|narrow)peak", name)
    for column in ("signal", *(["seventh"] if is_peak_format else []), "bed_score", "name"):
        if column in table:
            return column
    raise ValueError(f"{name} has no signal: it needs a column 'signal' or 'score', or a fourth column of numbers.")
