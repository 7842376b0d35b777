"""Text files and tables, as programs and spreadsheets save them."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from somics._core.messages import examples, warn
from somics._formats.atomic import atomic_path

type FilePath = str | PathLike[str]
type Columns = Mapping[str, Sequence[str]]

HEAD_LINES = 100  # the header, or the first row, must be among these
MISSING = ("NA", "NaN", "nan", "N/A", "n/a", "#N/A")
_DELIMITERS = "\t,; "
_FORMULA = r"(?=[=@\t\r]|[-+].)"  # what a spreadsheet would run; a lone strand sign is safe
_GROUPED = r"-?\d{1,3}(?:([,. '’\xa0\u202f])\d{3})(?:\1\d{3})*"


def is_gzipped(path: Path) -> bool:
    """Whether the file is named like a gzip or bgzip file."""
    return path.suffix.lower() in {".gz", ".bgz"}


@contextmanager
def open_bytes(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file, plain or gzipped. A failure to unpack it inside the block names the file."""
    path = Path(path).expanduser()
    opener: Any = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rb") as handle:
            yield handle
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None


@contextmanager
def open_text(path: FilePath, errors: str = "strict") -> Iterator[TextIO]:
    """Open UTF-8 text, plain or gzipped. A failure to decode it inside the block names the file and the line."""
    try:
        with open_bytes(path) as raw, TextIOWrapper(raw, encoding="utf-8-sig", errors=errors) as handle:
            yield handle
    except UnicodeDecodeError:
        with open_text(path, errors="replace") as handle:
            line = next((number for number, text in enumerate(handle, 1) if "\ufffd" in text), 1)
        raise line_error(path, line, "this is not UTF-8 text. Save it as UTF-8; name a gzipped file *.gz") from None


def line_error(source: FilePath, line: object, problem: str) -> ValueError:
    """Make the error for a line of a file."""
    return ValueError(f"{source}, line {line}: {problem}.")


def head_lines(path: FilePath) -> list[str]:
    """Return the first lines of a file, to tell its format."""
    with open_text(path) as handle:
        return [line.rstrip("\n") for line in islice(handle, HEAD_LINES)]


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line."""
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a cell too long to be a name or a number
        return []


def find_columns(header: Sequence[object], columns: Columns) -> dict[str, list[int]]:
    """Return where each column stands, under its own name or else the first alias that is there."""
    plain = [_plain(name) for name in header]
    found = {}
    for column, aliases in columns.items():
        if name := next((name for name in map(_plain, (column, *aliases)) if name in plain), None):
            found[column] = [position for position, other in enumerate(plain) if other == name]
    return found


def find_header(lines: Sequence[str], columns: Columns) -> tuple[int, str] | None:
    """Return the position and the delimiter of the first line that names all the columns."""
    for delimiters in (_DELIMITERS[:-1], " "):  # spaces last, as a title can hold the same words
        for position, line in enumerate(lines):
            for delimiter in delimiters:
                if len(find_columns(split_line(line, delimiter), columns)) == len(columns):
                    return position, delimiter
    return None


def find_first_row(lines: Sequence[str], n_columns: int) -> tuple[int, str] | None:
    """Return the position and the delimiter of the first row of a table without a header, below any title."""
    # A spreadsheet that writes decimal commas puts semicolons between the cells.
    for delimiter in "\t;, " if all(";" in line for line in lines if line.strip()) else _DELIMITERS:
        filled = {
            position: sum(map(bool, split_line(line, delimiter))) >= n_columns
            for position, line in enumerate(lines)
            if line.strip(_DELIMITERS) and not line.startswith(("#", "track ", "browser "))
        }
        if filled and np.mean(list(filled.values())) >= 0.5:
            return next(position for position, full in filled.items() if full), delimiter
    return None


def read_cells(path: FilePath, first: int, delimiter: str) -> pd.DataFrame:
    """Read from line `first` (0-based) on, as stripped text indexed by line number. Blank rows are left out."""
    width = max(len(split_line(line, delimiter)) for line in head_lines(path)[first:])
    with open_text(path) as handle:
        for _ in range(first):
            handle.readline()
        try:
            cells = pd.read_csv(
                handle, sep=delimiter, names=range(width), dtype=object, na_filter=False,
                skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
        except pd.errors.ParserError as error:
            where = re.search(r"(line|row) (\d+)", str(error))  # pandas counts lines from 1 and rows from 0
            line = first + (int(where[2]) + (where[1] == "row") if where else 1)
            raise line_error(path, line, "this row has too many cells, or a quote that is not closed") from None
    cells = cells.set_axis(pd.RangeIndex(len(cells)) + first + 1).apply(_tidy).dropna(how="all")
    cells.attrs["source"] = str(path)
    return cells


def read_table(
    source: FilePath | pd.DataFrame,
    columns: Columns,
    *,
    optional: Columns | None = None,
    headerless: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read the named columns of a table, whatever its delimiter, title rows, blank rows and spelling of the header.

    Parameters
    ----------
    source
        A text file, possibly gzipped, or a frame.
    columns
        The names to return, each with its other spellings, best first. Case, spaces and punctuation do not count.
    optional
        Likewise, for columns that are returned only if they are there.
    headerless
        What the leading columns are if no line holds the names, as in TRRUST's files. By default that is an error.

    Returns
    -------
    A file's columns are text (see `to_numbers` and `to_integers`) and its index is the line number; a frame's columns
    keep their types. Rows that lack one of `columns` are left out with a warning.
    """
    if isinstance(source, pd.DataFrame):
        cells = pd.DataFrame(source).reset_index(drop=source.index.name in [None, *source.columns])
        cells.attrs["source"] = "The table"
        header = list(cells.columns)
        if headerless and all(isinstance(name, int) for name in header):
            header = list(headerless[: len(header)])
    else:
        cells, header = _read_with_header(source, columns, headerless)
    name = cells.attrs["source"]
    found = find_columns(header, {**columns, **(optional or {})})
    if not found.keys() >= columns.keys():
        raise ValueError(f"{name} needs {_describe(columns)}, but has {examples(header, 10)}.")
    if repeated := [header[positions[0]] for positions in found.values() if len(positions) > 1]:
        raise ValueError(f"{name} has more than one column called {examples(repeated)}. Keep one.")
    table = cells.iloc[:, [positions[0] for positions in found.values()]].set_axis(list(found), axis=1)
    incomplete = table[list(columns)].isna().any(axis=1)
    if incomplete.any():
        warn(f"{name}: left out rows that lack one of {examples(columns)}: lines {examples(table.index[incomplete])}.")
    return table[~incomplete]


