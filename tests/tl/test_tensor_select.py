import mudata
import muon
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.formula.api as smf
from anndata import AnnData
from scipy.stats import hypergeom
from statsmodels.stats.anova import anova_lm

import somics as som
from somics._results.tensor import selected_for
from support.analysis import simulation, through_h5mu
from support.tensor import precision_recall, two_traits


@pytest.fixture(scope="module")
def decomposed():
    return som.tl.tensor(two_traits(400), n_comps=6, copy=True)


@pytest.fixture
def mdata(decomposed):
    return decomposed.copy()


def quality(mdata, trait):
    return precision_recall(mdata["rna"].var["tensor_selected"], mdata["rna"].var["trait"] == trait)


@pytest.mark.parametrize(("trait", "covariate"), [("stage", "dose"), ("dose", "stage")])
def test_factor_tests_equal_an_anova(mdata, trait, covariate):
    mdata.obs.loc[mdata.obs_names[:30], trait] = np.nan
    som.tl.tensor_select(mdata, trait, covariates=covariate)
    for row in som.get.tensor_factors(mdata).head(6).itertuples():
        table = mdata.obs.assign(y=mdata.obsm["tensor_factors"][:, row.factor].astype(float))
        expected = anova_lm(smf.ols(f"y ~ {covariate} + {trait}", table).fit(), typ=2).loc[trait]
        assert (row.statistic, row.pval) == pytest.approx((expected["F"], expected["PR(>F)"]), rel=1e-6)
    assert min(quality(mdata, trait)) > 0.9


def test_scores_have_the_sign_of_the_change(mdata):
    mdata.obs["high"] = mdata.obs["dose"] > 0
    for trait in ("dose", "high"):
        som.tl.tensor_select(mdata, trait)
        score = som.get.tensor_features(mdata, trait=trait, mod="rna").set_index("feature")["score"]
        np.testing.assert_array_equal(np.sign(score[[f"rna{i}" for i in range(100, 200)]]), np.resize([1, -1], 100))


@pytest.mark.parametrize("sample_key", [False, "sample"])
def test_features_name_the_group_that_differs_and_how(mdata, sample_key):
    mdata.obs["sample"] = mdata.obs["stage"].astype(str) + (np.arange(400) % 4).astype(str)
    som.tl.tensor_select(mdata, "stage", sample_key=sample_key, mod="rna")
    planted = mdata["rna"].var.query("trait == 'stage' and tensor_selected")
    means = mdata["rna"].to_df()[planted.index].groupby(mdata.obs["stage"], observed=True).mean()
    rises = planted.index.str[3:].astype(int) % 2 == 0
    group = np.where(rises, means.idxmax(), means.idxmin())
    found = som.get.tensor_features(mdata).set_index("feature").loc[planted.index]
    assert len(found) > 60
    assert ((found["group"] == group) & (found["direction"] == np.where(rises, "up", "down"))).mean() > 0.95
    assert list(planted["tensor_direction"]) == list(found["group"] + " " + found["direction"])
    assert mdata["rna"].var["tensor_direction"].notna().equals(mdata["rna"].var["tensor_selected"])


def test_the_published_scores_have_no_direction(mdata):
    som.tl.tensor_select(mdata, "stage")
    som.tl.tensor_select(mdata, "stage", method="core")
    assert set(som.get.tensor_features(mdata)["direction"]) == {""}
    assert "tensor_direction" not in mdata["rna"].var


DOSE_SETS = {"rises": [f"rna{i}" for i in range(100, 200, 2)], "falls": [f"rna{i}" for i in range(101, 200, 2)]}


def test_up_and_down_genes_are_tested_apart_against_all_genes(mdata):
    som.tl.tensor_select(mdata, "dose")
    som.tl.enrich_gene_sets(mdata, DOSE_SETS, groupby="tensor_direction", mod="rna")
    calls = som.get.gene_set_enrichment(mdata).query("padj < 0.01").set_index("group")
    assert calls["term"].to_dict() == {"up": "rises", "down": "falls"}
    up = mdata["rna"].var.query("tensor_direction == 'up'").index
    expected = hypergeom.sf(up.isin(DOSE_SETS["rises"]).sum() - 1, 1000, 50, len(up))
    assert np.log(calls["pval"]["up"]) == pytest.approx(np.log(expected), rel=1e-3)


