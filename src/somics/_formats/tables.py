"""Tables, as programs and spreadsheets save them."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from somics._core.messages import examples, warn
from somics._formats.headers import (
    ColumnMap,
    Columns,
    checked_column_map,
    find_columns,
    find_first_row,
    find_header,
    missing_columns,
    respelled,
    split_line,
    starts_with_data,
)
from somics._formats.text_files import FilePath, head_lines, is_comment, line_error, open_text

type Table = FilePath | pd.DataFrame

# What `str` means from pandas 3 on. In pandas 2, `astype(str)` turns a missing value into the text "nan".
TEXT = pd.StringDtype(na_value=np.nan)
MISSING = ("NA", "NaN", "nan", "N/A", "n/a", "#N/A")
FORMULA = r"(?=[=@\t\r]|[-+].)"  # what a spreadsheet would run; a lone strand sign is safe
_GROUPED = "-?[1-9]\\d{0,2}(?:[,. '’\xa0\u202f]\\d{3})+"


def read_table(
    source: Table,
    columns: Columns,
    *,
    optional: Columns | None = None,
    headerless: Sequence[str] | None = None,
    renamed: ColumnMap = None,
    keep_incomplete: bool = False,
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
        What the leading columns are if the first row is plainly data, as in TRRUST's files.
    renamed
        The user's `columns=`: what the columns are called in this table or, if it has no header, their positions.
    keep_incomplete
        Keep the rows that lack one of `columns`. By default they are left out with a warning.

    Returns
    -------
    A file's columns are text (see `to_numbers` and `to_integers`) and its index is the line number; a frame's columns
    keep their types. `attrs["source"]` names the table for messages, and `attrs["header"]` is its header, if any.
    """
    known = {**columns, **(optional or {})}
    users = checked_column_map(renamed, known)
    known = dict(respelled(known, users))
    needed = {name: spellings for name, spellings in known.items() if name in columns or name in users}

    if isinstance(source, pd.DataFrame):
        fields, header = _from_frame(source)
    elif _are_positions(users):
        fields = _read_rows(source, needed)
        header = None
    else:
        fields, header = _read_file(source, needed, known, may_lack_header=bool(headerless) and not users)
    name = fields.attrs["source"]

    if header is not None:
        headings = header
    elif users:
        headings = list(range(fields.shape[1]))
    else:
        headings = list(headerless or ())[: fields.shape[1]]
    found = find_columns(headings, known)
    if not found.keys() >= needed.keys():
        raise ValueError(f"{name}: {missing_columns(headings, needed)}.")
    if repeated := [headings[positions[0]] for positions in found.values() if len(positions) > 1]:
        raise ValueError(f"{name} has more than one column called {examples(repeated)}. Keep one.")
    first_positions = [positions[0] for positions in found.values()]
    table = fields.iloc[:, first_positions].set_axis(list(found), axis=1)
    table.attrs = {"source": name, "header": header and "\t".join(map(str, header))}
    return table if keep_incomplete else without_incomplete(table, columns)


def has_columns(source: Table, columns: Columns, renamed: Mapping[str, str | int] | None = None) -> bool:
    """Whether a table has a header with these columns, apart from those that the user has named."""
    others = {name: spellings for name, spellings in columns.items() if name not in (renamed or {})}
    if isinstance(source, pd.DataFrame):
        return len(find_columns([source.index.name, *source.columns], others)) == len(others)
    return not others or find_header(head_lines(source), others) is not None


def first_row(source: Table, n_columns: int) -> list[str]:
    """Return the fields of the first row that has at least so many, or none."""
    if isinstance(source, pd.DataFrame):
        return list(map(str, source.iloc[0])) if len(source) else []
    lines = head_lines(source)
    start = find_first_row(lines, n_columns)
    return split_line(lines[start[0]], start[1]) if start else []


