"""The report in Chromium. `visit` fails a test on any console message or request."""

import csv
import re
import xml.etree.ElementTree as ET

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import somics as som
from support import reports

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # advice on small maps


@pytest.fixture(scope="module")
def report(analysed, tmp_path_factory):
    return som.io.write_report(analysed, tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture
def page(visit, report):
    return visit(report.path)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).select_option(label=option)


def search(page, text):
    page.get_by_label("Search").fill(text)
    return page.locator("#matches").get_by_role("option")


def canvas(page, mod):
    drawn = card(page, mod).locator("canvas[width]")
    drawn.wait_for()
    return drawn


def hover(page, mod, x=300, y=150):
    canvas(page, mod).hover(position={"x": x, "y": y})
    lines = page.get_by_role("tooltip").locator("div").all_inner_texts()
    return int(re.match(r"Unit (\d+)", lines[0])[1]), lines


def saved(scope, kind):
    with scope.page.expect_download() as download:
        scope.get_by_role("button", name=f"Save {kind}").click()
    return download.value.path()


def saved_table(scope):
    return pd.read_csv(saved(scope, "CSV"), encoding="utf-8-sig")


def use_everything(page):
    """Go through every tab, view and table, and each kind of selection."""
    page.get_by_role("tab").first.wait_for()
    tabs = page.get_by_role("tab").all_inner_texts()
    if "Maps" in tabs:
        for view in page.get_by_label("Show", exact=True).locator("option").all_inner_texts():
            choose(page, "Show", view)
        page.locator("canvas[width]").first.click()
        page.locator("#details h2").wait_for()
    page.get_by_role("tab", name="Tables").click()
    # Clicks from within the page, which are much quicker, on the first link of each column of each table.
    page.evaluate(
        """() => {
          const all = (selector) => [...document.querySelectorAll(selector)];
          const tab = all("[role=tab]").find((button) => button.textContent === "Tables");
          for (const table of all(".list button").keys()) {
            all(".list button")[table].click();
            for (const link of all("tbody tr:first-child .link")) link.click();
            tab.click();
          }
        }"""
    )
    for tab in tabs:
        page.get_by_role("tab", name=tab).click()
        assert not re.search(r"undefined|NaN|\[object", page.locator("main").inner_text())
    return tabs


def test_every_part_opens(page):
    assert use_everything(page) == ["Maps", "Network", "Tensor", "Tables", "Parameters"]
    assert "[6, 10]" in card(page, "Steps").inner_text()
    assert np.__version__ in page.locator("main").inner_text()


def test_hover_gives_the_values_of_groups_and_differences(page, analysed):
    means = som.get.weights(analysed, mod="atac", space="data", groupby="time", common_depth=True)

    def check(expected):
        for x, y in [(120, 90), (430, 250)]:
            unit, lines = hover(page, "atac", x, y)
            assert float(lines[1].split(": ")[1]) == pytest.approx(expected[unit], rel=0.05)

    choose(page, "Show", "One group")
    choose(page, "Group", "8h")
    check(((means - means.mean()) / means.std(ddof=0)).loc["8h"])
    page.get_by_label("z-score").uncheck()
    check(means.loc["8h"])
    choose(page, "Show", "Difference of groups")
    check(means.loc["8h"] - means.drop("8h").mean())
    choose(page, "minus", "20h")
    check(means.loc["8h"] - means.loc["20h"])


def test_the_torus_shifts_and_wraps(page):
    row, col = divmod(hover(page, "rna")[0], 10)
    for _ in range(7):
        card(page, "rna").get_by_role("button", name="Shift right").click()
    assert divmod(hover(page, "rna")[0], 10) == (row, (col - 7) % 10)
    held = hover(page, "rna")[0]
    page.mouse.down()
    canvas(page, "rna").hover(position={"x": 130, "y": 150})
    page.mouse.up()
    assert hover(page, "rna", 131)[0] == held
    assert page.locator("#details h2").count() == 0  # a drag is no click


