import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matplotlib.colors import to_hex

import somics as som
from somics._results.maps import stored_metaclusters
from somics.pl._colors import GREY
from support.plots import marked_cells, overlapping, tick_names, tiles
from support.tensor import knn_accuracy


def test_training_and_aic_curves(analysed):
    clusters = stored_metaclusters(analysed, "som")["atac"]
    history = analysed["atac"].uns["som"]["history"][["epoch", "quantization_error"]]
    np.testing.assert_allclose(som.pl.training(analysed, show=False)[1].lines[0].get_xydata(), history)
    curve, chosen = som.pl.aic(analysed, show=False)[1].lines
    np.testing.assert_allclose(curve.get_xydata(), clusters.result["aic"][["k", "aic"]])
    assert chosen.get_xdata()[0] == analysed["atac"].var["som_metacluster"].cat.categories.size


def test_associations_show_effects_and_mark_the_calls(analysed):
    ax = som.pl.associations(analysed, mod="rna", min_effect=0.6, show=False)
    drawn = pd.DataFrame(ax.images[0].get_array(), tick_names(ax.yaxis), tick_names(ax.xaxis)).stack()
    tests = som.get.associations(analysed, mod="rna").set_index(["group", "metacluster"])
    np.testing.assert_allclose(drawn[tests.index], tests["effect"])
    assert set(marked_cells(ax)) == set(tests.query("padj < 0.05 and abs(effect) >= 0.6").index)
    assert tick_names(ax.yaxis) == list(analysed.obs["time"].cat.categories)
    assert ax.images[0].norm(0) == 0.5


def test_associations_set_noise_apart(analysed):
    rna = analysed["rna"].copy()
    table = stored_metaclusters(rna, "som")[""].table
    table["noise"] = table["metacluster"].isin(["rna_0", "rna_2"])
    ax = som.pl.associations(rna, show=False)
    ticks = zip(tick_names(ax.xaxis), ax.get_xticklabels(), strict=True)
    grey = [name for name, text in ticks if text.get_color() == GREY]
    assert sorted(grey) == sorted(tick_names(ax.xaxis)[-2:]) == ["rna_0", "rna_2"]
    assert ax.lines[0].get_xdata()[0] == len(table) - 2.5
    assert "noise" in ax.get_xlabel()


def test_the_number_on_a_map_names_its_metacluster(analysed):
    ax = som.pl.metacluster(analysed, 3, mod="atac", show=False)
    assert ax.child_axes[0].get_title().startswith("atac_3 ")
    assert som.pl.embedding(analysed, "3", mod="atac", show=False).get_title() == "atac_3"
    with pytest.raises(KeyError, match="No metacluster '3'"):
        som.pl.metacluster(analysed, 3)


def test_several_traits_are_told_apart(analysed):
    rna = analysed["rna"].copy()
    som.tl.associate(rna, "hours")
    assert tick_names(som.pl.associations(rna, show=False).yaxis)[:2] == ["hours", "time: 0h"]


def test_a_metacluster_of_few_cells_has_a_column_for_each(analysed):
    rna = analysed["rna"][np.random.default_rng(0).permutation(450)[:90]]
    ax = som.pl.metacluster(rna, "rna_2", n_features=5, show=False)
    best = list(som.get.features(rna, metacluster="rna_2").index[:5])
    assert tick_names(ax.yaxis) == best

    cells = rna.obs.sort_values("time", kind="stable").index
    counts = rna.to_df().loc[cells]
    logged = np.log1p(counts[best].div(counts.sum(axis=1), axis=0) * counts.sum(axis=1).median())
    np.testing.assert_allclose(ax.images[0].get_array(), ((logged - logged.mean()) / logged.std(ddof=0)).T, atol=1e-4)
    profile = np.concatenate([steps.get_data().values for steps in ax.child_axes[0].patches])
    np.testing.assert_allclose(profile, rna.obsm["som_scores"].loc[cells, "rna_2"])


