import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData

import somics as som
from support.tensor import complementary, knn_accuracy, published, two_traits

PUBLISHED = {"rna": "standardize", "atac": "l1", "met": "l1"}


@pytest.fixture(scope="module")
def decomposed():
    return som.tl.tensor(two_traits(200), n_comps=4, copy=True)


@pytest.fixture
def mdata():
    return two_traits(200)


def distances(mdata):
    embedding = mdata.obsm["X_tensor"]
    return np.linalg.norm(embedding[:, None] - embedding, axis=2)


def test_the_slots(decomposed):
    assert decomposed.obsm["X_tensor"].shape == (200, 12)
    assert decomposed.uns["tensor"]["core"].shape == (4, 12, 3)
    for adata in decomposed.mod.values():
        np.testing.assert_allclose(np.linalg.norm(adata.varm["tensor"], axis=0), np.ones(4), atol=1e-3)
    factors = som.get.tensor_factors(decomposed)
    assert list(factors) == [
        "factor",
        "variance_ratio",
        "share_rna",
        "share_atac",
        "share_met",
        "r2_rna",
        "r2_atac",
        "r2_met",
    ]
    assert factors["variance_ratio"].is_monotonic_decreasing
    np.testing.assert_allclose(factors.filter(like="share").sum(axis=1), 1)
    assert knn_accuracy(decomposed.obsm["X_tensor"], decomposed.obs["stage"]) > 0.9
    sc.pp.neighbors(decomposed.copy(), use_rep="X_tensor")


@pytest.mark.parametrize(("core_norm", "power", "factor_alpha"), [("abs", 1, 0.05), ("square", 2, 0.01)])
def test_published_arguments_equal_the_dense_formulas(mdata, core_norm, power, factor_alpha):
    mdata.mod["rna"] = mdata["rna"][:20:-1].copy()
    factors, core, pvals, padj = published(mdata, PUBLISHED, "stage", n_comps=4, factor_alpha=factor_alpha, power=power)
    som.tl.tensor(mdata, n_comps=4, scaling=PUBLISHED)
    som.tl.tensor_select(mdata, "stage", method="core", core_norm=core_norm, factor_alpha=factor_alpha)
    np.testing.assert_allclose(np.abs(mdata.obsm["X_tensor"]), np.abs(factors), atol=1e-3)
    np.testing.assert_allclose(np.abs(mdata.uns["tensor"]["core"]), np.abs(core), atol=1e-2)
    np.testing.assert_allclose(np.log(som.get.tensor_factors(mdata)["pval"]), np.log(pvals), rtol=0.01, atol=0.01)
    assert (padj < 0.01).any()
    np.testing.assert_array_equal(mdata["rna"].var["tensor_selected"], padj < 0.01)


def test_unscaled_values_give_the_plain_svd(mdata):
    adata = mdata["rna"].copy()
    som.tl.tensor(adata, n_comps=3, scaling="none")
    left, values, _ = np.linalg.svd(adata.X.toarray(), full_matrices=False)
    np.testing.assert_allclose(adata.uns["tensor"]["singular_values"], values[:3], rtol=1e-4)
    np.testing.assert_allclose(np.abs(adata.obsm["X_tensor"]), np.abs(left[:, :3]), atol=1e-3)


@pytest.mark.parametrize("form", ["dense", "csc", "int", "dask", "backed", "view", "one thread"])
def test_the_form_of_the_input_does_not_matter(mdata, decomposed, form, tmp_path):
    counts = mdata["rna"].X
    if form == "backed":
        mdata.write(tmp_path / "data.h5mu")
        mdata = mudata.read_h5mu(tmp_path / "data.h5mu", backed="r")
    elif form == "view":
        mdata = mdata[:, :]
    elif form == "dask":
        mdata["rna"].X = pytest.importorskip("dask.array").from_array(counts.toarray(), chunks=(70, 300))
    elif form != "one thread":
        mdata["rna"].X = {"dense": counts.toarray(order="F"), "csc": counts.tocsc(), "int": counts.astype(int)}[form]
    som.tl.tensor(mdata, n_comps=4, n_jobs=1 if form == "one thread" else 2)
    np.testing.assert_allclose(mdata.obsm["X_tensor"], decomposed.obsm["X_tensor"], atol=1e-5)
    som.tl.tensor_select(mdata, "dose")
    expected = som.tl.tensor_select(decomposed, "dose", copy=True)
    np.testing.assert_allclose(mdata["rna"].var["tensor_padj"], expected["rna"].var["tensor_padj"], atol=1e-4)


