"""The report as a web page, in Chromium: addresses, search, tables, the keyboard, and text that stays text."""

import csv

import numpy as np
import pytest

import somics as som
from support import reports
from support.browsing import card, choose, follow, heading, menu, saved, saved_table, search, tour

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]  # advice on small maps


def set_filter(page, column, text):
    page.get_by_label(f"Filter by {column}", exact=True).fill(text)


def test_back_forward_and_reload(open_page):
    page = open_page()
    follow(page, "8h")
    follow(page, "Maps")
    choose(page, "Show", "One group")
    choose(page, "Group", "12h")
    page.reload()
    assert menu(page, "Group").input_value() == "12h"
    page.go_back()
    assert heading(page) == "8h"
    page.go_back()
    assert heading(page) == "RNA and ATAC in 360 cells"
    page.go_forward()
    assert page.title() == "8h · RNA and ATAC in 360 cells"


@pytest.mark.parametrize("address", ["#nothing", "#gene/Gad1", "#edge", "#unit/999/rna", "#group/time/%"])
def test_an_address_that_names_nothing(open_page, address):
    assert "The search box finds" in open_page(address).locator("main").inner_text()


def test_search(open_page, analysed):
    page = open_page()
    region, gene = som.get.links(analysed).loc[0, ["source", "target"]]
    chrom, start, end = region.split("-")
    label = som.get.metaclusters(analysed).set_index("metacluster")["label"]["rna_2"]
    for query, found in [
        (gene.lower(), gene),
        (region, region),
        ("0h", "0h"),
        ("rna_2", label),
        ("tf1 targets", "Tf1 targets"),
        ("factor 1", "Factor 1"),
    ]:
        search(page, query)
        assert page.locator("#remark").inner_text() == ""
        page.keyboard.press("Enter")
        assert heading(page) == found
    assert "overlaps" in search(page, f"{chrom}:{int(start):,}-{int(end):,}").filter(has_text=region).inner_text()
    assert "1 bp away" in search(page, f"{chrom.removeprefix('chr')}:{end}").filter(has_text=region).inner_text()
    assert search(page, "Ikzf").count() > 0
    assert "No gene or region “Ikzf” was in the data (300 genes" in page.locator("#remark").inner_text()
    assert search(page, "(no such [gene").count() == 0


def test_filters_are_exact_or_thresholds(open_page, analysed):
    page = open_page("#tables/associations")
    table = card(page, "Rows")
    tests = som.get.associations(analysed)
    for column, typed, expected in [
        ("group", "0h", tests["group"] == "0h"),
        ("group", "h", tests["group"] == "h"),
        ("group", "1*", tests["group"].isin(["12h", "16h"])),
        ("padj", "<1e-3", tests["padj"] < 1e-3),
        ("effect", "<= −1", tests["effect"] <= -1),
        ("effect", "-1..0.5", tests["effect"].between(-1, 0.5)),
        ("significant", "no", (tests["padj"] >= 0.05) | (tests["effect"].abs() < 0.2)),
    ]:
        set_filter(page, column, typed)
        assert f"{expected.sum()} rows (filtered from {len(tests)})" in table.get_by_role("status").inner_text()
        set_filter(page, column, "")
    set_filter(page, "padj", "<0,05")
    assert "ignored" in table.get_by_role("status").inner_text()

    page = open_page("#tables/network")
    set_filter(page, "sign", "-1")
    edges = saved_table(card(page, "Rows"))
    assert set(edges["sign"]) == {"represses"}
    assert len(edges) == (som.get.network(analysed)["sign"] == -1).sum()


