"""The kind of values: how it is told, and what tests read."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse as sp
from anndata import AnnData

import somics as som
from somics._resolve.values import layer_values, linear_values
from support import nulls
from support.linked import give_metaclusters
from support.nulls import RECOVERABLE, REFUSED, encoded
from support.programs import programs


@pytest.fixture(scope="module")
def shallow():
    """The treated cells are only shallower."""
    rng = np.random.default_rng(0)
    counts, program = nulls.simulated_counts(rng, 400, 300)
    adata = nulls.with_null("depth", counts, program, rng)
    adata.var["program"] = program
    return adata


def run(adata, **options):
    give_metaclusters(adata, "", adata.var["program"])
    som.tl.associate(adata, "treated", **options)
    return som.get.associations(adata)


def cpm(x):
    return 1e6 * x / x.sum(axis=1, keepdims=True)


def one_entry(x, value):
    x[3, 5] = value
    return x


def rates(x):
    return np.random.default_rng(0).binomial(20, np.random.default_rng(1).uniform(0.3, 1, x.shape[1]), x.shape) / 20


CASES = {
    "binary": (lambda x: x > 0, "counts"),
    "one NaN": (lambda x: one_entry(x, np.nan), "counts"),
    "rounding below 0": (lambda x: one_entry(np.log1p(cpm(x)), -1e-7), "log"),
    "CPM": (cpm, "linear"),
    "small shares of some genes": (lambda x: cpm(x)[:, :60] / 1e5, "linear"),
    "log2 of some genes, rounded": (lambda x: np.log2(1 + cpm(x) / 500)[:, :100].round(3), "log2"),
    "log10": (lambda x: np.log10(1 + cpm(x)), "log10"),
    "FPKM": (lambda x: cpm(x) / np.linspace(0.5, 3, x.shape[1]), "linear"),
    "corrected counts": (lambda x: np.minimum(x, 20) * np.random.default_rng(0).uniform(0.8, 1, x.shape), "unknown"),
    "z-scores": (lambda x: (x - x.mean(axis=0)) / x.std(axis=0), "scaled"),
    "z-scores of some cells": (lambda x: ((x - x.mean(axis=0)) / x.std(axis=0))[::2], "scaled"),
    "centred log-ratios": (lambda x: np.log1p(x) - np.log1p(x).mean(axis=1, keepdims=True), "scaled"),
    "log-ratios": (lambda x: np.random.default_rng(0).normal(size=x.shape), "signed"),
    "signed calls": (lambda x: np.sign(x - 1), "signed"),
    "fractions": (rates, "rates"),
    "percentages": (lambda x: (100 * rates(x)).round(), "rates"),
    "calls with NaN": (lambda x: np.where(x == 0, np.nan, x % 2), "rates"),
    "percentages with 0 for gaps": (lambda x: 100 * rates(x) * (x > 0), "sparse rates"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_kind_is_told(shallow, case):
    change, kind = CASES[case]
    assert layer_values(AnnData(change(shallow.X.toarray().astype(float)))).encoding == kind


def test_a_record_decides_where_the_values_do_not(shallow):
    adata = AnnData(CASES["corrected counts"][0](shallow.X.toarray()))
    sc.pp.log1p(adata, base=2)
    assert layer_values(adata).encoding == "log2"
    adata.X = shallow.X
    assert layer_values(adata).encoding == "counts"


@pytest.mark.parametrize("encoding", [name for name in RECOVERABLE if name != "CLR by feature"])
def test_recoverable_values_are_tested_as_their_counts(shallow, encoding):
    np.testing.assert_allclose(run(encoded(shallow, encoding))["pval"], run(shallow.copy())["pval"], rtol=1e-2)


@pytest.mark.parametrize("encoding", REFUSED)
def test_values_that_hide_depth_are_refused(shallow, encoding):
    adata = encoded(shallow, encoding)
    with pytest.raises(ValueError, match=r"cannot be tested.*layers\['counts'\].*values="):
        run(adata)
    assert len(run(adata, depth=None)) == 10


def test_declared_values_are_believed_unless_impossible(shallow):
    assert run(encoded(shallow, "Signac TF-IDF"), values="log")["padj"].min() > 0.05
    with pytest.raises(ValueError, match="cannot be negative"):
        som.tl.train(encoded(shallow, "scaled"), values="counts")
    with pytest.raises(ValueError, match="means logarithms"):
        som.tl.tensor(encoded(shallow, "CPM"), values="log")
    with pytest.raises(ValueError, match="values must be one of"):
        som.tl.train(shallow, values="tfidf")


@pytest.mark.parametrize("change", [np.sign, lambda x: np.log1p(np.sqrt(cpm(x) / 1e3) + np.sign(x))])
def test_saturating_values_do_not_show_depth_but_do_show_a_change(change):
    rng = np.random.default_rng(0)
    program = np.arange(1000) % 10
    obs = nulls.donors(1000)
    means = np.geomspace(0.02, 0.5, 10)[program] * np.where(obs[["treated"]], 0.5, 1)
    means *= np.where(obs[["treated"]].to_numpy() & (program == 2), 3, 1)
    adata = AnnData(change(rng.poisson(means).astype(float)), obs=obs)
    adata.var["program"] = program
    assert run(adata).query("padj < 0.05")["metacluster"].tolist() == ["2"]


def test_features_that_one_group_lacks_are_no_difference(shallow):
    adata = shallow.copy()
    adata.X = np.where(adata.obs[["treated"]].to_numpy() & (np.arange(300) % 20 == 9), np.nan, adata.X.toarray())
    assert run(adata)["padj"].min() > 0.05


def test_counts_of_something_else_are_not_used(shallow):
    adata = encoded(shallow, "ln")
    adata.layers["counts"] = sp.csr_matrix(shallow.X.toarray()[::-1])
    assert linear_values(adata).encoding == "linear"


def test_raw_is_matched_by_name(shallow):
    adata = encoded(shallow, "scaled, .raw kept")[:, ::-2].copy()
    expected = (cpm(shallow.X.toarray()) / 100)[:, ::-2]
    np.testing.assert_allclose(linear_values(adata).matrix.to_csr().toarray(), expected, rtol=1e-4)


def test_a_map_of_scaled_values_is_that_of_their_counts_unless_they_were_corrected(shallow):
    def units(adata):
        return som.tl.train(adata, shape=(4, 6), copy=True).varm["som"]["unit"]

    scaled = encoded(shallow, "scaled, counts kept")
    assert units(scaled).equals(units(shallow))
    scaled.X -= np.random.default_rng(0).normal(0, 0.3, (400, 1))
    assert not units(scaled).equals(units(shallow))


def test_normalising_after_training_is_noticed_and_scored_as_it_is():
    adata = programs()
    som.tl.train(adata)
    assert adata.uns["som"]["value_kind"] == "counts"
    som.tl.metacluster(adata[:100, :300].copy(), n_clusters=6)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    with pytest.warns(UserWarning, match="were counts, and are now read as log"):
        som.tl.metacluster(adata, n_clusters=6)
    plain = adata.to_df().T.groupby(adata.var["som_metacluster"], observed=True).mean().T
    np.testing.assert_allclose(adata.obsm["som_scores"], plain, rtol=1e-5)
    pd.testing.assert_frame_equal(som.get.scores(adata, on=adata).to_df(), som.get.scores(adata).to_df())


def test_a_floor_alone_does_not_make_log_cpm():
    ratios = np.random.default_rng(0).normal(size=(100, 300)).clip(min=-1.5)
    assert linear_values(AnnData(ratios)).encoding == "signed"


def test_log_cpm_gives_way_to_kept_counts_and_to_a_declaration(shallow):
    adata = encoded(shallow, "signed log CPM")
    assert linear_values(adata).encoding == "linear"
    assert linear_values(adata, values="signed").encoding == "signed"
    adata.layers["counts"] = shallow.X
    assert linear_values(adata).encoding == "counts"
