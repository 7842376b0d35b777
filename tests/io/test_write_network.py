import networkx as nx
import pandas as pd
import pytest

import somics as som
from support.networks import enriched

ODD = '=1+<b>&"é/'


@pytest.fixture(scope="module")
def mdata():
    mdata = som.tl.network(enriched(), copy=True)
    mdata["rna"].var = mdata["rna"].var.rename(index={"Tf1": ODD})
    return mdata


@pytest.mark.parametrize("name", ["edges.tsv", "edges.csv.gz"])
def test_tables_hold_the_edges_and_no_formula(mdata, tmp_path, name):
    som.io.write_network(mdata, tmp_path / name, root="Ikzf1")
    read = pd.read_csv(tmp_path / name, sep="," if "csv" in name else "\t")
    pd.testing.assert_frame_equal(read, som.get.network(mdata, root="Ikzf1").replace(ODD, f"'{ODD}"))


@pytest.mark.parametrize("level", ["gene", "cre"])
def test_graphml_holds_the_edges_with_their_columns(mdata, tmp_path, level):
    edges = som.get.network(mdata, level=level)
    som.io.write_network(edges, tmp_path / "edges.graphml")
    graph = nx.read_graphml(tmp_path / "edges.graphml")
    read = nx.to_pandas_edgelist(graph)[edges.columns]
    assert sorted(read.values.tolist()) == sorted(edges.values.tolist())
    assert {name for name, regulator in graph.nodes(data="regulator") if regulator} == set(edges["source"]) > {ODD}


def test_unknown_formats_are_refused(mdata, tmp_path):
    with pytest.raises(ValueError, match=r"end it in \.tsv"):
        som.io.write_network(mdata, tmp_path / "edges.xlsx")
    assert not list(tmp_path.iterdir())
