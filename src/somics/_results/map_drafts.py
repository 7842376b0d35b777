"""Turning a map and its metaclusters into results to store. `maps` reads them back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.matrix import Values
from somics._core.som.diagnostics import diagnose, is_noise, mean_strength
from somics._core.som.metaclusters import Metaclusters
from somics._core.som.scores import metacluster_scores
from somics._core.som.space import Space
from somics._core.som.training import Map
from somics._results.inputs import input_content
from somics._results.maps import StoredMap, basis_key, coordinates_key, metacluster_key, scores_key, weights_key
from somics._store.results import Draft


def map_draft(
    adata: AnnData,
    mod: str,
    key: str,
    *,
    trained: Map,
    space: Space,
    mask: np.ndarray,
    values: Values,
    params: Mapping[str, Any],
    history: pd.DataFrame,
    trial_errors: np.ndarray,
) -> Draft:
    """Lay out a map that was trained on the features in `mask` of the layer `values`."""
    on_map = np.flatnonzero(mask)[space.on_map]
    unit = np.full(adata.n_vars, -1, dtype=np.int32)
    distance, strength = np.zeros((2, adata.n_vars), dtype=np.float32)
    unit[on_map] = trained.unit
    distance[on_map] = trained.distance
    strength[on_map] = space.strength_on(trained.distance)
    features = {"id": np.arange(adata.n_vars, dtype=np.int32), "unit": unit, "distance": distance, "strength": strength}
    features["in_mask"] = mask
    content = {
        "u_matrix": trained.u_matrix,
        "density": trained.density,
        "quantization_error": trained.quantization_error,
        "topographic_error": trained.topographic_error,
        "history": history,
        "trial_errors": trial_errors,
        **input_content(values),
        "n_signal_components": space.n_signal,
        "little_structure": space.has_little_structure,
    }
    varm: dict[str, Any] = {key: pd.DataFrame(features, index=adata.var_names)}
    if space.basis is None:
        obsm = {weights_key(key): (trained.codebook + space.origin).T}
    else:
        obsm = {basis_key(key): space.basis}
        content["codebook"] = trained.codebook
        coordinates = np.zeros((adata.n_vars, space.points.n_dims), dtype=np.float32)
        coordinates[on_map] = space.points.values
        varm[coordinates_key(key)] = coordinates
    lattice = trained.lattice
    params = {"shape": (lattice.rows, lattice.cols), "topology": lattice.topology, **params}
    return Draft(step="train", key=key, holder=mod, params=params, content=content, obsm=obsm, varm=varm)


def metacluster_draft(stored: StoredMap, found: Metaclusters, params: Mapping[str, Any]) -> Draft:
    """Lay out the metaclusters of a stored map, with their strength, their diagnostics and each cell's scores."""
    stored.warn_if_changed()
    k = found.n_clusters
    on_map = stored.units >= 0
    names = [f"{stored.mod}_{number}" if stored.mod else str(number) for number in range(k)]
    codes = found.of_features(stored.units)
    strength = mean_strength(stored.features["strength"].to_numpy(), codes, k)
    noise = is_noise(strength, stored.n_signal, codes, stored.components if stored.has_given_embedding else None)
    scores = metacluster_scores(stored.values.matrix, codes, k, stored.values.summary.kind)

    n_features = np.bincount(codes[on_map], minlength=k)
    n_units = np.bincount(found.of_unit)
    table = pd.DataFrame(
        {"metacluster": names, "n_units": n_units, "n_features": n_features, "strength": strength, "noise": noise}
    )
    tried = found.curve["k"].to_numpy() if len(found.curve) else np.array([k])
    u_matrix = stored.u_matrix
    diagnostics = diagnose(stored.lattice, stored.codebook, u_matrix, found.of_unit, tried, noise, int(on_map.sum()))
    cell_scores = pd.DataFrame(scores.values, index=stored.adata.obs_names, columns=names)
    of_features = {}
    if found.of_feature is not None:
        by_id = np.full(stored.ids.max() + 1, -1, dtype=np.int32)
        by_id[stored.ids] = codes
        of_features["feature_metacluster"] = by_id
    return Draft(
        step="metacluster",
        key=stored.key,
        holder=stored.mod,
        params={**params, "n_clusters": k, "dimensionality": found.dimensionality},
        content={
            "unit_metacluster": found.of_unit,
            **of_features,
            "table": table,
            "aic": found.curve,
            "diagnostics": diagnostics,
            "depth": scores.depth,
            "score_kind": scores.kind.value,
        },
        built_on=[stored.result],
        obsm={scores_key(stored.key): cell_scores},
        var={metacluster_key(stored.key): pd.Categorical.from_codes(codes, pd.Index(names))},
    )
