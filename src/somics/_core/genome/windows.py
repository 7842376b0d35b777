"""Sums of sites in windows along the genome."""

import numpy as np
import pandas as pd
import scipy.sparse as sp


def sum_in_windows(values: sp.csr_array, sites: pd.DataFrame, size: int) -> tuple[sp.csr_matrix, pd.DataFrame]:
    """Sum the columns whose sites start in the same window. A sum that cancels stays a stored 0."""
    groups = sites.groupby([sites["chrom"], sites["start"] // size * size], observed=True)
    windows = groups.size().rename("n_sites").reset_index()
    windows.insert(2, "end", windows["start"] + size)
    window_of_site = groups.ngroup().to_numpy(dtype=values.indices.dtype)
    entries = (values.data.astype(np.float32), window_of_site[values.indices], values.indptr.copy())
    sums = sp.csr_matrix(entries, shape=(values.shape[0], len(windows)))
    sums.sum_duplicates()
    return sums, windows.astype({"chrom": "category"})
