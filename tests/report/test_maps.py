"""The report's maps and its saved pictures, in Chromium."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import somics as som
from support import reports
from support.browsing import card, choose, follow, heading, hover, picture_of, saved, saved_text

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]  # advice on small maps


def tooltips_along_a_row(page, mod, n_units):
    """Walk over a map by keyboard, and return each unit's tooltip."""
    picture_of(page, mod).focus()
    tooltips = {}
    for _ in range(n_units):
        page.keyboard.press("ArrowRight")
        text = page.get_by_role("tooltip").inner_text()
        tooltips[int(text.split()[1])] = text
    return tooltips


def test_hover_gives_the_values_of_groups_and_differences(open_page, analysed):
    page = open_page("#maps")
    means = som.get.weights(analysed, mod="atac", space="data", groupby="time", common_depth=True)

    def check(expected):
        unit, lines = hover(page, "atac", 120, 90)
        assert float(lines[2].split(": ")[1]) == pytest.approx(expected[unit], rel=0.05)

    choose(page, "Show", "One group")
    choose(page, "Group", "8h")
    check(((means - means.mean()) / means.std(ddof=0)).loc["8h"])
    page.get_by_label("Scale each unit").uncheck()
    check(means.loc["8h"])
    choose(page, "Show", "Difference of groups")
    check(means.loc["8h"] - means.drop("8h").mean())
    choose(page, "minus", "20h")
    check(means.loc["8h"] - means.loc["20h"])


def test_saved_pictures_carry_their_legend_and_say_what_they_leave_out(open_page):
    difference = card(open_page("#maps?show=difference&group=8h&minus=20h"), "Map of rna: 8h − 20h")
    assert " 0 ← higher in 20h higher in 8h →" in saved_text(difference)
    assert "not a test" in saved_text(difference)
    with saved(difference, "PNG").open("rb") as file:
        picture = plt.imread(file)
    assert picture.shape[1] > 2_000
    assert (np.ptp(picture[..., :3], axis=2) > 0.2).mean() > 0.02  # in colour

    network = saved_text(card(open_page("#tf/Ikzf1"), "Network in all cells"))
    assert "activates represses sign unknown" in network
    assert "It shows 24 of" in network
    assert "0h 4h 8h 12h 16h 20h" in saved_text(card(open_page("#tensor"), "Cells in factors 0 and 1"))


def test_only_significant_effects_are_coloured(open_page, analysed):
    tests = som.get.associations(analysed, mod="rna").query("group == '8h'").set_index("metacluster")
    is_called = (tests["padj"] < 0.05) & (tests["effect"].abs() >= 0.2)
    seen = set()
    for text in tooltips_along_a_row(open_page("#maps?show=effect&group=8h"), "rna", 10).values():
        if "empty" not in text:
            program = text.split()[3]
            assert ("not significant" not in text) == is_called[program]
            seen.add(is_called[program])
    assert seen == {True, False}


def test_empty_units_are_marked(visit, tmp_path):
    rna = reports.small()["rna"][:, :30].copy()
    som.tl.train(rna, shape=(8, 8))
    n_empty = 64 - rna.varm["som"].query("unit >= 0")["unit"].nunique()
    page = visit(som.io.write_report(rna, tmp_path / "report.html").path, "#maps")
    picture = page.get_by_role("application")
    assert picture.locator("path[fill='#ffffff']").get_attribute("d").count("z") == n_empty
    assert "empty unit" in picture.text_content()


def test_the_torus_shifts_and_wraps(open_page):
    page = open_page("#maps")
    row, col = divmod(hover(page, "rna")[0], 10)
    for _ in range(7):
        page.get_by_role("button", name="Shift right").first.click()
    assert divmod(hover(page, "rna")[0], 10) == (row, (col - 7) % 10)
    held = hover(page, "rna")[0]
    page.mouse.down()
    picture_of(page, "rna").hover(position={"x": 141, "y": 150})
    page.mouse.up()
    assert not page.get_by_label("Selection").is_visible()  # a drag is no click
    page.reload()
    assert hover(page, "rna", 141)[0] == held


def test_a_selection_is_in_sight_in_a_narrow_window(open_page, analysed):
    page = open_page()
    page.set_viewport_size({"width": 360, "height": 640})
    follow(page, "Maps")
    unit, _ = hover(page, "rna", 150, 60)
    picture_of(page, "rna").click(position={"x": 150, "y": 60})
    selection = page.get_by_label("Selection")
    box = selection.bounding_box()
    assert 0 <= box["y"] <= 640 - box["height"]
    program = f"rna_{analysed['rna'].uns['som']['steps']['metacluster']['unit_metacluster'][unit]}"
    follow(selection, program)
    assert heading(page) == som.get.metaclusters(analysed).set_index("metacluster")["label"][program]
    assert 0 <= page.locator("h1").bounding_box()["y"] < 320
    page.go_back()
    assert f"Unit {unit} " in selection.inner_text()
    page.go_back()
    assert not selection.is_visible()
