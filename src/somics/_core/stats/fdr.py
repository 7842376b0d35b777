"""Correction for multiple testing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control


def benjamini_hochberg(pvalues: ArrayLike) -> np.ndarray:
    """Adjust all p-values as one family. NaN stands for a test that was not made, and stays NaN."""
    adjusted = np.array(pvalues, dtype=np.float64)
    tested = ~np.isnan(adjusted)
    if tested.any():
        adjusted[tested] = false_discovery_control(adjusted[tested])
    return adjusted
