import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import somics as som
from support.programs import hex_distances, programs, recovery
from support.storage import STORAGE

pytestmark = pytest.mark.filterwarnings("ignore:In the data|In modality|There is little structure")


@pytest.fixture
def adata():
    return programs()


def units(adata, **options):
    return som.tl.train(adata, copy=True, **options).varm["som"]["unit"].to_numpy()


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("metric", ["denoised", "cosine", "correlation"])
def test_finds_planted_programs(adata, metric, algorithm):
    som.tl.train(adata, metric=metric, algorithm=algorithm)
    som.tl.metacluster(adata, n_clusters=6)
    assert recovery(adata) > 0.9


@pytest.mark.parametrize("mean_count", [0.1, 5])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_stored_measures_agree_with_the_weights(metric, mean_count):
    adata = programs(mean_count=mean_count)
    adata = adata[:, adata.X.getnnz(axis=0) > 0].copy()
    som.tl.train(adata, metric=metric, shape=(4, 6))
    stored, placed, weights = adata.uns["som"], adata.varm["som"], adata.obsm["X_som"].T
    distances = cdist(adata.X.toarray().T, weights, metric)
    distances = distances if metric == "euclidean" else np.sqrt(2 * distances)
    touching, ranked = np.isclose(hex_distances(4, 6, True), 1), distances.argsort(axis=1)

    np.testing.assert_array_equal(placed["unit"], ranked[:, 0])
    np.testing.assert_allclose(placed["distance"], distances.min(axis=1), rtol=1e-3)
    np.testing.assert_allclose(stored["quantization_error"], distances.min(axis=1).mean(), rtol=1e-4)
    np.testing.assert_allclose(stored["topographic_error"], 1 - touching[ranked[:, 0], ranked[:, 1]].mean(), atol=0.005)
    np.testing.assert_allclose(stored["u_matrix"], (cdist(weights, weights) * touching).sum(axis=1) / 6, rtol=1e-4)
    np.testing.assert_array_equal(stored["density"], np.bincount(ranked[:, 0], minlength=24))


