"""Random sample intercepts, for designs in which only some samples hold several groups.

The mean of `n` cells of one sample and group varies as

    Var = σ² (sample + group + 1 / n),

where the `sample` part is shared by all means of that sample. The two ratios are taken to be the same for all columns,
as limma does for its consensus correlation, and are chosen by restricted maximum likelihood (REML).
"""

from itertools import product

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import indicators

_RATIOS = np.geomspace(1e-3, 1e2, 11)  # to the variance of single cells
_MAX_COLUMNS = 200


def consensus_whitening(means: np.ndarray, model: np.ndarray, sample: np.ndarray, n_cells: np.ndarray) -> sp.csr_array:
    """Return the matrix that makes observations × columns `means` independent, with equal variance."""
    means = means[:, :: means.shape[1] // _MAX_COLUMNS + 1].astype(np.float64)
    means = means[:, np.ptp(means, axis=0) > 0]
    residual_df = len(model) - model.shape[1]

    def deviance(ratios: tuple[float, float]) -> float:
        whitening, log_determinant = _whitening(sample, n_cells, *ratios)
        basis, triangle = np.linalg.qr(whitening @ model)
        observed = whitening @ means
        squares = np.square(observed - basis @ (basis.T @ observed)).sum(axis=0)
        # −2 log L = log |V| + log |XᵀV⁻¹X| + df · log RSS, for each column
        penalty = log_determinant + 2 * np.log(np.abs(np.diag(triangle))).sum()
        return float(np.sum(penalty + residual_df * np.log(squares + 1e-300)))

    best = min(product(_RATIOS, _RATIOS), key=deviance)
    return _whitening(sample, n_cells, *best)[0]


def _whitening(
    sample: np.ndarray, n_cells: np.ndarray, sample_ratio: float, group_ratio: float
) -> tuple[sp.csr_array, float]:
    """Return W with W V Wᵀ = I, and log |V|. Within a sample, V is a diagonal matrix plus a constant."""
    precision = 1 / (group_ratio + 1 / n_cells)
    total = np.bincount(sample, precision)
    inflation = 1 + sample_ratio * total  # of the variance of each sample's weighted mean
    direction = indicators(sample).multiply(np.sqrt(precision / total[sample])[:, None]).tocsr()
    shrink = direction.multiply(1 - inflation**-0.5) @ direction.T
    whitening = (sp.eye_array(len(sample)) - shrink).multiply(np.sqrt(precision))
    log_determinant = np.log(inflation).sum() - np.log(precision).sum()
    return sp.csr_array(whitening), float(log_determinant)
