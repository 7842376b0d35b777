"""Methylation rates on the signed scale: −1 is unmethylated, +1 is methylated."""

from typing import Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

type Scale = Literal["fraction", "percent", "signed"]

RANGES: dict[Scale, tuple[int, int]] = {"fraction": (0, 1), "percent": (0, 100), "signed": (-1, 1)}
LEAST_TOP_PERCENT = 10  # values that end above 1 but below this may as well be counts or logarithms


def infer_scale(lowest: float, highest: float) -> Scale:
    """Tell the scale from the range of the observed values, or ask for it."""
    if lowest < 0:
        return "signed"
    if highest <= 1:
        return "fraction"
    if highest >= LEAST_TOP_PERCENT:
        return "percent"
    raise ValueError(
        f"The values run from {lowest:g} to {highest:g}, which is ambiguous: too high for fractions, and very low for "
        "percentages. If they are percentages, pass `scale='percent'`."
    )


def outside_range(rates: np.ndarray, scale: Scale) -> np.ndarray:
    """Mark the values that the scale cannot hold. NaN is not among them."""
    low, high = RANGES[scale]
    return (rates < low) | (rates > high)


def describe_range(scale: Scale) -> str:
    """Name a scale and its range in a message."""
    return "the {} scale ({} to {})".format(scale, *RANGES[scale])


def to_signed(rates: np.ndarray, scale: Scale) -> np.ndarray:
    """Stretch the scale's range to −1…+1."""
    low, high = RANGES[scale]
    return ((2 * rates - (low + high)) / (high - low)).astype(np.float32)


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