def plain_online_trial(features, rows, cols, n_epochs, rng):
    half = features[np.sort(rng.choice(len(features), len(features) // 2, replace=False))]
    weights = half[rng.choice(len(half), rows * cols, replace=False)]
    apart, first_radius = shortest_path(np.isclose(hex_distances(rows, cols, True), 1)), max(rows, cols) / 2
    order = np.concatenate([rng.permutation(len(half)) for _ in range(n_epochs)])
    for step, feature in enumerate(half[order]):
        decay = np.exp(-step * np.log(first_radius) / len(order))
        best = np.linalg.norm(weights - feature, axis=1).argmin()
        for unit in np.flatnonzero(apart[best] <= first_radius * decay + 1e-9):
            pull = np.exp(-(apart[best, unit] ** 2) / (2 * (first_radius + 1) ** 2))
            weights[unit] += 0.2 * decay * pull * (feature - weights[unit])
    return weights


@pytest.mark.parametrize("mean_count", [0.15, 5])
def test_published_recipe_agrees_with_a_plain_implementation(mean_count):
    adata = programs(120, 100, mean_count=mean_count)
    adata.X.data = np.log1p(adata.X.data) * np.random.default_rng(0).uniform(0.9, 1.1, adata.X.nnz).astype("f4")
    features = adata.X.toarray().T.astype(float)
    trials = [plain_online_trial(features, 4, 6, 3, rng) for rng in np.random.default_rng(7).spawn(3)]
    errors = [cdist(features, weights).min(axis=1).mean() for weights in trials]

    som.tl.train(
        adata, shape=(4, 6), metric="euclidean", algorithm="online", train_fraction=0.5, n_trials=3, n_epochs=3, rng=7
    )

    np.testing.assert_allclose(adata.uns["som"]["trial_errors"], errors, rtol=1e-4)
    np.testing.assert_allclose(adata.obsm["X_som"].T, trials[np.argmin(errors)], atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"metric": "euclidean"}, {"algorithm": "online", "n_trials": 3, "n_epochs": 1}]
)
def test_the_seed_decides_the_map_and_threads_do_not(options):
    adata = programs(3000, 400, mean_count=0.2)
    reference = units(adata, n_jobs=1, **options)
    np.testing.assert_array_equal(units(adata, n_jobs=3, **options), reference)
    assert (units(adata, rng=1, **options) != reference).any()


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_the_same_map(storage, tmp_path):
    adata = programs(120, 300, mean_count=0.5)
    other = ad.AnnData(STORAGE[storage](adata.X.toarray(), tmp_path))
    som.tl.train(other)
    np.testing.assert_array_equal(other.varm["som"]["unit"], units(adata))


def test_euclidean_map_far_from_the_origin(adata):
    shifted = ad.AnnData(adata.X.toarray() + 10_000)
    for each in adata, shifted:
        som.tl.train(each, metric="euclidean")
    np.testing.assert_allclose(
        shifted.uns["som"]["quantization_error"], adata.uns["som"]["quantization_error"], rtol=0.02
    )


@pytest.mark.parametrize("form", ["z-scores", "log CPM", "tiny", "missing", "blocks"])
def test_other_kinds_of_values(adata, form):
    values, rng = np.log1p(adata.X.toarray()), np.random.default_rng(0)
    if form == "z-scores":
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    elif form == "log CPM":
        values = np.log2((np.expm1(values) + 0.5) / np.expm1(values).sum(axis=1, keepdims=True) * 2000)
    elif form == "tiny":
        values *= 1e-12
    elif form == "missing":
        values[rng.random(values.shape) < 0.4] = np.nan
    else:
        values[(np.arange(adata.n_obs) % 2)[:, None] != adata.var["program"].to_numpy() % 2] = 0
    adata.X = values
    som.tl.train(adata)
    som.tl.metacluster(adata, n_clusters=6)
    assert recovery(adata) > 0.85
    assert np.isfinite(adata.obsm["som_scores"]).all(axis=None)


def test_counts_per_million_give_the_map_of_the_counts():
    adata = programs(mean_count=0.5)
    per_million = ad.AnnData(1e6 * adata.X.toarray() / np.asarray(adata.X.sum(axis=1)))
    for each in adata, per_million:
        som.tl.train(each)
    np.testing.assert_allclose(per_million.varm["som"]["strength"], adata.varm["som"]["strength"], atol=1e-3)


@pytest.mark.parametrize(
    ("factor", "message"), [(0, "No feature varies"), (1e20, "out of range"), (1e-25, "out of range")]
)
def test_values_that_cannot_be_mapped(adata, factor, message):
    with pytest.raises(ValueError, match=message):
        som.tl.train(ad.AnnData(adata.X * factor))


def test_constant_and_rare_features_stay_off_the_map(adata, caplog):
    values = adata.X.toarray()
    values[:, 0], values[:, 1], values[2:, 2], values[5] = 0, 3, 0, 0
    adata.X = values
    adata.var["detected"] = adata.var_names != "gene3"
    som.tl.train(adata)
    som.tl.metacluster(adata)
    assert np.flatnonzero(adata.varm["som"]["unit"] < 0).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(adata.var["som_metacluster"].isna()).tolist() == [0, 1, 2, 3]
    assert "too few cells: 3" in caplog.text
    assert all(np.isfinite(part).all(axis=None) for part in [adata.varm["som"], *adata.obsm.values()])


@pytest.mark.parametrize(
    ("n_cells", "n_features", "shape"), [(6, 200, None), (50, 8, (4, 6)), (50, 60, (1, 1)), (3, 3, None)]
)
def test_small_inputs(n_cells, n_features, shape):
    adata = programs(n_features, n_cells, mean_count=20)
    som.tl.train(adata, shape=shape)
    som.tl.metacluster(adata)
    assert adata.var["som_metacluster"].notna().all()


def test_another_modality_lends_its_cells():
    rna, sparse = programs(seed=1), programs(seed=1)
    sparse.X = sp.csr_matrix(np.random.default_rng(0).binomial(sparse.X.toarray().astype(int), 0.04))
    sparse.var_names = "peak" + sparse.var_names
    mdata = md.MuData({"rna": rna, "atac": sparse[::-1].copy()})
    som.tl.train(mdata)
    som.tl.metacluster(mdata, n_clusters=6)
    alone = recovery(mdata["atac"])
    som.tl.train(mdata, mod="atac", use_rep="rna:X_som_basis")
    som.tl.metacluster(mdata, mod="atac", n_clusters=6)
    assert recovery(mdata["atac"]) > alone

    at_once = md.MuData({"atac": sparse[::-1].copy(), "rna": programs(seed=1)})
    som.tl.train(at_once, use_rep={"atac": "rna:X_som_basis"})
    np.testing.assert_array_equal(at_once["atac"].varm["som"]["unit"], mdata["atac"].varm["som"]["unit"])


def test_signed_methylation_is_sorted_by_program_and_not_by_mean_or_coverage():
    rng, adata = np.random.default_rng(0), programs(300, 600)
    odds = np.exp(rng.normal(0, 1, 300) + rng.normal(0, 1.5, (600, 6))[:, adata.var["program"]])
    observed = rng.random(odds.shape) < rng.uniform(0.1, 0.6, (600, 1))
    adata.X = sp.csr_matrix(np.where(rng.random(odds.shape) < odds / (1 + odds), 1.0, -1.0) * observed)
    som.tl.train(adata)
    som.tl.metacluster(adata, n_clusters=6)
    assert recovery(adata) > 0.9


def test_a_view_is_trained_without_touching_its_parent(adata):
    som.tl.train(adata, shape=(4, 4))
    view = adata[:100]
    som.tl.train(view, shape=(2, 2))
    assert adata.uns["som"]["params"]["shape"].tolist() == [4, 4]
    assert view.uns["som"]["params"]["shape"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (5, 4)}, "even number of rows"),
        ({"shape": (1000, 1000)}, "over the limit"),
        ({"shape": 5}, "two integers"),
        ({"metric": "manhattan"}, "metric must be"),
        ({"train_fraction": 0}, "train_fraction"),
        ({"n_epochs": 0}, "from 1 to"),
        ({"layer": "spliced"}, "No layer"),
        ({"use_rep": "X_pca"}, "No entry"),
        ({"mask_var": np.zeros(400, bool)}, "leaves no feature"),
        ({"key_added": "a/b"}, "without slashes"),
    ],
)
def test_bad_arguments_leave_nothing_behind(adata, options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        som.tl.train(adata, **options)
    assert not (adata.uns or adata.varm or adata.obsm)


@pytest.mark.parametrize(("value", "metric"), [(np.inf, "denoised"), (np.nan, "euclidean")])
def test_a_failing_second_modality_leaves_the_first_untouched(adata, value, metric):
    bad = ad.AnnData(np.eye(20), var=pd.DataFrame(index=list("abcdefghijklmnopqrst")))
    bad.X[3, 4] = value
    mdata = md.MuData({"rna": adata, "bad": bad})
    with pytest.raises(ValueError, match=r"(infinite|NaN).*'e'"):
        som.tl.train(mdata, metric=metric)
    assert "som" not in mdata["rna"].uns


def test_weights_too_large_for_memory_are_refused():
    with pytest.raises(ValueError, match=r"GiB.*default metric"):
        som.tl.train(ad.AnnData(sp.csr_matrix((300_000, 10))), metric="euclidean", shape=(40, 60))
