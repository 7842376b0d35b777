import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import somics as som
from support.linked import give_metaclusters
from support.networks import enrich, enriched, pairs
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


@pytest.mark.parametrize("enrichment", ["matched", "zscore"])
def test_edges_are_the_enriched_sites_of_linked_regions(mdata, enrichment):
    som.tl.enrich_motifs(mdata, method=enrichment)
    calls = som.get.motif_enrichment(mdata).query("significant and motif != 'Tf3b'")[["group", "motif"]]
    sites = som.get.motif_sites(mdata, groupby="linked")
    if enrichment == "zscore":
        sites = sites[sites["qval"] < 0.05]
    links = som.get.links(mdata).rename(columns={"source": "region", "linked_metacluster": "group"})
    sites = sites.merge(links, on=["group", "region"])
    own = sites.merge(calls)
    anywhere = sites[sites["motif"].isin(calls["motif"])]
    own, anywhere = (set(table.set_index(["motif", "region", "target"]).index) for table in (own, anywhere))
    default, published = (run(mdata, "cre", method=method) for method in ("covariation", "motif"))
    found = set(default.set_index(["source", "cre", "target"]).index)
    assert len(own) > 100
    if enrichment == "zscore":
        assert found == own
    else:
        assert found <= anywhere
        assert len(found & own) > 0.9 * max(len(found), len(own))
    assert found == set(published.set_index(["source", "cre", "target"]).index)
    assert (published["sign"] == 0).all()


def test_a_linked_metacluster_does_not_get_the_edges_of_its_sibling(mdata):
    program = mdata["atac"].var["program"].cat.codes.to_numpy() % 6
    give_metaclusters(mdata, "atac", np.where(program == 2, 1, program))
    edges = run(enrich(mdata), "cre").query("source == 'Tf1'")
    in_sibling = edges.query("linked_metacluster == 'atac_1|rna_2'")
    assert (edges["linked_metacluster"] == "atac_1|rna_1").sum() > 50
    assert len(pairs(in_sibling) - pairs(mdata.uns["simulation"]["network"])) <= 2  # some genes have two regulators


@pytest.mark.parametrize("paired", [True, False])
def test_signs_are_the_planted_ones_and_a_flat_tf_keeps_its_edges(paired):
    mdata = enriched(paired)
    truth = mdata.uns["simulation"]["network"].drop_duplicates(["source", "target"])
    edges = truth.merge(run(mdata, trait="time"), on=["source", "target"], suffixes=("_planted", ""))
    flat, others = edges[edges["source"] == "Ikzf1"], edges[edges["source"] != "Ikzf1"]
    assert len(flat) > 0.8 * (truth["source"] == "Ikzf1").sum()
    assert (flat["sign"] == 0).mean() > 0.9
    assert (others["sign"] == others["sign_planted"]).mean() > 0.9
    assert (np.sign(edges["weight"]) == edges["sign"].replace(0, 1)).all()


def test_covariation_orders_tfs_that_share_a_motif(mdata):
    for method, share_ahead in {"motif": 0, "covariation": 1}.items():
        scores = run(mdata, method=method).pivot_table("score", "target", "source")[["Tf4", "Tf4b"]].dropna()
        assert (scores["Tf4"] > scores["Tf4b"]).mean() == pytest.approx(share_ahead, abs=0.1)


def test_unpaired_regions_meet_genes_through_the_trait():
    mdata = enriched(paired=False)
    without, through = (run(mdata, trait=trait).groupby("source")["score"].median() for trait in (None, "time"))
    assert (through / without)["Tf3"] < (through / without).drop("Tf3").min()  # Tf3 does not follow time
    som.tl.associate(mdata, "time")
    pd.testing.assert_frame_equal(run(mdata), run(mdata, trait="time"))
    assert pairs(run(mdata, trait="hours")) == pairs(run(mdata))


def test_cells_are_matched_by_name(mdata):
    expected = run(mdata)
    mdata.mod["atac"] = mdata["atac"][::-1].copy()
    pd.testing.assert_frame_equal(run(mdata), expected)


def test_a_partial_echo_of_another_motif_is_left_out(mdata):
    motifs = mdata.uns["simulation"]["motifs"]
    rescan(mdata, {**motifs, "Decoy1": motifs["Tf1"][2:-3]})
    assert "Decoy1" in set(run(mdata, keep_lookalikes=True)["source"])
    assert set(run(mdata)["source"]) == {"Ikzf1", "Tf1", "Tf2", "Tf3", "Tf4", "Tf4b"}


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
    mdata["rna"].X = mdata["rna"].X.toarray()
    for step in (sc.pp.normalize_total, sc.pp.log1p, sc.pp.scale):
        step(mdata["rna"])
        both = raw.merge(run(mdata), on=["source", "target"])
        assert len(both) == len(raw)
        assert (both["sign_x"] == both["sign_y"])[both["sign_x"] != 0].mean() > 0.95


@pytest.mark.parametrize("suffix", ["h5mu", "zarr"])
def test_survives_saving_and_is_dropped_with_its_basis(mdata, suffix, tmp_path):
    expected = run(mdata, "cre")
    getattr(mdata, f"write_{suffix}")(tmp_path / f"data.{suffix}")
    read = getattr(mudata, f"read_{suffix}")(tmp_path / f"data.{suffix}")
    pd.testing.assert_frame_equal(som.get.network(read, level="cre"), expected)
    pd.testing.assert_frame_equal(run(read, "cre"), expected)
    som.tl.enrich_motifs(read, alpha=0.01)
    with pytest.raises(KeyError, match=r"som\.tl\.network"):
        som.get.network(read)


def test_an_empty_network_says_where_the_evidence_ran_out(mdata):
    motifs = mdata.uns["simulation"]["motifs"]
    for scanned, reason in [
        ({"Tf1": motifs["Tf1"][:4]}, "found no site"),
        ({"Decoy1": motifs["Decoy1"]}, "no enriched motif"),
        ({"Unheard": motifs["Tf1"]}, "'Unheard'.* not among the genes"),
        ({"Tf3b": motifs["Tf3b"]}, "'Tf3b'.* not detected"),
    ]:
        rescan(mdata, scanned)
        with pytest.warns(UserWarning, match=reason):
            som.tl.network(mdata)
        with pytest.warns(UserWarning, match=reason):
            assert som.get.network(mdata, root="Tf1").empty


def test_missing_steps_are_named(mdata):
    som.tl.scan_motifs(mdata, mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"], threshold=1e-5)
    with pytest.raises(KeyError, match=r"som\.tl\.enrich_motifs"):
        som.tl.network(mdata)
    with pytest.raises(KeyError, match=r"som\.tl\.link"):
        som.tl.network(mdata, key="other")
