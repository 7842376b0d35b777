"""What each page says, in Chromium. `visit` fails a test on any console message or request."""

import re
from pathlib import Path

import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from support import reports
from support.browsing import card, choose, follow, heading, lead, saved_table, tour

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]  # advice on small maps


def test_it_opens_on_findings_that_lead_to_their_evidence(open_page, analysed):
    page = open_page()
    assert heading(page) == "RNA and ATAC in 360 cells"
    assert "300 genes in 360 cells (rna, counts) and 1,200 regions" in lead(page)
    assert page.get_by_role("rowheader").get_by_role("link").all_inner_texts() == [f"{h}h" for h in range(0, 21, 4)]

    def first_finding(column):
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name="20h", exact=True))
        return row.locator(f"[data-heading={column}] a").first

    tests = som.get.associations(analysed, mod="rna").query("group == '20h'")
    program = tests.loc[tests["effect"].idxmax(), "metacluster"]
    terms = som.get.gene_set_enrichment(analysed, mod="rna").query("group == @program")
    gene = first_finding("Genes").inner_text()
    assert reports.group_means(analysed["rna"], "time")[gene].idxmax() == "20h"
    for column, name in {
        "Programs": program,
        "Genes": gene,
        "Regulators": som.get.regulators(analysed).query("group == '20h'")["tf"].iloc[0],
        "Terms": terms["term"].iloc[0],
    }.items():
        assert first_finding(column).inner_text() == name
        first_finding(column).click()
        assert name in lead(page)
        assert page.locator("main svg").count() > 0
        page.go_back()


def test_a_group_has_its_regulators_and_its_network(open_page, analysed):
    page = open_page("#group/time/20h")
    regulators = som.get.regulators(analysed).query("group == '20h' and score > 0 and padj < 0.05")
    assert saved_table(card(page, "Regulators"))["tf"].tolist() == regulators["tf"].tolist()
    expected = som.get.network(analysed, trait="time", group="20h")[["source", "target", "score"]]
    pd.testing.assert_frame_equal(saved_table(card(page, "Edges"))[expected.columns], expected, rtol=1e-6)


def test_a_gene_and_a_region_show_their_own_values(open_page, analysed):
    link = som.get.links(analysed, linked_only=True).iloc[0]
    page = open_page(f"#gene/{link['target']}")
    for mod, name in [("rna", link["target"]), ("atac", link["source"])]:
        follow(card(page, "Links"), name)
        expected = reports.group_means(analysed[mod], "time")[name]
        np.testing.assert_allclose(saved_table(card(page, f"{name} by time"))["mean"], expected, rtol=1e-5)
        assert f"highest in {expected.idxmax()}." in lead(page)


def test_an_edge_shows_its_sites_and_its_sign(open_page, analysed):
    edges = som.get.network(analysed)
    edge = edges[edges["sign"] == 1].nlargest(1, "n_cres").iloc[0]
    page = open_page(f"#edge/{edge['source']}/{edge['target']}")
    assert "It activates" in lead(page)
    sites = som.get.network(analysed, level="site").merge(edge[["source", "target"]].to_frame().T)
    rows = card(page, "Regions and sites").locator("tbody tr").all_inner_texts()
    for site, row in zip(sites.itertuples(), rows, strict=True):
        region, _, _, start, end, strand, pval, _ = row.split("\t")
        assert [region, start, end, strand] == [site.region, f"{site.start:,}", f"{site.end:,}", site.strand]
        assert float(pval) == pytest.approx(site.pval, rel=0.05)

    unsigned = edges[edges["sign"] == 0].iloc[0]
    page = open_page(f"#edge/{unsigned['source']}/{unsigned['target']}")
    assert re.search("The sign is unknown: .*activity", lead(page))


def test_a_tf_shows_its_activity_its_relatives_and_one_groups_targets(open_page, analysed):
    page = open_page("#tf/Ikzf1")
    cells = som.get.activity(analysed, features="Ikzf1")
    expected = cells.to_df()["Ikzf1"].groupby(cells.obs["time"], observed=True).mean()
    held = saved_table(card(page, "Activity of Ikzf1's motif Ikzf1 by time"))
    np.testing.assert_allclose(held["mean"], expected, atol=1e-4)

    choose(page, "Edges at work in", "20h")
    targets = som.get.network(analysed, trait="time", group="20h").query("source == 'Ikzf1'")["target"]
    assert saved_table(card(page, "Edges"))["target"].tolist() == targets.tolist()
    assert f"24 of {len(targets)} edges" in card(page, "Network in 20h").inner_text()

    motifs = analysed.uns["simulation"]["motifs"]
    twins = next([a, b] for a in motifs for b in motifs if a != b and np.array_equal(motifs[a], motifs[b]))
    relatives = card(open_page(f"#tf/{twins[0]}"), "TFs that share its motif").locator("a[href^='#tf/']")
    assert relatives.all_inner_texts() == twins[1:]


