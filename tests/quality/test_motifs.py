import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import somics as som
from somics._core.motifs.scores import ScoreMatrix
from support.motifs import read_fasta, regions

HOCOMOCO = "motifs/HOCOMOCOv11_core_HUMAN_mono_meme_format.meme"
JASPAR = "motifs/JASPAR2024_CORE_vertebrates.jaspar"
GENOME = "genome_hg19/GRCh37_chr20_chrXpart.fa.gz"


def test_fimo_is_reproduced(data_dir):
    folder = data_dir / "fimo_klf1"
    adata = regions(read_fasta(folder / "Klf1.fna"), everything=True)
    with pytest.warns(UserWarning, match="3 of 904 regions .* all N"):
        som.tl.scan_motifs(adata, folder / "Klf1.fna", folder / "meme.txt", background=folder / "background")
    ours = som.get.motif_sites(adata, motif="WGGGTGTGGYYS", groupby="everything")
    ours["sequence_name"] = ours["region"].str.split(":").str[0].astype(str)
    # FIMO gives the first base of a record the start in its header, as is done here, and includes the end.
    fimo = pd.read_csv(folder / "fimo.txt", sep="\t").eval("end = stop + 1")
    keys = ["sequence_name", "start", "end", "strand"]
    ours, fimo = (table.sort_values(keys, ignore_index=True) for table in (ours, fimo))

    assert len(ours) == 652
    pd.testing.assert_frame_equal(ours[keys], fimo[keys])
    errors = [
        np.abs(ours[a] / fimo[b] - 1).max() for a, b in [("score", "score"), ("pval", "p-value"), ("qval", "q-value")]
    ]
    print("\nlargest relative error of score, p and q: {:.1e}, {:.2%}, {:.2%}".format(*errors))
    assert max(errors) < 0.01


def test_every_consensus_has_a_positive_pvalue_or_is_listed_as_too_short(data_dir):
    motifs = som.io.read_motifs(data_dir / JASPAR)
    adata = regions([motif.id for motif in motifs])
    som.tl.scan_motifs(adata, {motif.id: motif.consensus for motif in motifs}, motifs, background="uniform")
    too_short = adata.uns["motifs"]["motifs"]["too_short"].to_numpy()

    assert too_short.sum() == 98
    np.testing.assert_array_equal(adata.varm["motifs"].diagonal() == 0, too_short)
    assert adata.varm["motifs"][:, too_short].nnz == 0
    assert som.get.motif_sites(adata)["pval"].min() > 0
    widest = max(motifs, key=lambda motif: motif.width)
    assert ScoreMatrix.from_motif(widest, np.full(4, 0.25)).pvalues(np.full(4, 0.25))[-1] >= 0.25**widest.width


def test_chip_sequences_rank_their_factor_first(data_dir):
    files = {"CTCF": "Gm12878.CTCF.top500.w200.fa", "p73": "TAp73alpha.fa"}
    sets = {name: read_fasta(data_dir / "chip_sequences" / file) for name, file in files.items()}
    adata = regions([*sets["CTCF"], *sets["p73"]], chip=[name for name in sets for _ in sets[name]])
    som.tl.scan_motifs(adata, sets["CTCF"] | sets["p73"], data_dir / HOCOMOCO)
    som.tl.enrich_motifs(adata, groupby="chip")
    first = som.get.motif_enrichment(adata).groupby("group").first()
    print("\n", first[["motif", "fold", "padj"]])

    assert first.loc["CTCF", "tfs"] in {"CTCF", "CTCFL"}
    assert first.loc["p73", "tfs"] in {"P53", "P63", "P73"}


@pytest.fixture(scope="module")
def a549(data_dir):
    mdata = mudata.read_h5mu(data_dir / "scicar_a549/scicar_a549_hg19.h5mu")
    with pytest.warns(UserWarning, match="50,413 of 52,761 regions"):
        som.tl.scan_motifs(mdata, data_dir / GENOME, data_dir / HOCOMOCO)
    return mdata


def top_tenth(values, among):
    return among & (values >= np.quantile(values[among], 0.9))


