"""A modality with its gaps filled from the tensor's cell factors."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from anndata import AnnData

from somics._core.messages import examples
from somics._core.parallel import threads
from somics._core.tensor.imputation import impute, prior_features
from somics._resolve.arguments import Data, as_list, cell_positions, only_one, values
from somics._resolve.docs import shared_docs
from somics._results.tensor import StoredReduction, stored_tensor

MAX_ENTRIES = 2**30


@shared_docs
def tensor_imputed(
    data: Data,
    *,
    mod: str | None = None,
    features: str | Sequence[str] | None = None,
    key: str = "tensor",
    n_jobs: int | None = None,
) -> AnnData:
    """Return a modality with its unobserved values predicted from the cell factors.

    Unobserved are NaN, the entries that sparse signed calls leave out, and all values of a cell that lacks the
    modality. Zero counts are observed. Each feature is regressed on the factors over the cells that observe it, with a
    prior that is learnt from all features. Imputed values follow the factors by construction, so do not test them.

    Parameters
    ----------
    data
        The object that :func:`somics.tl.tensor` decomposed. The layer that it used is read again.
    mod
        The modality, if the tensor has several.
    features
        Only these. By default all; the result is dense, at 4 bytes a value.
    key
        $tensor_key
    n_jobs
        $n_jobs

    Returns
    -------
    All cells of `data` × features, with its `obs`, its cell factors and its UMAP.

    `X`
        The observed values as they are, and the predicted ones on the same scale and within the same range. For calls
        of 0 and 1, that is the probability of a 1.
    `layers["imputed"]`
        Whether each value was predicted.

    See Also
    --------
    somics.tl.tensor

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> met = som.get.tensor_imputed(mdata, mod="met", features=mdata["met"].var_names[:100])
    """
    tensor = stored_tensor(data, key)
    part = only_one(tensor.chosen_reductions(mod))
    part.warn_if_changed()
    columns = _columns(part.adata, features)
    if data.n_obs * len(columns) > MAX_ENTRIES:
        raise ValueError(
            f"{data.n_obs:,} cells × {len(columns):,} features are too many for a dense matrix. "
            "Name some with `features=`."
        )
    rows = cell_positions(data.obs_names, part.adata.obs_names)
    with threads(n_jobs):
        summary = part.values.stored.check_finite(part.adata.var_names)
        has_gaps = part.values.summary.zeros_are_unobserved
        n_observed = summary.feature_nonzero if has_gaps else summary.feature_observed
        for_prior = _observed(part, rows, prior_features(n_observed, data.n_obs))
        filled = _observed(part, rows, columns)
        imputed = np.isnan(filled)
        # A weak factor is made of the features' own noise, so it would fit what was observed and nothing else.
        impute(filled, for_prior, tensor.reliable_factors, limits=(summary.lowest, summary.highest))
    embeddings = [*tensor.result.owns["obsm"], "X_umap"]
    obsm = {name: data.obsm[name].copy() for name in embeddings if name in data.obsm}
    return AnnData(filled, data.obs.copy(), part.adata.var.iloc[columns].copy(), obsm=obsm, layers={"imputed": imputed})


def _columns(adata: AnnData, features: str | Sequence[str] | None) -> np.ndarray:
    if features is None:
        return np.arange(adata.n_vars)
    names = as_list(features)
    if not names:
        raise ValueError("`features` is empty. Leave it out for all features.")
    if unknown := [name for name in names if name not in adata.var_names]:
        raise KeyError(f"No such features: {examples(unknown)}. There are {examples(adata.var_names)}.")
    return adata.var_names.get_indexer_for(names)


def _observed(part: StoredReduction, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return dense values with NaN where unobserved. A row of -1 is a cell that lacks the modality."""
    source = values(part.adata, part.result.params["layer"])
    # Read directly, a sparse matrix keeps its stored zeros, which are calls of 50 %.
    chosen = source.tocsr()[:, columns] if sp.issparse(source) else part.matrix().columns(columns).to_csr()
    entries = chosen.tocoo()
    left_out = np.nan if part.values.summary.zeros_are_unobserved else 0
    dense = np.full((part.adata.n_obs + 1, len(columns)), left_out, dtype=np.float32)
    entries.sum_duplicates()
    dense[entries.row, entries.col] = entries.data
    dense[-1] = np.nan  # the extra row, which -1 picks
    return dense[rows]