@pytest.mark.parametrize("n_programs", [5, 30])
def test_there_are_as_many_factors_as_planted_programs(n_programs):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, n_programs)) @ rng.normal(size=(n_programs, 600)) + 3 * rng.normal(size=(300, 600))
    assert som.tl.tensor(AnnData(values), copy=True).obsm["X_tensor"].shape[1] == n_programs


def test_modalities_that_tell_different_groups_add_up():
    mdata = complementary(450, rna_fold=6, atac_fold=4)
    accuracy = {}
    for mod in (None, "rna", "atac"):
        som.tl.tensor(mdata, mod=mod)
        accuracy[mod] = knn_accuracy(mdata.obsm["X_tensor"], mdata.obs["group"])
    assert accuracy[None] > 0.95
    assert max(accuracy["rna"], accuracy["atac"]) < 0.5


def test_a_noisy_copy_of_a_modality_is_not_counted_again():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(300, 2))
    own = rng.normal(size=(300, 1))
    mods = {}
    for name, programs in {"clear": 3 * shared, "copy": 2 * shared, "again": 2 * shared, "other": 3 * own}.items():
        weights = np.linalg.qr(rng.normal(size=(400, programs.shape[1]))).Q.T * 20
        mods[name] = AnnData(programs @ weights / 3 + rng.normal(size=(300, 400)))
        mods[name].var_names = name + mods[name].var_names
    embedding = som.tl.tensor(MuData(mods), copy=True).obsm["X_tensor"]
    slopes = np.linalg.lstsq(np.hstack([shared, own]), embedding)[0]
    *of_shared, of_own = np.linalg.norm(slopes, axis=1)
    np.testing.assert_allclose(of_shared, of_own, rtol=0.15)  # summed over the copies, they would be 1.4 times as large


def test_a_modality_does_not_weigh_more_for_having_more_features():
    rng = np.random.default_rng(0)
    mods = {}
    for name, n_features in {"narrow": 200, "wide": 5_000}.items():
        edge = np.sqrt(200) + np.sqrt(n_features)
        program = np.outer(rng.choice([-1, 1], 200), rng.choice([-1, 1], n_features)) / np.sqrt(200 * n_features)
        mods[name] = AnnData(3 * edge * program + rng.normal(size=program.shape))
        mods[name].var_names = name + mods[name].var_names
    first, second = som.tl.tensor(MuData(mods), copy=True).uns["tensor"]["singular_values"][:2]
    assert first < 1.25 * second


def test_the_input_is_untouched(mdata, decomposed):
    for name, adata in mdata.mod.items():
        pd.testing.assert_frame_equal(decomposed[name].to_df(), adata.to_df())


def test_cells_are_matched_by_name(mdata, decomposed):
    mdata.mod["atac"] = mdata["atac"][::-1].copy()
    som.tl.tensor(mdata, n_comps=4)
    np.testing.assert_allclose(distances(mdata), distances(decomposed), atol=0.05)


def test_signed_calls_equal_rates_with_nan(mdata):
    rates = som.tl.tensor(mdata["met"], n_comps=4, copy=True)
    calls = som.tl.tensor(som.pp.signed_methylation(mdata["met"], copy=True), n_comps=4, copy=True)
    np.testing.assert_allclose(distances(calls), distances(rates), atol=0.01)


