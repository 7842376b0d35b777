"""Opening text files, plain or gzipped, with errors that name the file and the line."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TextIO

type FilePath = str | PathLike[str]

HEAD_LINES = 100  # the header, or the first row, must be among so many lines that are not comments
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}


def is_gzipped(path: Path) -> bool:
    """Whether the file is named like a gzip or bgzip file."""
    return path.suffix.lower() in {".gz", ".bgz"}


def unzipped_name(path: FilePath) -> Path:
    """Return the name of a file without its folder and without `.gz`."""
    return Path(re.sub(r"(?i)\.b?gz$", "", Path(path).name))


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
        if Path(path).suffix.lower() in _WORKBOOKS:
            raise ValueError(f"{path} is a workbook of Excel or the like. Save the sheet as CSV (UTF-8).") from None
        with open_text(path, errors="replace") as handle:
            line = next((number for number, text in enumerate(handle, 1) if "\ufffd" in text), 1)
        raise line_error(path, line, "this is not UTF-8 text. Save it as UTF-8; name a gzipped file *.gz") from None


def line_error(source: FilePath, line: object, problem: str) -> ValueError:
    """Make the error for a line of a file."""
    return ValueError(f"{source}, line {line}: {problem}.")


def is_comment(line: str) -> bool:
    """Whether a line is a comment, or an instruction to a genome browser."""
    return line.startswith(("#", "track ", "browser "))


def head_lines(path: FilePath) -> list[str]:
    """Return the first lines of a file, to tell its format. Cell Ranger writes a comment for each contig above them."""
    lines = []
    n_others = 0
    with open_text(path) as handle:
        for line in handle:
            lines.append(line.rstrip("\n"))
            n_others += not is_comment(line)
            if n_others == HEAD_LINES:
                break
    return lines
