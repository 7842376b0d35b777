"""What a report holds, read without a browser."""

import html
import re
from pathlib import Path

import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy.stats import ttest_ind

import somics as som
from somics._report.content import activity, features, modalities, overlays, tensor
from somics.io import _report
from support import reports
from support.reports import written


def test_tables_equal_the_accessors(analysed, report):
    held = reports.tables(report.html)
    signs = {1: "activates", -1: "represses", 0: "unknown"}
    network = som.get.network(analysed).drop(columns="weight")
    sites = som.get.network(analysed, level="site").drop(columns=["sign", "weight", "correlation", "cre", "known"])
    in_group = som.get.network(analysed, trait="time", group="20h")[["source", "target", "score", "n_cres"]]
    held["group_network"] = held["group_network"].query("group == '20h'")
    held["links"] = held["links"].query("linked_metacluster != ''")
    held["features"] = held["features"].dropna(subset="unit")
    expected = {
        "metaclusters": som.get.metaclusters(analysed),
        "associations": som.get.associations(analysed),
        "links": som.get.links(analysed, linked_only=True),
        "regulators": som.get.regulators(analysed),
        "linked_metaclusters": som.get.linked_metaclusters(analysed).drop(columns="noise"),
        "gene_set_enrichment": som.get.gene_set_enrichment(analysed, alpha=0.05, genes=True),
        "motif_enrichment": som.get.motif_enrichment(analysed).query("significant").drop(columns="significant"),
        "network": network.assign(sign=network["sign"].map(signs)),
        "network_sites": sites.fillna({"linked_metacluster": ""}),
        "group_network": in_group,
        "validation": som.get.validation(analysed),
        "tensor_factors": som.get.tensor_factors(analysed).filter(regex="factor|variance|r2_|share_"),
        "tensor_features": som.get.tensor_features(analysed, selected_only=True).drop(columns="selected"),
        "features": som.get.features(analysed).drop(columns="symbol"),
    }
    for name, table in expected.items():
        numbers = table.select_dtypes(["number", "bool", "boolean"]).columns.tolist()
        texts = table.columns.drop(numbers).tolist()
        order = [*texts, "start"] if name == "network_sites" else texts
        found = held[name].sort_values(order, kind="stable")
        table = table.sort_values(order, kind="stable")
        assert len(table) > 0, name
        assert found[texts].to_numpy().tolist() == table[texts].to_numpy().tolist(), name
        np.testing.assert_allclose(found[numbers].astype(float), table[numbers].astype(float), rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("mod", ["rna", "atac"])
def test_features_have_their_own_means(analysed, report, mod):
    held = reports.feature_means(report.html, mod)
    expected = reports.group_means(analysed[mod], "time")[held.columns]
    assert held.shape == (6, analysed[mod].n_vars)
    np.testing.assert_allclose(held, expected, rtol=1e-5)
    highest = reports.tables(report.html)["features"].set_index("feature")["highest_in"]
    assert highest[held.columns].tolist() == expected.idxmax().astype(str).where(expected.any(), "").tolist()


def test_markers_are_the_largest_effects(analysed, report):
    counts = analysed["rna"].to_df()
    values = counts.div(counts.sum(axis=1), axis=0)
    is_late = (analysed["rna"].obs["time"] == "20h").to_numpy()
    late = values[is_late]
    others = values[~is_late]
    cohens_d = ttest_ind(late, others).statistic * np.sqrt(1 / len(late) + 1 / len(others))
    welchs_t = ttest_ind(late, others, equal_var=False).statistic
    expected = pd.Series(cohens_d, values.columns)[welchs_t >= 3].nlargest(50)
    markers = reports.tables(report.html)["markers"].query("trait == 'time' and group == '20h' and mod == 'rna'")
    assert len(expected) >= 3
    assert markers["feature"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(markers["effect"], expected, rtol=1e-4)


def test_missing_values_stay_out_of_the_means():
    rates = np.random.default_rng(0).random((60, 40))
    rates[rates < 0.3] = np.nan
    adata = AnnData(rates, obs=pd.DataFrame({"kind": ["a", "b", None] * 20}, index=map(str, range(60))))
    som.tl.tensor(adata, n_comps=2)
    held = reports.feature_means(written(adata), "")
    np.testing.assert_allclose(held, adata.to_df().groupby(adata.obs["kind"]).mean(), rtol=1e-5)


def test_activity_is_the_same_in_batches(analysed, monkeypatch):
    monkeypatch.setattr(activity, "batch_size", lambda n_cells: 3)
    activities = reports.content(written(analysed))["activities"]
    assert [held["kind"] for held in activities] == ["motif", "regulon"]
    for held in activities:
        cells = som.get.activity(analysed, kind=held["kind"])
        expected = cells.to_df().groupby(cells.obs["time"], observed=True).mean()[held["profiles"]["names"]]
        assert expected.shape[1] == cells.n_vars
        np.testing.assert_allclose(held["profiles"]["groupings"][0]["means"], expected.T.to_numpy().ravel(), atol=1e-4)


def test_best_first_holds_across_modalities(report):
    held = reports.tables(report.html)
    assert held["tensor_features"]["mod"].nunique() == 2
    assert held["tensor_features"]["pval"].is_monotonic_increasing
    assert held["tensor_loadings"]["loading"].abs().is_monotonic_decreasing
    assert held["associations"]["effect"].abs().is_monotonic_decreasing
    assert held["features"]["strength"].dropna().is_monotonic_decreasing


def test_noise_flags_agree_between_programs_and_their_links(analysed):
    mdata = analysed.copy()
    mdata["atac"].uns["som"]["steps"]["metacluster"]["table"]["noise"] = [True, *[False] * 5]
    held = reports.tables(written(mdata))
    pairs = held["linked_metaclusters"]
    noise = held["metaclusters"].set_index("metacluster")["noise"]
    assert set(pairs["source_metacluster"][pairs["source_noise"] == 1]) == {"atac_0"}
    assert pairs["target_noise"].tolist() == noise[pairs["target_metacluster"]].tolist()


@pytest.mark.slow
def test_an_unknown_sign_has_its_reason(analysed):
    mdata = analysed.copy()
    som.tl.network(mdata, method="motif")
    edges = reports.tables(written(mdata))["network"]
    assert set(edges["sign"]) == {"unknown"}
    assert edges["why_unknown"].str.contains("motifs alone").all()


def test_every_edge_has_its_links(report):
    held = reports.tables(report.html)
    through = set(zip(held["network_sites"]["region"], held["network_sites"]["target"], strict=True))
    assert through <= set(zip(held["links"]["source"], held["links"]["target"], strict=True))


def test_overlays_count_each_units_features(analysed, report):
    rna, atac = ({own["kind"]: own for own in som["overlays"]} for som in reports.content(report.html)["maps"])
    for overlay, name, mod, has in [
        (rna["gene set"], "Tf1 targets", "rna", analysed["rna"].var["program"] == "Tf1"),
        (atac["motif"], "Ikzf1", "atac", analysed["atac"].var_names.isin(_regions_with_site(analysed, "Ikzf1"))),
    ]:
        sums = overlay["sums"].reshape(len(overlay["names"]), -1)[overlay["names"].index(name)]
        units = analysed[mod].varm["som"]["unit"].to_numpy()[has]
        assert sums.tolist() == np.bincount(units[units >= 0], minlength=len(sums)).tolist()


def _regions_with_site(mdata, motif):
    sites = som.get.motif_sites(mdata)
    return sites["region"][sites["motif"] == motif]


def test_the_same_after_saving_and_for_any_threads(analysed, report, tmp_path):
    analysed.copy().write(tmp_path / "saved.h5mu")
    backed = written(mudata.read_h5mu(tmp_path / "saved.h5mu", backed=True), n_jobs=1)
    held = reports.tables(backed)
    for name, table in reports.tables(report.html).items():
        pd.testing.assert_frame_equal(held[name], table)
    assert repr(str(tmp_path / "saved.h5mu")) in reports.content(backed)["script"]


def test_removed_features_and_cells_are_gone(analysed):
    kept = analysed[analysed.obs["time"] != "0h", ::2]
    page = written(kept)
    held = reports.tables(page)
    content = reports.content(page)
    assert set(held["features"]["feature"]) == set(kept.var_names)
    assert {*held["links"]["source"], *held["network"]["target"], *held["tensor_features"]["feature"]} <= {
        *kept.var_names
    }
    assert content["groupings"][0]["groups"] == ["4h", "8h", "12h", "16h", "20h"]
    assert len(content["tensor"]["axes"][0]) == kept.n_obs
    assert "removed after the analysis" in content["script"]


def test_symbols_stand_beside_ids(analysed):
    mdata = analysed.copy()
    mdata["rna"].var["label"] = mdata["rna"].var_names.str.upper()
    held = reports.tables(written(mdata, gene_symbols="label"))
    for table in (held["links"], held["network"]):
        assert table["target_symbol"].equals(table["target"].str.upper())
    assert "IKZF1" in set(held["features"]["symbol"])


def test_groupings(analysed):
    rna = analysed["rna"].copy()
    rna.obs = rna.obs.assign(
        depth=np.arange(rna.n_obs) / 2, barcode=rna.obs_names, constant="x", many=np.arange(360) % 60
    )
    rna.obs["many"] = rna.obs["many"].astype(str)
    rna.uns["time_colors"] = ["#000000", "#111111", "#222222", "#333333", "#444444", "#555555"]
    content = reports.content(written(rna))
    assert [by["name"] for by in content["groupings"]] == ["time", "hours", "sample"]
    assert content["groupings"][0]["colors"] == rna.uns["time_colors"]
    assert "'many'" in content["groupingsNote"]
    (depth,) = reports.content(written(rna, groupby="depth"))["groupings"]
    assert depth["sizes"].tolist() == [72] * 5
    with pytest.raises(ValueError, match="'barcode' has 360 groups"):
        written(rna, groupby="barcode")


def test_a_column_that_differs_between_modalities_is_shown_for_each():
    mdata = reports.small()
    mdata["rna"].obs["leiden"] = np.resize(["a", "b"], 360)
    mdata["atac"].obs["leiden"] = np.resize(["a", "b", "c"], 360)
    som.tl.tensor(mdata, n_comps=2)
    for groupby in None, "leiden":
        groupings = reports.content(written(mdata, groupby=groupby))["groupings"]
        sizes = {grouping["name"]: grouping["sizes"].tolist() for grouping in groupings}
        assert sizes["rna:leiden"] == [180, 180]
        assert sizes["atac:leiden"] == [120, 120, 120]


def test_what_is_cut_is_said(analysed, monkeypatch):
    monkeypatch.setattr(features, "MAX_FEATURES", 100)
    monkeypatch.setattr(modalities, "MAX_MEANS", 60)
    monkeypatch.setattr(overlays, "MAX_MOTIFS", 3)
    monkeypatch.setattr(tensor, "MAX_CELLS", 50)
    page = written(analysed)
    content = reports.content(page)
    ranked = som.get.features(analysed).sort_values(["strength", "distance"], ascending=[False, True])
    assert set(reports.tables(page)["features"]["feature"]) == set(ranked.groupby("mod").head(50)["feature"])
    assert "100 of the whole table's 1,500 rows" in content["tables"][0]["leftOut"]
    assert reports.feature_means(page, "rna").shape == (6, 50)
    assert reports.feature_means(page, "atac").shape == (6, 10)
    assert "The 3 most frequent of 10 motifs" in content["maps"][1]["overlays"][1]["note"]
    assert len(content["tensor"]["axes"][0]) == 50


@pytest.mark.slow
def test_a_report_that_is_too_large_holds_less(analysed, report, monkeypatch):
    monkeypatch.setattr(features, "MAX_FEATURES", 1_500)
    monkeypatch.setattr(_report, "MAX_BYTES", len(report.html.encode()) - 1_000)
    page = written(analysed)
    assert len(page.encode()) <= _report.MAX_BYTES
    assert 1_200 < len(reports.tables(page)["features"]) < 1_500  # a little too large, so a little less


@pytest.mark.slow
def test_results_of_format_1():
    mdata = mudata.read_h5mu(Path(__file__).parents[1] / "store/format_1.h5mu")
    held = reports.tables(written(mdata))
    assert len(held["network"]) == len(som.get.network(mdata))
    assert "tensor_loadings" not in held


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "other"}, "som.tl.train"),
        ({"tensor_key": "other"}, "som.tl.tensor"),
        ({"groupby": "missing"}, "No column 'missing' in obs"),
        ({"gene_symbols": "missing"}, "No column 'missing' in var"),
    ],
)
def test_a_wrong_name_leaves_the_old_file(analysed, tmp_path, options, message):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(KeyError, match=message):
        som.io.write_report(analysed, path, **options)
    assert path.read_text() == "old"