def test_coverage_is_no_factor_of_very_sparse_calls():
    rng = np.random.default_rng(0)
    coverage = rng.uniform(0.005, 0.04, (300, 1))
    calls = np.where(rng.random((300, 20_000)) < 0.9, 1, -1) * (rng.random((300, 20_000)) < coverage)
    adata = som.tl.tensor(AnnData(sp.csr_matrix(calls, dtype=np.float32)), n_comps=3, copy=True)
    values = adata.uns["tensor"]["component_values"]
    assert values[0] < 1.1 * values[2]


def test_a_chain_of_shared_cells_joins_all_modalities(mdata):
    parts = {"rna": slice(0, 120), "atac": slice(40, 170), "met": slice(130, 200)}
    chain = MuData({name: mdata[name][cells].copy() for name, cells in parts.items()})
    som.tl.tensor(chain, n_comps=4)
    assert np.isfinite(chain.obsm["X_tensor"]).all()
    assert chain.obsm["X_tensor"].any(axis=1).all()
    assert knn_accuracy(chain.obsm["X_tensor"][:120], mdata.obs["stage"][chain.obs_names[:120]]) > 0.9


def test_empty_cells_and_features_give_zeros(mdata):
    counts = mdata["rna"].X.toarray()
    counts[5], counts[:, 7] = 0, 0
    mdata["rna"].X = counts
    with pytest.warns(UserWarning, match="no values.*'cell5'"):
        som.tl.tensor(mdata, mod="rna")
    som.tl.tensor_select(mdata, "stage")
    assert not mdata.obsm["X_tensor"][5].any()
    assert not mdata["rna"].varm["tensor"][7].any()
    assert mdata["rna"].var["tensor_padj"].iloc[7] == 1
    assert not som.get.tensor_features(mdata).isna().any(axis=None)


@pytest.mark.parametrize("scaling", ["denoised", "standardize"])
def test_six_samples_have_fewer_factors(mdata, scaling):
    few = som.tl.tensor(mdata[:6].copy(), mod=["rna", "atac"], scaling=scaling, copy=True)
    assert few.obsm["X_tensor"].shape[1] <= 6
    assert few["rna"].varm["tensor"].shape[1] <= 6
    assert np.isfinite(few["rna"].varm["tensor"]).all()


def test_arguments_by_modality(mdata):
    mdata["rna"].layers["counts"], mdata["rna"].X = mdata["rna"].X, None
    mask = np.arange(2000) < 500
    som.tl.tensor(mdata, n_comps={"rna": 3, "atac": 2, "met": 1}, layer={"rna": "counts"}, mask_var={"atac": mask})
    assert mdata.obsm["X_tensor"].shape == (200, 6)
    assert mdata["atac"].varm["tensor"][mask].any()
    assert not mdata["atac"].varm["tensor"][~mask].any()
    for method in ("trait", "core"):
        som.tl.tensor_select(mdata, "stage", method=method)
        assert (mdata["atac"].var["tensor_padj"][~mask] == 1).all()


def test_a_new_run_drops_all_of_the_old_one(mdata):
    som.tl.tensor(mdata, n_comps=4)
    som.tl.tensor(mdata, n_comps=4, key_added="other")
    som.tl.tensor_select(mdata, "stage")
    som.tl.tensor(mdata, mod="rna", loadings=False)
    assert set(mdata["atac"].uns) == {"other"}
    assert not any(name.startswith("tensor") for name in [*mdata["atac"].varm, *mdata["atac"].var, *mdata["rna"].var])
    assert "tensor" not in mdata["rna"].varm
    with pytest.raises(KeyError, match=r"som\.tl\.tensor_select"):
        som.get.tensor_features(mdata)
    with pytest.raises(KeyError, match="loadings=True"):
        som.tl.tensor_select(mdata, "stage", method="core")


def test_a_modality_that_was_decomposed_alone_is_not_mixed_in(decomposed):
    mdata = decomposed.copy()
    with pytest.raises(KeyError, match="only the part"):
        som.get.tensor_factors(mdata["rna"])
    som.tl.tensor(mdata["rna"], n_comps=2)
    with pytest.raises(KeyError, match=r"som\.tl\.tensor"):
        som.tl.tensor_select(mdata, "stage")


