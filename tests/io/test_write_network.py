import networkx as nx
import numpy as np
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
    assert sorted(read.fillna("").values.tolist()) == sorted(edges.fillna("").values.tolist())
    assert {name for name, regulator in graph.nodes(data="regulator") if regulator} == set(edges["source"]) > {ODD}


def test_graphml_nodes_carry_their_metacluster_and_fold_change(mdata, tmp_path):
    som.io.write_network(mdata, tmp_path / "edges.graphml", trait="time", group="20h")
    graph = nx.read_graphml(tmp_path / "edges.graphml")
    nodes = pd.DataFrame.from_dict(dict(graph.nodes(data=True)), orient="index")
    counts = mdata["rna"].to_df()
    means = counts.div(counts.sum(axis=1), axis=0).groupby((mdata.obs["time"] == "20h").to_numpy()).mean()
    expected = np.log2(means.loc[True] / means.loc[False])[nodes.index]
    assert graph.graph["contrast"] == "time 20h vs rest"
    assert (nodes["log2_fold_change"] - expected).abs().median() < 0.02
    program = mdata["rna"].var["program"].cat.codes[nodes.index] % 6
    assert (nodes["metacluster"] == "rna_" + program.astype(str)).all()


def test_unknown_formats_are_refused(mdata, tmp_path):
    with pytest.raises(ValueError, match=r"end it in \.tsv"):
        som.io.write_network(mdata, tmp_path / "edges.xlsx")
    assert not list(tmp_path.iterdir())
