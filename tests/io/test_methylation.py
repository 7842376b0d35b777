import gzip
import warnings

import numpy as np
import pandas as pd
import pybigtools
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import somics as som
from somics._formats import site_files
from support.tensor import observed

# cell → (chromosome, 1-based position, methylated reads, unmethylated reads)
CALLS = {
    "a": [("chr2", 7, 1, 3), ("chr1", 100, 0, 2), ("chr1", 101, 1, 0)],
    "b": [("chr1", 100, 2, 2), ("chr1", 900, 0, 1)],
}
SITES = ["chr1:99-100", "chr1:100-101", "chr1:899-900", "chr2:6-7"]
SIGNED = [[-1, 1, np.nan, -0.5], [0, np.nan, -1, np.nan]]
TRACK = "track type=bedGraph\n"
DIALECTS = {
    ".bismark.cov.gz": ("", lambda c, p, m, u: f"{c}\t{p}\t{p}\t{100 * m / (m + u)}\t{m}\t{u}"),
    ".bismark.zero.cov": ("", lambda c, p, m, u: f"{c}\t{p - 1}\t{p}\t{100 * m / (m + u)}\t{m}\t{u}"),
    ".bedGraph.gz": (TRACK, lambda c, p, m, u: f"{c}\t{p - 1}\t{p}\t{100 * m / (m + u)}"),
    ".bg": ("", lambda c, p, m, u: f"{c} {p - 1} {p} {m / (m + u)}"),
    ".txt": (TRACK, lambda c, p, m, u: f"{c}\t{p - 1}\t{p}\t{100 * m // (m + u)}\t{m}\t{u}"),
    ".csv": ("\ufeffchr;start;end;%;M;U\r\n", lambda c, p, m, u: f"{c};{p};{p};0,5;{m};{u}\r\n;;;;;\r"),
}


