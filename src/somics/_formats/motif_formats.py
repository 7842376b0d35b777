"""Parsers of motif files.

Biopython's lose the last row of a file without a final blank line, round MEME's probabilities to counts and do not
name the line of a fault, so these are our own.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import NamedTuple

import numpy as np

from somics._core.motifs.motif import BASES, DEFAULT_N_SITES, Motif
from somics._core.motifs.tf_names import HOCOMOCO_ID, tf_names
from somics._formats.text_files import FilePath, line_error, open_text, unzipped_name

_STARTS_AS_NUMBER = re.compile(r"[-+]?\.?\d")
_MEME_MOTIF = re.compile(r"MOTIF(\s|$)")
_TRANSFAC_MATRIX = re.compile(r"P[0O]\s")
_CISBP_MATRIX = re.compile(r"Pos\s+A\s", re.IGNORECASE)
_BASE_ROW = re.compile(r"([ACGTU])(?:[\s:|\[]|$)(.*)", re.IGNORECASE)
_CONSENSUS_ROW = re.compile(r"[ACGTUMRWSYKVHDBNX]((?:\s+[\d.eE+-]+){4})", re.IGNORECASE)
_ENCODE_VARIANT = re.compile(r"_(?:disc|known)?\d+$")


class _Line(NamedTuple):
    number: int
    text: str


class _LineError(Exception):
    """A fault at a line of the file that is being parsed."""

    def __init__(self, line: _Line, problem: str) -> None:
        self.line = line
        self.problem = problem


def parse_motif_file(path: FilePath) -> list[Motif]:
    """Read all motifs of a file, whose format is told from its content. A motif without a name takes the file's."""
    with open_text(path) as handle:
        lines = [_Line(number, text.replace("\xa0", " ").strip()) for number, text in enumerate(handle, 1)]
    lines = [line for line in lines if line.text and not line.text.startswith("#")]
    if not lines:
        raise line_error(path, 1, "the file holds no motifs")
    file_name = unzipped_name(path)
    stem = file_name.stem
    try:
        if any(_MEME_MOTIF.match(line.text) for line in lines):
            return [_meme(record) for record in _records(lines, _MEME_MOTIF.match) if _MEME_MOTIF.match(record[0].text)]
        if any(_TRANSFAC_MATRIX.match(line.text) for line in lines):
            return list(_transfac(lines, stem))
        if any(_CISBP_MATRIX.match(line.text) for line in lines):
            return [_cisbp(record, stem) for record in _cisbp_records(lines)]
        records = _records(lines, lambda text: text.startswith(">"))
        read = _cluster_buster if file_name.suffix.lower() == ".cb" else _headed
        return [read(record, stem) for record in records]
    except _LineError as fault:
        raise line_error(path, fault.line.number, fault.problem) from None


def motif_from_matrix(motif_id: str, name: str, matrix: np.ndarray, n_sites: float | None = None) -> Motif:
    """Make a motif from counts, which tell the number of sites, or from probabilities, which do not."""
    if not n_sites:
        with np.errstate(over="ignore", invalid="ignore"):
            mean_total = matrix.sum() / max(len(matrix), 1)
        n_sites = float(mean_total) if 1.5 < mean_total < np.inf else DEFAULT_N_SITES
    return Motif(motif_id, name, tf_names(motif_id, name), matrix, n_sites)


def _records(lines: Sequence[_Line], starts: Callable[[str], object]) -> list[list[_Line]]:
    records: list[list[_Line]] = []
    for line in lines:
        if not records or starts(line.text):
            records.append([])
        records[-1].append(line)
    return records


def _motif(first: _Line, motif_id: str, name: str, matrix: Sequence, n_sites: float | None = None) -> Motif:
    if not len(matrix):
        raise _LineError(first, f"motif {motif_id!r} has no matrix")
    try:
        return motif_from_matrix(motif_id, name, np.array(matrix), n_sites)
    except ValueError as error:
        raise _LineError(first, str(error).removesuffix(".")) from None


