"""One cell's methylation calls: a coverage file, a cytosine report, an allc file, a bedGraph, a bigWig or a table."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from somics._core.messages import examples
from somics._formats.headers import (
    ColumnMap,
    Only,
    checked_column_map,
    find_columns,
    find_first_row,
    missing_columns,
    respelled,
    split_line,
)
from somics._formats.intervals import CHROM, END, START
from somics._formats.tables import read_fields, refuse_rows, to_integers, to_numbers
from somics._formats.text_files import head_lines, is_comment, line_error, open_text

MAX_POSITION = 2**33
BIGWIG_SUFFIXES = (".bw", ".bigwig")
_ROWS_AT_A_TIME = 2**20  # a cytosine report lists every site of the genome, and a cell has reads at few of them
_COLUMNS = {
    "chrom": CHROM,
    "start": [*START, "pos", "position", "base"],
    "end": END,
    "rate": [
        "percent", "percentage", "pct", "%", "methylation percentage", "percent methylated", "methylation",
        "methylation rate", "methylation level", "met rate", "beta", "ratio", "fraction", "freqC", "value", "score",
    ],
    "methylated": ["met reads", "count methylated", "methylated reads", "met", "meth", "mc", "numCs", "Nmet", "M", "X"],
    "unmethylated": ["nonmet reads", "count unmethylated", "unmethylated reads", "unmet", "unmeth", "numTs", "U"],
    "coverage": ["cov", "total", "total reads", "depth", "reads", "N"],
    "context": Only(["context", "mc class"]),
}  # fmt: skip
_COVERAGE = ("chrom", "start", "end", "rate", "methylated", "unmethylated")  # a bedGraph has the first four
_CYTOSINE_REPORT = ("chrom", "start", "strand", "methylated", "unmethylated", "class", "context")
_ALLC = ("chrom", "start", "strand", "context", "methylated", "coverage")
_FORMATS = (
    "expected a bedGraph, a Bismark coverage file or cytosine report, an allc file, a table with a header that names "
    "the chromosome, position and rate, or one whose header names 'cell', 'feature' and 'rate'"
)
_BY_POSITION = {"chrom": 0, "start": 1, "rate": 2}
_IUPAC = {"H": "[ACTH]", "W": "[AT]", "Y": "[CT]", "N": ".", "A": "A", "C": "C", "G": "G", "T": "T"}


def read_site_file(
    path: Path, zero_based: bool | None, *, context: str | None = None, columns: ColumnMap = None
) -> pd.DataFrame | None:
    """Return `chrom`, `start`, `end` (0-based, half-open) and `rate` or `fraction` of the observed sites, by line.

    A file with read counts gives `fraction`, as its scale is then known. A file without rows gives None.
    """
    if path.suffix.lower() in BIGWIG_SUFFIXES:
        return _read_bigwig(path)
    lines = head_lines(path)
    if all(not line.strip() or is_comment(line) or line == "track" for line in lines):
        return None
    first, delimiter, positions, has_header = _find_layout(path, lines, columns)
    parts: list[pd.DataFrame] = []
    # pandas would read the position 20.000 as twenty.
    rows = [split_line(line, delimiter) for line in lines[first:]]
    whole = [position for name, position in positions.items() if name not in ("chrom", "rate")]
    as_text = {position for position in whole for row in rows if position < len(row) and "." in row[position]}
    for fields in _read_typed(path, first, delimiter, as_text):
        fields = fields.reindex(columns=list(positions.values())).set_axis(list(positions), axis=1)
        if not parts:
            # What the first rows show holds for the whole file.
            counts_coverage = not has_header and _last_column_is_coverage(fields)
            if zero_based is None:
                zero_based = _is_zero_based(path, lines, fields)
            pattern = _context_pattern(fields, context)
        if counts_coverage:
            fields = fields.rename(columns={"unmethylated": "coverage"})
        if pattern:
            fields = fields[_in_context(fields, pattern)]
        parts.append(_to_sites(fields, zero_based=bool(zero_based)).dropna())
    if not parts:
        return None
    sites = pd.concat(parts).astype({"chrom": "category"})
    sites.attrs["source"] = str(path)
    return sites


def check_context(context: str | None) -> None:
    """Refuse a sequence context that is not made of the letters that are known."""
    if context is not None and not (context and set(context) <= set(_IUPAC)):
        raise ValueError(f"context must be like 'CG', 'CH', 'GCH' or 'HCG', not {context!r}.")


def _find_layout(path: Path, lines: list[str], columns: ColumnMap) -> tuple[int, str, dict[str, int], bool]:
    """Return the first line of data, the delimiter, where each column stands, and whether a header says so."""
    first, delimiter = find_first_row(lines, 3) or (0, "\t")
    row = split_line(lines[first].rstrip(delimiter), delimiter)
    users = checked_column_map(columns, _COLUMNS)
    known = respelled(_COLUMNS, users)
    if len(row) > 1 and row[1][:1].isdigit():
        commented = split_line(lines[first - 1], delimiter) if first else []
        if users and all(isinstance(position, int) for position in users.values()):
            header: list = list(range(len(row)))
        elif len(commented) == len(row) and _is_complete(find_columns(commented, known)):
            header = commented
        else:
            return first, delimiter, _headerless_layout(row, path, first + 1), False
    else:
        header = row
        first += 1
    found = find_columns(header, known)
    if not _is_complete(found) or not found.keys() >= users.keys():
        needed = {name: known[name] for name in dict.fromkeys(["chrom", "start", "rate", *users])}
        raise line_error(path, max(first, 1), f"{_FORMATS}; {missing_columns(header, needed)}")
    return first, delimiter, {name: positions[0] for name, positions in found.items()}, True


def _is_complete(found: dict[str, list[int]]) -> bool:
    return {"chrom", "start"} <= found.keys() and ("rate" in found or _has_counts(found))


def _has_counts(columns: dict | pd.DataFrame) -> bool:
    return "methylated" in columns and ("unmethylated" in columns or "coverage" in columns)


def _headerless_layout(row: list[str], path: Path, line: int) -> dict[str, int]:
    names: tuple[str, ...]
    if len(row) in (6, 7) and row[2] in ("+", "-"):
        names = _CYTOSINE_REPORT if row[3].isdigit() else _ALLC
    elif len(row) in (4, 6):
        names = _COVERAGE
    else:
        raise line_error(path, line, f"{_FORMATS}. Or give positions, as in `columns={_BY_POSITION}`")
    return {name: position for position, name in enumerate(names[: len(row)])}


def _read_typed(path: Path, first: int, delimiter: str, as_text: set[int]) -> Iterator[pd.DataFrame]:
    """Read like `read_fields`, but in parts and with numbers parsed at once, which millions of rows need."""
    with open_text(path) as handle:
        list(islice(handle, first))
        start = next(((number, line) for number, line in enumerate(handle, first) if line.strip()), None)
    if start is None:
        return
    first = start[0]
    types = {0: "category"} | dict.fromkeys(as_text, "object")
    with open_text(path) as handle:
        list(islice(handle, first))
        try:
            for fields in pd.read_csv(
                handle, sep=delimiter, header=None, dtype=types, chunksize=_ROWS_AT_A_TIME, low_memory=False,
                keep_default_na=False, na_values=[""], skip_blank_lines=False, skipinitialspace=True,
            ):  # fmt: skip
                fields = fields.set_axis(fields.index + first + 1).dropna(how="all")
                fields.attrs["source"] = str(path)
                yield fields
        except pd.errors.ParserError as error:
            read_fields(path, first, delimiter)  # names the line of a quote that is not closed
            where = re.search(r"line (\d+)", str(error))
            raise line_error(
                path, first + int(where[1] if where else 1), "this row has more cells than the first"
            ) from None


def _last_column_is_coverage(fields: pd.DataFrame) -> bool:
    """Whether the percentages show that a file in Bismark's layout ends in all reads, not the unmethylated ones."""
    if not set(_COVERAGE) <= set(fields):
        return False
    numbers = fields[["rate", "methylated", "unmethylated"]].apply(pd.to_numeric, errors="coerce").astype(float)
    numbers = numbers[numbers["methylated"] > 0]
    percent = numbers["rate"] * (100 if numbers["rate"].max() <= 1 else 1)

    def fits(total: pd.Series) -> bool:
        implied = 100 * numbers["methylated"] / total
        return bool(((implied - percent).abs() <= 1).all())

    return fits(numbers["unmethylated"]) and not fits(numbers["methylated"] + numbers["unmethylated"])


