"""Inputs and plain calculations for the tests of methylation and the tensor."""

import numpy as np
import pandas as pd


def observed(adata):
    """A sparse matrix as a frame, with NaN where nothing is stored."""
    entries, dense = adata.X.tocoo(), np.full(adata.shape, np.nan)
    dense[entries.row, entries.col] = entries.data
    return pd.DataFrame(dense, index=list(adata.obs_names), columns=list(adata.var_names))
