import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import stats
from scipy.special import logit

import somics as som
from somics._results.associations import called_effects
from support.linked import give_metaclusters
from support.networks import with_true_metaclusters
from support.storage import STORAGE

CODES = np.repeat([0, 1, 2, -1], 30)


def counts_with_effect():
    """Metacluster 0 is doubled in treated cells."""
    rng = np.random.default_rng(0)
    treated = np.arange(300) % 2 == 1
    rate = rng.uniform(0.3, 1.5, (300, 1)) * np.where(treated[:, None] & (CODES == 0), 2, 1)
    adata = AnnData(rng.poisson(rate).astype(np.float32))
    adata.obs["treated"] = treated
    return give_metaclusters(adata, "", CODES)


@pytest.fixture
def adata():
    return counts_with_effect()


@pytest.fixture
def mdata():
    mdata = som.datasets.simulate(n_cells=360, n_genes=200, n_regions=600, paired=False, methylation=True)
    return with_true_metaclusters(mdata)


def run(data, trait="treated", **options):
    return som.get.associations(som.tl.associate(data, trait, copy=True, **options), trait=trait)


def test_shares_agree_with_a_plain_calculation(adata):
    row = run(adata).iloc[0]
    share = adata.X[:, CODES == 0].sum(axis=1) / adata.X.sum(axis=1)  # all other features are its reference
    treated, control = share[1::2].astype(float), share[::2].astype(float)
    assert (row["metacluster"], row["group"]) == ("0", "True")
    assert row["effect"] == pytest.approx(
        (treated.mean() - control.mean()) / np.sqrt((treated.var(ddof=1) + control.var(ddof=1)) / 2)
    )
    assert row["log2_fold_change"] == pytest.approx((logit(treated.mean()) - logit(control.mean())) / np.log(2))
    assert row["log2_fold_change"] == pytest.approx(1, abs=0.05)
    assert np.log(row["pval"]) == pytest.approx(np.log(stats.ttest_ind(treated, control).pvalue), rel=0.01)
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.associations(adata)


def test_normalising_after_training_changes_nothing(adata):
    raw = run(adata)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    pd.testing.assert_frame_equal(run(adata), raw, rtol=1e-3)


@pytest.mark.parametrize("form", STORAGE)
def test_any_storage_gives_the_same_tests(adata, form, tmp_path):
    stored = give_metaclusters(AnnData(STORAGE[form](adata.X, tmp_path), obs=adata.obs), "", CODES)
    som.tl.associate(stored, "treated", n_jobs=2)
    pd.testing.assert_frame_equal(som.get.associations(stored), run(adata, n_jobs=1), check_exact=True)


def test_a_global_change_is_a_result_of_its_own(adata):
    adata.X[1::2] = np.random.default_rng(1).binomial(adata.X[::2].astype(int), 0.4)
    som.tl.associate(adata, "treated")
    assert som.get.associations(adata)["padj"].min() > 0.05
    (overall,) = som.get.associations(adata, overall=True).itertuples()
    assert overall.log2_fold_change == pytest.approx(np.log2(0.4), abs=0.05)
    assert overall.padj < 1e-10
    assert run(adata, depth=None)["padj"].max() < 1e-10


def test_a_depth_column_replaces_the_total(adata):
    adata.obs["spike_in"] = adata.X[:, CODES == -1].sum(axis=1)
    np.testing.assert_allclose(run(adata, depth="spike_in")["log2_fold_change"], [1, 0, 0], atol=0.1)
    sc.pp.log1p(adata)
    with pytest.warns(UserWarning, match="not raw counts"):
        run(adata, depth="spike_in")


def test_coverage_of_methylation_does_not_pass_for_a_change(adata):
    rng = np.random.default_rng(0)
    treated = adata.obs[["treated"]].to_numpy()
    calls = np.where(rng.random(adata.shape) < np.where(treated & (CODES == 0), 0.5, 0.9), 1.0, -1.0)
    observed = rng.random(adata.shape) < np.where(treated, 0.05, 0.4)
    adata.X = calls * observed
    table = run(adata)
    assert (table["padj"] < 0.01).tolist() == [True, False, False]
    assert "log2_fold_change" not in table
    adata.X = np.where(observed, (calls + 1) / 2, np.nan)
    np.testing.assert_allclose(run(adata)["effect"], table["effect"], atol=1e-5)


@pytest.mark.parametrize("dtype", [object, "category", "string", "boolean", "Int64", float])
def test_any_type_of_trait_with_gaps_and_empty_cells(adata, dtype):
    adata.X[20] = 0
    expected = run(adata[21:].copy())
    trait = adata.obs["treated"].astype(dtype)
    adata.obs["gappy"] = trait.mask(np.arange(300) < 20)
    table = run(adata, "gappy")
    np.testing.assert_allclose(table["effect"], expected["effect"], rtol=1e-3)
    assert not table.isna().any(axis=None)