def write(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def write_cells(folder, suffix, calls=CALLS):
    header, row = DIALECTS[suffix]
    texts = {cell: header + "".join(row(*call) + "\n" for call in calls[cell]) for cell in calls}
    return [write(folder / f"{cell}{suffix}", text) for cell, text in texts.items()]


@pytest.mark.parametrize("suffix", DIALECTS)
def test_every_dialect_gives_the_same_sites(tmp_path, suffix):
    adata = som.io.read_methylation(write_cells(tmp_path, suffix))
    pd.testing.assert_frame_equal(observed(adata), pd.DataFrame(SIGNED, index=["a", "b"], columns=SITES, dtype=float))
    assert adata.var.iloc[0].tolist() == ["chr1", 99, 100]
    adata.write(tmp_path / "met.h5ad")


def test_files_by_folder_pattern_or_dict(tmp_path):
    a, b = write_cells(tmp_path, ".bismark.cov.gz")
    write(tmp_path / "README.md", "notes")
    for source in (tmp_path, str(tmp_path / "*.cov.gz"), {"a": a, "b": b}):
        np.testing.assert_array_equal(observed(som.io.read_methylation(source)), SIGNED)
    with pytest.raises(FileNotFoundError, match="no methylation file"):
        som.io.read_methylation(tmp_path / "*.bed")
    write_cells(tmp_path, ".bedGraph.gz")
    with pytest.raises(ValueError, match="More than one file would be the cell 'a'"):
        som.io.read_methylation(tmp_path)


def test_contigs_are_text_and_their_spellings_are_matched(tmp_path):
    calls = {"a": [("1", 5, 1, 0), ("MT", 5, 1, 0)], "b": [("chr1", 5, 0, 1), ("chrM", 5, 0, 1), ("chrX", 5, 0, 1)]}
    adata = som.io.read_methylation(write_cells(tmp_path, ".bismark.cov.gz", calls))
    assert list(adata.var_names) == ["1:4-5", "MT:4-5", "chrX:4-5"]


def test_the_scale_is_told_from_all_files_together(tmp_path):
    paths = [write(tmp_path / "a.bg", "chr1\t0\t1\t1\n"), write(tmp_path / "b.bg", "chr1\t0\t1\t100\n")]
    np.testing.assert_allclose(som.io.read_methylation(paths).X.data, [-0.98, 1])


def test_ambiguous_scales_and_coordinates_are_asked_for(tmp_path):
    low = write(tmp_path / "a.bg", "chr1\t0\t1\t2\n")
    with pytest.raises(ValueError, match="scale='percent'"):
        som.io.read_methylation(low)
    assert som.io.read_methylation(low, scale="percent").X[0, 0] == pytest.approx(-0.96)

    row = "chr1\t10\t11\t100\t1\t0\n"
    with pytest.raises(ValueError, match="zero_based"):
        som.io.read_methylation(write(tmp_path / "a.cov", row))
    assert som.io.read_methylation(tmp_path / "a.cov", zero_based=True).var_names[0] == "chr1:10-11"
    assert som.io.read_methylation(write(tmp_path / "a.merged_CpG_evidence.cov", row)).var_names[0] == "chr1:9-11"


def test_sites_without_reads_and_empty_files_are_unobserved(tmp_path):
    write(tmp_path / "a.cov", "chr1\t5\t5\t0\t0\t0\nchr1\t6\t6\t0\t0\t1\n")
    write(tmp_path / "b.bedGraph", TRACK)
    with pytest.warns(UserWarning, match="No site is observed in the cells 'b'"):
        adata = som.io.read_methylation(tmp_path)
    np.testing.assert_array_equal(observed(adata), [[-1], [np.nan]])


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("chr1\tx\t9\t50", "whole number"),
        ("chr1\t9\t8\t50", "start before its end"),
        ("chr1\t8\t9\t150", "percent scale"),
        ("chr1\t8\t9\tinf", "percent scale"),
        ("chr1\t8\t9\thigh", "not a number"),
        ("chr1\t0\t1\t50", "listed twice"),
        ("chr1\t8\t9\t50\t1", "more cells"),
        ("chr1\t8", "whole number"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, problem):
    path = write(tmp_path / "a.bedGraph", f"{TRACK}chr1\t0\t1\t100\n{row}\n")
    with pytest.raises(ValueError, match=rf"a\.bedGraph, line 3: .*{problem}"):
        som.io.read_methylation(path)


@pytest.mark.parametrize("rates", [("0", "50", "75"), ("0", "0,5", "0,75"), ("-1", "0", "0.5")])
def test_long_tables_on_any_scale(tmp_path, rates):
    text = "Rates\r\n\r\nID;Rate;Sample\r\ng1;{};a\r\ng1;{};b\r\ng2;{};b\r\ng2;NA;a\r\n".format(*rates)
    adata = som.io.read_methylation(write(tmp_path / "long.csv", text))
    expected = pd.DataFrame([[-1.0, np.nan], [0, 0.5]], index=["a", "b"], columns=["g1", "g2"])
    pd.testing.assert_frame_equal(observed(adata), expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [("cell\tid\trate\n", "no row has"), ("id\tanno\trate\tN\ng1\tbody\t50\t2\n", "header names 'cell'")],
)
def test_a_long_table_without_rows_or_cells_is_refused(tmp_path, text, problem):
    with pytest.raises(ValueError, match=problem):
        som.io.read_methylation(write(tmp_path / "long.tsv", text))


def test_one_id_under_two_annotations_is_two_features():
    table = pd.DataFrame({"cell": "a", "id": "g1", "anno": ["promoter", "body"], "rate": [0, 100]})
    assert list(som.io.read_methylation(table).var_names) == ["promoter:g1", "body:g1"]
    with pytest.raises(ValueError, match="'g1' is listed twice for the cell 'a'"):
        som.io.read_methylation(table.drop(columns="anno"))


@pytest.mark.parametrize("context", ["met", "acc"])
def test_real_long_tables_equal_a_pivot(data_dir, context):
    path = data_dir / f"scnmt_partial/mcf7_long_format/{context}_CGI_promoter.tsv.gz"
    expected = pd.read_csv(path, sep="\t").pivot(index="sample", columns="id", values="rate") / 50 - 1
    found = observed(som.io.read_methylation(path))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    calls=st.lists(
        st.dictionaries(
            st.tuples(st.sampled_from(["1", "X", "NA", "GL000205.2"]), st.integers(1, 2**32)),
            st.tuples(st.integers(0, 9), st.integers(1, 9)),
            min_size=1,
        ),
        min_size=1,
        max_size=3,
    ),
    suffix=st.sampled_from([".bismark.cov.gz", ".bismark.zero.cov", ".bg", ".txt", ".csv"]),
)
def test_what_was_written_is_read(tmp_path_factory, calls, suffix):
    rows = {f"c{i}": [(*site, *reads) for site, reads in cell.items()] for i, cell in enumerate(calls)}
    adata = som.io.read_methylation(write_cells(tmp_path_factory.mktemp("cells"), suffix, rows))
    expected = {(cell, f"{c}:{p - 1}-{p}"): (m - u) / (m + u) for cell in rows for c, p, m, u in rows[cell]}
    assert observed(adata).stack().dropna().to_dict() == pytest.approx(expected, abs=1e-6)


