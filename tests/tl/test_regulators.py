import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from somics._core.network import activity
from support.networks import enriched
from support.storage import STORAGE


@pytest.fixture
def mdata():
    return enriched()


def scanned_time_course(paired=True):
    mdata = som.datasets.simulate(paired=paired)
    som.tl.scan_motifs(mdata, mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"])
    return mdata


def ranked(data, trait="time", **options):
    som.tl.regulators(data, trait, **options)
    return som.get.regulators(data, trait=trait)


def called(table):
    return table.query("score > 0 and padj < 0.05")


@pytest.mark.parametrize("paired", [True, False])
def test_the_planted_drivers_come_first_and_decoys_are_rarely_called(paired):
    table = ranked(scanned_time_course(paired), reference="0h")
    assert set(called(table).query("group == '20h'")["tf"][:3]) == {"Ikzf1", "Tf2", "Tf5"}  # those that rise by then
    assert (table.loc[table["tf"].str.startswith("Decoy"), "padj"] < 0.05).mean() < 0.05
    assert table.groupby("group")["score"].is_monotonic_decreasing.all()
    assert not table.duplicated(["group", "tf"]).any()


def test_a_family_is_shown_as_the_member_whose_mrna_fits(mdata):
    for adata in mdata.mod.values():
        atac = mdata["atac"]
        share = atac[:, atac.var["program"] == "Tf4"].X.sum(axis=1).A1 / atac.X.sum(axis=1).A1
        adata.obs["state"] = np.where(share > np.median(share), "on", "off")
    table = ranked(mdata, "state").set_index(["group", "tf"])
    assert table.loc["on"].index[0] == "Tf4"
    assert table.loc[("on", "Tf4b"), ["family", "score"]].tolist() == ["Tf4", 0]
    np.testing.assert_allclose(table.loc["on", "effect"].sort_index(), -table.loc["off", "effect"].sort_index())


def test_the_effect_is_that_of_the_activity(mdata):
    row = ranked(mdata, reference="0h", sample_key=False).set_index(["group", "tf"]).loc["20h", "Ikzf1"]
    groups = som.get.activity(mdata).to_df()["Ikzf1"].groupby(mdata.obs["time"])
    difference = groups.mean()["20h"] - groups.mean()["0h"]
    assert row["effect"] == pytest.approx(difference / np.sqrt(groups.var().mean()), rel=1e-3)


def test_regions_alone_need_no_map_and_give_the_same_tests(mdata):
    truth = mdata.uns["simulation"]
    atac = mdata["atac"].copy()
    atac.uns.clear()
    som.tl.scan_motifs(atac, truth["genome"], truth["motifs"])
    alone, both = (ranked(data).set_index(["group", "tf"]).sort_index() for data in (atac, mdata))
    pd.testing.assert_frame_equal(alone[["effect", "padj"]], both[["effect", "padj"]])
    assert "expression" not in alone


def test_a_tf_whose_mrna_is_not_measured_is_still_called():
    mdata = scanned_time_course()
    mdata.mod["rna"] = mdata["rna"][:, mdata["rna"].var_names != "Ikzf1"].copy()
    assert "Ikzf1" in set(called(ranked(mdata, reference="0h")).query("group == '20h'")["tf"])


def test_tfs_are_named_as_the_genes_are(mdata):
    rna = mdata["rna"]
    rna.var["gene_name"] = rna.var_names
    rna.var_names = "ENSMUSG" + rna.var["gene_ids"].str[4:]
    table = ranked(mdata)
    assert (rna.var["gene_name"][table["tf"]].to_numpy() == table["symbol"]).all()


def test_shuffled_labels_and_depth_give_no_regulator(mdata):
    rng = np.random.default_rng(0)
    atac = mdata["atac"]
    atac.obs["random"] = rng.choice(list("abc"), atac.n_obs)
    thinned = np.repeat(np.where(atac.obs["random"] == "a", 0.3, 1), np.diff(atac.X.indptr))
    atac.X.data = rng.binomial(atac.X.data.astype(int), thinned).astype(np.float32)
    assert (ranked(mdata, "random")["padj"] >= 0.05).all()


def test_designs_are_those_of_associate(mdata):
    mdata.obs["half"] = np.where(np.arange(mdata.n_obs) // 18 % 2, "x", "y")
    within = ranked(mdata, reference="0h", within="half")
    assert set(called(within).query("group == '20h' and tf == 'Tf2'")["within"]) == {"x", "y"}
    assert (ranked(mdata, reference="0h", interaction="half")["padj"] >= 0.05).all()
    assert "Tf1" in set(called(ranked(mdata, "hours", trend="spline"))["tf"])
    assert set(som.get.regulators(mdata)["trait"]) == {"time", "hours"}
    assert mdata.uns["motifs"]["steps"].popitem()[1]["params"]["sample_key"] == "sample"


@pytest.mark.parametrize("form", ["h5 csr", "dask sparse"])
def test_any_storage_gives_the_same_ranking(mdata, form, tmp_path):
    expected = ranked(mdata, n_jobs=1)
    for mod, adata in mdata.mod.items():
        (tmp_path / mod).mkdir()
        adata.X = STORAGE[form](adata.X.toarray(), tmp_path / mod)
    pd.testing.assert_frame_equal(ranked(mdata, n_jobs=2), expected, check_exact=True)


def test_it_survives_saving_and_is_dropped_with_the_scan(mdata, tmp_path):
    expected = ranked(mdata)
    mdata.write(tmp_path / "data.h5mu")
    read = mudata.read_h5mu(tmp_path / "data.h5mu")
    pd.testing.assert_frame_equal(som.get.regulators(read), expected)
    som.tl.scan_motifs(read, read.uns["simulation"]["genome"], read.uns["simulation"]["motifs"], threshold=1e-5)
    with pytest.raises(KeyError, match=r"som\.tl\.regulators"):
        som.get.regulators(read)


def test_bad_input_is_named_and_stores_nothing(mdata):
    with pytest.raises(KeyError, match=r"som\.tl\.scan_motifs"):
        som.tl.regulators(mdata["rna"], "time")
    with pytest.raises(KeyError, match="'nope'"):
        som.tl.regulators(mdata, ["time", "nope"])
    assert "motifs" not in mdata.uns


def test_many_cells_give_the_same_ranking_in_batches(mdata, monkeypatch):
    truth = mdata.uns["simulation"]
    motifs = {
        f"{motif.id}.{copy}": motif.probabilities for motif in som.io.read_motifs(truth["motifs"]) for copy in range(20)
    }
    som.tl.scan_motifs(mdata, truth["genome"], motifs, motif_to_tf={name: name.split(".")[0] for name in motifs})
    at_once = ranked(mdata)
    monkeypatch.setattr(activity, "_VALUES_AT_A_TIME", 1)
    assert len(motifs) > activity.batch_size(mdata.n_obs)
    pd.testing.assert_frame_equal(ranked(mdata).drop(columns="motif"), at_once.drop(columns="motif"), atol=1e-4)
