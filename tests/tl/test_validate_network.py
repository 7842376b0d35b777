import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from somics._core.genome.names import parse_regions
from support.networks import enriched, pairs


@pytest.fixture
def mdata():
    return som.tl.network(enriched(), copy=True)


def run(mdata, **evidence):
    return som.get.validation(som.tl.validate_network(mdata, copy=True, **evidence)).set_index("source")


def bound(mdata, tf):
    return mdata.uns["simulation"]["network"].query("source == @tf")["cre"]


def test_true_peaks_are_far_above_chance_and_another_tfs_are_not(mdata):
    peaks = bound(mdata, "Ikzf1")
    table = run(mdata, chip={"IKZF1": peaks, "Tf2": peaks, "Decoy1": peaks})
    regions = som.get.network(mdata, level="cre").query("source == 'Ikzf1'")["cre"]
    assert table.loc["Ikzf1", ["n", "n_supported"]].tolist() == [len(regions), regions.isin(peaks).sum()]
    assert table.loc["Ikzf1", "fold"] > 2
    assert (table["padj"] < 0.05).tolist() == [True, False, False]
    assert table.loc["Decoy1", "n"] == 0
    assert not table.isna().any(axis=None)


def test_peaks_that_only_follow_openness_are_expected(mdata):
    atac = mdata["atac"]
    boost = atac.var_names.isin(bound(mdata, "Tf1"))
    atac.X = np.random.default_rng(0).poisson(atac.X.mean(axis=0).A1 * np.where(boost, 3, 1), atac.shape)
    atac.var["signal"] = (atac.X > 0).mean(axis=0)
    level = atac.var["signal"].quantile(0.7)
    row = run(mdata, chip={"Tf1": "signal"}, min_signal=level).loc["Tf1"]
    assert row["share"] > 0.6
    assert row["expected"] == pytest.approx(row["share"], abs=0.08)


def test_a_signal_level_from_a_bedgraph_or_a_column(mdata, tmp_path):
    atac = mdata["atac"]
    atac.var["rpkm"] = np.where(atac.var_names.isin(bound(mdata, "Tf1")), 5, 0.5)
    track = parse_regions(atac.var_names).assign(value=atac.var["rpkm"].to_numpy())
    track["chrom"] = track["chrom"].str.removeprefix("chr")
    track.to_csv(tmp_path / "chip.bedgraph", sep="\t", header=False, index=False)
    expected = run(mdata, chip={"Tf1": bound(mdata, "Tf1")})
    for source in ("rpkm", tmp_path / "chip.bedgraph"):
        pd.testing.assert_frame_equal(run(mdata, chip={"Tf1": source}, min_signal=1), expected)
    with pytest.raises(ValueError, match="min_signal"):
        run(mdata, chip={"Tf1": "rpkm"})


def test_regions_that_change_twofold_between_two_times_are_counted(mdata, tmp_path):
    var = mdata["atac"].var
    # Too low, just twofold, up, up from nothing, down, and flat.
    levels = np.array([[0.1, 0.9], [1, 2], [1, 2.5], [0, 3], [6, 2], [4, 4]])
    kind = pd.Series(np.arange(len(var)) % len(levels), var.index)
    for time, signal in zip(["0h", "24h"], levels[kind].T, strict=True):
        var[time] = signal
        track = parse_regions(var.index).assign(value=signal).query("value > 0")
        shoulders = track.assign(end=track["start"] + 1, value=0.05)
        pd.concat([track, shoulders]).to_csv(tmp_path / f"{time}.bedgraph", sep="\t", header=False, index=False)
    n = np.bincount(kind[som.get.network(mdata, level="cre").query("source == 'Tf1'")["region"].unique()])
    assert n.all()
    counted = ["n_supported", "n_changed", "n_up", "n_down"]
    for times in {"0h": "0h", "24h": "24h"}, {time: tmp_path / f"{time}.bedgraph" for time in ("0h", "24h")}:
        table = run(mdata, chip={"Tf1": times, "Tf2": "0h"}, min_signal=1)
        assert table.loc["Tf1", counted].tolist() == [n[1:].sum(), n[2:5].sum(), n[2:4].sum(), n[4]]
        assert np.isnan(table.loc["Tf2", "n_changed"])
    assert run(mdata, chip={"Tf1": times}, min_fold=4).loc["Tf1", "n_changed"] == n[0] + n[3]


