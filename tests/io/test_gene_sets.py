import gzip

import pandas as pd
import pytest

import somics as som
from support.samples import GENE_SETS, GO_ANNOTATIONS, OBO

EXPECTED = {"first": ["A", "B"], "second, too": ["B", "C"]}


def as_dict(table):
    return table.groupby("source")["target"].agg(list).to_dict()


@pytest.mark.parametrize("name", GENE_SETS)
def test_every_format_gives_the_same_sets(tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(GENE_SETS[name].replace("\n", "\r\n").encode("utf-8-sig")))
    table = som.io.read_gene_sets(tmp_path / f"{name}.gz")
    assert as_dict(table) == EXPECTED
    assert som.io.read_gene_sets(table).attrs["library"] == name.split(".")[0]


def test_dict_and_frame():
    table = som.io.read_gene_sets({"first": {"B", "A"}, "second, too": pd.Index(["B", "C", "B", None]), "none": []})
    assert as_dict(table) == EXPECTED
    assert as_dict(som.io.read_gene_sets(table.assign(weight=1.0))) == EXPECTED


@pytest.mark.parametrize("name", GO_ANNOTATIONS)
def test_go_terms_reach_their_ancestors_without_not_lines(tmp_path, name):
    (tmp_path / name).write_text(GO_ANNOTATIONS[name])
    (tmp_path / "go.obo").write_text(OBO)
    table = som.io.read_gene_sets(tmp_path / name, obo=tmp_path / "go.obo", aspect="P", taxon=10090)
    expected = {"root (GO:1)": ["1", "2"], "child (GO:2)": ["1", "2"], "part (GO:3)": ["1"], "regulator (GO:4)": ["4"]}
    assert as_dict(table) == expected
    for other in ({"aspect": "F"}, {"taxon": 9606}):
        with pytest.raises(ValueError, match="holds no genes"):
            som.io.read_gene_sets(tmp_path / name, obo=tmp_path / "go.obo", **other)
    with pytest.warns(UserWarning, match="obo="):
        assert len(som.io.read_gene_sets(tmp_path / name)) == 3


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("sets.gmt", "a\t\tB\nc,,D\n", "line 2: a GMT line"),
        ("sets.gaf", GO_ANNOTATIONS["mouse.gaf"] + "cut\toff\n", "line 6: this is not a line of GAF"),
        ("go.obo", OBO.replace("name: child", "child"), "line 10"),
    ],
)
def test_errors_name_file_and_line(tmp_path, name, text, message):
    (tmp_path / "sets.gaf").write_text(GO_ANNOTATIONS["mouse.gaf"])
    (tmp_path / name).write_text(text)
    source, obo = ("sets.gaf", tmp_path / name) if name == "go.obo" else (name, None)
    with pytest.raises(ValueError, match=f"{name}, {message}"):
        som.io.read_gene_sets(tmp_path / source, obo=obo)


@pytest.mark.parametrize(
    "text",
    [
        "cell_type,gene\nB,Abc\nB,PIP1;2\nT,Def\n",
        '"","p_val","cluster","gene"\n"1",0.1,"B","Abc"\n"2",0.1,"B","PIP1;2"\n"3",0.2,"T","Def"\n',
        'TF,Target_genes\nB,"Abc, PIP1;2"\nT,Def\n',
    ],
)
def test_tables_of_markers_and_of_lists(tmp_path, text):
    (tmp_path / "sets.csv").write_text(text)
    assert as_dict(som.io.read_gene_sets(tmp_path / "sets.csv")) == {"B": ["Abc", "PIP1;2"], "T": ["Def"]}


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("text", ["CD4 T|CD8 T|NK\nAbc|Def|Ghi\nJkl|Mno|Pqr\n", "lineage|hugo\nB|Abc\nB|Def\nB|Ghi\n"])
def test_an_unknown_header_is_not_a_set(tmp_path, text, delimiter):
    (tmp_path / "sets.txt").write_text(text.replace("|", delimiter))
    with pytest.raises(ValueError, match=f"'source' or .* It has '{text.split('|')[0]}'.*columns="):
        som.io.read_gene_sets(tmp_path / "sets.txt")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("hugo,lineage\n", {"source": "lineage", "target": "hugo"}),
        ("hugo,lineage\n", {"lineage": "source", "hugo": "target"}),
        ("source,target\n", {"source": "target", "target": "source"}),
        ("", {"source": 1, "target": 0}),
    ],
)
def test_columns_say_which_is_which(tmp_path, header, columns):
    (tmp_path / "sets.csv").write_text(f"{header}Abc,B\nDef,T\n")
    assert as_dict(som.io.read_gene_sets(tmp_path / "sets.csv", columns=columns)) == {"B": ["Abc"], "T": ["Def"]}
