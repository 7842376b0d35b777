"""Calibration and power of `tl.associate`. Run with -s to see the figures."""

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import stats

import somics as som

pytestmark = pytest.mark.slow


def cluster(data):
    som.tl.train(data)
    som.tl.metacluster(data, n_clusters=30)
    return data


def calls(data, trait, **options):
    som.tl.associate(data, trait, **options)
    return som.get.associations(data, trait=trait).query("padj < 0.05")


def thin(adata, cells, share, rng):
    counts = adata.X.tocsr(copy=True)
    counts.data[:] = rng.binomial(counts.data.astype(int), np.repeat(np.where(cells, share, 1), np.diff(counts.indptr)))
    counts.eliminate_zeros()
    adata.X = counts


def shares(adata):
    members = pd.get_dummies(adata.var["som_metacluster"]).to_numpy(float)
    return (adata.X @ members) / np.asarray(adata.X.sum(axis=1))


@pytest.fixture(scope="module")
def snare(data_dir):
    return cluster(mudata.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu"))


@pytest.mark.parametrize("labels", ["halves", "20 cells", "cell types"])
def test_shuffled_labels_are_rarely_called(snare, labels):
    rng, order = np.random.default_rng(0), np.arange(snare.n_obs)
    trait = {
        "halves": order % 2 == 0,
        "20 cells": order < 20,
        "cell types": snare.obs["cell_type"].to_numpy(),
    }[labels]
    values = np.hstack([shares(adata) for adata in snare.mod.values()])
    shuffles = {f"shuffle {number}": rng.permutation(trait) for number in range(100)}
    shuffled_cells = snare.copy()
    shuffled_cells.obs = pd.DataFrame(shuffles, index=snare.obs_names)
    som.tl.associate(shuffled_cells, list(shuffles))
    ours = som.get.associations(shuffled_cells).query("padj < 0.05")["trait"].nunique()
    plain = 0
    for shuffled in shuffles.values():
        contrasts = pd.get_dummies(shuffled) if labels == "cell types" else shuffled[:, None]
        pvalues = [stats.pearsonr(x[:, None], values).pvalue for x in np.asarray(contrasts, dtype=float).T]
        plain += stats.false_discovery_control(np.ravel(pvalues)).min() < 0.05
    print(f"\n{labels}: {ours} of 100 shuffles make a call; {plain} with a plain t-test of the shares")
    assert ours <= 10


@pytest.mark.parametrize("values", ["counts", "log"])
def test_thinning_makes_at_most_one_call(data_dir, values):
    snare, rng = mudata.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu"), np.random.default_rng(0)
    snare.obs["thinned"] = rng.random(snare.n_obs) < 0.5
    for adata in snare.mod.values():
        thin(adata, snare.obs["thinned"], 0.2, rng)
        if values == "log":
            sc.pp.normalize_total(adata)
            sc.pp.log1p(adata)
    unadjusted, found = len(calls(cluster(snare), "thinned", depth=None)), len(calls(snare, "thinned"))
    print(f"\nthinned {values}: {found} of 60 metaclusters are called; {unadjusted} with depth=None")
    assert found <= 1


def test_planted_effects_are_found_against_confounded_depth(planted):
    adata, rng = planted(6000, 1500, 12, 0.1, seed=5), np.random.default_rng(0)
    adata.X = adata.layers.pop("counts")
    treated = adata.obs["treated"] = rng.random(adata.n_obs) < 0.5
    change = {0: 1.5, 1: 1.5, 2: 1 / 1.5, 3: 1 / 1.5}
    fold = adata.var["program"].map(change).fillna(1).to_numpy()
    adata.X = adata.X.astype(int).toarray()
    shallow = rng.random(adata.n_obs) < np.where(treated, 0.75, 0.25)
    kept = np.where(treated[:, None], fold, 1) / 1.5 * np.where(shallow[:, None], 0.3, 1)
    adata.X = rng.binomial(adata.X, kept)
    som.tl.train(adata)
    som.tl.metacluster(adata)
    truth = pd.Series(np.log2(fold), adata.var_names).groupby(adata.var["som_metacluster"].astype(str)).median()
    for depth in (None, "total"):
        called = calls(adata, "treated", depth=depth).set_index("metacluster").query("abs(effect) >= 0.2")
        sign = np.sign(called["effect"]).reindex(truth.index, fill_value=0)
        right, false = (sign == np.sign(truth))[truth != 0], (sign != 0)[truth == 0]
        print(f"\ndepth={depth}: {right.sum()} of {len(right)} changed found, {false.sum()} of {len(false)} others")
    assert len(right) >= 4
    assert right.all()
    assert not false.any()


@pytest.mark.parametrize("shuffled", ["1 h and 3 h", "all"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_shuffled_regions_on_the_basis_of_genes_are_not_called(data_dir, shuffled):
    a549 = mudata.read_h5mu(data_dir / "scicar_a549/scicar_a549_hg19.h5mu")
    atac, order = a549["atac"], np.arange(a549.n_obs)
    moved = order.copy() if shuffled == "all" else np.flatnonzero(a549.obs["Time"] != "0")
    order[moved] = np.random.default_rng(0).permutation(moved)
    atac.X = atac.X.tocsr()[order]
    atac.obs["late"] = atac.obs["Time"].cat.remove_categories("0")
    som.tl.train(a549, use_rep={"atac": "rna:X_som_basis"})
    som.tl.metacluster(a549, mod="atac")
    found, noise = len(calls(a549, "late")), som.get.scores(a549).var["noise"]
    print(f"\n{shuffled} shuffled: {found} of {len(noise)} metaclusters are called; {noise.sum()} are flagged as noise")
    assert found == 0
    assert noise.all() == (shuffled == "all")


def test_six_signed_samples_with_a_numeric_trait(data_dir):
    b3 = mudata.read_h5mu(data_dir / "stategra_b3/b3_timecourse_logratio_mm10.h5mu")
    som.tl.train(b3)
    som.tl.metacluster(b3)
    called, table = calls(b3, "hours"), som.get.associations(b3)
    print(f"\nB3 time course: {len(called)} of {len(table)} metaclusters follow the hours")
    assert len(called)
    assert not table.isna().any(axis=None)


@pytest.mark.parametrize(("n_cells", "seed"), [(600, 0), (600, 1), (3000, 2)])
@pytest.mark.filterwarnings("ignore:In the data")
def test_noise_that_the_map_sorted_along_the_trait_is_not_called(n_cells, seed):
    group, program = np.arange(n_cells) % 6, np.where(np.arange(2000) < 300, np.arange(2000) // 50, -1)
    counts = np.random.default_rng(seed).poisson(np.where(group[:, None] == program, 1.5, 0.5))
    adata = ad.AnnData(counts, obs=pd.DataFrame({"group": group.astype(str)}, index=np.arange(n_cells).astype(str)))
    som.tl.train(adata)
    som.tl.metacluster(adata)
    som.tl.associate(adata, "group")
    planted = pd.Series(program >= 0, adata.var_names).groupby(adata.var["som_metacluster"].astype(str)).mean()
    called = som.get.associations(adata).groupby("metacluster")["padj"].min() < 0.05
    noise = called[planted.index[planted == 0]]
    print(f"{n_cells} cells: {noise.sum()} of {len(noise)} metaclusters of pure noise are called")
    assert called[adata.var["som_metacluster"][program >= 0].astype(str)].mean() > 0.95
    assert noise.sum() <= 1
