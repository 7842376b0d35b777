"""Gene annotations, in the forms that genome databases and tools write them."""

import pandas as pd

from somics._core.messages import examples, warn
from somics._formats.builds import refuse_build_name
from somics._formats.gff import is_gene_type, is_gff, read_gff
from somics._formats.headers import ColumnMap, Only, find_first_row, find_header, missing_columns
from somics._formats.intervals import CHROM, END, FROM_ONE, START, to_intervals
from somics._formats.tables import TEXT, Table, no_header_error, read_fields, read_table, refuse_rows, to_integers
from somics._formats.text_files import FilePath, head_lines, line_error

_COLUMNS = ["gene_id", "gene_name", "chrom", "start", "end", "strand", "tss", "biotype"]
_REQUIRED = {"chrom": CHROM}
_OPTIONAL = {
    "gene_id": ["gene ids", "ensembl gene id", "ensembl id", "gene stable id", "id"],
    "gene_name": ["gene symbol", "symbol", "external gene name", "hgnc symbol", "mgi symbol", "gene", "name2", "name"],
    "start": [*START, "txStart", "gene start (bp)", "gene start", "start position"],
    "end": [*END, "txEnd", "gene end (bp)", "gene end", "end position"],
    "tss": ["transcription start site (TSS)", "transcription start site", "pos", "position"],
    "strand": [],
    "biotype": ["gene type", "gene biotype", "locus type", "transcript type", "transcript biotype", "tx biotype"],
    "feature": ["type", "feature type"],
    "transcript": ["transcript id", "tx id", "tx name", "transcript stable id", "ensembl transcript id"],
    # Only whether one of these is there counts: the rows are then transcripts or exons.
    "of_parts": Only(["txStart", "exon id", "exon number", "exon rank"]),
    **FROM_ONE,
}
_FEATURE_TYPES = ["gene", "transcript", "mRNA", "exon", "CDS", "cds"]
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


def read_genes(source: Table, *, columns: ColumnMap = None, zero_based: bool | None = None) -> pd.DataFrame:
    """Read a gene annotation: one row per locus, with its transcription start site (TSS).

    Parameters
    ----------
    source
        A GTF, GFF3, BED or refFlat file, or a table of genes or TSSs such as GREAT's or BioMart's, each possibly
        gzipped; or a DataFrame or PyRanges with such columns. The format is told from the content.
    columns
        What a table calls ``chrom``, ``start``, ``end``, ``tss``, ``strand``, ``gene_name``, ``gene_id``, ``biotype``,
        ``feature`` or ``transcript``, if not by a usual name: ``{"gene_name": "hugo"}``.
    zero_based
        Whether positions count from 0. By default GTF, GFF3 and the tables of BioMart and R count from 1.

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
    >>> mdata = som.datasets.simulate(directory=".")
    >>> genes = som.io.read_genes("genes.gtf")
    >>> first_chromosome = genes[genes["chrom"] == "chr1"]
    """
    refuse_build_name(source, "annotation")
    table = _read(source, columns)
    name = table.attrs["source"]
    if table.empty:
        raise ValueError(f"{name} holds no genes.")
    genes = _without_unusable(_placed(table, zero_based).join(_named(table)), name)
    if "is_gene" in table:
        is_gene = table["is_gene"][genes.index]
        parts = genes[~is_gene & ~genes["gene_id"].isin(genes["gene_id"][is_gene])]
        genes = pd.concat([genes[is_gene], _assembled(parts)]) if len(parts) else genes[is_gene]
    genes = genes[_COLUMNS].reset_index(drop=True)
    genes.attrs = {}
    return genes


def _read(source: Table, columns: ColumnMap) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame) and not columns:
        lines = head_lines(source)
        if is_gff(lines):
            return read_gff(source).assign(from_one=True)
        if not find_header([line for line in lines if not line.startswith("# ")], _REQUIRED):
            return _read_headerless(source, lines)
    table = read_table(source, _REQUIRED, optional=_OPTIONAL, renamed=columns)
    return _with_kind_of_rows(_with_needed_columns(table))


def _with_needed_columns(table: pd.DataFrame) -> pd.DataFrame:
    header = (table.attrs["header"] or "").split("\t")
    # pycistarget calls the TSS `Start`. Beside a column that is not known, it could as well be the gene's left end.
    n_known = len(table.columns.difference([*FROM_ONE, "of_parts"]))
    if not {"end", "tss"} & set(table) and sum(map(bool, header)) <= n_known:
        table = table.rename(columns={"start": "tss"})
    name = "gene_id" if "gene_id" in table else "gene_name"
    place = ["tss"] if "tss" in table else ["start", "end"]
    if lacking := [column for column in (name, *place, "strand") if column not in table]:
        problem = missing_columns(header, {column: _OPTIONAL[column] for column in lacking})
        raise ValueError(f"{table.attrs['source']} needs a {lacking[0]!r} column: {problem}.")
    return table


