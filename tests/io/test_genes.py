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