def test_a_click_describes_the_metacluster_and_lights_its_partners(page, analysed):
    def picture():
        return canvas(page, "atac").evaluate("(canvas) => canvas.toDataURL()")

    before, features = picture(), som.get.features(analysed, mod="rna")
    unit, lines = hover(page, "rna")
    name = re.search(r"metacluster (\w+)", lines[0])[1]
    canvas(page, "rna").click(position={"x": 300, "y": 150})
    members = features[features["metacluster"] == name]
    assert saved_table(card(page, "Features"))["feature"].tolist() == members["feature"].tolist()
    values = analysed["rna"].obsm["som_scores"][name]
    profile = values.groupby(analysed["rna"].obs["time"].array, observed=True).mean()
    np.testing.assert_allclose(saved_table(card(page, f"Profile · {name}"))["mean"], profile, rtol=1e-5)
    assert set(saved_table(card(page, "Traits"))["metacluster"]) == {name}

    assert picture() != before
    lines = hover(page, "atac")[1]
    linked = re.search(r"metacluster (\w+)", lines[0])[1] + f"|{name}"
    assert int(lines[1].split()[0]) == (som.get.links(analysed)["linked_metacluster"] == linked).sum()

    page.get_by_role("button", name=f"Unit {unit}").click()
    assert set(saved_table(card(page, "Features"))["feature"]) == set(features.index[features["unit"] == unit])
    page.get_by_role("button", name="Clear").click()
    assert picture() == before


def test_enrichment_shows_where_it_was_tested(page, analysed):
    sets, motifs = som.get.gene_set_enrichment(analysed, mod="rna", alpha=0.05), som.get.motif_enrichment(analysed)
    best = motifs[motifs["significant"] & motifs["group"].str.endswith(f"|{sets['group'][0]}")].iloc[0]
    search(page, sets["group"][0]).first.click()
    assert sets["term"][0] in card(page, "Gene sets").inner_text()
    card(page, "Motifs").get_by_role("button", name=best["group"]).first.click()
    assert not card(page, "Gene sets").is_visible()  # they were not tested in linked metaclusters
    card(page, "Motifs").get_by_role("button", name=best["motif"], exact=True).click()
    assert page.get_by_label("Which").input_value() == best["motif"]
    assert hover(page, "atac")[1][1].startswith("share of regions with a site")


def test_search_finds_genes_regions_and_coordinates(page, analysed):
    region, gene = som.get.links(analysed).loc[0, ["source", "target"]]
    chrom, start, end = region.split("-")
    for query, found in [
        (gene.lower(), gene),
        (region, region),
        (f"{chrom}:{int(start):,}-{int(end):,}", region),
        (f"{chrom.removeprefix('chr')}:{int(end) - 1}", region),
    ]:
        search(page, query).filter(has=page.get_by_text(found, exact=True)).click()
        assert page.locator("#details h2").inner_text() == found
    assert gene in card(page, "Links").inner_text()
    assert "1 bp away" in search(page, f"{chrom}:{end}").filter(has_text=region).inner_text()
    search(page, "rna_2")
    page.keyboard.press("Enter")
    assert page.locator("#details h2").inner_text() == "Metacluster rna_2"
    assert search(page, "(no such [gene").count() == 0


def test_a_factors_network(page, analysed):
    edges = som.get.network(analysed)
    factor = edges["source"].value_counts().index[-1]
    targets = edges["target"][edges["source"] == factor]
    search(page, factor).filter(has_text="TF network").first.click()
    assert saved_table(card(page, "Targets"))["target"].tolist() == targets.tolist()
    drawn = ET.parse(saved(card(page, f"Network of {factor}"), "SVG")).findall(".//{*}text")
    assert {factor, *targets[:20]} <= {text.text for text in drawn}
    card(page, f"Network of {factor}").get_by_role(
        "button", name=targets[~targets.isin(edges["source"])].iloc[0], exact=True
    ).locator("circle").click()
    assert factor in card(page, "Regulators").inner_text()


def test_a_table_is_filtered_sorted_and_saved(page, analysed):
    page.get_by_role("tab", name="Tables").click()
    page.get_by_role("button", name="Traits").click()
    page.get_by_label("Filter").fill("ATAC")
    page.get_by_role("button", name="padj").click()
    table, expected = saved_table(card(page, "Traits")), som.get.associations(analysed, mod="atac")
    assert table.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(table["padj"], np.sort(expected["padj"]), rtol=1e-6)
    page.get_by_role("button", name="Next page").click()
    assert page.locator("tbody tr").count() == len(expected) - 20


