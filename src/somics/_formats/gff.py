"""The genes of a GTF or GFF3 file.

A whole annotation has millions of lines, of which one in fifty is a gene, so the others are passed over unparsed.
"""

import re
from urllib.parse import unquote

import pandas as pd

from somics._formats.tables import FilePath, line_error, open_text

_RECORD = re.compile(r"(?:[^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[.012]\t")
_GTF_ATTRIBUTE = re.compile(r'(?<!\w)(\w+) +(?:"([^"]*)"|([^\s;]+))')
_GFF3_START = re.compile(r"\s*[\w.-]+=")
_KEYS = {
    "gene_id": ("gene_id", "geneID", "ID"),
    "gene_name": ("gene_name", "gene_symbol", "gene", "Name"),
    "biotype": ("gene_type", "gene_biotype", "biotype"),
    "transcript": ("transcript_id",),
}


def is_gene_type(feature: str) -> bool:
    """Whether a feature type is a whole gene: `gene`, `pseudogene`, Ensembl's `ncRNA_gene` and the like."""
    return feature.endswith("gene")


def is_gff(lines: list[str]) -> bool:
    """Whether these first lines of a file are GTF or GFF3."""
    return any(_RECORD.match(line) or line.startswith("##gff-version") for line in lines)


def read_gff(path: FilePath) -> pd.DataFrame:
    """Return the gene lines, and the parts of genes that have none, as text indexed by line number.

    The columns are `chrom`, `start`, `end` (1-based, inclusive), `strand`, `is_gene` and those of `_KEYS`.
    """
    rows = {}
    this_gene = None  # the attribute that marks a GTF line as part of the last gene
    with open_text(path) as handle:
        for number, line in enumerate(handle, 1):
            fields = line.split("\t", 8)
            if len(fields) < 9 or line[0] == "#":
                if line.startswith(("##FASTA", ">")):
                    break
                if line.strip() and not line.startswith(("#", "track ", "browser ")):
                    raise line_error(path, number, f"GTF and GFF3 have 9 columns between tabs, not {len(fields)}")
                continue
            chrom, _, feature, start, end, _, strand, _, text = fields
            is_gene = is_gene_type(feature)
            if (this_gene and not is_gene and this_gene in text) or "Parent=" in text:
                continue
            is_gff3 = _GFF3_START.match(text)
            if is_gff3 and not (is_gene or feature.endswith(("RNA", "transcript"))):
                continue
            attributes = _gff3_attributes(text) if is_gff3 else _gtf_attributes(text)
            values = [next((attributes[key] for key in keys if attributes.get(key)), None) for keys in _KEYS.values()]
            rows[number] = (unquote(chrom), start, end, strand, is_gene, *values)
            if is_gene:
                this_gene = f'gene_id "{values[0]}"'
    table = pd.DataFrame(
        rows.values(), index=list(rows), columns=["chrom", "start", "end", "strand", "is_gene", *_KEYS]
    )
    table.attrs["source"] = str(path)
    return table


def _gtf_attributes(text: str) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _GTF_ATTRIBUTE.findall(text)}


def _gff3_attributes(text: str) -> dict[str, str]:
    pairs = (item.strip().partition("=") for item in text.split(";"))
    attributes = {key: unquote(value) for key, _, value in pairs}
    return attributes | {"ID": re.sub(r"^gene[-:]", "", attributes.get("ID", ""))}  # as RefSeq and Ensembl write it
