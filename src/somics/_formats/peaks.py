"""Sets of genomic intervals, such as ChIP peaks."""

from collections.abc import Mapping, Sequence
from os import PathLike

import pandas as pd

from somics._core.genome.names import parse_regions
from somics._core.messages import examples
from somics._formats.headers import ColumnMap
from somics._formats.intervals import CHROM, FROM_ONE, INTERVAL, to_intervals
from somics._formats.tables import Table, first_row, has_columns, read_table, refuse_rows, to_numbers
from somics._formats.text_files import FilePath, unzipped_name

type Peaks = Table | pd.Index | pd.Series | Sequence[str]
type PeakSets = Mapping[str, Peaks] | Table | Sequence[FilePath]

_CLC = {"chrom": CHROM, "region": ()}
_SIGNAL = {"signal": ("signalValue", "fold_enrichment", "peak shape score", "score", "value")}
_NARROW_PEAK_WIDTH = 10  # ENCODE names its narrowPeak files *.bed; no other kind of BED has ten columns


def read_peak_sets(sets: PeakSets, columns: ColumnMap = None) -> dict[str, pd.DataFrame]:
    """Read sets by name. A file that is given without a name takes its own."""
    if isinstance(sets, pd.DataFrame):
        sets = {"regions": sets}
    if not isinstance(sets, Mapping):
        paths = [sets] if isinstance(sets, str | PathLike) else list(sets)
        sets = {unzipped_name(path).stem: path for path in paths}
        if len(sets) < len(paths):
            raise ValueError(f"Files share a name: {examples(paths)}. Name the sets in a dict.")
    if not sets:
        raise ValueError("No set of regions was given.")
    return {str(name): read_peaks(peaks, columns=columns) for name, peaks in sets.items()}


def read_peaks(source: Peaks, *, signal: bool = False, columns: ColumnMap = None) -> pd.DataFrame:
    """Return `chrom`, `start` and `end` (0-based, half-open) and, if asked for, `signal`.

    The source is a BED, narrowPeak, broadPeak or bedGraph file, a table with a header (CLC's, MACS's and R's too), a
    frame or PyRanges, or region names. The signal is a column called so or `score`, a narrowPeak's or broadPeak's
    signalValue, a bedGraph's value, or BED's score.
    """
    if not isinstance(source, str | PathLike | pd.DataFrame):
        source = parse_regions(source)
        columns = None
    if not columns and has_columns(source, _CLC) and not has_columns(source, INTERVAL):
        table = _read_clc(source)
    else:
        optional = {**_SIGNAL, **FROM_ONE}
        table = read_table(source, INTERVAL, optional=optional, headerless=_bed_columns(source), renamed=columns)
    peaks = to_intervals(table)
    if signal:
        if "signal" not in table:
            raise ValueError(
                f"{table.attrs['source']} has no signal: it needs a column 'signal' or 'score', or a fourth column of "
                "numbers."
            )
        peaks["signal"] = to_numbers(table["signal"])
    return peaks.reset_index(drop=True)


def _read_clc(source: Table) -> pd.DataFrame:
    table = read_table(source, _CLC, optional=_SIGNAL)
    places = table["region"].astype(str).str.extract(r"^(?:complement\()?(\d{1,12})(?:\.\.(\d{1,12}))?\)?$")
    refuse_rows(table["region"][places[0].isna()], "is not a region such as 100..600")
    return table.assign(start=places[0], end=places[1].fillna(places[0]), from_one=True)


def _bed_columns(source: Table) -> list[str]:
    """Name the columns of a file without a header, as far as its signal."""
    width = len(first_row(source, len(INTERVAL)))
    suffix = "" if isinstance(source, pd.DataFrame) else unzipped_name(source).suffix.casefold()
    if width == _NARROW_PEAK_WIDTH or suffix in {".narrowpeak", ".broadpeak"}:
        return [*INTERVAL, "name", "bed_score", "strand", "signal"]
    return [*INTERVAL, "name", "signal"] if width > 4 else [*INTERVAL, "signal"]
