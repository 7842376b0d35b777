import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData

import somics as som
from support.tensor import observed

RATES = np.array([[0, 1, np.nan], [0.5, np.nan, 0.25], [np.nan, np.nan, np.nan]])
SIGNED = 2 * RATES - 1


def stored_only(values):
    rows, columns = np.nonzero(~np.isnan(values))
    return sp.csr_matrix((values[rows, columns], (rows, columns)), shape=values.shape)


@pytest.mark.parametrize("values", [RATES, 100 * RATES, SIGNED], ids=["fraction", "percent", "signed"])
@pytest.mark.parametrize("form", [np.array, np.float16, np.asfortranarray, sp.csr_matrix, sp.csc_array, stored_only])
def test_every_scale_and_form_gives_the_same_matrix(values, form):
    adata = AnnData(form(values))
    for _ in range(2):
        som.pp.signed_methylation(adata)
        np.testing.assert_array_equal(observed(adata), SIGNED)
    assert adata.X.dtype == np.float32


def test_zeros_of_signed_values_are_unobserved():
    adata = som.pp.signed_methylation(AnnData(np.array([[-1, 0, 1]])), copy=True)
    np.testing.assert_array_equal(observed(adata), [[-1, np.nan, 1]])


def test_zeros_among_complete_rates_are_unmethylated():
    adata = som.pp.signed_methylation(AnnData(np.array([[0, 25, 100]], dtype=np.uint8)), copy=True)
    np.testing.assert_array_equal(observed(adata), [[-1, -0.5, 1]])


@pytest.mark.parametrize("matrix", [np.array([[False, True]]), np.array([[0, 1]]), sp.csr_matrix([[0, 100]])])
def test_ambiguous_zeros_are_asked_for(matrix):
    with pytest.raises(ValueError, match="ambiguous"):
        som.pp.signed_methylation(AnnData(matrix))
    for zeros, first in [("unmethylated", -1), ("unobserved", np.nan)]:
        adata = som.pp.signed_methylation(AnnData(matrix), zeros=zeros, copy=True)
        np.testing.assert_array_equal(observed(adata), [[first, 1]])


def test_an_ambiguous_scale_is_asked_for():
    adata = AnnData(2 * RATES)
    with pytest.raises(ValueError, match="scale='percent'"):
        som.pp.signed_methylation(adata)
    som.pp.signed_methylation(adata, scale="percent")
    np.testing.assert_allclose(observed(adata), 2 * RATES / 50 - 1)


@pytest.mark.parametrize("value", [np.inf, 101, -3])
def test_a_failure_names_the_feature_and_changes_nothing(value):
    bad = AnnData(np.array([[0, 1, value]] * 3), var=pd.DataFrame(index=["a", "b", "c"]))
    mdata = MuData({"met": AnnData(RATES.copy()), "gpc": bad})
    with pytest.raises(ValueError, match=r"modality 'gpc'.*: 'c'\."):
        som.pp.signed_methylation(mdata)
    np.testing.assert_array_equal(mdata["met"].X, RATES)


def test_a_view_a_copy_and_a_layer_leave_the_rest_alone():
    adata = AnnData(RATES.copy(), layers={"rates": RATES.copy()})
    view = adata[:2]
    som.pp.signed_methylation(view)
    som.pp.signed_methylation(adata, copy=True)
    som.pp.signed_methylation(adata, layer="rates")
    np.testing.assert_array_equal(observed(view), SIGNED[:2])
    np.testing.assert_array_equal(adata.X, RATES)
    np.testing.assert_array_equal(adata.layers["rates"].toarray(), np.nan_to_num(SIGNED))


def test_only_methylation_is_converted(data_dir):
    mdata = mudata.read_h5mu(data_dir / "scmt_mesc/scmt_mesc_mm10.h5mu")
    signed = som.pp.signed_methylation(mdata, copy=True)
    np.testing.assert_array_equal(signed["rna"].X, mdata["rna"].X)
    for name in ("met_promoters", "met_cgi", "met_enhancers"):
        np.testing.assert_array_equal(observed(signed[name]), 2 * mdata[name].X - 1)
    with pytest.raises(ValueError, match="mod="):
        som.pp.signed_methylation(MuData({"rna": mdata["rna"]}))
