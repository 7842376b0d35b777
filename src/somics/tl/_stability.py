"""How reproducible metaclusters are."""

from dataclasses import fields

import numpy as np
import pandas as pd

from somics._core.parallel import threads
from somics._core.som import training
from somics._core.som.stability import mean_agreement, resampled_metaclusters
from somics._resolve import arguments
from somics._resolve.arguments import Data, Mods, Seed
from somics._resolve.docs import shared_docs
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._results.stability import stability_draft
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def stability(
    data: Data,
    *,
    n_runs: int = 10,
    cell_fraction: float = 0.8,
    mod: Mods = None,
    key: str = "som",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    """Measure how often each metacluster's features stay together when the cells are resampled.

    Each run draws cells without replacement, and makes as many metaclusters in the way that the stored ones were
    made. The features on the map are loaded into memory.

    Parameters
    ----------
    data
        The result of :func:`~somics.tl.metacluster`.
    n_runs
        The number of new maps.
    cell_fraction
        The share of cells in each run.
    mod
        The modalities; by default all that have metaclusters.
    key
        $map_key
    rng
        The seed.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy`, else None. Read the result with :func:`somics.get.stability`.

    See Also
    --------
    somics.get.stability

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.stability(mdata, mod="rna", n_runs=2)
    >>> stable = som.get.stability(mdata).query("stability > 0.8")
    """
    if n_runs < 1 or not 0 < cell_fraction <= 1:
        raise ValueError(f"Need n_runs ≥ 1 and 0 < cell_fraction ≤ 1, not {n_runs} and {cell_fraction}.")
    data = arguments.copied(data) if copy else data
    seed = arguments.seed(rng)
    params = {"n_runs": n_runs, "cell_fraction": cell_fraction, "rng": seed}
    drafts = []
    for clusters in stored_metaclusters(data, key, mod).values():
        with threads(n_jobs):
            table = _compare_with_new_maps(data, clusters, n_runs, cell_fraction, np.random.default_rng(seed))
        drafts.append(stability_draft(clusters, table, params))
    store(data, drafts)
    return data if copy else None


def _compare_with_new_maps(
    data: Data, stored: StoredMetaclusters, n_runs: int, cell_fraction: float, rng: np.random.Generator
) -> pd.DataFrame:
    stored.map.warn_if_changed()
    params = stored.map.result.params
    on_map = stored.of_feature >= 0
    n_clusters = len(stored.names)
    groupings = resampled_metaclusters(
        stored.map.training_values.columns(on_map),
        stored.map.lattice,
        training.Recipe(*(params[field.name] for field in fields(training.Recipe))),
        metric=params["metric"],
        representation=stored.map.given_embedding(data),
        n_clusters=n_clusters,
        by_features=stored.groups_features,
        n_runs=n_runs,
        cell_fraction=cell_fraction,
        rng=rng,
    )
    return mean_agreement(stored.of_feature[on_map], groupings, n_clusters)
