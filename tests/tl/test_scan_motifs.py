import logging

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given, settings
from hypothesis import strategies as st
from mudata import MuData
from scipy.stats import false_discovery_control

import somics as som
from somics._core.motifs import scan
from somics._formats.builds import jaspar_taxon
from support.motifs import WORDS, brute_force, counts, library, random_dna, records, regions


@pytest.fixture
def sequences():
    return records(np.random.default_rng(0), ["Alpha", "Beta", None] * 10)


def scanned(sequences, motifs=None, **options):
    return som.tl.scan_motifs(regions(sequences), sequences, motifs or library(), copy=True, **options)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    texts=st.lists(st.text("ACGTACGTACGTacgtNR", max_size=50).map("A{}".format), min_size=1, max_size=4),
    widths=st.lists(st.integers(1, 7), min_size=1, max_size=3),
    gc=st.sampled_from([0.5, 0.31, 0.77]),
    threshold=st.sampled_from([0.9, 0.11, 0.011, 0.0011]),
    seed=st.integers(0, 1000),
)
def test_agrees_with_brute_force(texts, widths, gc, threshold, seed):
    rng = np.random.default_rng(seed)
    sequences = {f"r{i}": text for i, text in enumerate(texts)}
    motifs = {f"m{i}": 30 * rng.dirichlet(np.full(4, 0.4), width) for i, width in enumerate(widths)}
    background = np.array([1 - gc, gc, gc, 1 - gc]) / 2
    adata = scanned(sequences, motifs, background=background, threshold=threshold)
    adata.var["all"] = True
    sites = som.get.motif_sites(adata, groupby="all")

    for column, (name, matrix) in enumerate(motifs.items()):
        expected, n_windows = brute_force(sequences, matrix, background, threshold)
        padded = np.r_[expected["pval"].to_numpy(float), np.ones(n_windows - len(expected))]
        expected["qval"] = false_discovery_control(padded)[: len(expected)]
        found = sites.loc[sites["motif"] == name, expected.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=1e-12)
        best = expected.groupby("region")["pval"].min().reindex(adata.var_names, fill_value=1).astype(float)
        np.testing.assert_allclose(adata.varm["motifs"].toarray()[:, column], -np.log10(best), rtol=1e-5)


def test_the_prefilter_misses_no_site_of_many_wide_motifs(monkeypatch):
    monkeypatch.setattr(scan, "_TASK_BASES", 100)  # several tasks, each with too little room at first
    rng = np.random.default_rng(0)
    motifs = {f"m{i}": rng.dirichlet(np.full(4, 0.3), width) for i, width in enumerate([*range(5, 75), 100])}
    sequences = {f"r{i}": random_dna(rng, 400) for i in range(3)}
    strict, lax = (som.get.motif_sites(scanned(sequences, motifs, threshold=limit)) for limit in (0.003, 1))
    assert strict["motif"].nunique() > 65
    assert (lax["motif"] == "m70").sum() == 3 * 2 * 301
    pd.testing.assert_frame_equal(strict, lax[lax["pval"] < 0.003].reset_index(drop=True))


def test_sites_have_genome_coordinates_on_both_strands():
    reverse = WORDS["Alpha"][::-1].translate(str.maketrans("ACGT", "TGCA"))
    adata = regions(["1-100-200"])
    som.tl.scan_motifs(
        adata, {"chr1": "C" * 100 + WORDS["Alpha"] + "C" * 80 + reverse}, library(), background="uniform"
    )
    sites = som.get.motif_sites(adata)
    assert sites[["motif", "start", "end", "strand"]].to_numpy().tolist() == [
        ["Alpha", 100, 110, "+"],
        ["Alpha", 190, 200, "-"],
    ]
    np.testing.assert_allclose(sites["pval"], 0.25**10)


def test_threads_do_not_change_the_result(sequences, monkeypatch):
    expected = som.get.motif_sites(scanned(sequences, n_jobs=1))
    monkeypatch.setattr(scan, "_TASK_BASES", 300)
    pd.testing.assert_frame_equal(som.get.motif_sites(scanned(sequences, n_jobs=3)), expected)