def test_a_group_of_one_cell_is_tested_but_not_called(adata):
    adata.obs["kind"] = ["lone", *adata.obs["treated"].astype(str)[1:]]
    table = run(adata, "kind", reference=False).set_index(["metacluster", "group"])
    assert table.loc[("0", "True"), "padj"] < 1e-10
    assert table.xs("lone", level="group")["padj"].between(0.05, 1).all()


def test_a_covariate_takes_away_what_it_explains(adata):
    adata.obs["batch"] = adata.obs["treated"] ^ (np.random.default_rng(0).random(300) < 0.2)
    assert run(adata, "batch")["padj"].min() < 1e-6
    assert run(adata, "batch", covariates="treated")["padj"].min() > 0.05


def test_replicates_keep_the_differences_between_samples_from_passing_for_a_trait(adata, caplog):
    rng = np.random.default_rng(3)
    adata.obs["donor"], adata.obs["sick"] = np.arange(300) // 50, np.arange(300) < 150
    adata.X = rng.poisson(rng.lognormal(1, 0.4, (6, 4))[adata.obs["donor"]][:, CODES]).astype(np.float32)
    assert run(adata, "sick", sample_key=False)["padj"].min() < 1e-6
    named = run(adata, "sick", sample_key="donor")
    assert named["padj"].min() > 0.05
    pd.testing.assert_frame_equal(run(adata, "sick"), named)
    assert "6 values of 'donor' are tested as replicates" in caplog.text


def test_traits_are_kept_side_by_side_and_survive_saving(mdata, tmp_path):
    mdata.obs["a/b"] = mdata.obs["time"].cat.rename_categories(lambda name: f"=<{name}>/é")
    som.tl.associate(mdata, "a/b")
    som.tl.associate(mdata, "hours", sample_key="sample", mod="rna")
    table = som.get.associations(mdata)
    assert table.groupby(["trait", "mod"]).size().to_dict() == {
        **{("a/b", mod): 9 * 6 for mod in mdata.mod},
        ("hours", "rna"): 9,
    }
    one_call = table[table["trait"] == "a/b"]
    np.testing.assert_allclose(one_call["padj"], stats.false_discovery_control(one_call["pval"]))
    del mdata.obs["a/b"]
    mdata.write(tmp_path / "data.h5mu")
    pd.testing.assert_frame_equal(som.get.associations(mudata.read_h5mu(tmp_path / "data.h5mu")), table)
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.associations(mdata, trait="hours", mod="atac")


def test_a_call_needs_significance_and_size(adata):
    som.tl.associate(adata, "treated")
    tests = som.get.associations(adata)
    assert called_effects(tests, 0.05, 0.2).any(axis=1).loc[lambda called: called].index.tolist() == ["0"]
    assert not called_effects(tests, 0.05, 20).any(axis=None)
    assert not called_effects(tests, 1e-300, 0.2).any(axis=None)


def test_a_trait_of_one_modality_is_tested_there(mdata):
    mdata["rna"].obs["late"] = mdata["rna"].obs["hours"] > 10
    assert set(run(mdata, "late")["mod"]) == {"rna"}


def test_a_failure_in_the_second_modality_stores_nothing(mdata):
    del mdata.obs["hours"]
    mdata["atac"].obs["hours"] = 1
    with pytest.raises(ValueError, match="'hours' is constant"):
        som.tl.associate(mdata, "hours")
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.associations(mdata)


def test_bad_input_is_named(adata):
    with pytest.raises(KeyError, match="No column 'nope'"):
        run(adata, "nope")
    with pytest.raises(KeyError, match=r"som\.tl\.train"):
        run(AnnData(adata.X, obs=adata.obs))
    adata.X[0, 7] = np.inf
    with pytest.raises(ValueError, match="infinite values: '7'"):
        run(adata)


@pytest.mark.filterwarnings("ignore:The features of|In the data")
def test_noise_that_the_map_sorted_along_the_trait_is_called_only_without_cross_fitting():
    rng = np.random.default_rng(0)
    treated = np.arange(400) % 2 == 0
    rate = np.ones((400, 900))
    rate[treated, :60] = 2
    adata = AnnData(rng.poisson(rate).astype(np.float32))
    adata.obs["treated"] = treated
    adata.obsm["X_other"] = np.column_stack([treated, rng.normal(size=(400, 3))])
    som.tl.train(adata, use_rep="X_other")
    som.tl.metacluster(adata, n_clusters=8)
    codes = adata.var["som_metacluster"].cat.codes.to_numpy()
    is_noise = ~np.isin(np.arange(8), codes[:60])
    same_groups = give_metaclusters(AnnData(adata.X, obs=adata.obs), "", codes)

    called = run(adata)["padj"].to_numpy() < 0.05
    assert called[codes[0]]
    assert not called[is_noise].any()
    assert (run(same_groups)["padj"] < 0.05)[is_noise].sum() >= 3
