"""A SOMatic run as an AnnData."""

from dataclasses import asdict
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.messages import check_choice, examples, warn
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import Metaclusters
from somics._core.som.placing import place_features
from somics._core.som.training import DEFAULT_EPOCHS, Recipe
from somics._formats.somatic_files import read_map, read_metaclusters, read_rows, read_samples, read_traits
from somics._formats.tables import FilePath
from somics._resolve.arguments import LONE
from somics._resolve.values import layer_values
from somics._results.map_drafts import map_draft, metacluster_draft
from somics._results.maps import stored_maps
from somics._store.results import Draft, store

# The files do not say how the map was trained, so `tl.stability` retrains it by the published recipe.
_RECIPE = Recipe("online", DEFAULT_EPOCHS["online"], n_trials=1, train_fraction=0.5)


def read_somatic(
    matrix: FilePath,
    *,
    samples: FilePath | None = None,
    traits: FilePath | None = None,
    som: FilePath | None = None,
    metaclusters: FilePath | None = None,
    metric: Literal["euclidean", "cosine", "correlation"] = "euclidean",
    key_added: str = "som",
) -> AnnData:
    r"""Read SOMatic's input and, if given, its map and metaclusters.

    Parameters
    ----------
    matrix
        The training matrix: on each line a feature's name and its value in each sample.
    samples
        The sample list: a name on each line, in the order of the matrix. By default the names are those in a header
        of the matrix, else the rows of `traits`, else numbers.
    traits
        The trait table: a header of traits, then on each line a sample's name and its values.
    som
        The ``.som`` file. Each feature is placed in its nearest unit, as SOMatic places it.
    metaclusters
        The ``MetaClusters`` file of that map. The metaclusters keep their numbers.
    metric
        The distance that the map was made with, which the files do not record.
    key_added
        The key to store the map under.

    Returns
    -------
    Samples × features, with the traits in ``obs`` (boolean for columns of 0 and 1). With `som` it has what
    :func:`~somics.tl.train` stores, apart from the history of training, and with `metaclusters` what
    :func:`~somics.tl.metacluster` stores, apart from the AIC curve.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("b3.matrix").write_text("Myc 9.1 2.3\nIkzf1 1.2 5.6")
    >>> som.io.read_somatic("b3.matrix").var_names.tolist()
    ['Myc', 'Ikzf1']
    """
    check_choice("metric", metric, ["euclidean", "cosine", "correlation"])
    if metaclusters is not None and som is None:
        raise ValueError("Metaclusters are groups of a map's units, so pass its .som file as `som=` too.")
    rows = read_rows(matrix, labelled=True)
    obs = _samples(rows.values.shape[1], rows.header, samples, traits)
    adata = AnnData(np.ascontiguousarray(rows.values.T, dtype=np.float32), obs=obs, var=pd.DataFrame(index=rows.labels))
    if som is not None:
        lattice, weights = read_map(som, adata.n_obs)
        store(adata, [_map(adata, rows.values, lattice, weights, metric, key_added)])
    if metaclusters is not None:
        no_curve = pd.DataFrame({"k": np.empty(0, dtype=int), "aic": np.empty(0)})
        found = Metaclusters(read_metaclusters(metaclusters, lattice), no_curve, dimensionality=0)
        store(adata, [metacluster_draft(stored_maps(adata, key_added)[LONE], found, {"criterion": "somatic"})])
    return adata


def _samples(
    n_samples: int, header: list[str] | None, samples: FilePath | None, traits: FilePath | None
) -> pd.DataFrame:
    names = header[-n_samples:] if header and len(header) - n_samples in {0, 1} else None
    if samples is not None:
        names = read_samples(samples, n_samples)
    if traits is None:
        return pd.DataFrame(index=names or pd.RangeIndex(n_samples).astype(str))
    table = read_traits(traits, names)
    if names is None:
        if len(table) != n_samples:
            raise ValueError(f"{traits} has {len(table):,} samples and the matrix {n_samples:,}. Pass `samples=` too.")
        return table
    if lacking := [name for name in names if name not in table.index]:
        warn(f"{traits} has no traits for the samples {examples(lacking)}.")
        table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
    return table.reindex(names)


def _map(adata: AnnData, features: np.ndarray, lattice: Lattice, weights: np.ndarray, metric: str, key: str) -> Draft:
    trained, space = place_features(features, lattice, weights, metric)
    return map_draft(
        adata,
        LONE,
        key,
        trained=trained,
        space=space,
        mask=np.ones(adata.n_vars, dtype=bool),
        values=layer_values(adata),
        params={"metric": metric, "use_rep": None, "layer": None, **asdict(_RECIPE)},
        history=pd.DataFrame(columns=["epoch", "radius", "quantization_error"], dtype=float),
        trial_errors=np.empty(0),
    )
