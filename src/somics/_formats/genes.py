"""Gene annotations, in the forms that genome databases and tools write them."""

import numpy as np
import pandas as pd

from somics._core.messages import examples, warn
from somics._formats.gff import is_gene_type, is_gff, read_gff
from somics._formats.tables import (
    FilePath,
    find_first_row,
    find_header,
    head_lines,
    line_error,
    read_cells,
    read_table,
    refuse_rows,
    to_integers,
)

_COLUMNS = ["gene_id", "gene_name", "chrom", "start", "end", "strand", "tss", "biotype"]
_REQUIRED = {"chrom": ["chromosome", "chr", "seqnames", "seqname", "chromosome name", "chromosome/scaffold name"]}
_OPTIONAL = {
    "gene_id": ["gene ids", "ensembl gene id", "ensembl id", "gene stable id", "id"],
    "gene_name": ["gene symbol", "symbol", "external gene name", "hgnc symbol", "mgi symbol", "gene", "name2", "name"],
    "start": ["chromStart", "txStart", "gene start (bp)", "gene start", "start position"],
    "end": ["chromEnd", "txEnd", "gene end (bp)", "gene end", "end position", "stop"],
    "tss": ["transcription start site (TSS)", "transcription start site", "pos", "position"],
    "strand": [],
    "biotype": ["gene type", "gene biotype"],
    "feature": [],
    "transcript": ["transcript id"],
    # Only whether these are there counts: UCSC's tables list transcripts, and BioMart and R count from 1.
    "of_transcripts": ["txStart"],
    "from_one": ["gene start (bp)", "start position", "transcription start site (TSS)", "seqnames", "seqname"],
}
# Files without a header, by the position of the strand and the least number of columns.
_LAYOUTS = {
    (5, 6): {"chrom": 0, "start": 1, "end": 2, "gene_name": 3},  # BED6 and wider
    (4, 5): {"chrom": 0, "start": 1, "end": 2, "gene_name": 3},  # BED without a score
    (3, 16): {"transcript": 1, "chrom": 2, "start": 4, "end": 5, "gene_name": 12},  # UCSC's refGene.txt
    (3, 11): {"gene_name": 0, "transcript": 1, "chrom": 2, "start": 4, "end": 5},  # refFlat
    (3, 5): {"gene_id": 0, "chrom": 1, "tss": 2, "gene_name": 4},  # GREAT
}
_STRANDS = {"+": "+", "1": "+", "+1": "+", "1.0": "+", "-": "-", "-1": "-", "-1.0": "-", "−": "-"}
_NO_STRAND = [".", "?", "*", "0"]
_LOCUS_GAP = 100_000  # transcripts of one name that lie farther apart are copies of the gene


def read_genes(source: FilePath | pd.DataFrame) -> pd.DataFrame:
    """Read a gene annotation: one row per locus, with its transcription start site (TSS).

    Parameters
    ----------
    source
        A GTF, GFF3, BED or refFlat file, or a table of genes or TSSs such as GREAT's or BioMart's, each possibly
        gzipped; or a DataFrame or PyRanges with such columns. The format is told from the content.

    Returns
    -------
    A frame with 0-based, half-open coordinates. Neither ids nor names need be unique.

    ``gene_id``, ``gene_name``
        Where the source has only one of them, it fills both.
    ``chrom``, ``start``, ``end``, ``strand``
        The gene's span. Without gene lines it is the span of the gene's transcripts.
    ``tss``
        The first transcribed base: ``start`` on the ``+`` strand and ``end - 1`` on the ``-`` strand.
    ``biotype``
        Such as ``protein_coding``; missing where the source has none.

    Examples
    --------
    >>> genes = som.io.read_genes("gencode.v44.annotation.gtf.gz")  # doctest: +SKIP
    >>> som.tl.link(mdata, genes[genes["biotype"] == "protein_coding"])  # doctest: +SKIP
    """
    table = _read(source)
    name = table.attrs["source"]
    if table.empty:
        raise ValueError(f"{name} holds no genes.")
    if not {"gene_id", "gene_name"} & set(table) or not ("tss" in table or {"start", "end"} <= set(table)):
        raise ValueError(f"{name} needs a 'gene_name' or 'gene_id' column, and 'tss' or both 'start' and 'end'.")
    genes = _placed(table).join(_named(table))
    genes = _without_unusable(genes, name)
    if "is_gene" in table:
        is_gene = table["is_gene"][genes.index]
        parts = genes[~is_gene & ~genes["gene_id"].isin(genes["gene_id"][is_gene])]
        genes = pd.concat([genes[is_gene], _assembled(parts)])
    genes = genes[_COLUMNS].reset_index(drop=True)
    genes.attrs = {}
    return genes