def to_numbers(column: pd.Series) -> pd.Series:
    """Convert a column of `read_table` to floats, with a decimal point or a decimal comma. `NA` is missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(str).mask(column.isin(MISSING))
    numbers = pd.to_numeric(text, errors="coerce")
    if (with_comma := text[numbers.isna()].dropna()).size:
        if with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            refuse_rows(column[with_comma.index], "could hold a decimal comma or a thousands separator; use a point")
        numbers = pd.to_numeric(text.str.replace(".", "?").str.replace(",", "."), errors="coerce")
    refuse_rows(column[numbers.isna() & text.notna()], "is not a number like the others in its column")
    return numbers.astype(float)


def to_integers(column: pd.Series) -> pd.Series:
    """Convert a column of `read_table` to whole numbers, which may have thousands separators."""
    text = column
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype(str)
        if not text.str.isdigit().all():
            grouped = text.str.fullmatch(_GROUPED)
            text = text.mask(grouped, text.str.replace(r"[^-\d]", "", regex=True))
            refuse_rows(column[text.str.contains(r"[.,]\d+E\+")], "was rounded by a spreadsheet")
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    refuse_rows(column[~(numbers.abs() < 2**53) | (numbers != numbers.round())], "is not a whole number")
    return numbers.astype(np.int64)


def refuse_rows(cells: pd.Series, problem: str) -> None:
    """Raise for the first of these cells of a table, if there is one, with its file and line."""
    if len(cells):
        value = "an empty cell" if pd.isna(cells.iloc[0]) else repr(str(cells.iloc[0])[:80])
        raise line_error(cells.attrs.get("source", "The table"), cells.index[0], f"{value} {problem}")


def write_table(table: pd.DataFrame, path: FilePath, *, header: bool = True) -> None:
    """Write a table without its index: with commas for `.csv`, else tabs. Text that would be a formula gets a `'`."""
    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else _as_text(column))
    with atomic_path(path) as temporary:
        delimiter = "," if ".csv" in temporary.suffixes[-2:] else "\t"
        names = header and list(_as_text(table.columns))
        safe.to_csv(temporary, sep=delimiter, index=False, header=names, lineterminator="\n")


def _as_text(values: pd.Series | pd.Index) -> pd.Series | pd.Index:
    return values.astype(str).str.replace(f"^{_FORMULA}", "'", regex=True)


def _plain(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _describe(columns: Columns) -> str:
    return "the columns " + ", ".join(" or ".join(map(repr, (name, *others[:2]))) for name, others in columns.items())


def _tidy(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = [text.strip() if isinstance(text, str) else "" for text in distinct.tolist()]
    texts = [re.sub(f"^'{_FORMULA}", "", text) if text.startswith("'") else text for text in texts]
    return pd.Series(pd.array([text or None for text in texts], dtype=str).take(codes), index=column.index)


def _read_with_header(path: FilePath, columns: Columns, headerless: Sequence[str] | None) -> tuple[pd.DataFrame, list]:
    lines = head_lines(path)
    if start := find_header(lines, columns):
        cells = read_cells(path, *start)
        header = split_line(lines[start[0]], start[1])
        rows = cells.iloc[1:]
        if len(header) == cells.shape[1] - 1 and rows.iloc[:, -1].notna().all():  # R gives row names no heading
            header = ["", *header]
        return rows, header
    if headerless and (start := find_first_row(lines, len(columns))):
        cells = read_cells(path, *start)
        return cells, list(headerless[: cells.shape[1]])
    first = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    raise line_error(path, first[0], f"found no header with {_describe(columns)}; the file starts {first[1][:80]!r}")
