import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import somics as som
from somics._drawing.hexagons import borders
from somics._results.maps import stored_metaclusters
from support.plots import border_segments, overlapping, tile_values, tiles


def draw(data, color=None, mod="rna", **options):
    return som.pl.map(data, color, mod=mod, show=False, **options)


def by_unit(adata, values):
    """Each unit's mean, with NaN for an empty one."""
    n_units = np.prod(adata.uns["som"]["params"]["shape"])
    units, values = adata.varm["som"]["unit"].to_numpy(), np.asarray(values, dtype=float)
    return np.array([values[units == unit].mean() if unit in units else np.nan for unit in range(n_units)])


def cell_means(adata, cells):
    counts = adata.X.toarray()
    depths = counts.sum(axis=1, keepdims=True)
    return by_unit(adata, (counts / depths * np.median(depths))[np.asarray(cells)].mean(axis=0))


def assert_shows(ax, expected):
    filled = ~np.isnan(expected)
    np.testing.assert_allclose(tile_values(ax)[filled], expected[filled], atol=1e-5)


def test_modalities_stand_side_by_side_with_each_unit_in_its_place(analysed):
    axes = som.pl.map(analysed, show=False)
    for ax, mod, (rows, cols) in zip(axes, ["rna", "atac"], [(6, 9), (8, 5)], strict=True):
        centres = [path.vertices[:6].mean(axis=0) for path in tiles(ax).get_paths()]
        expected = [(col + row % 2 / 2, row * np.sqrt(3) / 2) for row in range(rows) for col in range(cols)]
        np.testing.assert_allclose(centres, expected, atol=1e-9)
        assert_shows(ax, cell_means(analysed[mod], np.arange(450)))
        assert ax.get_title() == f"{mod}: all cells"
        assert tiles(ax).colorbar.ax.get_ylabel().replace("\n", " ") == "mean count at median depth"


def test_vmin_and_vmax_end_the_colour_scale(analysed):
    norm = tiles(draw(analysed, vmin=0.25, vmax=7)).norm
    assert (norm.vmin, norm.vmax) == (0.25, 7)


@pytest.mark.parametrize(("ncols", "places"), [(1, [(0, 0), (1, 0)]), (2, [(0, 0), (0, 1)])])
def test_ncols_is_the_number_of_panels_in_a_row(analysed, ncols, places):
    specs = [ax.get_subplotspec().get_topmost_subplotspec() for ax in som.pl.map(analysed, ncols=ncols, show=False)]
    assert [(spec.rowspan.start, spec.colspan.start) for spec in specs] == places


def test_borders_are_those_of_the_metaclusters(analysed):
    clusters = stored_metaclusters(analysed, "som")["atac"]
    expected = borders(clusters.map.lattice, clusters.of_unit)
    np.testing.assert_array_equal(border_segments(draw(analysed, mod="atac")), expected)
    assert not len(border_segments(draw(analysed, borders=False)))


def test_one_metacluster_stands_out_on_its_own_map(analysed):
    ax = som.pl.map(analysed, "rna_3", show=False)
    inside = stored_metaclusters(analysed, "som")["rna"].of_unit == 3
    np.testing.assert_array_equal(tile_values(ax) == 0, inside)


def test_true_and_false_are_named_with_their_column(analysed):
    rna = analysed["rna"].copy()
    rna.obs["late"] = rna.obs["hours"] > 8
    assert [ax.get_title() for ax in draw(rna, "late", mod=None)] == ["late False", "late True"]


def test_one_cell(analysed):
    assert_shows(draw(analysed, "cell8"), cell_means(analysed["rna"], [7]))


def test_a_group_that_differs_only_in_depth_shows_no_difference(analysed):
    rna = analysed["rna"].copy()
    counts = rna.X[:225].toarray()
    rna.X, rna.obs["run"] = np.vstack([counts, 3 * counts]), np.repeat(["shallow", "deep"], 225)
    np.testing.assert_allclose(tile_values(draw(rna, "run", mod=None, reference="shallow")), 0, atol=1e-4)

    plain = som.get.weights(rna, space="data", groupby="run")
    np.testing.assert_allclose(plain.loc["deep"], 3 * plain.loc["shallow"], rtol=1e-5)
    even = som.get.weights(rna, space="data", groupby="run", common_depth=True)
    np.testing.assert_allclose(tile_values(draw(rna, "run", mod=None, groups="deep")), even.loc["deep"], rtol=1e-5)
    with pytest.raises(ValueError, match="space='data'"):
        som.get.weights(rna, common_depth=True)


