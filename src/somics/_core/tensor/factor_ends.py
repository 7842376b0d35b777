"""The features that stand out in each cell factor."""

import numpy as np
import scipy.sparse as sp

_LEAST_SIZE = 2.0  # of a loading, in root mean squares of its factor's loadings


def factor_ends(loadings: np.ndarray) -> sp.csr_array:
    """Mark groups × features: the high and then the low end of each factor. Features that took no part have zeros."""
    n_features = max(int(np.count_nonzero(loadings.any(axis=1))), 1)
    ends = []
    for weights in loadings.T:
        root_mean_square = np.linalg.norm(weights) / np.sqrt(n_features)
        threshold = _LEAST_SIZE * root_mean_square
        ends.append(sp.csr_array(np.array([weights > threshold, weights < -threshold])))
    return sp.vstack(ends, format="csr")
