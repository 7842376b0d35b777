import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import AnnData

import somics as som
from support.tensor import observed

VALUES = np.array([[1, 1, -1, 0, 1], [0, -1, 0, -1, -1]])
SITES = [("chr2", 5), ("chr1", 199), ("chr1", 0), ("chr1", 200), ("chr1", 1)]


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix, sp.csc_matrix])
@pytest.mark.parametrize("name", ["{0}_{1}", "{0}:{1}", "{0}:{1}-{2}"])
def test_sites_are_summed_in_half_open_windows(form, name):
    var = pd.DataFrame(index=[name.format(chrom, start, start + 1) for chrom, start in SITES])
    adata = AnnData(form(VALUES), obs=pd.DataFrame({"day": [1, 2]}, index=["a", "b"]), var=var)
    binned = som.pp.bin_sites(adata)
    assert list(binned.var_names) == ["chr1:0-200", "chr1:200-400", "chr2:0-200"]
    assert list(binned.var["n_sites"]) == [3, 1, 1]
    np.testing.assert_array_equal(observed(binned), [[1, np.nan, 1], [-2, -1, np.nan]])
    pd.testing.assert_frame_equal(binned.obs, adata.obs)
    np.testing.assert_array_equal(adata.to_df(), VALUES)


def test_bad_input_is_named():
    adata = AnnData(np.array([[1, np.nan]]), var=pd.DataFrame(index=["chr1_1", "chr1_2"]))
    with pytest.raises(ValueError, match=r"'chr1_2'.*signed_methylation"):
        som.pp.bin_sites(adata)
    with pytest.raises(ValueError, match="size"):
        som.pp.bin_sites(adata, size=0)


def test_real_sites_equal_a_grouped_sum(data_dir):
    adata = mudata.read_h5mu(data_dir / "scnmt_partial/nsc_sitelevel_met_acc.h5mu")["acc"]
    window = adata.var_names.str.split(":").str[1].astype(int) // 200
    expected = adata.to_df().T.groupby(window).sum().T
    binned = som.pp.bin_sites(adata)
    np.testing.assert_array_equal(binned.X.toarray(), expected)
    np.testing.assert_array_equal(binned.var["start"], 200 * expected.columns)
