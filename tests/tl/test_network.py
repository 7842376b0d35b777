import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import somics as som
from support.linked import give_metaclusters
from support.networks import enriched, pairs
from support.storage import STORAGE


@pytest.fixture
def mdata():
    return enriched()


def run(mdata, level="gene", **options):
    som.tl.network(mdata, **options)
    return som.get.network(mdata, level=level)


def rescan(mdata, motifs):
    som.tl.scan_motifs(mdata, mdata.uns["simulation"]["genome"], motifs)
    som.tl.enrich_motifs(mdata)


@pytest.mark.parametrize("paired", [True, False])
def test_the_planted_edges_are_found_with_their_signs_also_for_a_flat_tf(paired):
    mdata = enriched(paired)
    truth = mdata.uns["simulation"]["network"].drop_duplicates(["source", "target"])
    found = run(mdata, trait="time")
    edges = truth.merge(found, on=["source", "target"], suffixes=("_planted", ""))
    assert len(edges) > 0.9 * len(found) and len(edges) > 0.8 * len(truth)
    right = (edges["sign"] == edges["sign_planted"]).groupby(edges["source"]).mean()
    assert right[["Ikzf1", "Tf1", "Tf2"]].min() > 0.7
    assert (edges["sign"] == -edges["sign_planted"]).mean() < 0.03
    assert (np.sign(edges["weight"]) == edges["sign"].replace(0, 1)).all()


def test_a_sign_does_not_follow_the_tfs_mrna(mdata):
    before = run(mdata).query("source == 'Tf2' and target != 'Tf2'")
    counts = mdata["rna"].to_df()
    counts["Tf2"] = counts["Tf2"].max() - counts["Tf2"]
    mdata["rna"].X = counts.to_numpy()
    both = before.merge(run(mdata), on=["source", "target"])
    assert (both["sign_y"] == -1).mean() > 0.8 and (both["sign_x"] == both["sign_y"]).mean() > 0.95


def test_the_correlation_is_each_genes_own(mdata):
    edges = run(mdata).query("source == 'Tf1'")
    expression = sc.pp.log1p(sc.pp.normalize_total(mdata["rna"], copy=True), copy=True).to_df()[edges["target"]]
    plain = expression.corrwith(som.get.activity(mdata).to_df()["Tf1"])
    assert np.corrcoef(edges["correlation"], plain)[0, 1] > 0.9


def test_edges_depend_neither_on_metaclusters_nor_on_enrichment(mdata):
    expected = run(mdata)
    som.tl.enrich_motifs(mdata, method="zscore")
    pd.testing.assert_frame_equal(run(mdata), expected)
    give_metaclusters(mdata, "atac", np.arange(mdata["atac"].n_vars) % 7)
    som.tl.link(mdata, mdata.uns["simulation"]["genes"])
    pd.testing.assert_frame_equal(run(mdata), expected)


def test_the_published_edges_are_the_good_sites_of_enriched_motifs(mdata):
    som.tl.enrich_motifs(mdata, method="zscore")
    calls = som.get.motif_enrichment(mdata).query("significant and motif != 'Tf3b'")[["group", "motif"]]
    sites = som.get.motif_sites(mdata, groupby="linked").query("qval < 0.05")
    links = som.get.links(mdata).rename(columns={"source": "region", "linked_metacluster": "group"})
    expected = sites.merge(links, on=["group", "region"]).merge(calls).set_index(["motif", "region", "target"])
    published = run(mdata, "cre", method="motif")
    assert len(published) > 100
    assert set(published.set_index(["source", "cre", "target"]).index) == set(expected.index)
    assert (published["sign"] == 0).all() and published["enriched"].all()
    som.tl.enrich_motifs(mdata, alpha=0.01)
    with pytest.raises(KeyError, match=r"som\.tl\.network"):
        som.get.network(mdata)


def test_unpaired_edges_get_signs_through_a_trait():
    mdata = enriched(paired=False)
    assert (run(mdata)["sign"] == 0).all()
    som.tl.regulators(mdata, "time")
    pd.testing.assert_frame_equal(run(mdata), run(mdata, trait="time"))
    assert (run(mdata, trait="hours")["sign"] != 0).mean() > 0.6


@pytest.mark.parametrize("rule", ["two_nearest", "pairs"])
def test_every_link_of_a_rule_or_a_table_carries_its_regions_edges(mdata, rule):
    som.tl.link(mdata, mdata.uns["simulation"]["genes"], rule="two_nearest")
    if rule == "pairs":
        som.tl.link(mdata, pairs=som.get.links(mdata)[["source", "target"]].assign(score=-30))
    edges = run(mdata, "cre")
    assert edges.groupby(["source", "region"]).size().mean() > 1.3
    assert edges["score"].between(0, 1).all()


def test_cells_are_matched_by_name(mdata):
    expected = run(mdata)
    mdata.mod["atac"] = mdata["atac"][::-1].copy()
    both = run(mdata).merge(expected, on=["source", "target", "sign"])
    assert len(both) == len(expected)
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=0.01)