def responsive(atac):
    treated = (atac.obs["Time"] != "0").to_numpy()
    opened = [np.asarray((atac.X[cells] > 0).mean(axis=0)).ravel() + 0.002 for cells in (treated, ~treated)]
    return top_tenth(np.log(opened[0] / opened[1]), atac.var["motifs_scanned"].to_numpy())


def test_glucocorticoid_receptor_leads_in_peaks_that_dexamethasone_opens(a549):
    atac = a549["atac"].copy()
    atac.var["opens"] = responsive(atac)
    som.tl.enrich_motifs(atac, groupby="opens")
    first = som.get.motif_enrichment(atac).iloc[0]
    print(
        "\n{motif}: {count} of {group_size} regions, {expected:.1f} expected, fold {fold:.1f}, padj {padj:.0e}".format(
            **first
        )
    )

    assert first["motif"].startswith("GCR_")
    assert first["padj"] < 1e-6


@pytest.mark.parametrize("n_groups", [3, 10, 100])
def test_shuffled_groups_make_no_calls(a549, n_groups):
    atac = a549["atac"][:, a549["atac"].var["motifs_scanned"]].copy()
    atac.var["group"] = np.arange(atac.n_vars) % n_groups
    n_calls = {}
    for method, n_random in [("matched", 100), ("zscore", 10)]:
        som.tl.enrich_motifs(atac, groupby="group", method=method, n_random=n_random)
        n_calls[method] = som.get.motif_enrichment(atac, control=True)["n_significant"][1:]
    n_calling = (n_calls["matched"] > 0).sum()
    print(f"\n{n_groups} groups: {n_calling} of 100 shuffles make a call; zscore makes {n_calls['zscore'].mean()} each")
    assert n_calling <= 10


def calls_in_extremes(adata):
    """Return the calls of the matched test, and of a hypergeometric test, for the extreme tenths."""
    scanned, calls = adata.var["motifs_scanned"].to_numpy(), {}
    facts = adata.varm["motif_regions"]
    for name, values in {"longest": facts["length"], "GC-richest": facts["gc"], "GC-poorest": -facts["gc"]}.items():
        adata.var["extreme"] = chosen = top_tenth(values.to_numpy(), scanned)
        som.tl.enrich_motifs(adata, groupby="extreme")
        inside, total = (adata.varm["motifs"][rows].getnnz(axis=0) for rows in (chosen, scanned))
        unmatched = false_discovery_control(hypergeom.sf(inside - 1, scanned.sum(), total, chosen.sum()))
        calls[name] = len(som.get.motif_enrichment(adata, groupby="extreme", alpha=0.05)), int((unmatched < 0.05).sum())
    print("\nmatched and unmatched calls:", calls)
    return calls


def test_length_and_gc_alone_make_no_calls(a549):
    for matched, unmatched in calls_in_extremes(a549["atac"].copy()).values():
        assert matched == 0 < unmatched


@pytest.mark.slow
def test_length_and_gc_alone_make_no_calls_among_many_regions(data_dir):
    lengths = np.random.default_rng(1).lognormal(6, 0.45, 100_000).astype(int) + 30
    ends = np.cumsum(lengths + 20) + 5_000_000
    adata = regions([f"X:{end - length}-{end}" for end, length in zip(ends, lengths, strict=True)])
    with pytest.warns(UserWarning, match="all N"):
        som.tl.scan_motifs(adata, data_dir / GENOME, data_dir / JASPAR)
    for matched, unmatched in calls_in_extremes(adata).values():
        assert matched == 0 < unmatched


def label_free_rank(a549, use_rep):
    """Return the glucocorticoid receptor's rank. A motif counts with its best metacluster."""
    mdata = a549.copy()
    som.tl.train(mdata, use_rep={"atac": use_rep})
    som.tl.metacluster(mdata, mod="atac")
    som.tl.enrich_motifs(mdata)
    best = som.get.motif_enrichment(mdata).drop_duplicates("motif", ignore_index=True)
    (row,) = best.index[best["motif"].str.startswith("GCR_")]
    print(f"\nuse_rep={use_rep}: rank {row + 1} of {len(best)}, padj {best.loc[row, 'padj']:.1g}")
    return row + 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:There is little structure")
def test_the_cell_basis_of_rna_helps_where_peaks_are_too_sparse(a549):
    assert label_free_rank(a549, "rna:X_som_basis") < label_free_rank(a549, None)