def test_a_program_shows_its_members_and_outlines_its_tables_first_partners(open_page, analysed):
    pairs = som.get.linked_metaclusters(analysed).eval("z = (n_links - expected) / expected ** 0.5")
    name = pairs.loc[pairs["z"].idxmax(), "target_metacluster"]
    page = open_page(f"#program/{name}")
    assert saved_table(card(page, "Genes"))["feature"].tolist() == som.get.features(analysed, name)["feature"].tolist()
    scores = analysed["rna"].obsm["som_scores"][name].groupby(analysed["rna"].obs["time"].array, observed=True).mean()
    np.testing.assert_allclose(saved_table(card(page, f"{name} by time"))["mean"], scores, rtol=1e-5)

    own = pairs.query("target_metacluster == @name").sort_values("z", ascending=False)
    assert saved_table(card(page, "Linked programs"))["source_metacluster"].tolist() == list(own["source_metacluster"])
    outlined = ", ".join(own.query("z > 3")["source_metacluster"][:3])
    legend = card(page, "Map of atac: programs").locator("text").all_text_contents()
    assert f"most linked to {name}: {outlined}" in legend


def test_a_factor_names_its_groups_and_its_features_directions(open_page, analysed):
    factor = som.get.tensor_factors(analysed).nlargest(1, "r2")["factor"].item()
    page = open_page(f"#factor/{factor}")
    means = pd.Series(analysed.obsm["X_tensor"][:, factor]).groupby(analysed.obs["time"].array, observed=True).mean()
    assert re.search(rf"It separates {means.idxmax()}\b.* \(high end\) from {means.idxmin()}\b", lead(page))
    loadings = som.get.tensor_loadings(analysed)[factor].droplevel("mod")
    for end, direction, expected in [("high", "rises", loadings.nlargest(9)), ("low", "falls", loadings.nsmallest(9))]:
        held = saved_table(card(page, f"Features of the {end} end"))
        assert held["feature"][:9].tolist() == expected.index.tolist()
        assert set(held["direction"]) == {direction}


def test_columns_are_defined_beside_their_table(open_page):
    table = card(open_page("#tables/linked_metaclusters"), "Rows")
    table.get_by_text("What the columns mean").click()
    assert table.locator("dt").all_inner_texts() == table.locator("th").all_inner_texts()
    assert "both programs change in the same groups" in table.locator("dt:text-is('dynamic') + dd").inner_text()


def test_a_step_that_did_not_run_is_named_with_what_it_needs(visit, tmp_path):
    page = visit(som.io.write_report(maps_only(None), tmp_path / "report.html").path)
    needs = card(page, "Not in this report").locator("dt:text-is('Network') + dd").inner_text()
    assert re.search("som.tl.network has not run.*som.tl.link.*annotation.*som.tl.scan_motifs.*genome", needs)
    follow(page, "Network")
    assert needs in card(page, "Network").inner_text()


def test_every_kind_of_page_opens_in_a_narrow_window(open_page):
    page = open_page()
    page.set_viewport_size({"width": 360, "height": 700})
    assert tour(page) >= {"group", "gene", "region", "tf", "edge", "program", "pair", "unit", "term", "motif", "factor"}


def maps_only(_):
    mdata = reports.small()
    som.tl.train(mdata, shape={"rna": (1, 1), "atac": (5, 3)}, topology="plane")
    return mdata


def tensor_only(_):
    mdata = reports.small()
    som.tl.tensor(mdata, n_comps=3)
    som.tl.tensor_select(mdata, "hours")
    som.tl.link(mdata, mdata.uns["simulation"]["genes"])
    return mdata


def motifs_only(_):
    mdata = reports.small()
    atac = mdata["atac"]
    som.tl.scan_motifs(atac, mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"])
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


def designs(full):
    """A reference, strata, and a number with too many values to be groups."""
    mdata = full.copy()
    mdata.obs["age"] = mdata.obs["hours"] + np.linspace(0, 1, mdata.n_obs)
    mdata.obs["half"] = np.resize(["odd", "even"], mdata.n_obs)
    for step in som.tl.associate, som.tl.regulators:
        step(mdata, "time", reference="0h", within="half")
        step(mdata, "age", sample_key=False)
    return mdata


def three_unpaired(_):
    return reports.analyse(reports.small(paired=False, methylation=True))


def format_1(_):
    return mudata.read_h5mu(Path(__file__).parents[1] / "store/format_1.h5mu")


@pytest.mark.parametrize(
    ("make", "pages"),
    [
        (maps_only, {"group", "gene", "unit"}),
        (tensor_only, {"group", "gene", "factor", "tables/links"}),
        (motifs_only, {"region", "tf", "motif"}),
        (six_samples, {"program", "factor", "term"}),
        pytest.param(format_1, {"edge", "factor"}),
        pytest.param(designs, {"group", "edge"}),
        pytest.param(three_unpaired, {"group", "edge"}),
        pytest.param(lambda full: full["atac"], {"region", "program", "tf"}, id="one of many"),
        pytest.param(lambda full: full[:40, 200:400].copy(), {"gene", "factor"}, id="subset"),
        pytest.param(lambda full: full[:, :300].copy(), {"gene", "factor"}, id="no regions"),
    ],
)
def test_whatever_has_run(visit, analysed, tmp_path, make, pages):
    assert tour(visit(som.io.write_report(make(analysed), tmp_path / "report.html").path)) >= pages
