"""From the arguments that all steps share to modalities, matrices, masks and traits."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._core.messages import examples

type Data = AnnData | MuData
type Mods = str | Sequence[str] | None
type PerMod[T] = T | Mapping[str, T]
type Mask = str | np.ndarray | pd.Series | None
type Seed = int | np.random.Generator | np.random.SeedSequence | None

DETECTED = "detected"
LONE = ""  # the modality name of a lone AnnData, and the holder name of a MuData itself


def modalities(data: Data, mod: Mods = None) -> dict[str, AnnData]:
    """Return the chosen modalities by name; all of them by default."""
    if isinstance(data, AnnData):
        if mod:
            raise ValueError(f"mod={mod!r} picks modalities of a MuData, but this is an AnnData.")
        return {LONE: data}
    if not isinstance(data, MuData):
        raise TypeError(f"Expected an AnnData or a MuData, not {type(data).__name__}.")
    names = list(data.mod) if mod is None else [mod] if isinstance(mod, str) else list(mod)
    unknown = [name for name in names if name not in data.mod]
    if unknown or not names:
        raise KeyError(f"No such modality: {examples(unknown)}. The modalities are {examples(data.mod)}.")
    if slashed := [name for name in names if "/" in name]:
        raise ValueError(f"A modality with a slash in its name cannot be saved. Rename {examples(slashed)}.")
    return {name: data.mod[name] for name in names}


def only_one[T](candidates: Mapping[str, T], argument: str = "mod") -> T:
    """Return the single candidate, or ask the user to pick one."""
    if len(candidates) != 1:
        raise ValueError(f"Pick one of {examples(candidates)} with `{argument}=`.")
    return next(iter(candidates.values()))


def for_modality(data: Data, value: Any, mod: str, default: Any = None) -> Any:
    """Return a modality's value of an argument that may be a dict by modality."""
    if not isinstance(value, Mapping):
        return value
    for name in value:
        modalities(data, name)  # refuses a misspelt name
    return value.get(mod, default)


def picker(data: Data, mod: str) -> Callable[..., Any]:
    """Return `for_modality` for one modality, as `pick(value, default=None)`."""
    return lambda value, default=None: for_modality(data, value, mod, default)


def copied[D: Data](data: D) -> D:
    """Return the copy that `copy=True` asks for."""
    if data.isbacked:
        raise ValueError(
            "A backed object cannot be copied. Leave out `copy=True`: results go to memory, not to its file."
        )
    return data.copy()


def writable(data: Data) -> Data:
    """Turn a view into an object of its own, so that nothing written to it reaches the parent."""
    if data.is_view:
        data.uns = dict(data.uns)
    return data


def describe(mod: str) -> str:
    """Name a modality in a message."""
    return f"modality {mod!r}" if mod else "the data"


def values(adata: AnnData, layer: str | None) -> Any:
    """Return `X` or a layer as it is stored: dense, sparse, backed or Dask."""
    if layer is not None and layer not in adata.layers:
        raise KeyError(f"No layer {layer!r}. The layers are {examples(name for name in adata.layers if name)}.")
    matrix = adata.X if layer is None else adata.layers[layer]
    if matrix is None:
        raise ValueError("X is empty; name a layer with `layer=`.")
    return matrix


def feature_mask(adata: AnnData, mask_var: Mask) -> np.ndarray:
    """Return `mask_var` as booleans. None means `var["detected"]` where that exists, else all features."""
    if mask_var is None and DETECTED not in adata.var:
        return np.ones(adata.n_vars, dtype=bool)
    if mask_var is None or isinstance(mask_var, str):
        column = mask_var or DETECTED
        if column not in adata.var:
            raise KeyError(f"No column {column!r} in var to use as mask_var.")
        mask_var = adata.var[column]
    elif isinstance(mask_var, pd.Series) and adata.var_names.is_unique and adata.var_names.isin(mask_var.index).all():
        mask_var = mask_var.loc[adata.var_names]
    mask = pd.Series(mask_var).convert_dtypes()
    if not pd.api.types.is_bool_dtype(mask) or len(mask) != adata.n_vars:
        raise ValueError(f"mask_var must hold one boolean for each of the {adata.n_vars:,} features.")
    return mask.to_numpy(dtype=bool, na_value=False)