def test_groups_share_one_scale(analysed):
    axes, time = draw(analysed, "time"), analysed["rna"].obs["time"]
    for ax, group in zip(axes, time.cat.categories, strict=True):
        assert ax.get_title() == f"rna: {group}"
        assert_shows(ax, cell_means(analysed["rna"], time == group))
    assert len({tiles(ax).get_clim() for ax in axes}) == 1


@pytest.mark.parametrize("reference", ["0h", "rest"])
def test_a_difference_is_centred_on_zero(analysed, reference):
    rna, time = analysed["rna"], analysed["rna"].obs["time"]
    ax = draw(analysed, "time", groups="20h", reference=reference)
    assert_shows(
        ax, cell_means(rna, time == "20h") - cell_means(rna, time == "0h" if reference == "0h" else time != "20h")
    )
    assert tiles(ax).norm(0) == 0.5


def test_numbers_name_groups(analysed):
    by_number = draw(analysed, "hours", groups=20, reference=0)
    assert by_number.get_title() == "rna: hours 20 − 0"
    assert_shows(by_number, tile_values(draw(analysed, "time", groups="20h", reference="0h")))


def test_zscores_are_taken_across_groups(analysed):
    plain, scaled = (np.array([tile_values(ax) for ax in draw(analysed, "time", zscore=z)]) for z in (False, True))
    np.testing.assert_allclose(scaled, (plain - plain.mean(axis=0)) / plain.std(axis=0))
    np.testing.assert_allclose(tile_values(draw(analysed, "time", groups="4h", zscore=True)), scaled[1])


def test_u_matrix_and_density(analysed):
    u_matrix, density = draw(analysed, ["u_matrix", "density"])
    assert_shows(u_matrix, analysed["rna"].uns["som"]["u_matrix"])
    assert_shows(density, analysed["rna"].uns["som"]["density"])


def test_metaclusters_carry_their_numbers(analysed):
    ax, clusters = draw(analysed, "metacluster"), stored_metaclusters(analysed, "som")["rna"]
    np.testing.assert_array_equal(tile_values(ax), clusters.of_unit)
    assert len(ax.texts) == len(clusters.names)
    for text in ax.texts:
        unit = np.linalg.norm(clusters.map.lattice.positions - text.get_position(), axis=1).argmin()
        assert clusters.names[clusters.of_unit[unit]] == f"rna_{text.get_text()}"


def test_var_columns(analysed):
    rna = analysed["rna"].copy()
    odd = rna.varm["som"]["unit"].to_numpy() % 2
    rna.var["length"], rna.var["kind"] = np.arange(rna.n_vars), pd.Categorical.from_codes(odd, ["even", "odd"])
    rna.uns["kind_colors"] = ["#ff0000", "#0000ff"]
    numbers, kinds = draw(rna, ["length", "kind"], mod=None)
    np.testing.assert_allclose(tile_values(numbers), by_unit(rna, rna.var["length"]))
    np.testing.assert_allclose(tile_values(kinds), by_unit(rna, odd))
    assert [to_hex(tiles(kinds).to_rgba(code)) for code in (0, 1)] == rna.uns["kind_colors"]


def test_a_gene_set_and_a_motif_find_their_own_modalities(analysed):
    genes, regions = draw(analysed, ["Tf1 targets", "Tf1"], mod=None)
    assert_shows(genes, by_unit(analysed["rna"], analysed["rna"].var["program"] == "Tf1"))
    with_site = analysed["atac"].var_names.isin(som.get.motif_sites(analysed, motif="Tf1")["region"])
    assert_shows(regions, by_unit(analysed["atac"], with_site))


def test_marks_point_to_their_units_and_keep_clear_of_each_other(analysed):
    units = analysed["rna"].varm["som"]["unit"].drop_duplicates().nsmallest(9).iloc[1:]
    ax, other = draw(analysed, mark=list(units.index), mod=None)
    positions = stored_metaclusters(analysed, "som")["rna"].map.lattice.positions
    assert {text.get_text(): text.xy for text in ax.texts} == {
        name: tuple(positions[unit]) for name, unit in units.items()
    }
    assert not overlapping(ax.texts)
    assert not other.texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "nothing"}, "'nothing' is none of"),
        ({"color": "time", "groups": "99h"}, "No group '99h'"),
        ({"color": "time", "reference": "99h"}, "No group '99h'"),
        ({"groups": "0h"}, "must be an obs column"),
        ({"zscore": True}, "must be an obs column"),
        ({"mark": "Nobody"}, "'Nobody'"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_figure(analysed, options, message):
    with pytest.raises((KeyError, ValueError), match=message):
        draw(analysed, **options)
    assert not plt.get_fignums()


def test_too_few_axes(analysed):
    with pytest.raises(ValueError, match="2 panels, but `ax` holds 1"):
        draw(analysed, mod=None, ax=plt.gca())