def _numbers(line: _Line, fields: Sequence[str], count: int | None = None) -> list[float]:
    try:
        numbers = [float(field) for field in fields]
    except ValueError:
        raise _LineError(
            line, f"{line.text[:60]!r} is not a matrix row of a MEME, JASPAR, pfm, TRANSFAC, HOMER or CIS-BP file"
        ) from None
    if count is not None and len(numbers) != count:
        raise _LineError(line, f"this matrix row has {len(numbers)} numbers, not {count}")
    return numbers


def _matrix_rows(lines: Sequence[_Line]) -> list[_Line]:
    """Return the rows under the heading `lines[0]`."""
    rows = list(takewhile(lambda line: _STARTS_AS_NUMBER.match(line.text), lines[1:]))
    after = lines[len(rows) + 1 : len(rows) + 3]
    if len(after) == 2 and _STARTS_AS_NUMBER.match(after[1].text):
        raise _LineError(after[0], f"{after[0].text[:60]!r} interrupts a matrix")
    return rows


def _meme(record: list[_Line]) -> Motif:
    heading = re.split(r"\swidth\s*=", record[0].text)[0]
    names = heading.split()[1:3]  # the id and, if there is one, the name
    if not names:
        raise _LineError(record[0], "this motif has no name")
    section = list(dropwhile(lambda line: not line.text.startswith("letter-probability matrix"), record))
    if not section:
        if any(line.text.startswith("log-odds matrix") for line in record):
            raise _LineError(record[0], f"motif {names[0]!r} has only log-odds. Give counts or probabilities")
        return _motif(record[0], names[0], names[-1], [])
    stated = dict(re.findall(r"\b(w|nsites)\s*=\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)", section[0].text, re.ASCII))
    matrix = [_numbers(line, line.text.split(), len(BASES)) for line in _matrix_rows(section)]
    if matrix and float(stated.get("w", len(matrix))) != len(matrix):
        raise _LineError(section[0], f"motif {names[0]!r} has {len(matrix)} rows, but w= {stated['w']}")
    return _motif(record[0], names[0], names[-1], matrix, float(stated.get("nsites", 0)))


def _numbered_matrix(record: list[_Line], heading: re.Pattern[str]) -> list[list[float]]:
    """Read rows that start with their position, under a heading that gives the order of the bases."""
    headings = [position for position, line in enumerate(record) if heading.match(line.text)]
    if not headings:
        return []
    if len(headings) > 1:
        raise _LineError(record[headings[1]], "a second matrix starts before the motif above has ended")
    section = record[headings[0] :]
    order = _base_order(section[0], section[0].text.split()[1:5])
    rows = [_numbers(line, line.text.split()[1:5], len(BASES)) for line in _matrix_rows(section)]
    return [[row[column] for column in order] for row in rows]


def _base_order(line: _Line, letters: Sequence[str]) -> list[int]:
    letters = [letter.upper().replace("U", "T") for letter in letters]
    if sorted(letters) != list(BASES):
        raise _LineError(line, f"a matrix needs A, C, G and T once each, but has {' '.join(letters)[:60]!r}")
    return [letters.index(base) for base in BASES]


def _transfac(lines: Sequence[_Line], stem: str) -> Iterator[Motif]:
    for record in _records(lines, lambda text: text.startswith("//")):
        record = [line for line in record if not line.text.startswith("//")]
        # A field is a two-letter tag and its text. Read backwards, the first line with a tag wins.
        tagged = [line.text for line in record if line.text[2:3].isspace()]
        fields = {text[:2]: text[2:].strip() for text in reversed(tagged)}  # the first line of a tag counts
        matrix = _numbered_matrix(record, _TRANSFAC_MATRIX)
        if matrix or fields.keys() & {"AC", "ID"}:  # else it is the file's preamble
            label = fields.get("ID") or fields.get("AC") or fields.get("NA") or stem
            # Converters number HOCOMOCO's motifs anew in AC, but its tables know them by the ID.
            motif_id = label if HOCOMOCO_ID.match(label) else fields.get("AC", label)
            yield _motif(record[0], motif_id, fields.get("NA", label), matrix)