def test_no_results():
    with pytest.raises(KeyError, match=r"nothing to report.*som\.tl\.train"):
        written(reports.small())


def test_the_file_and_the_frame_hold_the_same_page(analysed, tmp_path):
    report = som.io.write_report(analysed, str(tmp_path / "report.html"))
    assert report.path.read_text(encoding="utf-8") == report.html
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', report._repr_html_())[1]) == report.html
    assert len(repr(report)) < 300


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_cortex_gene_has_its_own_top_cell_type(data_dir):
    rna = mudata.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu")["rna"].copy()
    sc.pp.filter_genes(rna, min_cells=3)
    sc.pp.normalize_total(rna)
    sc.pp.log1p(rna)
    som.tl.train(rna)
    page = written(rna, groupby="cell_type")
    expected = rna.to_df().groupby(rna.obs["cell_type"], observed=True).mean().idxmax()
    named = reports.tables(page)["features"].set_index("feature")["highest_in"]
    drawn = reports.feature_means(page, "").idxmax()
    n_wrong = ((named[expected.index] != expected) | (drawn[expected.index] != expected)).sum()
    print(f"\nwrong top cell type: {n_wrong} of {len(expected):,} genes")
    assert n_wrong == 0


def test_ranges_of_close_numbers_have_distinct_names(analysed):
    rna = analysed["rna"].copy()
    rna.obs["year"] = 2000 + np.arange(rna.n_obs) % 21
    (grouping,) = reports.content(som.io.write_report(rna, None, groupby="year").html)["groupings"]
    assert grouping["groups"][1:3] == ["2004 to 2008", "2008 to 2012"]
