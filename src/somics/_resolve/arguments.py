"""From the arguments that all steps share to modalities, matrices, masks and traits."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import combinations
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._core.genome.names import is_among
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
    names = list(data.mod) if mod is None else as_list(mod)
    unknown = [name for name in names if name not in data.mod]
    if unknown or not names:
        raise KeyError(f"No such modality: {examples(unknown)}. The modalities are {examples(data.mod)}.")
    if slashed := [name for name in names if "/" in name]:
        raise ValueError(f"A modality with a slash in its name cannot be saved. Rename {examples(slashed)}.")
    return {name: modality(data, name) for name in names}


def modality(data: Data, name: str) -> AnnData:
    """Return one modality of a MuData, or a lone AnnData itself."""
    return data if isinstance(data, AnnData) else cast(AnnData, data.mod[name])


def layer_names(adata: AnnData) -> list[str]:
    """Return the names of the layers. anndata lists `X` among them, as None."""
    return [name for name in adata.layers.keys() if name is not None]  # noqa: SIM118


def matrices(data: Data) -> list[Any]:
    """Return `X` and the layers of all modalities. A view is passed over, as it makes new ones each time."""
    owners = [adata for adata in modalities(data).values() if not adata.is_view]
    layers = [adata.layers[name] for adata in owners for name in layer_names(adata)]
    return [*(adata.X for adata in owners), *layers]


def as_list(names: str | Iterable[str]) -> list[str]:
    """Return one name, or several, as a list without repeats."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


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


def modality_options(data: Data, mod: str, step: Callable[..., Any], **arguments: Any) -> SimpleNamespace:
    """Return a modality's value of each argument. Where a dict lacks the modality, that is the default of `step`."""
    parameters = inspect.signature(step).parameters
    options = {name: for_modality(data, given, mod, parameters[name].default) for name, given in arguments.items()}
    return SimpleNamespace(**options)


def copied[D: Data](data: D) -> D:
    """Return the copy that `copy=True` asks for."""
    if data.isbacked:
        raise ValueError(
            "A backed object cannot be copied. Leave out `copy=True`: results go to memory, not to its file."
        )
    return cast(D, data.copy())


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
        raise KeyError(f"No layer {layer!r}. The layers are {examples(layer_names(adata))}.")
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
    elif (
        isinstance(mask_var, pd.Series)
        and adata.var_names.is_unique
        and is_among(adata.var_names, mask_var.index).all()
    ):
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


def has_obs_column(data: Data, adata: Data, column: str) -> bool:
    """Whether `obs_column` would find the column."""
    return bool(_copies(data, adata, column))


def obs_column(data: Data, adata: AnnData | MuData, column: str, *, shared: bool = False) -> pd.Series:
    """Return a column for the cells of `adata`, missing where it is not known.

    It is looked up in that modality, the MuData and the other modalities, and copies that disagree are refused.
    `"rna:leiden"` names one modality's copy. A modality may have a column of its own, such as its total counts, that
    differs from its namesakes in other modalities, unless the column has to be `shared`, as a trait has.
    """
    copies = _copies(data, adata, column)
    if not copies:
        raise KeyError(f"No column {column!r} in obs. There are {examples(adata.obs.columns.union(data.obs.columns))}.")
    if column in adata.obs and adata is not data and not shared:
        own_places = [place for place in copies if place == LONE or modality(data, place) is adata]
        copies = {place: copies[place] for place in own_places}

    cells = adata.obs_names
    # Cells whose names repeat cannot be matched, which is no obstacle while another copy serves.
    matched = {place: copy for place, copy in copies.items() if copy.index.is_unique or copy.index.equals(cells)}
    aligned = {place: _aligned(copy, cells) for place, copy in (matched or copies).items()}
    for (place, copy), (other_place, other) in combinations(aligned.items(), 2):
        if n_differing := _count_differing(copy, other):
            where = [describe(name) if name else "the MuData" for name in (place, other_place)]
            raise ValueError(
                f"The column {column!r} differs between {where[0]} and {where[1]}, in {n_differing:,} cells. "
                f"Name one copy, as in '{place or other_place}:{column}', or delete the other."
            )
    return reduce(_fill, aligned.values()).set_axis(cells).rename(column)


