import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.patches import ConnectionStyle, FancyArrowPatch
from scipy.spatial.distance import pdist

import somics as som
from somics.pl._network_layout import edge_bend, excerpt, layout
from support.plots import marked_cells, overlapping, tick_names


def arrows(ax):
    return {tuple(arrow.get_gid().split("→")): arrow for arrow in ax.patches if isinstance(arrow, FancyArrowPatch)}


def test_the_grid_shows_observed_over_expected_links_and_marks_dynamic_ones(analysed):
    ax = som.pl.links(analysed, min_effect=1, show=False)
    drawn = pd.DataFrame(ax.images[0].get_array().filled(0), tick_names(ax.yaxis), tick_names(ax.xaxis)).stack()
    table = som.get.linked_metaclusters(analysed, min_effect=1).set_index(["target_metacluster", "source_metacluster"])
    np.testing.assert_allclose(drawn[table.index], np.log2((table["n_links"] + 1) / (table["expected"] + 1)))
    assert 0 < table["dynamic"].sum() < len(table)
    assert set(marked_cells(ax)) == set(table.index[table["dynamic"]])


def test_a_locus_has_regions_sites_and_the_tss_at_their_coordinates(analysed):
    edge = som.get.network(analysed, level="cre").iloc[0]
    ax = som.pl.locus(analysed, edge["target"], motif=edge["motif"], show=False)
    links = som.get.links(analysed, correlation=False).query("target == @edge.target and score >= 0.1")
    names = links["source"]
    middles = names.str.extract(r"(\d+)\D(\d+)$").astype(int).mean(axis=1)
    np.testing.assert_allclose([bar.get_center()[0] for bar in ax.containers[0]], middles)

    gene = analysed.uns["simulation"]["genes"].set_index("gene_name").loc[edge["target"]]
    (curves,) = (one.get_segments() for one in ax.collections if isinstance(one, LineCollection))
    np.testing.assert_allclose([curve[[0, -1], 0] for curve in curves], [(gene["tss"], x) for x in middles])
    np.testing.assert_allclose([np.ptp(curve[:, 1]) for curve in curves], 3.2 * links["score"], rtol=0.01)

    sites = som.get.motif_sites(analysed, motif=edge["motif"], region=names)
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), (sites["start"] + sites["end"]) / 2)
    assert tick_names(ax.yaxis)[ax.lines[-1].get_ydata()[0]] == f"{edge['motif']} sites"

    counts = analysed["atac"].to_df()
    shares = counts[names].div(counts.sum(axis=1), axis=0).groupby(analysed.obs["time"]).mean().to_numpy()
    heights = -np.array([bars.datavalues for bars in ax.containers[1:]])
    uncut = (heights > 0) & (heights < heights.max())
    np.testing.assert_allclose(heights[uncut] / shares[uncut], np.mean(heights[uncut] / shares[uncut]), rtol=1e-4)


def test_a_locus_colours_its_regions_as_the_map_does(analysed):
    mdata = analysed.copy()
    names = mdata["atac"].var["som_metacluster"].cat.categories
    chosen = {name: f"#0000{10 + number}" for number, name in enumerate(names)}
    mdata["atac"].uns["som_metacluster_colors"] = list(chosen.values())
    gene = som.get.network(mdata)["target"].iloc[0]
    regions = som.get.links(mdata, correlation=False).query("target == @gene and score >= 0.1")["source"]
    drawn = [to_hex(bar.get_facecolor()) for bar in som.pl.locus(mdata, gene, show=False).containers[0]]
    assert drawn == [chosen[name] for name in mdata["atac"].var.loc[regions, "som_metacluster"]]


def test_a_locus_has_the_genes_expression_and_the_peaks_in_sight(analysed):
    edge = som.get.network(analysed, level="cre").iloc[0]
    ax = som.pl.locus(
        analysed, edge["target"], chip={"Tf": [edge["region"], "chr9:1-2"], "far": ["chr9:1-2"]}, show=False
    )
    middle = np.mean([int(end) for end in edge["region"].split("-")[1:]])
    assert [[bar.get_center()[0] for bar in bars] for bars in ax.containers[-2:]] == [[pytest.approx(middle)], []]
    assert "Tf ChIP" in tick_names(ax.yaxis)
    counts = analysed["rna"].to_df()
    depth = counts.sum(axis=1)
    means = (counts[edge["target"]] / depth * depth.median()).groupby(analysed.obs["time"]).mean()
    np.testing.assert_allclose(ax.child_axes[0].containers[0].datavalues, means, rtol=1e-4)


def test_regulators_are_dots_of_their_effects(analysed):
    ax = som.pl.regulators(analysed, show=False)
    table = som.get.regulators(analysed)
    assert set(tick_names(ax.yaxis)) == set(table.query("score > 0 and padj < 0.05")["tf"]) != set()
    effects = table.set_index(["tf", "group"])["effect"]
    np.testing.assert_allclose(ax.collections[0].get_array(), effects[marked_cells(ax)])


