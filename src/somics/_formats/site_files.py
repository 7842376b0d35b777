"""One cell's methylation calls: a Bismark coverage file or a bedGraph."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from somics._formats.tables import (
    find_first_row,
    head_lines,
    line_error,
    open_text,
    read_cells,
    refuse_rows,
    split_line,
    to_integers,
    to_numbers,
)

MAX_POSITION = 2**33
_COLUMNS = ("chrom", "start", "end", "rate", "methylated", "unmethylated")
_NO_ROWS = ("#", "track", "browser")
_FORMATS = (
    "expected a bedGraph (chromosome, start, end, rate), a Bismark coverage file (with methylated and unmethylated "
    "reads as well), or a table whose header names 'cell', 'feature' and 'rate'"
)


def read_site_file(path: Path, zero_based: bool | None) -> pd.DataFrame | None:
    """Return `chrom`, `start`, `end` (0-based, half-open) and `rate` or `fraction` by line; None if there is no row.

    A file with read counts gives `fraction`, as its scale is then known.
    """
    lines = head_lines(path)
    if all(not line.strip() or line.startswith(_NO_ROWS) for line in lines):
        return None
    cells = _read_rows(path, lines)
    start, end = to_integers(cells["start"]), to_integers(cells["end"])
    refuse_rows(cells["chrom"][cells["chrom"].isna()], "is not a chromosome")
    if zero_based is None:
        zero_based = not (start == end).all() and _is_zero_based(path, lines, has_counts="methylated" in cells)
    start = start - (not zero_based)
    convention = "0-based, half-open" if zero_based else "1-based"
    refuse_rows(cells["start"][(start < 0) | (start >= end)], f"is not a {convention} start before its end")
    refuse_rows(cells["end"][end >= MAX_POSITION], f"is over the limit of {MAX_POSITION:,} bases")
    sites = cells[["chrom"]].assign(start=start, end=end)
    if "methylated" not in cells:
        return sites.assign(rate=to_numbers(cells["rate"]))
    methylated, unmethylated = (_read_counts(cells[name]) for name in _COLUMNS[4:])
    return sites.assign(fraction=methylated / (methylated + unmethylated))


def _read_rows(path: Path, lines: list[str]) -> pd.DataFrame:
    first, delimiter = find_first_row(lines, 4) or (0, "\t")
    if not _has_position(split_line(lines[first], delimiter)):
        first += 1  # a header
    row = split_line(delimiter.join(lines[first : first + 1]).rstrip(delimiter), delimiter)
    if len(row) not in (4, 6) or not _has_position(row):
        raise line_error(path, min(first + 1, len(lines)), _FORMATS)
    cells = _read_typed(path, first, delimiter)
    extra = cells.iloc[:, len(row) :]
    if len(too_long := extra.index[extra.notna().any(axis=1)]):
        raise line_error(path, too_long[0], "this row has more cells than the first")
    return cells.iloc[:, : len(row)].set_axis(_COLUMNS[: len(row)], axis=1)


def _has_position(row: list[str]) -> bool:
    return len(row) > 1 and row[1][:1].isdigit()


def _read_typed(path: Path, first: int, delimiter: str) -> pd.DataFrame:
    """Read like `read_cells`, but with numbers parsed at once, which millions of rows need."""
    with open_text(path) as handle:
        list(islice(handle, first))
        try:
            cells = pd.read_csv(
                handle, sep=delimiter, header=None, dtype={0: "category"}, low_memory=False,
                keep_default_na=False, na_values=[""], skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
        except pd.errors.ParserError:
            return read_cells(path, first, delimiter)  # names the line
    cells = cells.set_axis(cells.index + first + 1).dropna(how="all")
    cells[0] = cells[0].map(lambda contig: str(contig).strip(), na_action="ignore")
    cells.attrs["source"] = str(path)
    return cells


def _is_zero_based(path: Path, lines: list[str], has_counts: bool) -> bool:
    """Tell the convention of a file whose rows span more than a single 1-based position."""
    name = path.name.casefold()
    if not has_counts or ".zero.cov" in name or ".bedgraph" in name or any(line.startswith("track") for line in lines):
        return True
    if "merged_cpg_evidence" in name:
        return False
    raise ValueError(
        f"{path} is ambiguous: its starts differ from its ends, as in Bismark's 0-based output, but also in its "
        "1-based files of merged CpGs. Pass `zero_based=True` or `zero_based=False`."
    )


def _read_counts(column: pd.Series) -> pd.Series:
    counts = to_integers(column)
    refuse_rows(column[counts < 0], "is not a number of reads")
    return counts.astype(np.float64)
