"""How reproducible metaclusters are."""

from dataclasses import fields

import numpy as np
import pandas as pd

from somics._core.matrix import Matrix, Values
from somics._core.parallel import progress, threads
from somics._core.som import training
from somics._core.som.metaclusters import find_metaclusters
from somics._core.som.space import feature_space
from somics._core.som.stability import agreement
from somics._resolve import arguments
from somics._resolve.arguments import Data, Mods, Seed
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import Draft, store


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
    """Measure how often each metacluster's features stay together under new seeds and resampled cells.

    Each run draws cells without replacement, trains a map as the stored one was trained, and divides it into as many
    metaclusters. The features on the map are loaded into memory.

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
        The key of the maps.
    rng
        The seed.
    n_jobs
        The number of threads; by default all usable cores.
    copy
        Whether to return a copy instead of writing to `data`.

    Returns
    -------
    The copy if `copy`, else None. Read the result with :func:`somics.get.stability`.
    """
    if n_runs < 1 or not 0 < cell_fraction <= 1:
        raise ValueError(f"Need n_runs ≥ 1 and 0 < cell_fraction ≤ 1, not {n_runs} and {cell_fraction}.")
    seed = arguments.seed(rng)
    params, drafts = {"n_runs": n_runs, "cell_fraction": cell_fraction, "rng": seed}, []
    with threads(n_jobs):
        for name, stored in stored_metaclusters(data, key, mod).items():
            table = _compare_with_new_maps(data, stored, n_runs, cell_fraction, np.random.default_rng(seed))
            drafts.append(
                Draft(
                    step="stability",
                    key=key,
                    holder=name,
                    params=params,
                    content={"table": table},
                    built_on=[stored.result],
                )
            )
    data = arguments.copied(data) if copy else data
    store(data, drafts)
    return data if copy else None


def _compare_with_new_maps(
    data: Data, stored: StoredMetaclusters, n_runs: int, cell_fraction: float, rng: np.random.Generator
) -> pd.DataFrame:
    stored.map.warn_if_changed()
    params = stored.map.result.params
    adata = stored.map.adata
    lattice = stored.map.lattice
    k = len(stored.names)
    recipe = training.Recipe(*(params[field.name] for field in fields(training.Recipe)))
    on_map = stored.of_feature >= 0
    values = stored.map.values.matrix.columns(on_map).to_csr()
    embedding = None if params["use_rep"] is None else arguments.representation(data, adata, params["use_rep"])
    runs = []
    for _ in progress(range(n_runs), "Stability"):
        cells = np.sort(rng.choice(adata.n_obs, int(np.ceil(cell_fraction * adata.n_obs)), replace=False))
        matrix = Matrix(values[cells]).cached()
        summary = Values.of(matrix, matrix.summary(), stored.map.values.encoding).summary
        space = feature_space(matrix, params["metric"], None if embedding is None else embedding[cells], summary)
        trained = training.train(space.points, lattice, recipe, arguments.seed(rng))[0]
        labels = np.full(matrix.shape[1], -1)
        labels[space.on_map] = find_metaclusters(trained.codebook, trained.density, lattice, [k]).of_unit[trained.unit]
        runs.append(pd.DataFrame(agreement(stored.of_feature[on_map], labels, k)))
    return pd.concat(runs).groupby(level=0).mean().reset_index(drop=True)