CELLS = st.sampled_from(["chr1", "1", "5", "6", "100", "0.5", "-1", "", " ", "NA", "inf", '"', "1e30", "True", "\0"])
ROWS = st.lists(st.lists(CELLS, min_size=3, max_size=7).map("\t".join), max_size=4).map("\n".join)
STARTS = st.sampled_from(["", TRACK, "chr1\t1\t2\t50\n", "chr1\t1\t1\t50\t1\t1\n", "cell\tfeature\trate\n"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(start=STARTS, rest=st.binary(max_size=60) | ROWS.map(str.encode))
def test_any_bytes_give_a_result_or_name_the_line(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "any.bedGraph"
    path.write_bytes(start.encode() + rest)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            adata = som.io.read_methylation(path, scale="percent")
    except ValueError as error:
        assert f"{path}, line " in str(error)
    else:
        assert (np.abs(adata.X.data) <= 1).all()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.CpG_report.txt", "chr1|100|+|3|1|CG|CGA\nchr1|101|-|0|0|CG|CGT"),
        ("a.CX_report.txt.gz", "chr1|90|+|0|4|CHH|CAA\nchr1|100|+|3|1|CG|CGA"),
        ("allc_a.tsv.gz", "chr1|100|+|CGA|3|4|1\nchr1|105|-|CTT|0|4|1"),
        ("a.allc.tsv", "chr1|90|+|GCGA|0|4|1\nchr1|100|+|ACGA|3|4|1"),
        ("a.tsv.gz", "chr|pos|met_reads|nonmet_reads|rate\nchr1|100|3|1|1"),
        ("a.tsv", "chr|pos|rate\nchr1|100|75"),
        ("a.cov", "chr|start|end|percent|methylated|coverage\nchr1|100|100|75|3|4"),
        ("a.cov", "#chr|start|end|percent|unmethylated|methylated\nchr1|100|100|75|1|3"),
        ("a.cov", "chr1|100|100|75|3|4"),
    ],
)
def test_other_formats_give_the_cpg(tmp_path, name, text):
    adata = som.io.read_methylation(write(tmp_path / name, text.replace("|", "\t")))
    assert observed(adata).to_dict() == {"chr1:99-100": {"a": 0.5}}


def test_positions_with_thousands_separators(tmp_path):
    adata = som.io.read_methylation(write(tmp_path / "a.csv", "chr;pos;rate\nchr1;100;0,5\nchr1;20.000;1\n"))
    assert list(adata.var_names) == ["chr1:99-100", "chr1:19999-20000"]


def test_columns_without_a_header_are_given_by_position(tmp_path):
    path = write(tmp_path / "a.tsv", "chr1\t100\t0.75\n")
    with pytest.raises(ValueError, match="give positions"):
        som.io.read_methylation(path)
    adata = som.io.read_methylation(path, columns={"chrom": 0, "start": 1, "rate": 2})
    assert observed(adata).to_dict() == {"chr1:99-100": {"a": 0.5}}


def test_another_context_can_be_chosen(tmp_path):
    path = write(tmp_path / "a.allc.tsv", "chr1\t100\t+\tCGA\t3\t4\t1\nchr1\t105\t-\tCTT\t0\t4\t1\n")
    assert observed(som.io.read_methylation(path, context="CH")).to_dict() == {"chr1:104-105": {"a": -1}}


def test_bigwig(tmp_path):
    pybigtools.open(str(tmp_path / "a.bw"), "w").write(
        {"chr1": 500}, [("chr1", 99, 100, 75.0), ("chr1", 200, 201, 0.0)]
    )
    assert observed(som.io.read_methylation(tmp_path)).loc["a"].to_dict() == {"chr1:99-100": 0.5, "chr1:200-201": -1}
    with pytest.raises(ValueError, match=r"b\.bw is not a whole bigWig"):
        som.io.read_methylation(write(tmp_path / "b.bw", "chr1\t99\t100\t75\n" * 9))


def test_an_unknown_header_is_refused_until_it_is_mapped(tmp_path):
    path = write(tmp_path / "a.cov", "chr,start,end,x1,x2,x3\nchr1,100,100,75,3,4\n")
    with pytest.raises(ValueError, match=r"It has 'chr', 'start', 'end', 'x1'.*columns="):
        som.io.read_methylation(path)
    assert som.io.read_methylation(path, columns={"methylated": "x2", "coverage": "x3"}).X[0, 0] == 0.5


@pytest.mark.parametrize("row", ["chr1\t100\t101\t75\t3\t1\n", "chr1\t99\t101\t75\t3\t1\n"], ids=["from 1", "from 0"])
def test_merged_cpgs_are_the_same_site_from_0_and_from_1(tmp_path, row):
    adata = som.io.read_methylation(write(tmp_path / "a.CpG_report.merged_CpG_evidence.cov", row))
    assert observed(adata).to_dict() == {"chr1:99-101": {"a": 0.5}}


def test_the_two_files_of_nome_seq_are_one_cell(tmp_path):
    write(tmp_path / "A01.NOMe.CpG.cov", "chr1\t100\t100\t100\t1\t0\n")
    write(tmp_path / "A01.NOMe.GpC.cov", "chr1\t200\t200\t0\t0\t1\n")
    with pytest.warns(UserWarning, match="Left out the GpC files"):
        assert observed(som.io.read_methylation(tmp_path)).to_dict() == {"chr1:99-100": {"A01": 1}}
    assert observed(som.io.read_methylation(tmp_path, context="GCH")).to_dict() == {"chr1:199-200": {"A01": -1}}


def test_a_file_that_is_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(site_files, "_ROWS_AT_A_TIME", 2)
    np.testing.assert_array_equal(observed(som.io.read_methylation(write_cells(tmp_path, ".bismark.cov.gz"))), SIGNED)
