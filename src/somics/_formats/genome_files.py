"""FASTA and 2bit files as named sequences. Nothing is ever written beside them."""

import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from somics._core.parallel import progress
from somics._formats.builds import refuse_build_name
from somics._formats.text_files import FilePath, is_gzipped, line_error, open_bytes

type Genome = FilePath | Mapping[str, Any]
type Record = Any  # a sequence with a length, whose slices may be read on demand

_BLOCK_BYTES = 2**22
_BATCH_BASES = 2**25
_WHITESPACE = b" \t\r\n"
_HEADER = re.compile(rb">[ \t]*(\S*)[^\r\n]*")  # the first word is the name
_FIRST_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|[;#][^\n]*\n)*+")


def read_letters(record: Record, start: int, end: int) -> bytes:
    """Return the letters from a start to an end, 0-based and half-open."""
    part = record[start:end]
    return part if isinstance(part, bytes) else str(getattr(part, "seq", part)).encode("ascii", "replace")


def record_batches(genome: Genome) -> Iterator[dict[str, Record]]:
    """Yield all records by name: at once if they can be looked up, else a few at a time, to bound the memory.

    A batch can be read until the next is asked for.
    """
    if not isinstance(genome, str | PathLike):
        if not hasattr(genome, "keys"):
            raise TypeError(f"genome must be a FASTA or 2bit file or a dict of sequences, not {type(genome).__name__}.")
        yield _sliced(genome)
        return
    refuse_build_name(genome, "genome")
    path = Path(genome).expanduser()
    if path.suffix.lower() == ".2bit":
        yield from _two_bit(path)
    elif _has_index(path):
        from pyfaidx import Fasta

        with Fasta(path, as_raw=True, build_index=False, rebuild=False) as fasta:
            yield _sliced(fasta)
    else:
        yield from _streamed(path)


def _sliced(sequences: Any) -> dict[str, Record]:
    return {str(name): sequences[name] for name in sequences.keys()}  # noqa: SIM118  # pyfaidx iterates values


def _two_bit(path: Path) -> Iterator[dict[str, Record]]:
    from Bio.SeqIO.TwoBitIO import TwoBitIterator

    with path.open("rb") as handle:
        try:
            # Upper case drops the list of masked repeats, which each read would otherwise go through.
            sequences = {str(record.id): record.upper().seq for record in TwoBitIterator(handle)}
        except ValueError as error:
            raise ValueError(f"{path} is not a 2bit file, or not a whole one: {error}.") from None
        yield _sliced(sequences)


def _has_index(path: Path) -> bool:
    """Whether samtools' index is there, and is not older than the file."""
    if is_gzipped(path) and version("pyfaidx").startswith("0.8."):
        return False  # that version unpacks a contig from its start for each region, so one pass is faster
    indexes = [Path(f"{path}{suffix}") for suffix in ([".fai", ".gzi"] if is_gzipped(path) else [".fai"])]
    return all(index.is_file() and index.stat().st_mtime >= path.stat().st_mtime for index in indexes)


def _streamed(path: Path) -> Iterator[dict[str, Record]]:
    """Read the file once, which is many times faster than building an index, and works for plain gzip."""
    batch: dict[str, Record] = {}
    n_bases = 0
    checksums: dict[str, int] = {}
    with open_bytes(path) as handle:
        for name, sequence in _fasta_records(handle, path):
            checksum = hash((len(sequence), sequence[:_BLOCK_BYTES].upper()))
            if checksums.setdefault(name, checksum) != checksum:
                raise ValueError(f"{path} holds different sequences under the name {name!r}.")
            batch[name] = sequence
            n_bases += len(sequence)
            if n_bases >= _BATCH_BASES:
                yield batch
                batch = {}
                n_bases = 0
    yield batch


def _fasta_records(handle: BinaryIO, path: Path) -> Iterator[tuple[str, bytes]]:
    blocks = iter(lambda: handle.read(_BLOCK_BYTES) + handle.readline(_BLOCK_BYTES), b"")  # no header is cut in two
    name = None
    parts: list[bytes] = []
    for block in progress(blocks, "Reading the genome"):
        if name is None:
            preamble = _FIRST_HEADER.match(block)[0]  # type: ignore[index]  # it can match nothing
            block = block.removeprefix(preamble)
            if not block.startswith(b">"):
                problem = "a FASTA file starts with '>'. Name a gzipped file *.gz and a 2bit file *.2bit"
                raise line_error(path, preamble.count(b"\n") + 1, problem)
        continued, *pieces = _HEADER.split(block)
        parts.append(continued.translate(None, _WHITESPACE))
        for header, text in zip(pieces[::2], pieces[1::2], strict=True):
            if name is not None:
                yield name, b"".join(parts)
            name = header.decode(errors="replace")
            parts = [text.translate(None, _WHITESPACE)]
    if name is None:
        raise line_error(path, 1, "the file is empty")
    yield name, b"".join(parts)