def _copies(data: Data, adata: Data, column: str) -> dict[str, pd.Series]:
    """Return the columns that a name can mean, by the name of their holder, with that of `adata` first."""
    holders = {LONE: data, **modalities(data)}
    mod, _, name = str(column).partition(":")
    if mod and mod in holders and name in holders[mod].obs:
        return {mod: holders[mod].obs[name]}
    own_first = sorted(holders, key=lambda place: holders[place] is not adata)
    return {place: holders[place].obs[column] for place in own_first if column in holders[place].obs}


def _aligned(column: pd.Series, cells: pd.Index) -> pd.Series:
    position = cell_positions(cells, column.index)
    return column.reset_index(drop=True).reindex(position).reset_index(drop=True)


def _count_differing(column: pd.Series, other: pd.Series) -> int:
    """Count the cells with two different values. 1, 1.0 and "1" are the same."""
    if column.equals(other):
        return 0
    both = column.notna() & other.notna()
    first = column[both].astype(object)
    second = other[both].astype(object)
    numbers = [pd.to_numeric(copy, errors="coerce").astype(float) for copy in (first, second)]
    same_number = np.isclose(numbers[0], numbers[1], rtol=1e-6, atol=0)
    same_text = first.astype(str) == second.astype(str)
    same = same_number | same_text
    return int(np.count_nonzero(~same))


def merged_column(cells: pd.Index, holders: Sequence[Data], column: str) -> pd.Series:
    """Return each cell's value from the first holder that has one."""
    found = pd.Series(np.nan, index=range(len(cells)))
    for holder in holders:
        if column in holder.obs and found.hasnans:
            found = _fill(found, _aligned(holder.obs[column], cells))
    return found.set_axis(cells)


def _fill(column: pd.Series, other: pd.Series) -> pd.Series:
    if column.isna().all():
        return other
    if not (column.isna() & other.notna()).any():
        return column
    if column.dtype == other.dtype:
        return column.fillna(other)
    return column.astype(object).where(column.notna(), other.astype(object)).infer_objects()


def seed(rng: Seed) -> int:
    """Return a seed that can be stored, and that gives the same result when it is passed as `rng`."""
    if isinstance(rng, int | np.integer) and 0 <= rng < 2**63:
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**63))


def representation(data: Data, adata: Data, use_rep: str) -> np.ndarray:
    """Return an `obsm` entry for the cells of `adata`, with NaN for those that it lacks.

    It is looked up in that modality, then in the MuData. `"rna:X_pca"` names another modality's entry.
    """
    mod, _, name = use_rep.partition(":")
    places = [(adata, use_rep), (data, use_rep)]
    if mod in modalities(data):
        places.append((modalities(data)[mod], name))
    for holder, entry in places:
        if entry in holder.obsm:
            return for_cells(holder.obsm[entry], holder.obs_names, adata.obs_names)
    known = list(adata.obsm)
    known += [f"{key}:{entry}" for key, other in modalities(data).items() if key for entry in other.obsm]
    raise KeyError(f"No entry {use_rep!r} in obsm. There are {examples(known, 10)}.")


def for_cells(embedding: Any, names: pd.Index, cells: pd.Index) -> np.ndarray:
    """Return the rows of an embedding of the cells `names` for other `cells`, with NaN for those that it lacks."""
    position = cell_positions(cells, names)
    if (position < 0).all():
        raise ValueError("`use_rep` describes other cells: no cell name is shared.")
    dense = np.asarray(embedding.toarray() if hasattr(embedding, "toarray") else embedding, dtype=np.float32)
    rows = dense.reshape(len(dense), -1)[position]
    return np.where(position[:, None] >= 0, rows, np.nan)