def _is_zero_based(path: Path, lines: list[str], fields: pd.DataFrame) -> bool:
    if "end" not in fields:
        return False
    spans = to_integers(fields["end"]) - to_integers(fields["start"])
    if (spans == 0).all():
        return False
    name = path.name.casefold()
    is_bedgraph = not _has_counts(fields) or ".bedgraph" in name or any(line.startswith("track") for line in lines)
    if is_bedgraph or (spans == 2).all():  # a merged CpG spans two only if its end is left open
        return True
    if "merged_cpg_evidence" in name:
        return False
    if ".zero.cov" in name:
        return True
    raise ValueError(
        f"{path} is ambiguous: its starts differ from its ends, as in Bismark's 0-based output, but also in its "
        "1-based files of merged CpGs. Pass `zero_based=True` or `zero_based=False`."
    )


def _context_pattern(fields: pd.DataFrame, context: str | None) -> str | None:
    """Return what the sequences of the wanted sites start with, or None to keep all sites."""
    if "context" not in fields or ("class" in fields and (fields["class"] == "GC").any()):  # Bismark's report of GpCs
        return None
    sequences = pd.Series(fields["context"].dropna().unique()).astype(str)
    # For NOMe-seq, allc files also give the base before the cytosine, as GCG is methylated for two reasons.
    has_base_before = not sequences.str.startswith("C").all()
    if context is None:
        context = "HCG" if has_base_before else "CG"
        pattern = "".join(_IUPAC[letter] for letter in context)
        return pattern if sequences.str.match(pattern).any() else None
    if has_base_before and context.startswith("C"):
        context = f"N{context}"
    if not has_base_before and not context.startswith("C"):
        problem = f"its contexts ({examples(sequences, 3)}) do not give the base before the cytosine"
        raise ValueError(f"{fields.attrs['source']} cannot be read with context={context!r}: {problem}.")
    return "".join(_IUPAC[letter] for letter in context)


