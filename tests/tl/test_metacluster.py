import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import somics as som
from support.programs import hex_distances, programs, recovery


@pytest.fixture
def adata():
    adata = programs()
    som.tl.train(adata)
    return adata


def test_the_lowest_aic_is_chosen_and_finds_the_programs(adata):
    som.tl.metacluster(adata)
    curve = adata.uns["som"]["steps"]["metacluster"]["aic"]
    assert len(adata.var["som_metacluster"].cat.categories) == curve["k"][curve["aic"].idxmin()]
    assert recovery(adata) > 0.9


def test_the_aic_agrees_with_a_plain_calculation(adata):
    som.tl.metacluster(adata, n_clusters=range(5, 8), dimensionality=7)
    features = pd.DataFrame(adata.varm["som_coordinates"], index=adata.var_names)
    weight = 0.06 + 0.94 * adata.varm["som"]["strength"] ** 2

    def sum_of_squares(members):
        centred = members - np.average(members, axis=0, weights=weight[members.index])
        return weight[members.index] @ (centred**2).sum(axis=1)

    within = sum(sum_of_squares(members) for _, members in features.groupby(adata.var["program"]))
    rank = 10  # the least that is assumed
    expected = 64 * rank**2 * within / sum_of_squares(features) + 4 * 6 * 7
    curve = adata.uns["som"]["steps"]["metacluster"]["aic"].set_index("k")["aic"]
    assert curve[6] == pytest.approx(expected, rel=0.01)


def test_k_on_the_edge_of_its_range_says_what_to_try(adata):
    with pytest.warns(UserWarning, match=r"try n_clusters=range\(4, 8\)"):
        som.tl.metacluster(adata, n_clusters=range(2, 5))


@pytest.mark.filterwarnings("ignore:In the data")
def test_somatic_criterion_uses_its_own_dimensionality(adata):
    som.tl.train(adata, metric="euclidean")
    som.tl.metacluster(adata, criterion="somatic", n_clusters=range(3, 9))
    found = adata.uns["som"]["steps"]["metacluster"]
    som.tl.metacluster(adata, criterion="somatic", n_clusters=range(3, 9), dimensionality=1)
    penalty = found["aic"]["aic"] - adata.uns["som"]["steps"]["metacluster"]["aic"]["aic"]
    np.testing.assert_allclose(penalty, 4 * np.arange(3, 9) * (found["params"]["dimensionality"] - 1))
    assert found["params"]["dimensionality"] > 1


@pytest.mark.parametrize("n_clusters", [0, 10_000, range(0), (2, 9), 2.5])
def test_impossible_numbers_are_refused(adata, n_clusters):
    with pytest.raises((ValueError, TypeError), match=r"metaclusters|n_clusters"):
        som.tl.metacluster(adata, n_clusters=n_clusters)


def test_a_missing_step_is_named():
    with pytest.raises(ValueError, match=r"som\.tl\.train"):
        som.tl.metacluster(programs())


def test_training_again_drops_what_was_built_on_the_map(adata):
    som.tl.metacluster(adata, n_clusters=6)
    som.tl.train(adata, key_added="other")
    assert "som_metacluster" in adata.var
    som.tl.train(adata)
    assert "som_metacluster" not in adata.var
    assert "som_scores" not in adata.obsm
    with pytest.raises(ValueError, match=r"som\.tl\.metacluster"):
        som.get.features(adata)


def test_scores_are_means_at_the_median_depth(adata):
    som.tl.metacluster(adata, n_clusters=6)
    counts = adata.to_df()
    scaled = counts.div(counts.sum(axis=1), axis=0) * counts.sum(axis=1).median()
    expected = scaled.T.groupby(adata.var["som_metacluster"].astype(str)).mean().T
    np.testing.assert_allclose(adata.obsm["som_scores"], expected, rtol=1e-5)


def test_new_cells_are_scored_like_the_old(adata):
    som.tl.metacluster(adata, n_clusters=6)
    adata.obsm["X_umap"] = np.arange(300.0).reshape(150, 2)
    scores, again = som.get.scores(adata), som.get.scores(adata, on=adata[:20, ::-1].copy())
    np.testing.assert_allclose(again.X, scores.X[:20], rtol=1e-5)
    np.testing.assert_array_equal(again.obsm["X_umap"], adata.obsm["X_umap"][:20])
    pd.testing.assert_series_equal(scores.obs["group"], adata.obs["group"])


def test_features_come_best_first_under_their_present_names(adata):
    som.tl.metacluster(adata, n_clusters=6)
    adata = adata[:, 50:].copy()
    adata.var_names = adata.var_names.str.upper()
    members = som.get.features(adata, metacluster="2")
    assert set(members["feature"]) == set(adata.var_names[adata.var["som_metacluster"] == "2"])
    assert members["strength"].is_monotonic_decreasing


def test_weights_in_both_spaces(adata):
    by_unit = adata.to_df().T.groupby(adata.varm["som"]["unit"]).mean().T
    model = pd.DataFrame(adata.obsm["X_som_basis"] @ adata.uns["som"]["codebook"].T, index=adata.obs_names)
    for space, expected in [("data", by_unit), ("model", model)]:
        for options, wanted in [
            ({}, expected),
            ({"obs": ["cell9", "cell2"]}, expected.iloc[[9, 2]]),
            ({"groupby": "group"}, expected.groupby(adata.obs["group"]).mean()),
        ]:
            found = som.get.weights(adata, space=space, **options)
            assert found.index.tolist() == wanted.index.tolist()
            assert np.isfinite(found).all(axis=None)
            np.testing.assert_allclose(found[wanted.columns], wanted, rtol=1e-4, atol=1e-6)


