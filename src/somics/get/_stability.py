"""The stability of metaclusters."""

import pandas as pd

from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._results.stability import stability_table


@shared_docs
def stability(data: Data, *, mod: Mods = None, key: str = "som") -> pd.DataFrame:
    """Return the result of :func:`somics.tl.stability`.

    Parameters
    ----------
    data
        An AnnData or MuData.
    mod
        The modalities; by default all that have a result.
    key
        $map_key

    Returns
    -------
    One row for each metacluster: `mod`, `metacluster`, `n_features`, `noise` and, as means over the runs, `stability`
    (the share of its pairs of features that stay together), `expected` (that share for any pair) and `jaccard` (its
    best overlap with one new metacluster).

    See Also
    --------
    somics.tl.stability

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.stability(mdata, mod="rna", n_runs=2)
    >>> least_stable = som.get.stability(mdata).nsmallest(3, "stability")
    """
    return stability_table(data, key, mod)
