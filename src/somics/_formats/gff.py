"""The genes of a GTF or GFF3 file.

A whole annotation has millions of lines, of which one in fifty is a gene, so the others are passed over unparsed.
Where genes have no lines of their own, only the first line of each transcript is parsed.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from urllib.parse import unquote

import pandas as pd

from somics._core.parallel import progress
from somics._formats.text_files import FilePath, is_comment, line_error, open_text

_RECORD = re.compile(r"(?:[^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[.012]\t")
_GTF_ATTRIBUTE = re.compile(r'(?<!\w)(\w+) +(?:"([^"]*)"|([^\s;]+))')
_GENE_ID = re.compile(r'gene_id(?<!\wgene_id) +"?([^";\n]*)')  # the word first, which makes the search quick
_TRANSCRIPT_ID = re.compile(r'transcript_id(?<!\wtranscript_id) +"?([^";\n]*)')
_GFF3_START = re.compile(r"\s*[\w.-]+=")
_BATCH_CHARACTERS = 2**18
_NO_IDS = "\n\n"  # no line starts with it
# The attributes that hold each column, best first. Araport and WormBase repeat the id under `Name`.
_KEYS = {
    "gene_id": ("gene_id", "geneID", "ID"),
    "gene_name": ("gene_name", "gene_symbol", "symbol", "gene", "locus", "Name"),
    "biotype": ("gene_type", "gene_biotype", "biotype", "locus_type"),
    "transcript": ("transcript_id",),
}


@dataclass(slots=True)
class _Span:
    """A gene, or a transcript as far as it has been read."""

    line: int
    chrom: str
    start: int
    end: int
    strand: str
    is_gene: bool
    names: list[str | None]


def is_gene_type(feature: str) -> bool:
    """Whether a feature type is a whole gene: `gene`, `pseudogene`, Ensembl's `ncRNA_gene` and the like."""
    return feature.endswith("gene")


def is_gff(lines: list[str]) -> bool:
    """Whether these first lines of a file are GTF or GFF3."""
    return any(_RECORD.match(line) or line.startswith("##gff-version") for line in lines)


def read_gff(path: FilePath) -> pd.DataFrame:
    """Return the genes, and the transcripts of genes that have no line, indexed by line number.

    The columns are `chrom`, `start`, `end` (1-based, inclusive), `strand`, `is_gene` and those of `_KEYS`.
    """
    spans: dict[object, _Span] = {}
    genes_with_a_line: set[str] = set()
    # Lines of one transcript follow each other and begin their attributes alike, which spares most of them the search.
    ids = _NO_IDS
    place = None
    span = None
    for number, fields in _records(path):
        chrom, _, feature, start, end, _, strand, _, text = fields
        if "Parent=" in text:
            continue
        is_gene = is_gene_type(feature)
        if is_gene or not text.startswith(ids) or place != (chrom, strand):
            key, ids = _key_of(fields, number, genes_with_a_line)
            place = (chrom, strand)
            span = spans.get(key)
            if key is not None and span is None:
                span = spans[key] = _Span(
                    number, unquote(chrom), sys.maxsize, -sys.maxsize, strand, is_gene, _names(text)
                )
        if span is None:
            continue

        try:
            first = int(start)
            last = int(end)
        except ValueError:
            first = _position(start, path, number)
            last = _position(end, path, number)
        if first < span.start:
            span.start = first
        if last > span.end:
            span.end = last

    rows = [(span.chrom, span.start, span.end, span.strand, span.is_gene, *span.names) for span in spans.values()]
    line_numbers = [span.line for span in spans.values()]
    table = pd.DataFrame(rows, index=line_numbers, columns=["chrom", "start", "end", "strand", "is_gene", *_KEYS])
    table.attrs["source"] = str(path)
    return table


def _key_of(fields: list[str], number: int, genes_with_a_line: set[str]) -> tuple[object, str]:
    """Return what a line belongs to, or None to pass it over, and the start of its attributes that decides this."""
    chrom, _, feature, _, _, _, strand, _, text = fields
    gene_id = _GENE_ID.search(text)
    if is_gene_type(feature):
        genes_with_a_line.update(gene_id.groups() if gene_id else ())
        return number, _NO_IDS
    if not gene_id:
        is_part = _GFF3_START.match(text) and not feature.endswith(("RNA", "transcript"))
        return None if is_part else number, _NO_IDS
    if gene_id[1] in genes_with_a_line:
        return None, text[: gene_id.end() + 1]
    transcript_id = _TRANSCRIPT_ID.search(text)
    if not transcript_id:
        return (chrom, strand, gene_id[1], None), _NO_IDS
    end_of_ids = max(gene_id.end(), transcript_id.end()) + 1
    return (chrom, strand, gene_id[1], transcript_id[1]), text[:end_of_ids]


def _records(path: FilePath) -> Iterator[tuple[int, list[str]]]:
    with open_text(path) as handle:
        batches = progress(iter(lambda: handle.readlines(_BATCH_CHARACTERS), []), "Reading genes")
        for number, line in enumerate(chain.from_iterable(batches), 1):
            fields = line.split("\t", 8)
            if len(fields) == 9 and line[0] != "#" and not line.isspace():
                yield number, fields
            elif line.startswith(("##FASTA", ">")):
                return
            elif line.strip() and not is_comment(line):
                raise line_error(path, number, f"GTF and GFF3 have 9 columns between tabs, not {len(fields)}")


def _position(text: str, path: FilePath, number: int) -> int:
    if not re.fullmatch(r"\d{1,12}|\d(?:\.\d+)?e\+0\d", text, re.ASCII):  # R writes 100000 as 1e+05
        raise line_error(path, number, f"{text[:80]!r} is not a whole number")
    return int(float(text))


def _names(text: str) -> list[str | None]:
    attributes = _gff3_attributes(text) if _GFF3_START.match(text) else _gtf_attributes(text)
    return [next((attributes[key] for key in keys if attributes.get(key)), None) for keys in _KEYS.values()]


def _gtf_attributes(text: str) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _GTF_ATTRIBUTE.findall(text)}


def _gff3_attributes(text: str) -> dict[str, str]:
    pairs = (item.strip().partition("=") for item in text.split(";"))
    attributes = {key: unquote(value) for key, _, value in pairs}
    # RefSeq, Ensembl and WormBase put the type before the id.
    return attributes | {"ID": re.sub(r"^[Gg]ene[-:]", "", attributes.get("ID", ""))}