def test_many_cells_are_averaged_within_their_groups(analysed):
    ax = som.pl.metacluster(analysed, "rna_2", show=False)
    means = analysed["rna"].obsm["som_scores"]["rna_2"].groupby(analysed["rna"].obs["time"]).mean()
    assert 200 <= ax.images[0].get_array().shape[1] <= 206
    np.testing.assert_allclose([steps.get_data().values.mean() for steps in ax.child_axes[0].patches], means, rtol=0.1)


def test_without_the_tested_column_cells_are_sorted_by_score(analysed):
    rna = analysed["rna"][:100].copy()
    del rna.obs["time"]
    (profile,) = som.pl.metacluster(rna, "rna_2", show=False).child_axes[0].patches
    np.testing.assert_allclose(profile.get_data().values, np.sort(rna.obsm["som_scores"]["rna_2"]))


def test_scores_are_matched_to_the_embedding_by_cell_name(analysed):
    mdata = analysed.copy()
    scores = mdata["atac"].obsm["som_scores"]["atac_1"]
    mdata.mod["rna"] = mdata["rna"][::-1].copy()
    mdata["rna"].obsm["X_umap"] = np.column_stack([scores[::-1], -scores[::-1]])
    ax = som.pl.embedding(mdata, "atac_1", show=False)
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 0], ax.collections[0].get_array())
    assert ax.get_xlabel() == "rna umap 0"


