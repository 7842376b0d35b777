import networkx as nx
import numpy as np
import pandas as pd
import pytest

import somics as som
from support.networks import enriched, pairs


@pytest.fixture
def mdata():
    return som.tl.network(enriched(), copy=True)


def test_genes_sum_up_their_regions_best_first(mdata):
    genes, cres = som.get.network(mdata), som.get.network(mdata, level="cre")
    assert list(genes.columns[:5]) == ["source", "target", "sign", "score", "weight"]
    assert genes["score"].is_monotonic_decreasing
    assert cres["score"].is_monotonic_decreasing
    expected = cres.groupby(["source", "target"])["score"].agg(lambda scores: 1 - np.prod(1 - scores))
    pd.testing.assert_series_equal(genes.set_index(["source", "target"])["score"].sort_index(), expected)


@pytest.mark.parametrize("depth", [1, 2, None])
def test_root_and_depth_follow_shortest_paths(mdata, depth):
    everything = som.get.network(mdata)
    distance = nx.shortest_path_length(nx.from_pandas_edgelist(everything, create_using=nx.DiGraph), "Ikzf1")
    steps = everything["source"].map(distance) + 1
    edges = som.get.network(mdata, root="IKZF1", depth=depth)
    assert steps.max() == 3
    assert pairs(edges) == pairs(everything[steps <= (depth or 99)])
    assert (edges["depth"] == edges["source"].map(distance) + 1).all()


def test_tf_only_holds_the_planted_cascade(mdata):
    truth = mdata.uns["simulation"]
    edges = som.get.network(mdata, tf_only=True)
    assert edges["target"].isin(truth["tfs"]["name"]).all()
    assert pairs(edges) >= {("Ikzf1", "Tf1"), ("Ikzf1", "Tf2"), ("Tf1", "Tf4")}


def test_dynamic_leaves_out_the_program_that_ignores_time(mdata):
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.network(mdata, dynamic=True)
    som.tl.associate(mdata, "time")
    assert set(som.get.network(mdata, dynamic=True, min_effect=1)["source"]) == {"Ikzf1", "Tf1", "Tf2", "Tf4"}


def test_a_groups_network_holds_what_is_at_work_there(mdata):
    shares = {
        time: som.get.network(mdata, trait="time", group=time)["source"][:40].value_counts(normalize=True)
        for time in ("8h", "20h")
    }
    assert shares["8h"].idxmax() == "Tf1"  # its pulse
    assert shares["20h"].get("Tf1", 0) < 0.05

    edge = som.get.network(mdata, level="cre").iloc[0]
    counts = mdata["atac"].to_df()
    counts.loc[mdata.obs["time"] == "8h", edge["region"]] = 0
    mdata["atac"].X = counts.to_numpy()
    assert edge["region"] not in set(som.get.network(mdata, level="cre", trait="time", group="8h")["region"])


def test_every_edge_shows_its_sites(mdata):
    edges, sites = (som.get.network(mdata, level=level) for level in ("cre", "site"))
    assert len(sites.drop_duplicates(["source", "region", "target"])) == len(edges)
    truth = mdata.uns["simulation"]
    for site in sites[:30].itertuples():
        word = truth["genome"][site.region.split("-")[0]][site.start : site.end]
        word = word if site.strand == "+" else word[::-1].translate(str.maketrans("ACGT", "TGCA"))
        consensus = np.array(list("ACGT"))[truth["motifs"][site.motif].argmax(axis=1)]
        assert (consensus == list(word)).mean() > 0.6


def test_edges_follow_subsetting_reordering_and_renaming(mdata):
    before = som.get.network(mdata, level="cre")
    rna, atac = mdata["rna"], mdata["atac"]
    mdata.mod["rna"], mdata.mod["atac"] = rna[:, rna.var_names != "Tf1"][:, ::-1].copy(), atac[:, ::-2].copy()
    kept = before.query("source != 'Tf1' and target != 'Tf1' and region in @mdata.mod['atac'].var_names")
    mdata["rna"].var_names = mdata["rna"].var_names.str.upper()
    mdata["atac"].var_names = mdata["atac"].var_names.str.replace("-", ":", n=1)
    after = som.get.network(mdata, level="cre")
    assert after["cre"].tolist() == kept["cre"].tolist()
    assert after["target"].tolist() == kept["target"].str.upper().tolist()
    assert after["region"].isin(mdata["atac"].var_names).all()


def test_bad_arguments_are_named(mdata):
    with pytest.raises(KeyError, match="'Nope'"):
        som.get.network(mdata, root="Nope")
    with pytest.raises(ValueError, match="needs `root=`"):
        som.get.network(mdata, depth=1)
    for ignored in {"trait": "time"}, {"min_effect": 1}:
        with pytest.raises(ValueError, match="`dynamic=True`"):
            som.get.network(mdata, **ignored)
    with pytest.raises(ValueError, match="level must be"):
        som.get.network(mdata, level="peak")