def test_a_partial_echo_and_a_twin_with_flat_mrna_are_left_out(mdata):
    motifs = mdata.uns["simulation"]["motifs"]
    rescan(mdata, {**motifs, "Decoy1": motifs["Tf1"][2:-3]})
    assert {"Decoy1", "Tf4b"} < set(run(mdata, keep_lookalikes=True)["source"])
    assert set(run(mdata)["source"]) == {"Ikzf1", "Tf1", "Tf2", "Tf3", "Tf4"}


def test_factors_are_found_by_case_dimer_table_and_symbol_whatever_the_mask(mdata):
    expected, motifs = run(mdata), mdata.uns["simulation"]["motifs"]
    renamed = {"Ikzf1": "IKZF1", "Tf4": "Tf4::Tf4b", "Tf1": "OTHER_MOUSE.H11MO.0.A"}
    rescan(mdata, {renamed.get(name, name): counts for name, counts in motifs.items() if name != "Tf4b"})
    rna = mdata["rna"]
    rna.var["detected"], rna.var["label"], rna.var_names = False, rna.var_names, rna.var["gene_ids"].tolist()
    som.tl.network(mdata, motif_to_tf={"OTHER_MOUSE.H11MO.0.A": "Tf1"}, gene_symbols="label")
    edges = som.get.network(mdata, gene_symbols="label")
    assert edges["source"].isin(rna.var_names).all()
    assert pairs(edges.assign(source=edges["source_symbol"], target=edges["target_symbol"])) == pairs(expected)


@pytest.mark.parametrize("form", ["csc", "h5 csr", "zarr", "dask sparse"])
def test_any_storage_gives_the_same_network(mdata, form, tmp_path):
    expected = run(mdata, n_jobs=1)
    for mod, adata in mdata.mod.items():
        (tmp_path / mod).mkdir()
        adata.X = STORAGE[form](adata.X.toarray(), tmp_path / mod)
    pd.testing.assert_frame_equal(run(mdata, n_jobs=2), expected, check_exact=True)


def test_normalised_and_scaled_values_give_the_same_signs(mdata):
    raw = run(mdata)
    mdata["rna"].layers["counts"] = mdata["rna"].X
    mdata["rna"].X = mdata["rna"].X.toarray()
    for step in (sc.pp.normalize_total, sc.pp.log1p, sc.pp.scale):
        step(mdata["rna"])
        both = raw.merge(run(mdata), on=["source", "target"])
        assert len(both) > 0.97 * len(raw)
        assert (both["sign_x"] == both["sign_y"])[both["sign_x"] != 0].mean() > 0.95


@pytest.mark.parametrize("suffix", ["h5mu", pytest.param("zarr", marks=pytest.mark.slow)])
def test_survives_saving_and_is_dropped_with_its_basis(mdata, suffix, tmp_path):
    expected = run(mdata, "cre")
    getattr(mdata, f"write_{suffix}")(tmp_path / f"data.{suffix}")
    read = getattr(mudata, f"read_{suffix}")(tmp_path / f"data.{suffix}")
    pd.testing.assert_frame_equal(som.get.network(read, level="cre"), expected)
    pd.testing.assert_frame_equal(run(read, "cre"), expected)
    som.tl.link(read, read.uns["simulation"]["genes"], rule="nearest")
    with pytest.raises(KeyError, match=r"som\.tl\.network"):
        som.get.network(read)


@pytest.mark.filterwarnings("ignore:1 of 1 TFs")
def test_an_empty_network_says_where_the_evidence_ran_out(mdata):
    motifs = mdata.uns["simulation"]["motifs"]
    for scanned, reason in [
        ({"Tf1": motifs["Tf1"][:4]}, "found no site"),
        ({"Decoy1": motifs["Decoy1"]}, "no more sites"),
        ({"Unheard": motifs["Tf1"]}, "'Unheard'.* not among the genes"),
        ({"Tf3b": motifs["Tf3b"]}, "'Tf3b'.* not detected"),
    ]:
        rescan(mdata, scanned)
        with pytest.warns(UserWarning, match=reason):
            som.tl.network(mdata)
        with pytest.warns(UserWarning, match=reason):
            assert som.get.network(mdata, root="Tf1").empty


def test_arguments_of_the_other_method_are_not_ignored_in_silence(mdata):
    with pytest.warns(UserWarning, match="`trait` and `keep_lookalikes` have no effect"):
        som.tl.network(mdata, method="motif", trait="time")


def test_missing_steps_are_named(mdata):
    som.tl.scan_motifs(mdata, mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"], threshold=1e-5)
    with pytest.raises(KeyError, match=r"som\.tl\.enrich_motifs"):
        som.tl.network(mdata, method="motif")
    with pytest.raises(KeyError, match=r"som\.tl\.link"):
        som.tl.network(mdata, key="other")