def test_a_failure_in_the_last_modality_changes_nothing(decomposed):
    mdata = decomposed.copy()
    mdata["met"].X[0, 3] = np.inf
    with pytest.raises(ValueError, match=r"modality 'met'.*infinite.*'met3'"):
        som.tl.tensor(mdata, n_comps=2)
    assert mdata["rna"].varm["tensor"].shape[1] == 4
    assert len(som.get.tensor_factors(mdata)) == 12


def test_unpaired_modalities_are_sent_to_linked_maps(mdata):
    with pytest.raises(ValueError, match=r"no cell in common.*linked maps"):
        som.tl.tensor(MuData({"rna": mdata["rna"][:100].copy(), "atac": mdata["atac"][100:].copy()}))
    with pytest.warns(UserWarning, match="Only 3 cells"):
        som.tl.tensor(MuData({"rna": mdata["rna"][:103].copy(), "atac": mdata["atac"][100:].copy()}), n_comps=2)


@pytest.mark.parametrize("options", [{"n_comps": 0}, {"n_comps": 10**9}, {"scaling": "pca"}, {"missing": "drop"}])
def test_bad_arguments_are_named(decomposed, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        som.tl.tensor(decomposed, **options)


def test_a_lone_anndata_survives_a_file(mdata, tmp_path):
    adata = AnnData(mdata["rna"].X, obs=mdata.obs.copy())
    som.tl.tensor(adata, n_comps=4)
    som.tl.tensor_select(adata, "stage")
    adata.write(tmp_path / "rna.h5ad")
    read = anndata.read_h5ad(tmp_path / "rna.h5ad")
    pd.testing.assert_frame_equal(som.get.tensor_features(read), som.get.tensor_features(adata))
    assert read.var["tensor_selected"].sum() > 50


def test_r2_is_the_variance_that_a_factor_explains_in_the_scaled_matrix():
    mdata = som.tl.tensor(two_traits(200), mod=["rna", "atac"], scaling="standardize", copy=True)
    scaled = mdata["rna"].to_df().to_numpy(float)
    scaled = (scaled - scaled.mean(axis=1, keepdims=True)) / scaled.std(axis=1, keepdims=True)
    plain = np.square(mdata.obsm["tensor_factors"].T @ scaled).sum(axis=1) / np.square(scaled).sum()
    np.testing.assert_allclose(som.get.tensor_variance(mdata)["rna"], plain, rtol=1e-3)
    np.testing.assert_allclose(som.get.tensor_factors(mdata)["r2_rna"], plain, rtol=1e-3)
    ax = som.pl.tensor_factors(mdata, kind="variance", factors=range(1, 99), show=False)
    np.testing.assert_allclose(ax.images[0].get_array()[0], 100 * plain[1:], rtol=1e-3)


def test_loadings_are_slopes_over_the_cells_that_have_the_modality(mdata):
    mdata.mod["rna"] = mdata["rna"][:30:-1].copy()
    mask = np.arange(1000) >= 10
    som.tl.tensor(mdata, n_comps=3, scaling="none", mask_var={"rna": mask})
    factor = mdata.obsm["tensor_factors"][:30:-1, [4]].astype(float)
    slopes = np.linalg.lstsq(factor / np.sqrt(np.mean(factor**2)), mdata["rna"].X.toarray())[0][0]
    loadings = som.get.tensor_loadings(mdata, mod="rna")
    np.testing.assert_allclose(loadings[4], slopes * mask, atol=1e-4)
    pd.testing.assert_frame_equal(som.get.tensor_loadings(mdata).loc["rna"], loadings)


def test_loadings_that_are_not_there_are_named(mdata):
    som.tl.tensor(mdata, mod="rna", loadings=False)
    assert list(som.get.tensor_variance(mdata)) == ["rna"]
    with pytest.raises(KeyError, match="loadings=True"):
        som.get.tensor_loadings(mdata)
    with pytest.raises(KeyError, match="does not hold 'met'"):
        som.get.tensor_loadings(mdata, mod="met")
