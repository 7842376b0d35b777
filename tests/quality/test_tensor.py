"""Quality of the tensor's factors and selections. `pytest -s` prints the figures."""

import warnings

import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from mudata import MuData
from scipy.stats import false_discovery_control, ttest_ind
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import somics as som
from support import shared
from support.tensor import knn_accuracy, precision_recall, published, two_traits

pytestmark = pytest.mark.slow

SNARE, A549 = "snare_cortex/snare_cortex_mm10.h5mu", "scicar_a549/scicar_a549_hg19.h5mu"
SCMT = "scmt_mesc/scmt_mesc_mm10.h5mu"
CELLMIX = "snare_cellmix/snare_cellmix_hg38.h5mu"
PBMC = "multiome_pbmc40/pbmc40_hg38.h5mu"


def published_scaling(mdata):
    return {name: "standardize" if name == "rna" else "l1" for name in mdata.mod}


def n_selected(mdata, trait, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No cell factor follows")
        som.tl.tensor_select(mdata, trait, **options)
    return sum(adata.var["tensor_selected"].sum() for adata in mdata.mod.values())


@pytest.mark.parametrize(("path", "trait"), [(SCMT, "culture"), (A549, "Time")])
def test_published_arguments_equal_the_dense_formulas(data_dir, path, trait):
    mdata = mudata.read_h5mu(data_dir / path)
    if path == SCMT:
        som.pp.signed_methylation(mdata)
    factors, core, _, padj = published(mdata, published_scaling(mdata), trait)
    som.tl.tensor(mdata, n_comps=10, scaling=published_scaling(mdata))
    som.tl.tensor_select(mdata, trait, method="core")

    agreement = np.abs((mdata.obsm["X_tensor"] * factors).sum(axis=0)).min()
    core_error = np.abs(np.abs(mdata.uns["tensor"]["core"]) - np.abs(core)).max() / np.abs(core).max()
    print(f"\n{path}: least cosine {agreement:.6f}, core error {core_error:.1e}, {(padj < 0.01).sum()} genes")
    assert agreement > 0.9999
    assert core_error < 1e-5
    np.testing.assert_array_equal(mdata["rna"].var["tensor_selected"], padj < 0.01)
    np.testing.assert_allclose(mdata["rna"].var["tensor_padj"], padj, atol=1e-3)


@pytest.mark.parametrize(("path", "trait", "target"), [(SNARE, "cell_type", 0.70), (A549, "Time", 0.92)])
def test_neighbours_tell_the_labels(data_dir, path, trait, target):
    mdata = mudata.read_h5mu(data_dir / path)
    som.tl.tensor(mdata)
    som.tl.tensor(mdata, n_comps=10, scaling=published_scaling(mdata), key_added="published")
    som.tl.tensor(mdata, mod="rna", key_added="rna")
    accuracy = {key: knn_accuracy(mdata.obsm[f"X_{key}"], mdata.obs[trait]) for key in ("tensor", "published", "rna")}
    rna = mdata["rna"]
    if path == SNARE:
        sc.pp.normalize_total(rna)
        sc.pp.log1p(rna)
    accuracy["pca"] = knn_accuracy(sc.pp.pca(rna.X, n_comps=20), rna.obs[trait])
    print(f"\n{path}:", {key: round(float(value), 3) for key, value in accuracy.items()})
    assert accuracy["tensor"] >= target


@pytest.mark.parametrize(
    ("path", "trait"),
    [(SNARE, "cell_type"), (A549, "Time"), (CELLMIX, "cell_type"), (SCMT, "culture"), (PBMC, "cell_type")],
)
def test_joint_factors_are_as_good_as_the_best_modality(data_dir, path, trait):
    mdata = mudata.read_h5mu(data_dir / path)
    seeds = range(5)  # of the folds
    alone = []
    for adata in mdata.mod.values():
        som.tl.tensor(adata)
        alone.append([knn_accuracy(adata.obsm["X_tensor"], mdata.obs[trait][adata.obs_names], seed) for seed in seeds])
    som.tl.tensor(mdata)
    joint = np.array([knn_accuracy(mdata.obsm["X_tensor"], mdata.obs[trait], seed) for seed in seeds])
    best = max(alone, key=np.mean)
    print(f"\n{path}: {joint[0]:.3f} in {mdata.obsm['X_tensor'].shape[1]} factors; alone", np.round(alone, 3)[:, 0])
    print(f"joint less the best modality: {np.mean(joint - best):.3f}; by seed", np.round(joint - best, 3))
    assert joint[0] >= max(accuracies[0] for accuracies in alone) - 0.005
    assert np.mean(joint - best) >= -0.005


@pytest.mark.parametrize("signed", [False, True])
def test_methylation_alone_tells_serum_from_2i(data_dir, signed):
    mdata = mudata.read_h5mu(data_dir / SCMT)
    met = MuData({name: adata for name, adata in mdata.mod.items() if name != "rna"})
    if signed:
        som.pp.signed_methylation(met)
    som.tl.tensor(met)
    accuracy = knn_accuracy(met.obsm["X_tensor"], mdata.obs["culture"][met.obs_names])
    print(f"\nscM&T, signed={signed}: {accuracy:.3f}")
    assert accuracy >= 0.95


def regression_r2(values, factors):
    return np.array(
        [
            r2_score(values, LinearRegression().fit(factor, values).predict(factor), multioutput="variance_weighted")
            for factor in factors.loc[values.index].to_numpy().T[:, :, None]
        ]
    )


def test_r2_agrees_with_a_plain_regression(data_dir):
    mdata = mudata.read_h5mu(data_dir / SCMT)
    som.tl.tensor(mdata)
    factors = pd.DataFrame(mdata.obsm["tensor_factors"], index=mdata.obs_names)
    for name, r2 in som.get.tensor_variance(mdata).items():
        values = mdata[name].to_df().astype(float)
        depth = values.mean(axis=1) / values.mean(axis=None) if name == "rna" else np.ones(len(values))
        scaled = (values - np.outer(depth, values.mean())).fillna(0)
        for _ in range(10):
            scaled = scaled.div(np.sqrt(np.square(scaled).mean(axis=1)), axis=0)
            scaled = (scaled / np.sqrt(np.square(scaled).mean())).fillna(0)
        plain = regression_r2(scaled, factors)
        (of_zscores,) = regression_r2(((values - values.mean()) / values.std()).fillna(0), factors[[0]])
        print(f"\n{name}: {r2[0]:.4f}, plain {plain[0]:.4f}, of z-scores {of_zscores:.4f}; {abs(r2 - plain).max():.4f}")
        np.testing.assert_allclose(r2, plain, atol=0.002)


def test_hidden_calls_are_imputed_better_than_by_the_sites_mean(data_dir):
    mdata = mudata.read_h5mu(data_dir / SCMT)
    rng = np.random.default_rng(1)
    truth = {}
    for name in ("met_enhancers", "met_cgi", "met_promoters"):
        hidden = rng.random(mdata[name].shape) < 0.2
        truth[name] = mdata[name].to_df().where(hidden)
        mdata[name].X = np.where(hidden, np.nan, mdata[name].X)
    som.tl.tensor(mdata)
    for name, calls in truth.items():
        guesses = som.get.tensor_imputed(mdata, mod=name).to_df(), mdata[name].to_df().mean()
        imputed, baseline = (np.sqrt(np.nanmean((calls - guess) ** 2)) for guess in guesses)
        print(f"\n{name}: error {imputed:.3f}; of the site's mean {baseline:.3f}")
        assert imputed < 0.85 * baseline


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("seed", [10, 11, 12])
def test_each_trait_gets_its_own_features(seed, one_way):
    mdata = two_traits(seed=seed, one_way=one_way)
    som.tl.tensor(mdata)
    som.tl.tensor(mdata, n_comps=10, scaling=published_scaling(mdata), key_added="published")
    figures = {}
    for trait in ("stage", "dose", "imprint"):
        som.tl.tensor_select(mdata, trait)
        for name, adata in mdata.mod.items():
            if (truth := adata.var["trait"] == trait).any():
                figures[trait, name] = precision_recall(adata.var["tensor_selected"], truth)
    som.tl.tensor_select(mdata, "stage", method="core", key="published")
    baseline = precision_recall(mdata["rna"].var["published_selected"], mdata["rna"].var["trait"] == "stage")
    print("\n", {" ".join(key): np.round(value, 2).tolist() for key, value in figures.items()}, np.round(baseline, 2))
    assert min(precision for precision, _ in figures.values()) >= 0.9
    assert min(recall for _, recall in figures.values()) >= 0.6


@pytest.mark.parametrize("case", ["planted", "snare", "snare, 20 cells", "scmt"])
def test_shuffled_labels_select_nothing(case):
    if case == "planted":
        mdata, trait = two_traits(seed=10), "stage"
    else:
        path, trait = (SCMT, "culture") if case == "scmt" else (SNARE, "cell_type")
        mdata = mudata.read_h5mu(shared.require("data") / path)
    labels = np.arange(mdata.n_obs) < 20 if "20" in case else mdata.obs[trait].to_numpy()
    som.tl.tensor(mdata)
    rng, calls = np.random.default_rng(0), 0
    for _ in range(100):
        mdata.obs["shuffled"] = rng.permutation(labels)
        calls += n_selected(mdata, "shuffled") > 0
    print(f"\n{case}: {calls} of 100 shuffles select anything")
    assert calls <= 10


def test_culture_selects_genes_that_a_t_test_finds_too(data_dir):
    mdata = mudata.read_h5mu(data_dir / SCMT)
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "culture")
    rna, serum = mdata["rna"], (mdata["rna"].obs["culture"] == "Serum").to_numpy()
    plain = false_discovery_control(ttest_ind(rna.X[serum], rna.X[~serum]).pvalue) < 0.05
    selected = rna.var["tensor_selected"]
    print(f"\nscM&T: {selected.sum()} genes; t-test on logs {plain.sum()}; both {(selected & plain).sum()}")
    assert (selected & plain).sum() >= max(200, 0.9 * selected.sum())


