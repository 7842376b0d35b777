import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse as sp

import somics as som
from somics._core.matrix import Matrix
from somics._core.matrix.sets import WeightedSets
from somics._core.stats.deviations import deviations
from support.networks import enriched
from support.storage import STORAGE


@pytest.fixture
def mdata():
    return enriched()


def test_deviations_are_those_of_reads_drawn_within_bins():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(2, size=60), (4, 60))
    bins = np.arange(60) % 4 - 1
    weights = (rng.random((60, 2)) < 0.3) * rng.normal(size=(60, 2))
    totals = counts.sum(axis=0)
    weights[bins < 0] = 0
    found = deviations(Matrix(counts), totals, WeightedSets.of(weights), bins)
    for cell, zscores in zip(counts, found, strict=True):
        sums = 0
        for members in (bins == code for code in range(3)):
            reads = rng.multinomial(cell[members].sum(), totals[members] / totals[members].sum(), 40_000)
            sums = sums + reads @ weights[members]
        expected = (cell[bins >= 0] @ weights[bins >= 0] - sums.mean(axis=0)) / sums.std(axis=0)
        np.testing.assert_allclose(zscores, expected, atol=0.03)


def test_motif_activity_follows_the_planted_programs_and_not_depth(mdata):
    atac = mdata["atac"]
    activity = som.get.activity(mdata).to_df()
    depth = atac.to_df().sum(axis=1)
    shares = atac.to_df().T.groupby(atac.var["program"]).sum().T.div(depth, axis=0)
    fit = activity[shares.columns].corrwith(shares)
    assert fit.median() > 0.6 and fit.min() > 0.3
    assert activity.corrwith(depth).abs().max() < 0.25
    assert activity.filter(like="Decoy").std().max() < 1.4 < activity[shares.columns].std().mean()


def test_a_cells_gc_bias_is_no_activity(mdata):
    atac = mdata["atac"]
    gc = atac.varm["motif_regions"]["gc"].to_numpy()
    bias = np.random.default_rng(0).normal(size=atac.n_obs)
    rates = np.exp(4 * np.outer(bias, gc - gc.mean())) * 0.3
    atac.X = sp.csr_matrix(np.random.default_rng(1).poisson(rates).astype(np.float32))
    in_sites = (atac.X @ (atac.varm["motifs"] > 0)).toarray() / atac.X.sum(axis=1).A
    assert np.abs(np.corrcoef(bias, in_sites.T)[0, 1:]).max() > 0.6
    assert np.abs(np.corrcoef(bias, som.get.activity(mdata).X.T)[0, 1:]).max() < 0.25


def test_regulons_follow_their_tf_also_where_it_represses(mdata):
    som.tl.network(mdata)
    regulons = som.get.activity(mdata, kind="regulon")
    motifs = som.get.activity(mdata, features=regulons.var_names)
    assert list(regulons.var_names.sort_values()) == ["Ikzf1", "Tf1", "Tf2", "Tf3", "Tf4"]
    fit = regulons.to_df().corrwith(motifs.to_df())
    assert fit.mean() > 0.45 and fit.min() > 0.15
    one = som.get.activity(mdata, kind="regulon", features="TF2")
    np.testing.assert_allclose(one.X, regulons[:, "Tf2"].X, atol=1e-5)
    assert one.var["n_targets"].item() == (som.get.network(mdata)["source"] == "Tf2").sum()


def test_it_carries_what_scanpy_plots_need(mdata):
    mdata.obsm["X_umap"] = np.random.default_rng(0).random((mdata.n_obs, 2))
    activity = som.get.activity(mdata, features=["tf1", "Ikzf1"])
    assert sorted(activity.var_names) == ["Ikzf1", "Tf1"]
    pd.testing.assert_series_equal(activity.obs["time"], mdata.obs["time"])
    assert sc.pl.umap(activity, color="Tf1", show=False).has_data()
    plt.close("all")
    np.testing.assert_allclose(som.get.activity(mdata["atac"])[:, activity.var_names].X, activity.X, atol=1e-5)


@pytest.mark.parametrize("form", ["csc", "h5 csr", "zarr", "dask sparse"])
def test_any_storage_gives_the_same_activity(mdata, form, tmp_path):
    expected = som.get.activity(mdata, n_jobs=1).X
    mdata["atac"].X = STORAGE[form](mdata["atac"].X.toarray(), tmp_path)
    np.testing.assert_array_equal(som.get.activity(mdata, n_jobs=2).X, expected)


def test_tf_idf_gives_the_activity_of_the_kept_counts_or_else_of_presence(mdata):
    atac = mdata["atac"]
    counts = atac.X
    of_counts = som.get.activity(mdata).X
    atac.X = counts.sign()
    of_presence = som.get.activity(mdata).X
    atac.X = sp.csr_matrix(
        counts.multiply(1e4 / counts.sum(axis=1)).multiply(atac.n_obs / (counts.sum(axis=0) + 1))
    ).log1p()
    np.testing.assert_array_equal(som.get.activity(mdata).X, of_presence)
    atac.layers["counts"] = counts
    np.testing.assert_array_equal(som.get.activity(mdata).X, of_counts)


def test_bad_requests_are_named(mdata):
    with pytest.raises(KeyError, match=r"som\.tl\.network"):
        som.get.activity(mdata, kind="regulon")
    with pytest.raises(KeyError, match="No motif 'Nope'"):
        som.get.activity(mdata, features="Nope")
    som.tl.network(mdata)
    with pytest.raises(KeyError, match="No edge starts at 'Decoy1'"):
        som.get.activity(mdata, kind="regulon", features="Decoy1")
    mdata["atac"].X = np.random.default_rng(0).normal(size=mdata["atac"].shape)
    with pytest.raises(ValueError, match="signed"):
        som.get.activity(mdata, values="signed")