@pytest.mark.parametrize("groupby", ["tensor_selected", "tensor_direction"])
def test_a_new_selection_drops_the_enrichment_of_the_old_one(mdata, groupby):
    mdata["rna"].var["own"] = mdata["rna"].var["trait"] == "dose"
    som.tl.tensor_select(mdata, "dose", mod="rna")
    for column in groupby, "own":
        som.tl.enrich_gene_sets(mdata, DOSE_SETS, groupby=column, mod="rna")
    som.tl.tensor_select(mdata, "stage", mod="atac")
    assert set(som.get.gene_set_enrichment(mdata, genes=True)["groupby"]) == {groupby, "own"}
    som.tl.tensor_select(mdata, "stage", mod="rna")
    assert set(som.get.gene_set_enrichment(mdata)["groupby"]) == {"own"}


def test_both_ends_of_a_factor_are_tested_until_the_tensor_is_replaced(mdata):
    correlations = pd.DataFrame(mdata.obsm["tensor_factors"], mdata.obs_names).corrwith(mdata.obs["dose"])
    factor = correlations.abs().idxmax()
    ends = ["up", "down"] if correlations[factor] > 0 else ["down", "up"]
    som.tl.enrich_gene_sets(mdata, DOSE_SETS, groupby="tensor_loadings", mod="rna")
    best = som.get.gene_set_enrichment(mdata).sort_values("pval").groupby("term")["group"].first()
    assert list(best[["rises", "falls"]]) == [f"factor {factor} {end}" for end in ends]
    som.tl.tensor(mdata, n_comps=2, loadings=False)
    with pytest.raises(KeyError, match="enrich_gene_sets"):
        som.get.gene_set_enrichment(mdata)
    with pytest.raises(KeyError, match="loadings=True"):
        som.tl.enrich_gene_sets(mdata, DOSE_SETS, groupby="tensor_loadings", mod="rna")


@pytest.mark.parametrize("groupby", ["tensor_direction", "tensor_loadings"])
def test_motifs_are_found_without_maps(groupby):
    mdata = simulation(n_cells=400, n_regions=1_000)
    truth = mdata.uns["simulation"]
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "time")
    som.tl.scan_motifs(mdata, truth["genome"], truth["motifs"])
    som.tl.enrich_motifs(mdata, groupby=groupby)
    best = som.get.motif_enrichment(mdata).sort_values("pval").iloc[0]
    assert best["significant"]
    assert best["tfs"] in set(truth["tfs"].query("role == 'driver'")["name"])


@pytest.fixture(scope="module")
def linked():
    mdata = simulation(n_cells=300)
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "time")
    return som.tl.link(mdata, mdata.uns["simulation"]["genes"], rule="nearest", copy=True)


@pytest.mark.filterwarnings("ignore:There is little structure")
def test_selected_regions_are_linked_and_enriched_without_maps(linked):
    mdata = linked.copy()
    links = som.get.links(mdata, correlation=False)
    with_maps = som.tl.metacluster(som.tl.train(mdata, copy=True), n_clusters=3, copy=True)
    som.tl.link(with_maps, mdata.uns["simulation"]["genes"], rule="nearest")
    ends = ["source", "target", "distance"]
    pd.testing.assert_frame_equal(links[ends], som.get.links(with_maps, correlation=False)[ends])

    selected = som.get.tensor_features(mdata, mod="atac", selected_only=True).set_index("feature")
    of_selected = links[links["source"].isin(selected.index)].set_index("source")["target"]
    assert selected["linked_genes"][of_selected.index].tolist() == of_selected.tolist()
    genes = set(of_selected)
    sets = {"near": sorted(genes), "far": sorted(set(links["target"]) - genes)}
    som.tl.enrich_gene_sets(mdata, sets, groupby="tensor_selected", mod="atac")
    tests = som.get.gene_set_enrichment(mdata, genes=True).set_index("term")
    assert set(tests.loc["near", "genes"].split(", ")) == genes
    assert tests.loc["far", "count"] == 0

    som.tl.link(mdata, mdata.uns["simulation"]["genes"])  # the tests under the maps' key do not pass for a map
    som.tl.enrich_gene_sets(mdata, sets, groupby="tensor_selected", mod="atac")
    som.tl.tensor_select(mdata, "time", alpha=0.01)
    with pytest.raises(KeyError, match="enrich_gene_sets"):
        som.get.gene_set_enrichment(mdata)


def test_links_without_maps_follow_files_and_subsets_and_go_with_the_tensor(linked, tmp_path):
    links = som.get.links(linked, correlation=False)
    mdata = through_h5mu(linked.copy(), tmp_path)
    mdata = mdata[:, np.arange(mdata.n_vars) % 3 > 0].copy()
    kept = links[links["source"].isin(mdata.var_names) & links["target"].isin(mdata.var_names)]
    pd.testing.assert_frame_equal(som.get.links(mdata, correlation=False), kept.reset_index(drop=True))
    with pytest.raises(KeyError, match="made without maps"):
        som.get.linked_metaclusters(mdata)
    som.tl.tensor(mdata, n_comps=2)
    with pytest.raises(KeyError, match=r"som\.tl\.link"):
        som.get.links(mdata)


