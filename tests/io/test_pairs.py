import pandas as pd
import pytest

from somics._formats.edges import read_edges
from somics._formats.pairs import read_pairs
from support.samples import tabbed

LINK = {"source": "chr1:100-600", "target": "Abc"}
TABLES = {
    "ABC": (["chr|start|end|name|TargetGene|ABC.Score", "chr1|100|600|e1|Abc|0.1"], {"score": 0.1}),
    "ARC 2": (
        ["chrom|start|end|gene|distance|peak_type", "chr1|100|600|Abc|-5|distal", "chr1|700|900|||intergenic"],
        {"distance": -5},
    ),
    "ArchR": (["idxATAC|idxRNA|Correlation|geneName|peakName", "1|1|0.5|Abc|chr1:100-600"], {"score": 0.5}),
    "CellOracle": (["|peak_id|gene_short_name", "0|chr1:100-600|Abc", "1|chr1:100-600|Abc"], {}),
    "FigR": (["Peak|PeakRanges|Gene|rObs", "1|chr1:100-600|Abc|-0.3"], {"score": -0.3}),
    "Signac": (["seqnames|start|end|score|gene|peak", "chr1|350|9000|0.2|Abc|chr1:100-600"], {"score": 0.2}),
    "SCENIC+": (["target|region|rho|Distance", "Abc|chr1:100-600|0.4|[-900]"], {"distance": -900, "score": 0.4}),
    "spreadsheet": (["peak|gene|distance|score", "chr1:100-600|Abc|1.200|0,5"], {"distance": 1200, "score": 0.5}),
    "GRanges": (["seqnames|start|end|gene", "chr1|101|600|Abc"], {}),
    "BED": (["chr1|100|600|Abc"], {}),
    "gene first": (["Abc|chr1:100-600"], {}),
    "feature linkages": (
        [
            "chr1|100|600|chr1|800|900|<Abc_distal><Abc_promoter>|0.9|.|.|8|500|peak-peak",
            "chr1|50|51|chr1|100|600|<Abc><Abc_distal>|0.4|.|.|8|300|gene-peak",
            "chr1|100|600|chr1|650|651|<Abc_distal><Abc>|0.4|.|.|8|300|peak-gene",
        ],
        {"distance": 300, "score": 0.4},
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "table.tsv").write_text(tabbed(*lines))
        return tmp_path / "table.tsv"

    return save


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TABLES)
def test_the_tables_of_other_tools_need_no_mapping(saved, name):
    lines, numbers = TABLES[name]
    pairs = read_pairs(saved(*lines))
    assert pairs.to_dict("records") == [LINK | numbers]
    pd.testing.assert_frame_equal(read_pairs(pairs), pairs)


def test_joined_genes_each_get_a_link_with_their_distance(saved):
    pairs = read_pairs(saved("peak|gene|distance", "chr1_100_600|Abc;Def|0;-900", "chr1_700_900|PIP1;2|5"))
    assert pairs[["target", "distance"]].to_numpy().tolist() == [["Abc", 0], ["Def", -900], ["PIP1;2", 5]]
    with pytest.raises(ValueError, match="line 2: '0;1;2' does not have one number for each gene"):
        read_pairs(saved("peak|gene|distance", "chr1_100_600|Abc;Def|0;1;2"))


def test_contacts_link_two_regions(saved):
    cicero = read_pairs(saved("Peak1|Peak2|coaccess", "chr1:100-600|chr1:1,000-1,600|0.3"))
    assert cicero.to_numpy().tolist() == [["chr1:100-600", "chr1:1,000-1,600", 0.3]]
    assert read_pairs(saved("chr1|100|600|chr1|5000|6000|loop|7")).to_numpy().tolist() == [
        ["chr1:100-600", "chr1:5000-6000"]
    ]


def test_unknown_columns_are_shown_and_can_be_named(saved):
    path = saved("hugo|element|weight", "Abc|chr1:100-600|2")
    with pytest.raises(ValueError, match=r"'source' or .* It has 'hugo', 'element', 'weight'.*columns="):
        read_pairs(path)
    columns = {"source": "element", "target": "hugo", "score": "weight"}
    for source in (path, pd.read_table(path)):
        assert read_pairs(source, columns).to_dict("records") == [LINK | {"score": 2}]
    with pytest.raises(ValueError, match="'wieght'"):
        read_pairs(path, columns | {"score": "wieght"})


def test_omnipaths_symbols_win_over_its_uniprot_ids(saved):
    path = saved("source|target|source_genesymbol|target_genesymbol", "P00001|Q00002|Tf1|Abc")
    assert read_edges(path).to_numpy().tolist() == [["Tf1", "Abc"]]
    assert read_edges(path, {"target": "target"}).to_numpy().tolist() == [["Tf1", "Q00002"]]
