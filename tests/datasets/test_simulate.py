import mudata
import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO, motifs
from scipy.stats import f_oneway

import somics as som


@pytest.fixture(scope="module")
def mdata():
    return som.datasets.simulate(methylation=True)


def shares(adata):
    counts = adata.to_df()
    return counts.div(counts.sum(axis=1), axis=0)


def test_counts_are_sparse_and_uneven(mdata):
    for mod, densest in {"rna": 0.3, "atac": 0.1}.items():
        counts = mdata[mod].X.toarray()
        assert (counts == counts.round()).all()
        assert 0.02 < (counts > 0).mean() < densest
        assert np.std(np.log(counts.sum(axis=1))) > 0.3


def test_methylation_is_signed_and_mostly_unobserved(mdata):
    calls = mdata["met"].X
    assert set(calls.data) == {-1, 1}
    assert 0.03 < calls.nnz / np.prod(calls.shape) < 0.1


def test_same_seed_same_data_and_methylation_changes_nothing_else(mdata):
    assert (som.datasets.simulate()["atac"].X != mdata["atac"].X).nnz == 0
    assert (som.datasets.simulate(rng=1)["atac"].X != mdata["atac"].X).nnz > 0


def test_unpaired_modalities_share_samples_but_no_cell():
    mdata = som.datasets.simulate(n_cells=90, n_genes=100, n_regions=300, paired=False)
    assert mdata.n_obs == 180
    assert mdata.obs["time"].cat.ordered
    for adata in mdata.mod.values():
        pd.testing.assert_frame_equal(mdata.obs.loc[adata.obs_names, adata.obs.columns], adata.obs)


def test_the_root_is_flat_while_its_targets_move(mdata):
    network, rna = mdata.uns["simulation"]["network"], shares(mdata["rna"])
    by_time = [cells for _, cells in rna.groupby(mdata.obs["time"])]
    pvalues = pd.Series(f_oneway(*(cells.loc[:, rna.any()] for cells in by_time)).pvalue, rna.columns[rna.any()])
    assert pvalues["Ikzf1"] > 0.001
    assert pvalues[network.query("source == 'Ikzf1'")["target"]].median() < 0.05
    assert network["target"].isin(network["source"]).sum() >= 5


def test_targets_follow_their_tf_with_the_planted_sign(mdata):
    rna = shares(mdata["rna"])
    network = mdata.uns["simulation"]["network"].query("source != 'Ikzf1'")
    assert set(network["sign"]) == {-1, 1}
    for (tf, sign), edges in network.groupby(["source", "sign"]):
        assert sign * rna[tf].corr(rna[edges["target"].unique()].sum(axis=1)) > 0.05


def test_a_planted_region_is_nearest_to_its_target_and_holds_a_site(mdata):
    truth = mdata.uns["simulation"]
    has_site = []
    for edge in truth["network"].iloc[::10].itertuples():
        chrom, start, end = edge.cre.split("-")
        genes = truth["genes"][truth["genes"]["chrom"] == chrom].set_index("gene_name")
        assert (genes["tss"] - (int(start) + int(end)) // 2).abs().idxmin() == edge.target
        counts = dict(zip("ACGT", truth["motifs"][edge.source].T, strict=True))
        scores = motifs.Motif(counts=counts).counts.normalize(0.1).log_odds()
        has_site.append(any(scores.search(truth["genome"][chrom][int(start) : int(end)], threshold=8)))
    assert np.mean(has_site) > 0.8


def test_files_hold_the_same_inputs(tmp_path):
    truth = som.datasets.simulate(n_cells=20, n_genes=40, n_regions=80, directory=tmp_path / "new").uns["simulation"]
    with (tmp_path / "new/genome.fa").open() as file:
        assert {record.id: str(record.seq) for record in SeqIO.parse(file, "fasta")} == truth["genome"]
    with (tmp_path / "new/motifs.meme").open() as file:
        read = {
            motif.name: np.array([motif.counts[base] for base in "ACGT"]).T for motif in motifs.parse(file, "minimal")
        }
    np.testing.assert_equal(read, truth["motifs"])
    gtf = pd.read_table(tmp_path / "new/genes.gtf", header=None)
    np.testing.assert_equal(np.where(gtf[6] == "+", gtf[3], gtf[4]) - 1, truth["genes"]["tss"].to_numpy())


@pytest.mark.parametrize("suffix", ["h5mu", "zarr"])
def test_survives_saving(tmp_path, suffix):
    mdata = som.datasets.simulate(n_cells=20, n_genes=40, n_regions=80, n_decoys=1, methylation=True)
    getattr(mdata, f"write_{suffix}")(tmp_path / f"data.{suffix}")
    truth, read = mdata.uns["simulation"], getattr(mudata, f"read_{suffix}")(tmp_path / f"data.{suffix}")
    assert read.uns["simulation"]["genome"] == truth["genome"]
    np.testing.assert_equal(read.uns["simulation"]["motifs"], truth["motifs"])
    for table in ("genes", "network", "tfs"):
        assert read.uns["simulation"][table].to_dict("list") == truth[table].to_dict("list")


def test_too_few_genes_for_the_tfs():
    with pytest.raises(ValueError, match="n_genes must be at least 30"):
        som.datasets.simulate(n_genes=10)
