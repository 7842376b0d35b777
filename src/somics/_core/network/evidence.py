"""How much co-variation speaks for the factor that is said to bind a site."""

import numpy as np

from somics._core.network.binding import largest_of_group

HALF_SUPPORT = 0.1  # the correlation that counts half
FLAT_SUPPORT = 0.25  # what a factor with flat mRNA keeps: it may be switched as a protein


def support(correlation: np.ndarray) -> np.ndarray:
    """Map the size of a correlation to a weight between `FLAT_SUPPORT` and 1."""
    size = np.abs(correlation)
    return FLAT_SUPPORT + (1 - FLAT_SUPPORT) * size / (size + HALF_SUPPORT)


def claim(weight: np.ndarray, contest: np.ndarray) -> np.ndarray:
    """Return each weight relative to the largest of its contest."""
    return weight / largest_of_group(weight, contest)
