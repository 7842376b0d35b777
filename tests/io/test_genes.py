import gzip

import pandas as pd
import pytest

import somics as som
from support.samples import ANNOTATIONS, tabbed

EXPECTED = [["A", "chr1", 100, "+"], ["B", "chr1", 1999, "-"]]


def starts(genes):
    return genes[["gene_name", "chrom", "tss", "strand"]].to_numpy().tolist()


@pytest.fixture
def read(tmp_path):
    def read(text, name="genes.txt"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return som.io.read_genes(tmp_path / name)

    return read


@pytest.mark.parametrize("name", ANNOTATIONS)
def test_every_format_gives_the_same_tss(read, name):
    genes = read(ANNOTATIONS[name], name)
    assert starts(genes) == EXPECTED
    pd.testing.assert_frame_equal(read("\ufeff" + ANNOTATIONS[name].replace("\n", "\r\n"), "genes.gz"), genes)
    pd.testing.assert_frame_equal(som.io.read_genes(genes), genes)


def test_ids_and_biotypes(read):
    genes = read(ANNOTATIONS["ensembl.gff3"])
    assert genes[["gene_id", "biotype"]].to_numpy().tolist() == [["G1", "protein_coding"], ["G2", "lncRNA"]]


@pytest.mark.parametrize("name", ["gencode.gtf", "ucsc.gtf", "six.bed"])
def test_pyranges(tmp_path, name):
    import pyranges1 as pr

    (tmp_path / name).write_text(ANNOTATIONS[name].replace("track name=genes\n", ""))
    ranges = (pr.read_bed if name.endswith("bed") else pr.read_gtf)(tmp_path / name)
    assert starts(som.io.read_genes(ranges)) == EXPECTED


def test_distant_transcripts_of_one_name_are_separate_loci(read):
    lines = [f"A|T|{chrom}|+|{start}|{start + 9}|0|0|1|0,|9," for chrom, start in [(1, 5), (2, 5)]]
    genes = read(tabbed(*lines, "A|U|1|+|900000|900009|0|0|1|0,|9,"))
    assert genes[["chrom", "tss"]].to_numpy().tolist() == [["1", 5], ["1", 900_000], ["2", 5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ANNOTATIONS["gencode.gtf"] + "chr1\tx\tgene\n", "line 5: .* 9 columns"),
        (ANNOTATIONS["gencode.gtf"].replace("1001", "x"), "line 4: 'x' is not a whole number"),
        (ANNOTATIONS["five.bed"].replace("2000", "20"), "line 2: '20' is an end before"),
        (ANNOTATIONS["tss.csv"].replace(";-", ";up"), "line 5: 'up' is not a strand"),
        (tabbed("chr1|100|500|A"), "line 1: .* BED with a strand"),
        (tabbed("chr1|100|500|A|0|."), "line 1: no gene has both"),
        ("gene,chrom,tss\nA,1,5\n", "needs a 'strand'"),
        ("", "line 1"),
    ],
)
def test_errors_name_file_and_line(read, text, message):
    with pytest.raises(ValueError, match=rf"genes\.txt.*{message}"):
        read(text)


def test_public_dialects_agree_with_pyranges(data_dir):
    import pyranges1 as pr

    for path in sorted((data_dir / "annotation_dialects").iterdir()):
        ranges = pd.DataFrame((pr.read_gff3 if "gff3" in path.name else pr.read_gtf)(path))
        is_gene = ranges["Feature"] == "gene"
        if not is_gene.any():
            ranges = ranges.groupby("gene_id", sort=False).agg({"Start": "min", "End": "max", "Strand": "first"})
        spans = ranges[is_gene] if is_gene.any() else ranges
        expected = spans["Start"].where(spans["Strand"] == "+", spans["End"] - 1)
        assert som.io.read_genes(path)["tss"].tolist() == expected.tolist(), path.name


def test_public_tables_agree_on_both_strands(data_dir):
    ensembl, flat, great, bed = (
        som.io.read_genes(data_dir / "annotation" / name).drop_duplicates("gene_name").set_index("gene_name")
        for name in (
            "ensembl_genes.GRCm38.tsv.gz",
            "mm10.refFlat.gz",
            "GREATv4.genes.mm10.tsv.gz",
            "mm10_genes.5col.bed.gz",
        )
    )
    for other, expected in [(flat, [0, 0]), (bed, [0, 0]), (great, [0, 1])]:  # GREAT gives the end of a reverse gene
        offset = (other["tss"] - ensembl["tss"]).dropna()
        assert [offset[ensembl["strand"][offset.index] == strand].mode()[0] for strand in "+-"] == expected


@pytest.mark.parametrize(
    "text",
    [
        "seqnames,start,end,strand,gene_name,type\n1,101,300,+,A,exon\n1,801,900,+,A,exon\n1,1,9,-,B,exon\n1,51,60,-,B,CDS",
        "chrom,start,end,strand,gene_name,tx_id\n1,100,300,+,A,T1\n1,800,900,+,A,T1\n1,0,9,-,B,T2\n1,50,60,-,B,T3",
        "chrom,start,end,strand,gene,type\n1,100,900,+,A,protein_coding\n1,0,60,-,B,pseudogene",
        "Chromosome,Start,Strand,Gene,Transcript_type\n1,100,1,A,protein_coding\n1,59,-1,B,lncRNA",
    ],
    ids=["exons of R", "transcripts", "type is the biotype", "pycistarget"],
)
def test_tables_give_a_tss_for_each_gene(read, text):
    assert starts(read(text)) == [["A", "1", 100, "+"], ["B", "1", 59, "-"]]


@pytest.mark.parametrize(
    "text",
    [
        tabbed("1|x|gene|101|900|.|-|.|ID=G1;Name=G1;symbol=A;locus_type=lncRNA"),
        tabbed("1|x|gene|101|900|.|-|.|ID=Gene:G1;Name=G1;locus=A;biotype=lncRNA"),
        tabbed("Chromosome|Start|End|Strand|Gene|Transcription_Start_Site|Transcript_type", "1|101|900|-|A|900|lncRNA"),
    ],
    ids=["Araport", "WormBase", "SCENIC+"],
)
def test_symbols_and_biotypes_under_other_names(read, text):
    assert read(text)[["gene_name", "tss", "biotype"]].to_numpy().tolist() == [["A", 899, "lncRNA"]]


def test_transcripts_whose_exons_are_interleaved(read):
    exons = [(101, "A", "T1"), (301, "B", "T2"), (500_001, "A", "T1"), (500_101, "B", "T2")]
    lines = [f'1|x|exon|{at}|{at + 9}|.|-|.|transcript_id "{tx}"; gene_id "{gene}";' for at, gene, tx in exons]
    assert read(tabbed(*lines))["tss"].tolist() == [500_009, 500_109]


def test_unknown_columns_are_shown_and_can_be_named(read, tmp_path):
    with pytest.raises(ValueError, match=r"It has 'scaffold', 'left', 'right', 'hugo', 'dir'.*columns="):
        read("scaffold,left,right,hugo,dir\nchr1,101,500,A,+\nchr1,1001,2000,B,-\n")
    columns = {"chrom": "scaffold", "start": "left", "end": "right", "gene_name": "hugo", "strand": "dir"}
    assert starts(som.io.read_genes(tmp_path / "genes.txt", columns=columns, zero_based=False)) == EXPECTED
    with pytest.raises(ValueError, match="needs a 'end' column"):  # so `start` is not the TSS of a reverse gene
        read("chrom,start,tx_stop,gene,strand\nchr1,1000,2000,B,-\n")
