"""The cells' coordinates for neighbour search, from the component scores of each modality."""

import numpy as np

from somics._core.tensor.hosvd import Decomposition


def embed(scores: np.ndarray, decomposition: Decomposition, noise_edge: float) -> np.ndarray:
    """Turn cells × modalities × components into cells × factors, with a mean squared length of about 1.

    A pattern that several modalities share is counted once. Otherwise a noisier copy would blur the best one, and
    three kinds of methylation would outvote RNA. So the modalities are taken in order of their information, and each
    component keeps only the share of its variance that the earlier modalities do not explain.
    """
    n_cells, n_modalities, _ = scores.shape
    evened = np.stack([_even_lengths(scores[:, modality]) for modality in range(n_modalities)], axis=1)
    variances = np.square(scores).sum(axis=0)  # modalities × components

    # The information in a Gaussian channel is proportional to Σ log(1 + signal / noise).
    information = np.log1p(variances / noise_edge**2).sum(axis=1)
    order = np.argsort(-information, kind="stable")
    unexplained = _unexplained_shares(evened[scores.any(axis=(1, 2))], order)
    weighted = evened * np.sqrt(unexplained)

    # With the unfolded scores X = U S Vᵀ, the factors' axes are V = Xᵀ U / S.
    axes = scores.reshape(n_cells, -1).T @ decomposition.cell_factors / decomposition.singular_values
    mean_square = (variances * unexplained).sum() / n_cells
    return weighted.reshape(n_cells, -1) @ axes / np.sqrt(mean_square)


def _unexplained_shares(scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return modalities × components: 1 − adjusted R² of each component on the modalities before it in `order`."""
    n_cells, n_modalities, n_comps = scores.shape
    centred = (scores - scores.mean(axis=0)).reshape(n_cells, -1)
    gram = centred.T @ centred
    columns = np.arange(len(gram)).reshape(n_modalities, n_comps)

    shares = np.ones((n_modalities, n_comps))
    for step in range(1, n_modalities):
        earlier = columns[order[:step]].ravel()
        own = columns[order[step]]
        covariances = gram[np.ix_(earlier, own)]
        slopes, _, rank, _ = np.linalg.lstsq(gram[np.ix_(earlier, earlier)], covariances)
        residual_df = n_cells - 1 - rank
        if residual_df < 1:  # so few cells would be fitted exactly, whatever the modalities share
            break
        total = gram.diagonal()[own]
        explained = (slopes * covariances).sum(axis=0)
        r2 = np.divide(explained, total, out=np.zeros(n_comps), where=total > 0)
        shares[order[step]] = np.clip((1 - r2) * (n_cells - 1) / residual_df, 0, 1)
    return shares


def _even_lengths(scores: np.ndarray) -> np.ndarray:
    """Draw the rows of cells × components towards their typical length.

    A cell's length is mostly its depth, if there are many dimensions; with one, it is all that there is. So the
    length is raised to the power of one over the effective number of dimensions, (Σ s²)² / Σ s⁴.
    """
    variances = np.square(scores).sum(axis=0)
    n_dimensions = variances.sum() ** 2 / np.square(variances).sum()
    lengths = np.linalg.norm(scores, axis=1, keepdims=True)
    typical_length = np.sqrt(variances.sum() / np.count_nonzero(lengths))
    relative_lengths = np.where(lengths > 0, lengths / typical_length, 1)
    return scores * relative_lengths ** (1 / n_dimensions - 1)