def test_depth_does_not_pass_for_biology(data_dir):
    mdata, rng = mudata.read_h5mu(data_dir / SNARE), np.random.default_rng(1)
    mdata.obs["thinned"] = thinned = rng.random(mdata.n_obs) < 0.5
    for adata in mdata.mod.values():
        kept = np.repeat(np.where(thinned, 0.2, 1), np.diff(adata.X.indptr))
        adata.X.data = rng.binomial(adata.X.data.astype(int), kept).astype(np.float32)
    som.tl.tensor(mdata)
    calls = n_selected(mdata, "thinned")
    print(f"\nthinning selects {calls} of {mdata.n_vars} features")
    assert calls <= 5


@pytest.mark.parametrize("case", ["planted", "snare"])
def test_cells_without_rna_join_their_own_kind(case):
    if case == "planted":
        cells = shared.planted()(8_000, 1_500, 30, 0.06, seed=3)
        rna, atac = cells[:, :3_000].copy(), cells[:, 3_000:].copy()
    else:
        rna, atac = (mudata.read_h5mu(shared.require("data") / SNARE)[name] for name in ("rna", "atac"))
    lacks = np.random.default_rng(0).random(rna.n_obs) < 0.3
    mdata = MuData({"atac": atac, "rna": rna[~lacks].copy()})
    labels = atac.obs["cell_type"].to_numpy(str)
    assert mdata.obs_names.equals(atac.obs_names)

    accuracy, alike = {}, {}
    for name, options in {"impute": {}, "zero": {"missing": "zero"}, "atac alone": {"mod": "atac"}}.items():
        som.tl.tensor(mdata, **options)
        embedding = mdata.obsm["X_tensor"]
        predicted = KNeighborsClassifier(15).fit(embedding[~lacks], labels[~lacks]).predict(embedding[lacks])
        accuracy[name] = round(balanced_accuracy_score(labels[lacks], predicted), 3)
        neighbours = NearestNeighbors(n_neighbors=15).fit(embedding).kneighbors(return_distance=False)
        alike[name] = round(float(lacks[neighbours[lacks]].mean()), 2)
    print(f"\n{case}: accuracy {accuracy}; neighbours that lack RNA too {alike}")
    assert accuracy["impute"] >= (0.9 if case == "planted" else accuracy["atac alone"] - 0.05)
    assert alike["impute"] <= 0.45
