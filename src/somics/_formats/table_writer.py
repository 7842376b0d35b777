"""Writing tables of millions of rows, in which few values are distinct."""

import gzip
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from somics._core.parallel import progress, slices
from somics._formats.atomic import atomic_path
from somics._formats.tables import FORMULA, TEXT
from somics._formats.text_files import FilePath, is_gzipped, unzipped_name

_ROWS_AT_A_TIME = 2**16


def write_table(table: pd.DataFrame, path: FilePath, *, header: bool = True) -> None:
    """Write a table without its index: with commas for `.csv`, else tabs. Text that would be a formula gets a `'`.

    Each distinct value is formatted once, which is several times faster than `DataFrame.to_csv`.
    """
    suffix = unzipped_name(path).suffix.lower()
    if suffix in {".bz2", ".xz", ".zip", ".zst"}:
        raise ValueError(f"Cannot write {path}: of the compressed formats, only .gz is offered.")
    delimiter = "," if suffix == ".csv" else "\t"
    columns = [_fields(column, delimiter) for _, column in table.items()]
    with atomic_path(path) as temporary:
        opener: Any = gzip.open if is_gzipped(temporary) else open
        with opener(temporary, "wt", encoding="utf-8", newline="") as file:
            if header:
                codes, texts = _fields(table.columns.astype(str), delimiter)
                print(*texts[codes], sep=delimiter, file=file)
            for rows in progress(slices(len(table), _ROWS_AT_A_TIME), f"Writing {temporary.name}"):
                fields = [texts[codes[rows]].tolist() for codes, texts in columns]
                print("\n".join(map(delimiter.join, zip(*fields, strict=True))), file=file)


def _fields(values: pd.Series | pd.Index, delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's code, and the text of each code. The code -1 is that of missing values."""
    codes, distinct = pd.factorize(values.astype(TEXT) if values.dtype == object else values)
    if is_numeric_dtype(values):
        numbers = distinct.to_numpy()
        # Python would show float32 with the digits of float64.
        texts = numbers.astype(str).tolist() if numbers.dtype == np.float32 else list(map(str, numbers.tolist()))
    else:
        texts = _as_safe_text(distinct.astype(TEXT).tolist(), delimiter)
    return codes.astype(np.int32), np.array([*texts, ""], dtype=object)


def _as_safe_text(texts: list[str], delimiter: str) -> list[str]:
    """Keep text from being run as a formula, and from being split (RFC 4180)."""
    is_formula = re.compile(FORMULA).match
    needs_quotes = re.compile(f'[{delimiter}"\r\n]').search
    marked = [f"'{text}" if is_formula(text) else text for text in texts]
    if not needs_quotes("".join(marked)):
        return marked
    return ['"' + text.replace('"', '""') + '"' if needs_quotes(text) else text for text in marked]