def _in_context(fields: pd.DataFrame, pattern: str) -> pd.Series:
    sequences = fields["context"].dropna().unique()
    return fields["context"].isin([sequence for sequence in sequences if re.match(pattern, str(sequence))])


def _to_sites(fields: pd.DataFrame, *, zero_based: bool) -> pd.DataFrame:
    refuse_rows(fields["chrom"][fields["chrom"].isna()], "is not a chromosome")
    start = to_integers(fields["start"]) - (0 if zero_based else 1)
    end = to_integers(fields["end"]) if "end" in fields else start + 1
    convention = "0-based, half-open" if zero_based else "1-based"
    refuse_rows(fields["start"][(start < 0) | (start >= end)], f"is not a {convention} start before its end")
    refuse_rows(fields["start"][end >= MAX_POSITION], f"starts a site over the limit of {MAX_POSITION:,} bases")
    chrom = fields["chrom"].astype("category").map(lambda contig: str(contig).strip(), na_action="ignore")
    sites = pd.DataFrame({"chrom": chrom, "start": start, "end": end})
    if not _has_counts(fields):
        rate = to_numbers(fields["rate"])
        if "coverage" in fields:
            rate = rate.mask(_read_counts(fields["coverage"]) == 0)
        return sites.assign(rate=rate)
    methylated = _read_counts(fields["methylated"])
    if "unmethylated" in fields:
        return sites.assign(fraction=methylated / (methylated + _read_counts(fields["unmethylated"])))
    coverage = _read_counts(fields["coverage"])
    refuse_rows(fields["coverage"][coverage < methylated], "is a coverage below the number of methylated reads")
    return sites.assign(fraction=methylated / coverage)


def _read_counts(column: pd.Series) -> pd.Series:
    counts = to_integers(column)
    refuse_rows(column[counts < 0], "is not a number of reads")
    return counts.astype(np.float64)


def _read_bigwig(path: Path) -> pd.DataFrame | None:
    import pybigtools

    row_type = [("start", np.int64), ("end", np.int64), ("rate", np.float64)]
    path.stat()  # names a missing file as other readers do
    try:
        with pybigtools.open(str(path.resolve())) as file:
            rows = {contig: np.fromiter(file.records(contig), dtype=row_type) for contig in file.chroms()}
    except (pybigtools.BBIReadError, ValueError) as error:
        raise ValueError(f"{path} is not a whole bigWig file: {error}") from None
    if not rows:
        return None
    chrom = pd.Categorical(list(rows)).repeat(list(map(len, rows.values())))
    sites = pd.DataFrame(np.concatenate(list(rows.values())))
    sites.insert(0, "chrom", chrom)
    sites.attrs["source"] = str(path)
    return sites.dropna()
