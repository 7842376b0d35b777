"""The weights of a map."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import indicators
from somics._core.matrix.encoding import at_common_depth
from somics._core.messages import check_choice, examples
from somics._core.parallel import threads
from somics._core.som.unit_values import check_weights_fit, unit_means
from somics._resolve.arguments import Data, cell_positions, obs_column, only_one
from somics._resolve.docs import shared_docs
from somics._results.maps import stored_maps


@shared_docs
def weights(
    data: Data,
    *,
    space: str = "model",
    obs: str | Sequence[str] | np.ndarray | None = None,
    groupby: str | None = None,
    common_depth: bool = False,
    mod: str | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return a map's value on each unit, for each cell or group of cells.

    Parameters
    ----------
    data
        An AnnData or MuData with a map.
    space
        ``"model"``: the codebook. ``"data"``: the mean input of each unit's features; a unit without features takes
        the mean of its nearest neighbours.
    obs
        The cells, by name, position or mask; by default all.
    groupby
        An `obs` column. The cells of each of its groups are averaged.
    common_depth
        With ``space="data"``: first bring counts and other linear values to the median depth of all cells, which is
        what plots show. Logarithms and signed values stay as they are.
    mod
        The modality, if several have a map.
    key
        $map_key

    Returns
    -------
    Cells (or groups) × units, where unit number = row × columns + column.

    See Also
    --------
    somics.tl.train, somics.pl.map

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> by_time = som.get.weights(mdata, mod="rna", groupby="time")
    >>> by_time.index.tolist()
    ['0h', '4h', '8h', '12h', '16h', '20h']
    """
    check_choice("space", space, ["model", "data"])
    if common_depth and space != "data":
        raise ValueError("common_depth goes with space='data'.")
    stored = only_one(stored_maps(data, key, mod))
    adata = stored.adata
    n_units = stored.lattice.n_units
    cells = np.arange(adata.n_obs) if obs is None else _positions(adata.obs_names, obs)
    if groupby is None:
        codes = np.arange(len(cells))
        index = adata.obs_names[cells]
    else:
        codes, levels = pd.factorize(obs_column(data, adata, groupby).iloc[cells], sort=True)
        index = pd.Index(list(levels), name=groupby)
    check_weights_fit(len(index), n_units, "Ask for fewer cells with `obs=`, or for groups with `groupby=`.")
    members = sp.csr_array(indicators(cells, adata.n_obs).T @ indicators(codes, len(index)))  # all cells × rows

    if space == "data":
        with threads(None):
            every_cell = obs is None and groupby is None
            matrix = at_common_depth(stored.values)[0] if common_depth else stored.matrix()
            values = unit_means(matrix, stored.units, stored.lattice, None if every_cell else members)
    else:
        average = (members / members.sum(axis=0)).T.astype(np.float32)
        on_axes = average if stored.basis is None else average @ stored.basis
        values = on_axes @ stored.codebook.T
    return pd.DataFrame(values, index=index, columns=pd.RangeIndex(n_units, name="unit"), copy=False)


def _positions(names: pd.Index, obs: str | Sequence[str] | np.ndarray) -> np.ndarray:
    chosen = np.atleast_1d(np.asarray(obs))
    if chosen.dtype.kind in "biu":
        return np.arange(len(names))[chosen]
    positions = cell_positions(pd.Index(chosen), names)
    if (positions < 0).any():
        raise KeyError(f"No such cells in this modality: {examples(chosen[positions < 0])}.")
    return positions