def test_a_table_keeps_its_filter_order_and_page(open_page, analysed):
    page = open_page("#tables/associations")
    set_filter(page, "modality", "ATAC")
    page.get_by_role("button", name="padj").click()
    page.get_by_role("button", name="Next page").click()
    rows = page.locator("tbody").inner_text()
    assert "26–36 of 36 rows" in card(page, "Rows").inner_text()
    page.locator("tbody a").first.click()
    page.go_back()
    assert page.locator("tbody").inner_text() == rows
    page.reload()
    follow(page, "Tables")
    follow(page, "Tests of the programs")
    assert page.locator("tbody").inner_text() == rows
    expected = np.sort(som.get.associations(analysed, mod="atac")["padj"])
    np.testing.assert_allclose(saved_table(card(page, "Rows"))["padj"], expected, rtol=1e-6)


def test_long_lists_are_downloaded_whole(open_page, analysed):
    expected = som.get.gene_set_enrichment(analysed, alpha=0.05, genes=True)["genes"]
    assert expected.str.len().max() > 200
    assert saved_table(card(open_page("#tables/gene_set_enrichment"), "Rows"))["genes"].tolist() == expected.tolist()


def test_menus_take_typing(open_page):
    page = open_page("#maps?show=group")
    menu(page, "Group").focus()
    page.keyboard.type("16")  # the first letter alone selects 12h
    assert menu(page, "Group").input_value() == "16h"
    assert card(page, "Map of rna: time 16h").is_visible()


def test_a_unit_is_reached_by_keyboard_alone(open_page):
    page = open_page()

    def tab_to(start):
        name = "document.activeElement.ariaLabel ?? document.activeElement.textContent"
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate(name).startswith(start):
                return
        pytest.fail(f"Tab does not reach {start}")

    tab_to("Maps")
    page.keyboard.press("Enter")
    tab_to("Map of rna")
    page.keyboard.press("ArrowUp")  # from the middle of 6 × 10 units
    page.keyboard.press("Enter")
    tab_to("Unit 45")
    page.keyboard.press("Enter")
    assert heading(page) == "Unit 45"


def test_names_stay_text(visit, tmp_path):
    mdata = reports.hostile()
    page = visit(som.io.write_report(mdata, tmp_path / "report.html", title=reports.MARKUP).path)
    assert heading(page) == reports.MARKUP
    assert page.get_by_role("rowheader").get_by_role("link").all_text_contents() == reports.HOSTILE
    assert reports.MARKUP in set(som.get.network(mdata)["source"])
    for name in reports.HOSTILE:
        search(page, name)
        page.keyboard.press("Enter")
        assert heading(page) == name
    assert "edge" in tour(page)

    follow(page, "Tables")
    follow(page, "Genes and regions")
    with saved(card(page, "Rows"), "CSV").open(encoding="utf-8-sig", newline="") as file:
        fields = {field for row in csv.reader(file) for field in row}
    assert {f"'{name}" if name[0] in "=@" else name for name in reports.HOSTILE} <= fields
    assert not [field for field in fields if field.startswith(("=", "@", "+", "-"))]


def test_the_script_is_copied_and_saved(open_page, report):
    page = open_page("#parameters")
    script = reports.content(report.html)["script"]
    assert saved(card(page, "Script"), "script").read_text(encoding="utf-8") == script
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    page.get_by_text("Copied.").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == script


def test_the_policy_refuses_what_the_page_did_not_bring(open_page, visit):
    page = open_page()
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))")
    assert page.evaluate("window.ran") is None
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    assert all("Content Security Policy" in problem for problem in visit.problems)
    visit.problems.clear()


def test_inside_a_notebooks_frame(visit, report, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<!DOCTYPE html><meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    page = visit(notebook)
    frame = page.frame_locator("iframe")
    follow(frame, "Programs")
    assert len(saved_table(card(frame, "Programs of rna"))) == 6
    follow(frame, "rna_0")
    assert saved(card(frame, "rna_0 by time"), "PNG").read_bytes().startswith(b"\x89PNG")
    page.evaluate("history.back()")
    card(frame, "Programs of rna").wait_for()
    assert page.url == notebook.as_uri()
    assert page.frames[1].evaluate("origin") == "null"