def test_backgrounds(sequences, tmp_path):
    (tmp_path / "bg").write_text("# order 0\na 0.4\nC 1.0e-01\nG 0.3\nT 0.2\n# order 1\nAA 0.1\n")
    for background in (tmp_path / "bg", [4, 1, 3, 2], {"A": 0.3, "T": 0.3, "G": 0.2, "C": 0.2}):
        np.testing.assert_allclose(
            scanned(sequences, background=background).uns["motifs"]["background"], [0.3, 0.2, 0.2, 0.3]
        )
    text = "".join(sequences.values())
    gc = (text.count("G") + text.count("C")) / len(text)
    assert scanned(sequences).uns["motifs"]["background"][1] == pytest.approx(gc / 2, rel=1e-3)
    with pytest.raises(ValueError, match="positive frequencies"):
        scanned(sequences, background=[0.5, 0, 0, 0.5])


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_sites_follow_their_regions_through_saving_subsetting_and_renaming(sequences, tmp_path, suffix):
    adata = scanned(sequences, {**library(), "a/b <é>": counts("ACGTTGCAAC")})
    expected = som.get.motif_sites(adata, region=adata.var_names[[3, 1]])
    getattr(adata, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    subset = getattr(ad, f"read_{suffix}")(tmp_path / f"a.{suffix}")[:, [3, 1]].copy()
    subset.var_names = "x" + subset.var_names
    found = som.get.motif_sites(subset).sort_values("start", ignore_index=True)
    assert len(found) >= 2
    pd.testing.assert_frame_equal(found, expected.assign(region="x" + expected["region"]))


def test_qvalues_are_those_of_each_group_alone(sequences):
    adata = scanned(sequences)
    adata.var["part"] = ["a"] * 9 + ["b"] * 21
    grouped = som.get.motif_sites(adata, groupby="part", motif="alpha").query("group == 'a'")
    alone = som.get.motif_sites(adata[:, :9], groupby="part").query("motif == 'Alpha'")
    assert grouped["qval"].tolist() == alone["qval"].tolist() != []


def test_short_motifs_are_listed(sequences, caplog):
    with caplog.at_level(logging.INFO, "somics"):
        adata = scanned(sequences, {"Short": counts("ACG")})
    assert "too short" in caplog.text
    assert adata.uns["motifs"]["motifs"]["too_short"].all()
    assert som.get.motif_sites(adata).empty


def test_too_many_sites_are_refused_before_the_scan(sequences, monkeypatch):
    monkeypatch.setattr(scan, "MAX_SITES", 100)
    monkeypatch.setattr(scan, "find_sites", None)
    with pytest.raises(ValueError, match="the limit is 100"):
        scanned(sequences, threshold=0.5)


def test_only_regions_are_scanned_and_a_failure_stores_nothing(sequences):
    mdata = MuData({"rna": regions(["Actb"]), "atac": regions(sequences), "other": regions(["chr9:100-200"])})
    with pytest.raises(ValueError, match="No contig"):
        som.tl.scan_motifs(mdata, sequences, library())
    with pytest.raises(KeyError, match=r"som\.tl\.scan_motifs"):
        som.get.motif_sites(mdata)
    with pytest.raises(ValueError, match="named like a feature"):
        som.tl.scan_motifs(mdata, sequences, library(), mod="rna")
    som.tl.scan_motifs(mdata, sequences, library(), mod="atac")
    assert set(som.get.motif_sites(mdata)["mod"]) == {"atac"}


@pytest.mark.parametrize(
    ("genome", "contigs", "taxon"),
    [
        ("cache/dm6.2bit", ["chrX"], "insects"),
        ("genome.fa", ["2L", "X"], "insects"),
        ("genome.fa", ["chr1L", "chr2L", "chr2S"], "vertebrates"),
        ("genome.fa", ["I", "II", "III", "IV", "V", "X"], "nematodes"),
        ("Arabidopsis_thaliana.TAIR10.dna.fa.gz", ["1"], "plants"),
        ("dm6/slice10.fa", ["chr1", "chrX"], "vertebrates"),
    ],
)
def test_the_taxon_of_a_genome(genome, contigs, taxon):
    assert jaspar_taxon(genome, contigs) == taxon


def test_jaspar_on_a_fly_has_the_flys_motifs():
    adata = AnnData(obs=pd.DataFrame(index=["cell"]), var=pd.DataFrame(index=["chr2L:0-200"]))
    som.tl.scan_motifs(adata, {"chr2L": random_dna(np.random.default_rng(0), 200)}, "jaspar")
    assert "Su(H)" in set(adata.uns["motifs"]["motifs"]["name"])
