import gzip

import pandas as pd
import pytest

from somics._formats.table_writer import write_table
from somics._formats.tables import read_table, to_integers, to_numbers
from somics._formats.text_files import open_text

COLUMNS = {"source": ["tf"], "target": ["target gene"]}
EXPECTED = {"source": ["A", "NA"], "target": ["é", "D"]}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.txt", encoding="utf-8"):
        raw = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["table.csv", "table.tsv.gz"])
@pytest.mark.parametrize(
    "text",
    [
        "source,target\nA,é\nNA,D",
        "\ufeffTF;Target_Gene\r\nA;é\r\n;\r\n\r\nNA;D\r\n",
        'My source and target list\t\t\n\nnote\tTARGET\t"Source"\n\t é \tA\nx\tD\tNA\n',
        "source\ttarget\n1\tA\té\n2\tNA\tD\n",
        "source,target\nA,é,\nNA,D,\n",
        "source  target\nA   é\nNA D\n",
        "Known edges\nA\té\tUnknown\t123\nNA\tD\tRepression\t4;56\n",
    ],
)
def test_spreadsheet_forms_give_the_same_table(saved, text, name):
    assert read_table(saved(text, name), COLUMNS, headerless=["source", "target"]).to_dict("list") == EXPECTED


def test_frame_with_an_optional_column():
    frame = pd.DataFrame({"TF": ["A"], "target": ["B"], "Weight": [2.0], "other": [0]})
    table = read_table(frame, COLUMNS, optional={"weight": [], "sign": []})
    assert table.to_dict("records") == [{"source": "A", "target": "B", "weight": 2.0}]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("a,b\n1,2\n", "utf-8", "line 1: found no header"),
        ("source,target,Target\nA,B,C\n", "utf-8", "more than one column"),
        ('title\nsource,target\nA,B\n"C,D\n', "utf-8", "line 4: .* quote"),
        ("source,target\nA,é\n", "cp1252", "line 2: this is not UTF-8"),
    ],
)
def test_errors_name_the_cause(saved, text, encoding, message):
    with pytest.raises(ValueError, match=rf"table\.txt.*{message}"):
        read_table(saved(text, encoding=encoding), COLUMNS)


def test_incomplete_rows_are_left_out_with_their_lines(saved):
    with pytest.warns(UserWarning, match="lines '3'"):
        assert len(read_table(saved("source,target\nA,B\nC,\n"), COLUMNS)) == 1


def test_numbers(saved):
    table = read_table(saved("a;b;c;d\n0,5;1.200.000;1,234;x\n2;1 000;5;1\n"), dict.fromkeys("abcd", ()))
    assert to_numbers(table["a"]).tolist() == [0.5, 2]
    assert to_integers(table["b"]).tolist() == [1_200_000, 1_000]
    with pytest.raises(ValueError, match=r"table\.txt, line 2: '1,234' could hold"):
        to_numbers(table["c"])
    with pytest.raises(ValueError, match=r"table\.txt, line 2: 'x' is not a whole number"):
        to_integers(table["d"])


def test_written_text_stays_text(tmp_path):
    table = pd.DataFrame({"source": ["=1+1", "-"], "target": pd.Categorical(["@a", 'b"']), "sign": [-1, 1]})
    write_table(table, tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text().splitlines()[1] == "'=1+1\t'@a\t-1"
    assert read_table(tmp_path / "out.tsv", COLUMNS).to_dict("list") == table[list(COLUMNS)].to_dict("list")


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv.gz", ",")])
@pytest.mark.parametrize("n_rows", [0, 4])
def test_tables_are_written_as_pandas_writes_them(tmp_path, name, delimiter, n_rows):
    table = pd.DataFrame(
        {
            "a, b": ['say "é"', "two\nlines", None, "x,y\tz"],
            "kind": pd.Categorical([1, None, 3, 1]),
            "single": pd.array([0.1, 1e-30, None, 16_777_216], dtype="float32"),
            "double": [0.1 + 0.2, 1e-300, float("-inf"), 1e16],
            "count": pd.array([1, None, -(2**62), 0], dtype="Int64"),
            "flag": [True, False, True, True],
            "maybe": pd.array([True, None, False, True], dtype="boolean"),
        }
    ).head(n_rows)
    write_table(table, tmp_path / name)
    with open_text(tmp_path / name) as file:
        assert file.read() == table.to_csv(sep=delimiter, index=False, lineterminator="\n")


@pytest.mark.parametrize("header", ["regulated,regulator", "V1,V2", "0,1", "gene2,tf", "a1,b,weight"])
def test_an_unknown_header_is_never_data(saved, header):
    rows = "Gata1,Klf1,1\nGata1,Tal1,2\n" if "weight" in header else "Gata1,Klf1\nGata1,Tal1\n"
    with pytest.raises(ValueError, match=f"It has '{header.split(',')[0]}'"):
        read_table(saved(f"{header}\n{rows}"), COLUMNS, headerless=list(COLUMNS))
    assert len(read_table(saved(rows), COLUMNS, headerless=list(COLUMNS))) == 2


def test_the_number_with_a_thousands_separator_is_the_one_named(saved):
    with pytest.raises(ValueError, match=r"line 3: '1,022\.5' has a thousands separator"):
        to_numbers(read_table(saved('a,b\n20.5,1\n"1,022.5",1\n'), {"a": (), "b": ()})["a"])


def test_a_workbook_is_named_as_one(saved):
    with pytest.raises(ValueError, match=r"table\.xlsx is a workbook.*CSV"):
        read_table(saved("PK\x03\x04\xff\xfe", "table.xlsx", "latin-1"), COLUMNS)