def _cisbp_records(lines: Sequence[_Line]) -> list[list[_Line]]:
    first_field = lines[0].text.split("\t")[0]
    return _records(lines, lambda text: text.split("\t")[0] == first_field)


def _cisbp(record: list[_Line], stem: str) -> Motif:
    fields = {name: value.strip() for name, _, value in (line.text.partition("\t") for line in record)}
    motif_id = fields.get("Motif") or stem
    return _motif(record[0], motif_id, fields.get("TF Name") or motif_id, _numbered_matrix(record, _CISBP_MATRIX))


def _cluster_buster(record: list[_Line], stem: str) -> Motif:
    """Read a motif of a .cb file. SCENIC+ puts a cluster of motifs in one, and its table lists only the file's name."""
    motif = _headed(record, stem, rows_are_positions=True)
    return replace(motif, name=stem) if "__" in motif.id else motif  # its ids are collection__motif


def _headed(record: list[_Line], stem: str, *, rows_are_positions: bool = False) -> Motif:
    """Read JASPAR, HOMER, ENCODE's format or a bare matrix."""
    has_header = record[0].text.startswith(">")
    header = record[0].text[1:].strip() if has_header else ""
    rows = record[1:] if has_header else record
    names = header.split()[:2] or [stem]
    if matrix := _consensus_matrix(rows):
        return _motif(record[0], names[0], _ENCODE_VARIANT.sub("", names[0]), matrix)

    fields = header.split("\t") if header.count("\t") > 1 else header.split()
    if len(fields) > 2 and _STARTS_AS_NUMBER.match(fields[2]):  # HOMER's consensus, name and score threshold
        motif_id = fields[1].strip() or fields[0]
        names = [motif_id, motif_id.split("BestGuess:")[-1].split("/")[0]]
        rows_are_positions = True
    return _motif(record[0], names[0], names[-1], _plain_matrix(rows, rows_are_positions) if rows else [])


def _consensus_matrix(rows: list[_Line]) -> list[list[float]]:
    """Read ENCODE's rows, which hold a position's consensus letter and four probabilities; else return nothing."""
    found = [_CONSENSUS_ROW.fullmatch(line.text) for line in rows]
    if not rows or not all(found):
        return []
    matrix = [_numbers(line, line.text.split()[1:]) for line in rows]

    def sums_to_one(axis: int) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.allclose(np.sum(matrix, axis=axis), 1, atol=0.02)

    letters = sorted(line.text[0].upper() for line in rows)
    has_a_row_per_base = letters == list(BASES) and sums_to_one(axis=0)
    return matrix if sums_to_one(axis=1) and not has_a_row_per_base else []


def _plain_matrix(rows: list[_Line], rows_are_positions: bool) -> list[np.ndarray]:
    labels = [_BASE_ROW.fullmatch(line.text) for line in rows]
    texts = [label[2] if label else line.text for label, line in zip(labels, rows, strict=True)]
    table = [re.sub(r"[\[\]|]", " ", text).split() for text in texts]
    n_fields = len(table[0])
    matrix = np.array([_numbers(line, fields, n_fields) for line, fields in zip(rows, table, strict=True)])
    if any(labels):
        letters = [label[1] if label else "?" for label in labels]
        return list(matrix[_base_order(rows[0], letters)].T)
    return list(matrix if rows_are_positions else positions_first(matrix))


def positions_first(matrix: np.ndarray) -> np.ndarray:
    """Turn a matrix with a row for each base. If it is 4 × 4, positions are the side whose totals are more alike."""
    if matrix.shape == (4, 4):
        with np.errstate(over="ignore", invalid="ignore"):
            return matrix if np.ptp(matrix.sum(axis=1)) < np.ptp(matrix.sum(axis=0)) else matrix.T
    return matrix.T if len(matrix) == len(BASES) else matrix