def test_pictures_are_saved(page):
    choose(page, "Show", "U-matrix")
    pictures = [saved(card(page, "rna"), "PNG")]
    page.get_by_role("tab", name="Tensor").click()
    pictures.append(saved(card(page, "Cells"), "PNG"))
    for path in pictures:
        with path.open("rb") as file:
            picture = plt.imread(file)
        assert picture.shape[1] > 2_000
        assert (np.ptp(picture[..., :3], axis=2) > 0.2).mean() > 0.02  # in colour


def test_names_stay_text(visit, tmp_path):
    mdata = reports.hostile()
    page = visit(som.io.write_report(mdata, tmp_path / "report.html", title=reports.MARKUP).path)
    assert page.title() == reports.MARKUP
    choose(page, "Show", "Difference of groups")
    assert page.get_by_label("Group", exact=True).locator("option").all_text_contents() == reports.HOSTILE
    assert reports.MARKUP in set(som.get.network(mdata)["source"])
    for name in reports.HOSTILE:
        for index in reversed(range(search(page, name).count())):
            search(page, name).nth(index).dispatch_event("click")
        assert page.locator("#details h2").text_content() == name
    use_everything(page)
    assert page.locator("img, i").count() == 0

    page.get_by_role("tab", name="Tables").click()
    page.get_by_role("button", name=re.compile("^Features")).click()
    with saved(card(page, "Features"), "CSV").open(encoding="utf-8-sig", newline="") as file:
        fields = {field for row in csv.reader(file) for field in row}
    assert {f"'{name}" if name[0] in "=@" else name for name in reports.HOSTILE} <= fields
    assert not [field for field in fields if field.startswith(("=", "@", "+", "-"))]


def test_the_policy_refuses_what_the_page_did_not_bring(page, visit):
    page.get_by_role("tab").first.wait_for()
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))")
    assert page.evaluate("window.ran") is None
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    assert all("Content Security Policy" in problem for problem in visit.problems)
    visit.problems.clear()


def test_inline_in_a_notebook(visit, report, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<!DOCTYPE html><meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    page = visit(notebook)
    assert len(saved_table(card(page.frame_locator("iframe"), "Metaclusters · rna"))) == 6
    assert page.frames[1].evaluate("origin") == "null"


def maps_only(_):
    mdata = reports.small()
    som.tl.train(mdata, shape={"rna": (1, 1), "atac": (5, 3)}, topology="plane")
    return mdata


def tensor_only(_):
    mdata = reports.small()
    som.tl.tensor(mdata, n_comps=3)
    som.tl.tensor_select(mdata, "hours")
    return mdata


def motifs_only(_):
    mdata = reports.small()
    som.tl.scan_motifs(atac := mdata["atac"], mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"])
    som.tl.enrich_motifs(atac, groupby="program")
    return atac


def six_samples(_):
    rna = reports.small()["rna"][:6].copy()
    del rna.obs
    som.tl.train(rna, shape=(4, 4))
    som.tl.metacluster(rna, n_clusters=3)
    som.tl.enrich_gene_sets(rna, {"first": rna.var_names[:50].tolist()}, groupby="unit", include_noise=True)
    som.tl.tensor(rna, n_comps=1)
    return rna


@pytest.mark.parametrize(
    ("make", "tabs"),
    [
        (maps_only, ["Maps"]),
        (tensor_only, ["Tensor"]),
        (motifs_only, []),
        (six_samples, ["Maps", "Tensor"]),
        pytest.param(lambda full: full["atac"], ["Maps"], id="one modality of many"),
        pytest.param(lambda full: full[:40, 200:400].copy(), ["Maps", "Network", "Tensor"], id="subset"),
        pytest.param(lambda full: full[:, :300].copy(), ["Maps", "Network", "Tensor"], id="no region left"),
        pytest.param(
            lambda _: reports.analyse(reports.small(paired=False, methylation=True)),
            ["Maps", "Network"],
            id="three unpaired",
        ),
    ],
)
def test_whatever_has_run(visit, analysed, tmp_path, make, tabs):
    data = make(analysed)
    page = visit(som.io.write_report(data, tmp_path / "report.html").path)
    assert use_everything(page) == [*tabs, "Tables", "Parameters"]
    search(page, data.var_names[-1] if tabs else "Ikzf1").first.click()