def _with_kind_of_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of genes, or else mark rows of transcripts and exons, which have to be joined."""
    if "feature" in table:
        features = table["feature"].astype(TEXT).fillna("")
        if features.isin(_FEATURE_TYPES).any():
            is_gene = features.map(is_gene_type).astype(bool)
            return table[is_gene] if is_gene.any() else table.assign(is_gene=False)
        if "biotype" not in table and features.str.contains("protein.coding").any():  # `type` can mean either
            table = table.assign(biotype=features)
    if "of_parts" in table or ("transcript" in table and "tss" not in table):
        return table.assign(is_gene=False)
    return table


def _read_headerless(path: FilePath, lines: list[str]) -> pd.DataFrame:
    first = find_first_row(lines, 5)
    fields = read_fields(path, *first) if first else pd.DataFrame()
    for (strand, width), layout in _LAYOUTS.items():
        if fields.shape[1] < width:
            continue
        is_stranded = fields[strand].isin(["+", "-", "."])
        if is_stranded.mean() > 0.5 and is_stranded.iloc[0]:  # else the first row is an unknown header
            table = fields[[strand, *layout.values()]].set_axis(["strand", *layout], axis=1)
            table = table[~fields[0].str.startswith("#")]
            return table.assign(is_gene=False) if "transcript" in layout else table
    needed = _REQUIRED | {column: _OPTIONAL[column] for column in ("gene_name", "start", "end", "strand")}
    raise ValueError(f"{no_header_error(path, needed)} Nor is it GTF, GFF3, refFlat or BED with a strand.")


def _placed(table: pd.DataFrame, zero_based: bool | None) -> pd.DataFrame:
    """Return 0-based coordinates and the strand, which is missing where it is not known."""
    written = table["strand"].astype(TEXT)
    strand = written.map(_STRANDS).astype(TEXT)
    refuse_rows(
        table["strand"][strand.isna() & written.notna() & ~written.isin(_NO_STRAND)], "is not a strand; use + or -"
    )
    refuse_rows(table["chrom"][table["chrom"].isna()], "is not a contig")
    reverse = strand == "-"
    if zero_based is None:
        zero_based = "from_one" not in table and not _has_tss_on_end(table[reverse])
    offset = 0 if zero_based else 1

    if {"start", "end"} <= set(table):
        genes = to_intervals(table, zero_based=zero_based)
    else:
        after_tss = to_integers(table["tss"]) - offset + 1
        genes = to_intervals(table.assign(start=table["tss"], end=after_tss), zero_based=zero_based)
    first_base = genes["start"].mask(reverse, genes["end"] - 1)
    tss = to_integers(table["tss"]) - offset if "tss" in table else first_base
    is_single_base = genes["end"] - genes["start"] == 1  # which is the TSS on either strand
    return genes.assign(strand=strand.mask(strand.isna() & is_single_base, "+"), tss=tss)


def _has_tss_on_end(reverse: pd.DataFrame) -> bool:
    """Whether reverse genes start at `end`. A TSS lies inside its gene, so such a table counts from 1."""
    if not {"start", "end", "tss"} <= set(reverse):
        return False
    return bool((to_integers(reverse["tss"]) == to_integers(reverse["end"])).any())


def _named(table: pd.DataFrame) -> pd.DataFrame:
    names = table.reindex(columns=["gene_id", "gene_name", "biotype", "transcript"]).astype(TEXT)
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
    transcripts["gene"] = transcripts.groupby(gene, sort=False).ngroup()
    transcripts = transcripts.sort_values(["gene", "start"])
    # How far the gene's earlier transcripts reach; missing for its first, which so starts a locus.
    farthest_end = transcripts.groupby("gene")["end"].cummax()
    reached = farthest_end.groupby(transcripts["gene"]).shift()
    locus = (~(transcripts["start"] <= reached + _LOCUS_GAP)).cumsum()
    loci = transcripts.groupby(locus).agg(dict.fromkeys(gene, "first") | span)
    return loci.assign(tss=loci["start"].mask(loci["strand"] == "-", loci["end"] - 1))