@pytest.mark.parametrize(
    ("kind", "accessor", "term"),
    [("motifs", "motif_enrichment", "motif"), ("gene_sets", "gene_set_enrichment", "term")],
)
def test_dots_stand_for_the_significant_pairs(analysed, kind, accessor, term):
    ax = som.pl.enrichment(analysed, kind, n_terms=99, show=False)
    tests = getattr(som.get, accessor)(analysed, alpha=0.05)
    tests = tests.set_index([term, "group"])
    assert sorted(marked_cells(ax)) == sorted(tests.index) != []
    tests, points = tests.loc[marked_cells(ax)], ax.collections[0]
    np.testing.assert_allclose(points.get_array(), -np.log10(tests["padj"]))
    assert np.corrcoef(points.get_sizes(), np.log(tests["fold"]))[0, 1] > 0.9


def test_without_significant_pairs_the_best_are_empty_rings(analysed):
    ax = som.pl.enrichment(analysed, alpha=1e-300, show=False)
    assert "none at padj" in ax.get_title()
    assert len(ax.collections[0].get_offsets()) and not len(ax.collections[0].get_facecolors())


@pytest.mark.parametrize("reverse", [False, True])
def test_a_logo_is_as_high_as_its_information(analysed, reverse):
    counts = np.asarray(analysed.uns["simulation"]["motifs"]["Tf1"], dtype=float)
    shares = counts / counts.sum(axis=1, keepdims=True)
    bits = 2 + (shares * np.log2(shares.clip(1e-12))).sum(axis=1)
    letters = [
        patch.get_path().get_extents() for patch in som.pl.motif(analysed, "Tf1", reverse=reverse, show=False).patches
    ]
    tops = pd.Series([box.y1 for box in letters]).groupby([round((box.x0 + box.x1) / 2) for box in letters]).max()
    np.testing.assert_allclose(tops, bits[::-1] if reverse else bits, atol=1e-6)


def test_a_small_network_is_drawn_whole_with_its_signs(analysed):
    edges = som.get.network(analysed)
    drawn = arrows(som.pl.network(analysed, max_nodes=400, show=False))
    assert set(drawn) == set(zip(edges["source"], edges["target"], strict=True))
    heads = {
        (edge.sign, type(drawn[edge.source, edge.target].get_arrowstyle()).__name__) for edge in edges.itertuples()
    }
    assert {(1, "CurveFilledB"), (-1, "BarAB")} <= heads <= {(1, "CurveFilledB"), (-1, "BarAB"), (0, "CurveB")}


def test_nodes_are_coloured_by_their_fold_change(analysed):
    ax = som.pl.network(analysed, root="Ikzf1", show=False)
    names, nodes = [text.get_text() for text in ax.texts], ax.collections[0]
    assert names[0] == "Ikzf1"
    np.testing.assert_allclose(nodes.get_offsets(), [text.xy for text in ax.texts])
    np.testing.assert_allclose(nodes.get_offsets()[0], 0)
    counts = analysed["rna"].to_df()
    means = counts[names].div(counts.sum(axis=1), axis=0).groupby(analysed.obs["time"]).mean().T
    moderate = (means["20h"] / means["0h"]).between(1 / 8, 8).to_numpy()
    np.testing.assert_allclose(nodes.get_array()[moderate], np.log2((means["20h"] / means["0h"])[moderate]), atol=0.15)
    assert nodes.norm(0) == 0.5


def test_fifty_nodes_leave_room_for_their_names(analysed):
    ax = som.pl.network(analysed, show=False)
    assert len(ax.texts) == 50
    assert not overlapping([text for text in ax.texts if text.get_fontweight() == "bold"])
    points = ax.transData.transform(ax.collections[0].get_offsets()) / ax.figure.dpi * 72
    assert pdist(points).min() > 1.5 * ax.texts[-1].get_fontsize()


@pytest.mark.parametrize("roots", [[], ["0"], ["0", "1"]])
@pytest.mark.parametrize("max_nodes", [4, 50])
def test_an_excerpt_of_a_dense_network_stays_connected_and_spread_out(roots, max_nodes):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame({"source": rng.integers(60, size=3000), "target": rng.integers(200, size=3000)}).astype(str)
    edges = edges.assign(score=np.linspace(1, 0, 3000)).drop_duplicates(["source", "target"], ignore_index=True)
    drawn = excerpt(edges, roots, max_nodes)
    nodes = layout(drawn, roots)
    assert len(nodes) == max_nodes and len(drawn) <= 2 * max_nodes
    assert pdist(nodes[["x", "y"]]).min() > 0.09
    reached = set(roots or drawn["source"])
    for _ in nodes.index:
        reached |= set(drawn["target"][drawn["source"].isin(reached)])
    assert reached == set(nodes.index)


@pytest.mark.parametrize("angle", np.linspace(0.6, 1.4, 9) * np.pi)
def test_an_edge_between_two_factors_goes_around_the_root(angle):
    start, end = 0.45 * np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
    _, control, _ = ConnectionStyle.Arc3(edge_bend(start, end, True)).connect(start, end).vertices
    assert np.linalg.norm((start + 2 * control + end) / 4) > 0.15


def test_a_gene_without_targets_says_so(analysed):
    assert som.pl.network(analysed, root="Gene7", show=False).texts[0].get_text() == "No edges from 'Gene7'"
