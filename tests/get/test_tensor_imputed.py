import numpy as np
import pytest
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData
from scipy.special import expit

import somics as som


def methylome(*, signal=2.0):
    """Return RNA and calls of which 70 % are hidden, and the probabilities behind the calls."""
    rng = np.random.default_rng(0)
    state = rng.normal(size=(150, 2))
    rates = expit(rng.normal(size=400) + signal * state @ rng.normal(size=(2, 400)))
    calls = np.where(rng.random(rates.shape) < 0.3, rng.random(rates.shape) < rates, np.nan)
    rna = AnnData(rng.poisson(2 * np.exp(0.4 * state @ rng.normal(size=(2, 300)))))
    rna.var_names = "gene" + rna.var_names
    return MuData({"rna": rna, "met": AnnData(calls.astype(np.float32))}), rates


def error(guess, rates):
    return np.sqrt(np.mean((guess - rates) ** 2))


def test_gaps_come_close_to_the_true_rates_and_calls_stay():
    mdata, rates = methylome()
    calls = mdata["met"].X.copy()
    som.tl.tensor(mdata)
    filled = som.get.tensor_imputed(mdata, mod="met")
    gaps = np.isnan(calls)
    np.testing.assert_array_equal(filled.layers["imputed"], gaps)
    np.testing.assert_array_equal(filled.X[~gaps], calls[~gaps])
    np.testing.assert_array_equal(mdata["met"].X, calls)
    assert 0 <= filled.X.min() <= filled.X.max() <= 1
    assert error(filled.X[gaps], rates[gaps]) < 0.5 * error(np.nanmean(calls, axis=0), rates)
    some = som.get.tensor_imputed(mdata, mod="met", features=["7", "3"])
    np.testing.assert_allclose(some.X, filled.X[:, [7, 3]], atol=1e-6)


def test_a_modality_without_signal_gets_about_the_sites_means():
    mdata, rates = methylome(signal=0)
    som.tl.tensor(mdata)
    filled = som.get.tensor_imputed(mdata, mod="met")
    gaps = filled.layers["imputed"]
    assert error(filled.X[gaps], rates[gaps]) < 1.1 * error(np.nanmean(mdata["met"].X, axis=0), rates)


def test_signed_calls_give_what_rates_do_and_keep_a_call_of_one_half():
    mdata, _ = methylome()
    mdata["met"].X[0, 0] = 0.5
    signed = som.pp.signed_methylation(mdata, mod="met", copy=True)
    assert sp.issparse(signed["met"].X)
    of_rates, of_calls = (som.get.tensor_imputed(som.tl.tensor(one, copy=True), mod="met") for one in (mdata, signed))
    assert of_calls.X[0, 0] == 0
    np.testing.assert_allclose(of_calls.X, 2 * of_rates.X - 1, atol=0.02)


def test_cells_that_lack_a_modality_get_it_from_the_others():
    mdata, _ = methylome()
    counts = mdata["rna"].X
    mdata = MuData({"met": mdata["met"], "rna": mdata["rna"][:29:-1].copy()})
    som.tl.tensor(mdata)
    filled = som.get.tensor_imputed(mdata, mod="rna")[mdata["met"].obs_names]
    np.testing.assert_array_equal(filled.X[30:], counts[30:])
    assert error(filled.X[:30], counts[:30]) < 0.9 * error(counts[30:].mean(axis=0), counts[:30])


def test_bad_arguments_are_named(monkeypatch):
    mdata, _ = methylome()
    with pytest.raises(KeyError, match=r"som\.tl\.tensor"):
        som.get.tensor_imputed(mdata, mod="met")
    som.tl.tensor(mdata)
    with pytest.raises(ValueError, match="mod="):
        som.get.tensor_imputed(mdata)
    with pytest.raises(KeyError, match="'gene1'"):
        som.get.tensor_imputed(mdata, mod="met", features="gene1")
    monkeypatch.setattr("somics.get._tensor_imputed.MAX_ENTRIES", 1_000)
    with pytest.raises(ValueError, match="features="):
        som.get.tensor_imputed(mdata, mod="met")