def test_log_normalised_values_select_what_counts_do(mdata):
    som.tl.tensor_select(mdata, "stage")
    expected, counts = mdata["rna"].var["tensor_selected"].copy(), mdata["rna"].X.toarray()
    mdata["rna"].X = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    with pytest.warns(UserWarning, match="changed since `som.tl.tensor`"):
        som.tl.tensor_select(mdata, "stage")
    assert (mdata["rna"].var["tensor_selected"] == expected).all()


def test_a_covariate_takes_a_confounded_trait_away(mdata):
    mdata.obs["proxy"] = mdata.obs["dose"] + np.random.default_rng(5).normal(size=400)
    som.tl.tensor_select(mdata, "proxy")
    assert quality(mdata, "dose")[1] > 0.9
    with pytest.warns(UserWarning, match="No cell factor follows 'proxy'"):
        som.tl.tensor_select(mdata, "proxy", covariates=["dose"])
    assert not som.get.tensor_features(mdata)["selected"].any()


def test_replicates_are_the_units_of_the_test(mdata):
    mdata.obs["sample"] = mdata.obs["stage"].astype(str) + (np.arange(400) % 3).astype(str)
    som.tl.tensor_select(mdata, "stage", sample_key="sample")
    precision, recall = quality(mdata, "stage")
    assert precision > 0.85
    assert recall > 0.6

    # Samples that differ among themselves, in two arms that do not.
    mdata.obs["sample"] = pd.qcut(mdata.obs["dose"], 6, labels=False)
    mdata.obs["arm"] = mdata.obs["sample"].isin([0, 2, 4])
    som.tl.tensor_select(mdata, "arm", sample_key=False)
    assert quality(mdata, "dose")[1] > 0.3
    with pytest.warns(UserWarning, match="No cell factor"):
        som.tl.tensor_select(mdata, "arm")


def test_three_samples_against_three_can_select(mdata):
    mdata.obs["late"] = mdata.obs["stage"] == "late"
    mdata.obs["sample"] = mdata.obs["late"] * 3 + np.arange(400) % 3
    som.tl.tensor_select(mdata, "late", sample_key="sample")
    assert som.get.tensor_factors(mdata)["selected"].any()


def test_single_counts_in_a_small_group_are_not_calls():
    rng = np.random.default_rng(0)
    rare = np.arange(3_000) < 20
    markers = rng.poisson(np.where(rare, 3, 0.05)[:, None], (3_000, 50))
    others = rng.poisson(np.geomspace(0.002, 0.3, 3_000), (3_000, 3_000))
    adata = AnnData(sp.csr_matrix(np.hstack([markers, others]), dtype=np.float32))
    adata.obs["rare"] = rare
    som.tl.tensor(adata, n_comps=4)
    som.tl.tensor_select(adata, "rare")
    assert min(precision_recall(adata.var["tensor_selected"], np.arange(adata.n_vars) < 50)) >= 0.9


def test_each_trait_is_kept_and_var_holds_the_latest(mdata):
    odd = "=dose/<b>µ.$"
    mdata["rna"].obs[odd] = mdata.obs.pop("dose")
    som.tl.tensor_select(mdata, "stage")
    som.tl.tensor_select(mdata, odd, mod="rna")
    table = som.get.tensor_features(mdata, selected_only=True)
    assert set(table.groupby(["trait", "mod"]).groups) == {(odd, "rna"), *(("stage", mod) for mod in mdata.mod)}
    assert table.query("trait == 'stage' and mod == 'rna'")["pval"].is_monotonic_increasing
    assert set(table["feature"][table["trait"] == odd]) == set(mdata["rna"].var.query("tensor_selected").index)
    assert [selected_for(mdata[name], "tensor_selected") for name in ("rna", "atac")] == [odd, "stage"]
    assert selected_for(mdata["rna"], "trait") is None
    assert set(som.get.tensor_factors(mdata)["trait"]) == {"stage", odd}

    som.tl.tensor_select(mdata, "stage", mod="atac")
    assert set(som.get.tensor_features(mdata, trait="stage")["mod"]) == {"atac"}
    assert "tensor_selected" not in mdata["met"].var