def test_known_edges_are_told_from_new_ones(mdata):
    known = mdata.uns["simulation"]["network"].iloc[::2]
    assert "known" not in som.get.network(mdata)
    som.tl.validate_network(mdata, known=known)
    mdata = mdata[:, np.arange(mdata.n_vars) % 7 != 6].copy()
    edges = som.get.network(mdata)
    assert pairs(edges[edges["known"]]) == pairs(edges) & pairs(known) != set()
    ax = som.pl.network(mdata, show=False)
    arrows = {tuple(patch.get_gid().split("→")): bool(patch.get_path_effects()) for patch in ax.patches}
    assert {pair for pair, is_marked in arrows.items() if is_marked} == set(arrows) & pairs(known)
    assert f"known ({sum(arrows.values())})" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_known_edges_are_counted_over_the_factors_that_the_list_covers(mdata):
    known = mdata.uns["simulation"]["network"].query("source in ['Tf1', 'Tf2']")
    edges = som.get.network(mdata).query("source in ['Tf1', 'Tf2']")
    table = run(mdata, known=known)
    assert set(table.index) == {"all", "Tf1", "Tf2"}
    assert table.loc["all", ["n", "n_supported"]].tolist() == [len(edges), len(pairs(edges) & pairs(known))]
    assert table.loc["all", "fold"] > 3


def test_well_studied_targets_are_expected(mdata):
    targets = som.get.network(mdata).query("source == 'Tf1'")["target"]
    popular = pd.MultiIndex.from_product([["Tf1", "Tf2", "Tf3"], targets], names=["tf", "target"]).to_frame(index=False)
    assert run(mdata, known=popular).loc["Tf1", ["share", "fold"]].tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("header", "row"),
    [("", "{}\t{}\tActivation\t123\n"), ("\ufeffEdges\r\n\r\nTF;Confidence;Target\r\n", "{};A;{}\r\n")],
)
def test_lists_as_trrust_and_spreadsheets_write_them(mdata, tmp_path, header, row):
    known = mdata.uns["simulation"]["network"]
    rows = [row.format(source.upper(), target.upper()) for source, target in sorted(pairs(known))]
    (tmp_path / "known.txt").write_bytes((header + "".join(rows)).encode())
    pd.testing.assert_frame_equal(run(mdata, known=tmp_path / "known.txt"), run(mdata, known=known))


def test_both_kinds_are_kept_saved_and_dropped_with_the_network(mdata, tmp_path):
    som.tl.validate_network(mdata, chip={"Tf1": bound(mdata, "Tf1")})
    som.tl.validate_network(mdata, known=mdata.uns["simulation"]["network"])
    table = som.get.validation(mdata)
    assert set(table["evidence"]) == {"chip", "known"}
    mdata.write(tmp_path / "data.h5mu")
    pd.testing.assert_frame_equal(som.get.validation(mudata.read_h5mu(tmp_path / "data.h5mu")), table)
    som.tl.network(mdata, method="motif")
    with pytest.raises(KeyError, match=r"som\.tl\.validate_network"):
        som.get.validation(mdata)


def test_bad_evidence_is_named(mdata):
    with pytest.raises(ValueError, match="Give `chip=`"):
        run(mdata)
    with pytest.raises(TypeError, match="which factor"):
        run(mdata, chip="peaks.bed")
    with pytest.raises(KeyError, match="'Nope'"):
        run(mdata, chip={"Nope": ["chr1:1-500"]})
    with pytest.raises(ValueError, match="No contig is in both"):
        run(mdata, chip={"Tf1": ["NC_000001.11:1-500"]})
    with pytest.raises(ValueError, match="two times to compare"):
        run(mdata, chip={"Tf1": {"0h": ["chr1:1-500"]}})
    with pytest.raises(ValueError, match="has no signal"):
        run(mdata, chip={"Tf1": {"0h": ["chr1:1-500"], "24h": ["chr1:1-500"]}})
    with pytest.raises(ValueError, match="`min_fold` goes with two times"):
        run(mdata, chip={"Tf1": ["chr1:1-500"]}, min_fold=3)
    with pytest.raises(ValueError, match="No known edge joins"):
        run(mdata, known=pd.DataFrame({"source": ["a"], "target": ["b"]}))
