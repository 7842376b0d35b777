"""What a report holds, read without a browser."""

import html
import re

import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from somics._report.content import overlays, tables, tensor
from support import reports


def written(data, **options):
    return som.io.write_report(data, None, **options).html


def test_tables_equal_the_accessors(analysed):
    held = reports.tables(written(analysed))
    motifs = som.get.motif_enrichment(analysed)
    expected = {
        "associations": som.get.associations(analysed),
        "links": som.get.links(analysed, linked_only=True),
        "regulators": som.get.regulators(analysed),
        "linked_metaclusters": som.get.linked_metaclusters(analysed),
        "gene_set_enrichment": som.get.gene_set_enrichment(analysed, alpha=0.05),
        "motif_enrichment": motifs[motifs["significant"]].drop(columns="significant"),
        "network": som.get.network(analysed),
        "validation": som.get.validation(analysed),
        "tensor_factors": som.get.tensor_factors(analysed),
        "tensor_features": som.get.tensor_features(analysed, selected_only=True).drop(columns="selected"),
        "features": som.get.features(analysed).drop(columns="symbol"),
    }
    for name, table in expected.items():
        numbers = table.select_dtypes(["number", "bool", "boolean"]).columns.tolist()
        texts = table.columns.drop(numbers).tolist()
        found = held[name].dropna(subset="unit") if name == "features" else held[name]
        found, table = (frame.sort_values(texts, kind="stable") for frame in (found, table))
        assert len(table) > 0, name
        assert found[texts].to_numpy().tolist() == table[texts].to_numpy().tolist(), name
        np.testing.assert_allclose(found[numbers].astype(float), table[numbers].astype(float), rtol=1e-6, err_msg=name)


def test_overlays_count_each_units_features(analysed):
    rna, atac = ({own["kind"]: own for own in som["overlays"]} for som in reports.content(written(analysed))["maps"])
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


def test_the_same_after_saving_and_for_any_threads(analysed, tmp_path):
    analysed.copy().write(tmp_path / "saved.h5mu")
    expected = reports.tables(written(analysed, n_jobs=1))
    for backed in (False, True):
        held = reports.tables(written(mudata.read_h5mu(tmp_path / "saved.h5mu", backed=backed), n_jobs=2))
        for name, table in expected.items():
            pd.testing.assert_frame_equal(held[name], table)


def test_removed_features_and_cells_are_gone(analysed):
    kept = analysed[analysed.obs["time"] != "0h", ::2]
    page = written(kept)
    held, content = reports.tables(page), reports.content(page)
    assert set(held["features"]["feature"]) == set(kept.var_names)
    assert {*held["links"]["source"], *held["network"]["target"], *held["tensor_features"]["feature"]} <= {
        *kept.var_names
    }
    assert content["maps"][0]["groupings"][0]["groups"] == ["4h", "8h", "12h", "16h", "20h"]
    assert len(content["tensor"]["axes"][0]["values"]) == kept.n_obs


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
    assert [by["name"] for by in content["maps"][0]["groupings"]] == ["time", "hours", "sample"]
    assert content["maps"][0]["groupings"][0]["colors"] == rna.uns["time_colors"]
    assert "'many'" in content["groupingsNote"]
    (depth,) = reports.content(written(rna, groupby="depth"))["maps"][0]["groupings"]
    assert depth["sizes"].tolist() == [72] * 5
    with pytest.raises(ValueError, match="'barcode' has 360 groups"):
        written(rna, groupby="barcode")


def test_what_is_cut_is_said(analysed, monkeypatch):
    monkeypatch.setattr(tables, "MAX_FEATURES", 100)
    monkeypatch.setattr(overlays, "MAX_MOTIFS", 3)
    monkeypatch.setattr(tensor, "MAX_CELLS", 50)
    page = written(analysed)
    content, features = reports.content(page), reports.tables(page)["features"]
    best = (
        som.get.features(analysed)
        .sort_values(["strength", "distance"], ascending=[False, True])
        .groupby("mod")
        .head(50)
    )
    assert set(features["feature"]) == set(best["feature"])
    assert "100 of 1,500 rows" in next(table["note"] for table in content["tables"] if table["name"] == "features")
    assert "The 3 most frequent of 10 motifs" in content["maps"][1]["overlays"][1]["note"]
    assert "50 of 360 cells" in content["tensor"]["note"]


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
def test_size_of_a_large_analysis(data_dir, tmp_path):
    sizes = {"n_cells": 10_000, "n_genes": 15_000, "n_regions": 100_000, "n_tfs": 30, "n_decoys": 300}
    mdata = som.datasets.simulate(**sizes, directory=tmp_path)
    truth, rng = mdata.uns["simulation"], np.random.default_rng(0)
    jaspar = som.io.read_motifs(data_dir / "motifs/JASPAR2024_CORE_vertebrates.jaspar")
    programs = list(mdata["rna"].var.groupby("program", observed=True).groups.values())
    genes = mdata["rna"].var_names.to_numpy()
    sets = {f"set {i}": [*rng.choice(genes, 40), *rng.choice(programs[i % 30], 20)] for i in range(5_000)}
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.stability(mdata, n_runs=1)
    som.tl.associate(mdata, "time")
    som.tl.link(mdata, truth["genes"])
    som.tl.scan_motifs(mdata, truth["genome"], [*som.io.read_motifs(tmp_path / "motifs.meme"), *jaspar])
    som.tl.enrich_motifs(mdata)
    som.tl.enrich_gene_sets(mdata, sets)
    som.tl.network(mdata)
    som.tl.validate_network(mdata, known=truth["network"])
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "time")
    size = som.io.write_report(mdata, tmp_path / "report.html").path.stat().st_size
    print(f"\nreport: {size / 1e6:.1f} MB")
    assert size <= 15e6


def test_ranges_of_close_numbers_have_distinct_names(analysed):
    rna = analysed["rna"].copy()
    rna.obs["year"] = 2000 + np.arange(rna.n_obs) % 21
    (grouping,) = reports.content(som.io.write_report(rna, None, groupby="year").html)["maps"][0]["groupings"]
    assert grouping["groups"][1:3] == ["2004 to 2008", "2008 to 2012"]