def _read(source: FilePath | pd.DataFrame) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        lines = head_lines(source)
        if is_gff(lines):
            return read_gff(source).assign(from_one=True)
        if not find_header([line for line in lines if not line.startswith("# ")], _REQUIRED):
            return _read_headerless(source, lines)
    table = read_table(source, _REQUIRED, optional=_OPTIONAL)
    if "feature" in table:
        is_gene = table["feature"].astype(str).map(is_gene_type, na_action="ignore").eq(True)
        return table[is_gene] if is_gene.any() else table.assign(is_gene=False)
    return table.assign(is_gene=False) if "of_transcripts" in table else table


def _read_headerless(path: FilePath, lines: list[str]) -> pd.DataFrame:
    first = find_first_row(lines, 5)
    cells = read_cells(path, *first) if first else pd.DataFrame()
    for (strand, width), layout in _LAYOUTS.items():
        if cells.shape[1] >= width and cells[strand].isin(["+", "-", "."]).mean() > 0.5:
            table = cells[[strand, *layout.values()]].set_axis(["strand", *layout], axis=1)
            table = table[~cells[0].str.startswith("#")]
            return table.assign(is_gene=False) if "transcript" in layout else table
    raise line_error(
        path,
        first[0] + 1 if first else 1,
        "this is not GTF, GFF3, refFlat, BED with a strand, or a table with gene_name, chrom, tss and strand",
    )


def _placed(table: pd.DataFrame) -> pd.DataFrame:
    """Return 0-based coordinates and the strand, which is missing where it is not known."""
    if "strand" not in table:
        raise ValueError(f"{table.attrs['source']} needs a 'strand' column, to tell where genes start and point.")
    strand = table["strand"].astype(str).map(_STRANDS)
    unread = strand.isna() & table["strand"].notna() & ~table["strand"].astype(str).isin(_NO_STRAND)
    refuse_rows(table["strand"][unread], "is not a strand; use + or -")
    refuse_rows(table["chrom"][table["chrom"].isna()], "is not a contig")
    given = {column: to_integers(table[column]) for column in ("start", "end", "tss") if column in table}
    reverse = strand == "-"
    # A TSS lies inside its gene, so a table that puts it on `end` counts from 1.
    ends_inside = len(given) == 3 and reverse.any() and given["tss"][reverse].equals(given["end"][reverse])
    offset = int("from_one" in table or ends_inside)
    if "start" in given and "end" in given:
        start, end = given["start"] - offset, given["end"]
        refuse_rows(table["end"][end < start], "is an end before its start")
        end = np.maximum(end, start + 1)
    else:
        start, end = given["tss"] - offset, given["tss"] - offset + 1
    refuse_rows(table["start" if "start" in given else "tss"][start < 0], "is before the start of the contig")
    tss = given["tss"] - offset if "tss" in given else start.mask(reverse, end - 1)
    strand = strand.mask(strand.isna() & (end - start == 1), "+")  # a single base is the TSS either way
    return pd.DataFrame(
        {"chrom": table["chrom"].astype(str), "start": start, "end": end, "strand": strand.astype(str), "tss": tss}
    )


def _named(table: pd.DataFrame) -> pd.DataFrame:
    names = table.reindex(columns=["gene_id", "gene_name", "biotype", "transcript"]).astype(str)
    names = names.mask(names.isin(["", "."]))
    return names.assign(
        gene_id=names["gene_id"].fillna(names["gene_name"]), gene_name=names["gene_name"].fillna(names["gene_id"])
    )


def _without_unusable(genes: pd.DataFrame, source: str) -> pd.DataFrame:
    unusable = genes["gene_id"].isna() | genes["strand"].isna()
    if unusable.all():
        raise line_error(source, genes.index[0], "no gene has both a name and a strand")
    if unusable.any():
        warn(f"{source}: left out genes without a name or a strand: lines {examples(genes.index[unusable])}.")
    return genes[~unusable]


def _assembled(parts: pd.DataFrame) -> pd.DataFrame:
    """Join exons to transcripts, and neighbouring transcripts of one gene to a locus."""
    gene = ["gene_id", "chrom", "strand"]
    span = {"start": "min", "end": "max", "gene_name": "first", "biotype": "first"}
    transcripts = parts.groupby([*gene, "transcript"], sort=False, dropna=False).agg(span).reset_index()
    transcripts = transcripts.assign(gene=transcripts.groupby(gene, sort=False).ngroup()).sort_values(["gene", "start"])
    reached = transcripts.groupby("gene")["end"].cummax().groupby(transcripts["gene"]).shift()
    locus = (~(transcripts["start"] <= reached + _LOCUS_GAP)).cumsum()
    loci = transcripts.groupby(locus).agg(dict.fromkeys(gene, "first") | span)
    return loci.assign(tss=loci["start"].mask(loci["strand"] == "-", loci["end"] - 1))