def cell_positions(cells: pd.Index, among: pd.Index) -> np.ndarray:
    """Return where each cell stands in `among`, or -1. Cells are matched by name, as `obsmap` can be stale."""
    if cells.equals(among):
        return np.arange(len(cells))
    if not among.is_unique:
        repeated = examples(among[among.duplicated()].unique())
        raise ValueError(f"Cells are matched by name, but these names repeat: {repeated}. Make obs_names unique.")
    return among.get_indexer(cells)


def has_obs_column(data: Data, adata: AnnData, column: str) -> bool:
    """Whether `obs_column` would find the column."""
    return any(column in holder.obs for holder in (adata, data, *modalities(data).values()))


def obs_column(data: Data, adata: AnnData | MuData, column: str) -> pd.Series:
    """Return a column for the cells of `adata`, missing where it is not known.

    It is looked up in that modality, then in the MuData, then in the other modalities.
    """
    if column in adata.obs:
        return adata.obs[column]
    holders = [data, *modalities(data).values()]
    if not any(column in holder.obs for holder in holders):
        raise KeyError(f"No column {column!r} in obs. There are {examples(adata.obs.columns.union(data.obs.columns))}.")
    return merged_column(adata.obs_names, holders, column)


def merged_column(cells: pd.Index, holders: Sequence[Data], column: str) -> pd.Series:
    """Return each cell's value from the first holder that has one."""
    found = pd.Series(np.nan, index=range(len(cells)))
    for holder in holders:
        if column in holder.obs and found.hasnans:
            position = cell_positions(cells, holder.obs_names)
            aligned = holder.obs[column].reset_index(drop=True).reindex(position).reset_index(drop=True)
            found = aligned if found.isna().all() else _fill(found, aligned)
    return found.set_axis(cells)


def _fill(column: pd.Series, other: pd.Series) -> pd.Series:
    if column.dtype == other.dtype:
        return column.fillna(other)
    return column.astype(object).where(column.notna(), other.astype(object)).infer_objects()


def seed(rng: Seed) -> int:
    """Return a seed that can be stored, and that gives the same result when it is passed as `rng`."""
    if isinstance(rng, int | np.integer) and 0 <= rng < 2**63:
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**63))


def representation(data: Data, adata: AnnData, use_rep: str) -> np.ndarray:
    """Return an `obsm` entry for the cells of `adata`, with NaN for those that it lacks.

    It is looked up in that modality, then in the MuData. `"rna:X_pca"` names another modality's entry.
    """
    mod, _, name = use_rep.partition(":")
    places = [(adata, use_rep), (data, use_rep)] + [
        (other, name) for key, other in modalities(data).items() if key == mod
    ]
    for holder, entry in places:
        if entry in holder.obsm:
            return for_cells(holder.obsm[entry], holder.obs_names, adata.obs_names)
    known = [*adata.obsm, *(f"{key}:{entry}" for key, other in modalities(data).items() if key for entry in other.obsm)]
    raise KeyError(f"No entry {use_rep!r} in obsm. There are {examples(known, 10)}.")


def for_cells(embedding: Any, names: pd.Index, cells: pd.Index) -> np.ndarray:
    """Return the rows of an embedding of the cells `names` for other `cells`, with NaN for those that it lacks."""
    position = cell_positions(cells, names)
    if (position < 0).all():
        raise ValueError("`use_rep` describes other cells: no cell name is shared.")
    dense = np.asarray(embedding.toarray() if hasattr(embedding, "toarray") else embedding, dtype=np.float32)
    return np.where(position[:, None] >= 0, dense.reshape(len(dense), -1)[position], np.nan)
