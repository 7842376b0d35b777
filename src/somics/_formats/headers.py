"""Finding the header of a table and the columns in it, or telling that it has none."""

import csv
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from somics._core.messages import examples
from somics._formats.text_files import is_comment

type Columns = Mapping[str, Sequence[str]]  # the name of each column, with its other spellings
type ColumnMap = Mapping[str, str | int] | None  # the user's `columns=`

NUMBER = r"[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?"
_DELIMITERS = "\t,; "


class Only(tuple[str, ...]):
    """All the spellings of a column, best first. In any other sequence, the column's own name comes before them."""


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the fields of one line."""
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a field too long to be a name or a number
        return []


def find_columns(header: Sequence[object], columns: Columns) -> dict[str, list[int]]:
    """Return where each column stands, under the first of its spellings that is there."""
    plain = [_plain(name) for name in header]
    found = {}
    for column, spellings in columns.items():
        if name := next((name for name in map(_plain, _spellings(column, spellings)) if name in plain), None):
            found[column] = [position for position, other in enumerate(plain) if other == name]
    return found


def find_header(lines: Sequence[str], columns: Columns) -> tuple[int, str] | None:
    """Return the position and the delimiter of the first line that names all the columns."""
    for delimiters in (_DELIMITERS[:-1], " "):  # spaces last, as a title can hold the same words
        for position, line in enumerate(lines):
            for delimiter in delimiters:
                fields = split_line(line, delimiter)
                if len(fields) >= len(columns) and len(find_columns(fields, columns)) == len(columns):
                    return position, delimiter
    return None


def find_first_row(lines: Sequence[str], n_columns: int) -> tuple[int, str] | None:
    """Return the position and the delimiter of the first line with so many fields, below any title."""
    rows = {position: line for position, line in enumerate(lines) if line.strip(_DELIMITERS) and not is_comment(line)}
    # A spreadsheet that writes decimal commas puts semicolons between the fields.
    delimiters = "\t;, " if all(";" in line for line in lines if line.strip()) else _DELIMITERS
    for delimiter in delimiters:
        filled = [position for position, line in rows.items() if _n_filled(line, delimiter) >= n_columns]
        if filled and len(filled) >= len(rows) / 2:
            return filled[0], delimiter
    return None


def starts_with_data(fields: pd.DataFrame, columns: Columns, n_needed: int) -> bool:
    """Whether the first row shows that it is data. A row that could be an unknown header does not.

    `columns` are all that the table may have, and the first `n_needed` of `fields` hold the names or coordinates.
    """
    if first_row_recurs(fields):
        return True
    first = fields.iloc[0].fillna("").tolist()
    if find_columns(first, columns) or _are_numbered_headings(first):
        return False
    is_number = fields.head(100).apply(lambda column: column.str.fullmatch(NUMBER)).to_numpy(dtype=bool)
    if len(fields) > 1 and (is_number[1:].all(axis=0) & ~is_number[0]).any():  # a word above numbers
        return False
    # Regions, ids and most gene symbols hold a digit; headings hardly ever do.
    return bool(is_number[0].any()) or any(re.search(r"\d", field) for field in first[:n_needed])


def first_row_recurs(fields: pd.DataFrame) -> bool:
    """Whether a field of the first row comes again in its column, as no heading does."""
    same = (fields == fields.iloc[0]).to_numpy(dtype=bool)
    is_copy = (same | fields.isna().to_numpy()).all(axis=1)  # files that were joined repeat their header
    return bool(np.any(same[~is_copy]))


def checked_column_map(renamed: ColumnMap, columns: Columns) -> dict[str, str | int]:
    """Return `columns=` as a dict from our names to the user's. It may be given in either direction."""
    if renamed is None:
        return {}
    if not isinstance(renamed, Mapping):
        raise TypeError(f"columns must be a dict such as {{{next(iter(columns))!r}: 'my column'}}, not {renamed!r}.")
    if all(name in columns for name in renamed):
        return dict(renamed)
    if all(name in columns for name in renamed.values()):  # as in `DataFrame.rename`
        return {str(ours): theirs for theirs, ours in renamed.items()}
    raise ValueError(f"`columns=` can name {examples(columns, 20)}, but names {examples(renamed)}.")


def respelled(columns: Columns, renamed: Mapping[str, str | int]) -> Columns:
    """Return the columns as they are to be looked for: under the user's names, which no other column may take."""
    taken = {_plain(name) for name in renamed.values()}
    spellings = {}
    for column, aliases in columns.items():
        free = [name for name in _spellings(column, aliases) if _plain(name) not in taken]
        spellings[column] = Only([str(renamed[column])] if column in renamed else free)
    return spellings


def missing_columns(header: Sequence[object], columns: Columns) -> str:
    """Say which columns were found and which are needed, for an error."""
    needed = ", ".join(" or ".join(map(repr, _to_show(name, others))) for name, others in columns.items())
    lacking = next((name for name in columns if name not in find_columns(header, columns)), next(iter(columns)))
    return (
        f"found no header with the columns {needed}. It has {examples(header, 15)}. "
        f"Say which is which, as in `columns={{{lacking!r}: 'my column'}}`, or add such a header"
    )


def _spellings(column: str, aliases: Sequence[str]) -> Sequence[str]:
    return aliases if isinstance(aliases, Only) else (column, *aliases)


def _to_show(column: str, aliases: Sequence[str]) -> list[str]:
    return sorted(_spellings(column, aliases), key=lambda name: name != column)[:3]


def _n_filled(line: str, delimiter: str) -> int:
    return sum(map(bool, split_line(line, delimiter)))


def _are_numbered_headings(fields: list[str]) -> bool:
    """Whether these are like R's `V1, V2` or pandas' `0, 1`."""
    fields = list(filter(None, fields))
    stem = fields[0][:-1] if fields else ""
    numbered = [f"{stem}{number}" for number in range(len(fields) + 1)]
    return fields in (numbered[:-1], numbered[1:])  # from 0 or from 1


@lru_cache(maxsize=1024)
def _plain(name: object) -> str:
    text = str(name).casefold()
    return re.sub(r"[\W_]+", "", text) or text.strip()