@pytest.mark.filterwarnings("ignore:There is little structure")
def test_programs_are_stable_and_noise_is_not(adata):
    noise = programs(n_programs=1)
    som.tl.train(noise)
    for each in adata, noise:
        som.tl.metacluster(each, n_clusters=6)
        som.tl.stability(each, n_runs=3)
    assert som.get.stability(adata)["stability"].min() > 0.9
    assert som.get.stability(noise)["stability"].mean() < 0.5
    som.tl.stability(noise, n_runs=1, cell_fraction=1)  # the same cells give the same groups
    assert som.get.stability(noise)["stability"].min() == 1


def test_features_without_a_program_are_flagged_as_noise():
    counts = programs().X.toarray()
    level = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    adata = ad.AnnData(np.hstack([counts, np.random.default_rng(0).poisson(level)]))
    som.tl.train(adata)
    som.tl.metacluster(adata)
    flagged = adata.var["som_metacluster"].isin(som.get.scores(adata).var.query("noise").index)
    assert flagged[:400].mean() < 0.05
    assert flagged[400:].mean() > 0.7


def test_a_seed_is_pointed_out_as_needless():
    adata = som.tl.train(programs(), copy=True)
    with pytest.warns(UserWarning, match="`rng` has no effect"):
        som.tl.metacluster(adata, n_clusters=6, rng=1)


def test_only_units_are_grouped_differently_by_another_seed():
    adata = programs(mean_count=0.15)
    found = {"units": [], None: []}
    for seed in 1, 2:
        som.tl.train(adata, rng=seed)
        for by, columns in found.items():
            som.tl.metacluster(adata, by=by, n_jobs=seed)
            columns.append(adata.var["som_metacluster"])
    assert found[None][0].equals(found[None][1])
    assert adjusted_rand_score(*(column.cat.codes for column in found["units"])) < 1


def test_asking_for_the_chosen_number_gives_the_same_metaclusters():
    adata = som.tl.train(programs(mean_count=0.15), copy=True)
    chosen = som.tl.metacluster(adata, copy=True).var["som_metacluster"]
    som.tl.metacluster(adata, n_clusters=len(chosen.cat.categories))
    assert adata.var["som_metacluster"].equals(chosen)


def test_features_follow_their_units_on_request(adata):
    som.tl.metacluster(adata, by="units")
    of_unit = adata.uns["som"]["steps"]["metacluster"]["unit_metacluster"]
    np.testing.assert_array_equal(of_unit[adata.varm["som"]["unit"]], adata.var["som_metacluster"].cat.codes)
    assert recovery(adata) > 0.9


@pytest.mark.filterwarnings("ignore:In the data|There is little structure")
def test_more_metaclusters_than_distinct_features_are_pointed_out():
    adata = ad.AnnData(np.tile(programs().X.toarray()[:, :12], 5))
    som.tl.train(adata, shape=(6, 6))
    with pytest.warns(UserWarning, match="only 12 distinct metaclusters"):
        som.tl.metacluster(adata, n_clusters=30)


def test_metaclusters_lie_in_pieces_on_the_map(adata):
    som.tl.metacluster(adata)
    assert recovery(adata) > 0.9
    codes = adata.var["som_metacluster"].cat.codes
    of_unit = adata.uns["som"]["steps"]["metacluster"]["unit_metacluster"]
    assert (of_unit[adata.varm["som"]["unit"]] == codes).mean() > 0.9
    touching = hex_distances(*adata.uns["som"]["params"]["shape"], torus=True) < 1.01
    assert connected_components(touching & (of_unit[:, None] == of_unit))[0] == codes.max() + 1
    som.tl.stability(adata, n_runs=1)
    assert som.get.stability(adata)["stability"].min() > 0.8


@pytest.mark.filterwarnings("ignore:The values|The data|In the data")
def test_metaclusters_follow_their_features_through_subsets_and_files(tmp_path):
    adata = programs(mean_count=0.15)
    som.tl.train(adata, mask_var=np.arange(adata.n_vars) % 7 > 0)
    adata = adata[:, ::-1][:, 20:].copy()
    som.tl.metacluster(adata)
    adata[:, 30:].copy().write(tmp_path / "saved.h5ad")
    saved = ad.read_h5ad(tmp_path / "saved.h5ad")
    column = saved.var["som_metacluster"]
    assert column.isna().equals(saved.varm["som"]["unit"] < 0)
    assert som.get.features(saved)["metacluster"].to_dict() == column.dropna().to_dict()
    sizes = som.get.metaclusters(saved).set_index("metacluster")["n_features"]
    assert sizes[sizes > 0].to_dict() == column.value_counts().to_dict()


def test_grouping_features_needs_the_denoised_metric(adata):
    som.tl.train(adata, metric="euclidean")
    with pytest.raises(ValueError, match="stores for the denoised metric"):
        som.tl.metacluster(adata, by="features")
    assert "som_metacluster" not in adata.var