@pytest.mark.parametrize("suffix", ["h5mu", "zarr"])
def test_results_follow_files_subsets_and_renaming(mdata, tmp_path, suffix):
    som.tl.tensor_select(mdata, "stage")
    expected = som.get.tensor_features(mdata, mod="rna").set_index("feature")
    getattr(mdata, f"write_{suffix}")(tmp_path / f"data.{suffix}")
    read = getattr(mudata, f"read_{suffix}")(tmp_path / f"data.{suffix}")
    pd.testing.assert_frame_equal(som.get.tensor_factors(read), som.get.tensor_factors(mdata))

    read = read[::-1][:350].copy()
    muon.pp.filter_var(read["rna"], np.arange(1000) % 2 == 0)
    muon.pp.filter_obs(read["rna"], np.arange(350) > 20)
    read["rna"].var_names = read["rna"].var_names.str.upper()
    found = som.get.tensor_features(read, mod="rna")
    np.testing.assert_array_equal(found["padj"], expected["padj"][found["feature"].str.lower()])
    som.tl.tensor_select(read, "dose")
    assert min(quality(read, "dose")) > 0.85


def test_the_same_trait_on_its_own_features_is_called_circular(mdata):
    som.tl.tensor_select(mdata, "stage")
    som.tl.tensor(mdata, mod="rna", mask_var="tensor_selected")
    with pytest.warns(UserWarning, match="circular"):
        som.tl.tensor_select(mdata, "stage")


def test_a_trait_with_one_value_in_a_modality_spares_the_others(mdata):
    mdata.mod["atac"] = mdata["atac"][mdata.obs["stage"] == "late"].copy()
    with pytest.warns(UserWarning, match="constant in the cells of modality 'atac'"):
        som.tl.tensor_select(mdata, "stage")
    assert min(quality(mdata, "stage")) > 0.9


def test_two_rising_proteins_do_not_pull_the_others_down():
    rng = np.random.default_rng(1)
    treated = np.arange(1000) % 2 == 1
    levels = rng.lognormal(4, 0.5, 20) * rng.lognormal(0, 0.3, (1000, 20))
    levels[treated, :2] *= 3
    adata = AnnData(rng.poisson(levels))
    adata.obs["treated"] = treated
    som.tl.tensor(adata)
    som.tl.tensor_select(adata, "treated")
    assert np.flatnonzero(adata.var["tensor_selected"]).tolist() == [0, 1]


def test_an_argument_of_the_other_method_is_pointed_out(mdata):
    with pytest.warns(UserWarning, match="`core_norm` has no effect"):
        som.tl.tensor_select(mdata, "stage", core_norm="square", mod="rna")


def test_a_group_of_one_cell_is_tested(mdata):
    mdata.obs["stage"] = ["odd", *mdata.obs["stage"][1:]]
    som.tl.tensor_select(mdata, "stage")
    assert min(quality(mdata, "stage")) > 0.85


def test_bad_input_is_named(mdata):
    mdata.obs["same"] = "a"
    with pytest.raises(ValueError, match="'same' is constant"):
        som.tl.tensor_select(mdata, "same")
    with pytest.raises(KeyError, match="No column 'age'"):
        som.tl.tensor_select(mdata, "age")
    with pytest.raises(ValueError, match="alpha"):
        som.tl.tensor_select(mdata, "stage", alpha=5)
    with pytest.raises(KeyError, match=r"som\.tl\.tensor`"):
        som.tl.tensor_select(mdata, "stage", key="other")


def test_the_selection_feeds_gene_sets_and_maps(mdata):
    som.tl.tensor_select(mdata, "stage")
    genes = mdata["rna"].var
    sets = {trait: list(members.index[:60]) for trait, members in genes.groupby("trait")}
    som.tl.enrich_gene_sets(mdata, sets, groupby="tensor_selected", mod="rna")
    assert list(som.get.gene_set_enrichment(mdata).query("padj < 0.01")["term"]) == ["stage"]

    som.tl.train(mdata, mod="rna", shape=(4, 4), use_rep="X_tensor", mask_var="tensor_selected")
    np.testing.assert_array_equal(mdata["rna"].varm["som"]["unit"] >= 0, genes["tensor_selected"])


def test_deep_overdispersed_counts_give_their_markers_and_not_their_depth():
    rng = np.random.default_rng(0)
    treated, shallow = np.arange(120) < 20, np.arange(120) % 2 == 0
    means = np.concatenate([np.full(100, 500), rng.lognormal(3, 2, 2_900)]) * rng.lognormal(0, 1.2, (120, 3_000))
    means[treated, :100] /= 8
    adata = AnnData(rng.poisson(means * np.where(shallow, 0.2, 1)[:, None]))
    adata.obs["treated"], adata.obs["shallow"] = treated, shallow
    som.tl.tensor(adata, n_comps=5)
    som.tl.tensor_select(adata, "treated")
    precision, recall = precision_recall(adata.var["tensor_selected"], np.arange(3_000) < 100)
    assert precision >= 0.9
    assert recall >= 0.9
    som.tl.tensor_select(adata, "shallow")
    assert adata.var["tensor_selected"].sum() <= 3