def without_incomplete(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Leave out the rows that lack one of these columns, with a warning."""
    incomplete = table[list(columns)].isna().any(axis=1)
    if incomplete.any():
        lines = examples(table.index[incomplete])
        warn(f"{table.attrs['source']}: left out rows that lack one of {examples(columns)}: lines {lines}.")
    return table[~incomplete]


def read_fields(path: FilePath, first: int, delimiter: str) -> pd.DataFrame:
    """Read from line `first` (0-based) on, as stripped text indexed by line number. Blank rows are left out."""
    width = max(len(split_line(line, delimiter)) for line in head_lines(path)[first:])
    with open_text(path) as handle:
        for _ in range(first):
            handle.readline()
        try:
            fields = pd.read_csv(
                handle, sep=delimiter, names=range(width), dtype=object, na_filter=False,
                skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
        except pd.errors.ParserError as error:
            where = re.search(r"(line|row) (\d+)", str(error))  # pandas counts lines from 1 and rows from 0
            line = first + (int(where[2]) + (where[1] == "row") if where else 1)
            raise line_error(path, line, "this row has too many cells, or a quote that is not closed") from None
    line_numbers = pd.RangeIndex(len(fields)) + first + 1
    fields = fields.set_axis(line_numbers).apply(_tidy).dropna(how="all")
    fields.attrs["source"] = str(path)
    return fields


def to_numbers(column: pd.Series) -> pd.Series:
    """Convert a column of `read_table` to floats, with a decimal point or a decimal comma. `NA` is missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(TEXT).mask(column.isin(MISSING))
    with_comma = text.str.fullmatch(r"[-+]?[\d.]*,[\d.,]*(?:[eE][-+]?\d+)?")
    if with_comma.any():
        if text.str.contains(".", regex=False).any():
            refuse_rows(column[with_comma], "has a thousands separator or a decimal comma, among numbers with a point")
        if text[with_comma].str.fullmatch(r"-?[1-9]\d{0,2}(?:,\d{3})+").all():
            refuse_rows(column[with_comma], "could hold a decimal comma or a thousands separator; use a point")
        text = text.str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce")
    refuse_rows(column[numbers.isna() & text.notna()], "is not a number")
    return numbers.astype(float)


def to_integers(column: pd.Series) -> pd.Series:
    """Convert a column of `read_table` to whole numbers, which may have thousands separators."""
    text = column
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype(TEXT)
        if not text.str.isdigit().all():
            text = without_thousands_separators(text)
            refuse_rows(column[text.str.contains(r"[.,]\d+E\+")], "was rounded by a spreadsheet")
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    is_whole = (numbers.abs() < 2**53) & (numbers == numbers.round())
    refuse_rows(column[~is_whole], "is not a whole number")
    return numbers.astype(np.int64)


def without_thousands_separators(text: pd.Series) -> pd.Series:
    """Turn `1.200` and `1,200` into `1200`, in a column that counts bases or reads."""
    return text.mask(text.str.fullmatch(_GROUPED), text.str.replace(r"[^-\d]", "", regex=True))


def refuse_rows(fields: pd.Series, problem: str) -> None:
    """Raise for the first of these fields of a table, if there is one, with its file and line."""
    if len(fields):
        value = "an empty cell" if pd.isna(fields.iloc[0]) else repr(str(fields.iloc[0])[:80])
        raise line_error(fields.attrs.get("source", "The table"), fields.index[0], f"{value} {problem}")


def _tidy(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = [text.strip() if isinstance(text, str) else "" for text in distinct.tolist()]
    texts = [re.sub(f"^'{FORMULA}", "", text) if text.startswith("'") else text for text in texts]
    return pd.Series(pd.array([text or None for text in texts], dtype=TEXT).take(codes), index=column.index)


def _are_positions(renamed: Mapping[str, str | int]) -> bool:
    return bool(renamed) and all(isinstance(position, int) for position in renamed.values())


def _from_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, list | None]:
    fields = pd.DataFrame(frame).reset_index(drop=frame.index.name in [None, *frame.columns])
    fields.attrs = {"source": "The table"}
    is_unnamed = all(isinstance(name, int) for name in fields.columns)
    return fields, None if is_unnamed else list(fields.columns)


def _read_file(
    path: FilePath, needed: Columns, known: Columns, *, may_lack_header: bool
) -> tuple[pd.DataFrame, list | None]:
    lines = head_lines(path)
    if start := find_header(lines, needed):
        position, delimiter = start
        header = split_line(lines[position], delimiter)
        rows = read_fields(path, position, delimiter).iloc[1:]
        if len(header) == rows.shape[1] - 1 and rows.iloc[:, -1].notna().all():  # R gives row names no heading
            header = ["", *header]
        return rows, header
    if may_lack_header and find_first_row(lines, len(needed)):
        fields = _read_rows(path, needed)
        if starts_with_data(fields, known, len(needed)):
            return fields, None
    raise no_header_error(path, needed)


def _read_rows(path: FilePath, needed: Columns) -> pd.DataFrame:
    start = find_first_row(head_lines(path), len(needed))
    if start is None or (fields := read_fields(path, *start)).empty:
        raise no_header_error(path, needed)
    return fields


def no_header_error(path: FilePath, columns: Columns) -> ValueError:
    """Make the error for a file without the needed columns. It shows the line that is most like a header."""
    lines = head_lines(path)
    with_text = (position for position, line in enumerate(lines) if line.strip() and not is_comment(line))
    first_text = next(with_text, 0)
    position, delimiter = find_first_row(lines, 2) or (first_text, "\t")
    header = split_line(lines[position], delimiter) if lines else []
    return line_error(path, position + 1, missing_columns([name[:40] for name in header], columns))