def test_dimensions_choose_the_columns_of_the_embedding(analysed):
    rna = analysed["rna"].copy()
    rna.obsm["X_pca"] = points = np.random.default_rng(0).normal(size=(rna.n_obs, 3))
    ax = som.pl.embedding(rna, "time", basis="pca", dimensions=(2, 0), show=False)
    drawn = np.asarray(ax.collections[0].get_offsets())
    np.testing.assert_allclose(drawn[drawn[:, 0].argsort()], points[points[:, 2].argsort()][:, [2, 0]], rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("pca 2", "pca 0")
    with pytest.raises(ValueError, match="has 3 dimensions"):
        som.pl.embedding(rna, "time", basis="pca", dimensions=(0, 3), show=False)


@pytest.mark.parametrize("n_groups", [3, 15, 25, 40])
def test_categories_get_scanpys_colours(analysed, n_groups):
    rna = analysed["rna"].copy()
    rna.obs["group"] = pd.Categorical.from_codes(np.arange(450) % n_groups, [f"g{n}" for n in range(n_groups)])
    rna.obsm["X_umap"] = np.column_stack([rna.obs["group"].cat.codes, np.arange(450)]).astype(float)
    points = som.pl.embedding(rna, "group", show=False).collections[0]
    assert "group_colors" not in rna.uns
    sc.pl.umap(rna, color="group", show=False)
    expected = [to_hex(rna.uns["group_colors"][int(code)]) for code in points.get_offsets()[:, 0]]
    assert [to_hex(color) for color in points.get_facecolors()] == expected


def test_stored_colours_follow_their_categories(analysed):
    mdata = analysed.copy()
    mdata.obs["time"] = mdata.obs["time"].cat.reorder_categories(mdata.obs["time"].cat.categories[::-1])
    mdata.uns["time_colors"] = [f"#00000{n}" for n in range(6)]
    profile = som.pl.metacluster(mdata, "rna_0", show=False).child_axes[0]
    assert [to_hex(steps.get_facecolor()) for steps in profile.patches] == mdata.uns["time_colors"][::-1]


def test_unknown_names(analysed):
    with pytest.raises(KeyError, match="No metacluster 'rna_99'"):
        som.pl.metacluster(analysed, "rna_99")
    with pytest.raises(KeyError, match="'rna_99' is no column of obs"):
        som.pl.embedding(analysed, "rna_99")
    with pytest.raises(KeyError, match="no embedding 'umap'"):
        som.pl.embedding(analysed, basis="umap")


def test_plots_share_the_labels_and_the_colours_of_the_map(analysed):
    table = som.get.metaclusters(analysed, mod="rna").query("not noise")
    on_map = som.pl.map(analysed, "metacluster", mod="rna", show=False)
    colors = {
        f"{row.metacluster} · {row.label}": to_hex(tiles(on_map).to_rgba(row.Index)) for row in table.itertuples()
    }
    assert [text.get_text() for text in on_map.get_legend().get_texts()] == list(colors)
    for axis in (
        som.pl.associations(analysed, mod="rna", show=False).xaxis,
        som.pl.links(analysed, show=False).yaxis,
        som.pl.enrichment(analysed, "gene_sets", show=False).xaxis,
    ):
        ticks = [tick for tick in axis.get_major_ticks() if not tick.label1.get_text().endswith("noise")]
        drawn = {tick.label1.get_text(): to_hex(tick.tick1line.get_markeredgecolor()) for tick in ticks}
        assert drawn and drawn.items() <= colors.items()


def test_plots_use_a_given_name(analysed):
    mdata = analysed.copy()
    name = som.get.gene_set_enrichment(mdata)["group"][0]
    mdata["rna"].var["som_metacluster"] = mdata["rna"].var["som_metacluster"].cat.rename_categories({name: "early"})
    assert "early" in tick_names(som.pl.associations(mdata, mod="rna", show=False).xaxis)
    assert "early" in tick_names(som.pl.enrichment(mdata, "gene_sets", show=False).xaxis)
    assert "early" in [text.get_text() for text in som.pl.map(mdata, "metacluster", mod="rna", show=False).texts]
    assert som.pl.embedding(mdata, "early", show=False).get_title() == "early"
    assert som.pl.metacluster(mdata, name, show=False).child_axes[0].get_title().startswith("early ")


def test_groups_are_named_under_their_columns(analysed):
    ax = som.pl.metacluster(analysed, "rna_2", show=False)
    assert tick_names(ax.xaxis) == list(analysed.obs["time"].cat.categories)
    middles = [steps.get_data().edges.mean() for steps in ax.child_axes[0].patches]
    np.testing.assert_allclose(ax.get_xticks(), middles)
    assert not overlapping(ax.get_xticklabels())


def test_near_synonymous_terms_take_one_row(analysed):
    rna = analysed["rna"].copy()
    genes = list(som.get.features(rna, som.get.gene_set_enrichment(rna)["group"][0]).index)
    som.tl.enrich_gene_sets(rna, {"whole": genes[:20], "part": genes[:15]}, library="nested")
    assert tick_names(som.pl.enrichment(rna, library="nested", show=False).yaxis) == ["whole"]
    assert tick_names(som.pl.enrichment(rna, library="nested", collapse=False, show=False).yaxis) == ["whole", "part"]


@pytest.mark.slow  # UMAP is compiled on first use
def test_features_of_a_program_lie_together_in_their_umap(analysed):
    by_metacluster, by_program = som.pl.embedding(
        analysed, ["metacluster", "program"], of="features", mod="rna", show=False
    )
    planted = by_program.collections[-1]
    programs = [to_hex(color) for color in planted.get_facecolors()]
    assert len(programs) == len(analysed["rna"].var.dropna(subset=["program", "som_metacluster"]))
    assert knn_accuracy(np.asarray(planted.get_offsets()), programs) > 0.8
    on_map = tiles(som.pl.map(analysed, "metacluster", mod="rna", show=False)).cmap.colors
    expected = [on_map[code] for code in analysed["rna"].var["som_metacluster"].cat.codes if code >= 0]
    assert sorted(to_hex(color) for color in by_metacluster.collections[0].get_facecolors()) == sorted(expected)


def test_what_goes_with_cells_is_refused_for_features(analysed):
    with pytest.raises(KeyError, match="not by 'time'"):
        som.pl.embedding(analysed, "time", of="features")
    with pytest.raises(ValueError, match="go with of='cells'"):
        som.pl.embedding(analysed, basis="tensor", of="features")


def test_each_groups_name_stands_at_a_band_of_its_colour(analysed):
    ax = som.pl.metacluster(analysed, groupby="time", show=False)
    assert tick_names(ax.xaxis) == list(analysed.obs["time"].cat.categories)
    np.testing.assert_allclose([band.get_center()[0] for band in ax.patches], ax.get_xticks())
    profile = ax.child_axes[0]
    assert [band.get_facecolor() for band in ax.patches] == [steps.get_facecolor() for steps in profile.patches]
