"""Reading the matrices of `somics run` into one MuData."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import anndata
import mudata
import pandas as pd

from somics import io
from somics._core.genome.names import is_among
from somics._core.messages import examples, explain_other_names, warn
from somics._formats.somatic_files import read_traits
from somics._formats.tables import TEXT
from somics._resolve.arguments import describe, has_obs_column, modalities, obs_column
from somics._resolve.features import holds_regions, mixes_genes_and_regions
from somics.cli._cell_ranger import is_cell_rangers, read_cell_ranger

type Named[T] = Sequence[tuple[str | None, T]]

_FEATURE_TYPES = {"Gene Expression": "rna", "Peaks": "atac", "Antibody Capture": "prot"}


def read_inputs(
    inputs: Named[Path], samples: Named[Path], traits: Named[Path], sample_key: str | None
) -> tuple[mudata.MuData, list[str]]:
    """Return the data, and the names of the traits that were added from tables."""
    for _, path in [*inputs, *samples, *traits]:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
    parts = [_read(path, for_name(samples, name), for_name(traits, name)) for name, path in inputs]
    if len(parts) == 1 and isinstance(parts[0], mudata.MuData) and not _holds_mixed(parts[0]):
        mdata = parts[0]
    else:
        mods: dict[str, anndata.AnnData] = {}
        for (name, path), part in zip(inputs, parts, strict=True):
            found = _split(part, name)
            if repeated := mods.keys() & found.keys():
                raise ValueError(f"Two inputs are both {examples(repeated)}. Name them, as in other={path}.")
            mods |= found
        mdata = mudata.MuData(mods)
        if len(parts) == 1 and isinstance(parts[0], mudata.MuData):
            mdata.obs = parts[0].obs.reindex(mdata.obs_names)
    _check_modalities(mdata)
    by_modality(mdata, samples)  # refuses a misspelt modality
    columns = [_add_traits(mdata, mod, path, sample_key) for mod, path in by_modality(mdata, traits).items()]
    return mdata, list(dict.fromkeys(name for names in columns for name in names))


def for_name[T](values: Named[T], name: str | None) -> T | None:
    """Return the value that was given for this name, else the one that was given for all."""
    return dict(values).get(name, dict(values).get(None))


def by_modality(mdata: mudata.MuData, values: Named[Any]) -> dict[str, Any]:
    """Turn `[MOD=]VALUE` arguments into the dict that the steps take."""
    if unknown := [name for name, _ in values if name is not None and name not in mdata.mod]:
        raise ValueError(f"No modality {examples(unknown)}. The inputs hold {examples(mdata.mod)}.")
    return {mod: value for mod in mdata.mod if (value := for_name(values, mod)) is not None}


def _read(path: Path, samples: Path | None, traits: Path | None) -> anndata.AnnData | mudata.MuData:
    if is_cell_rangers(path):
        return read_cell_ranger(path)
    suffix = path.suffix.lower()
    if suffix not in {".h5mu", ".h5ad"}:
        return io.read_somatic(path, samples=samples, traits=traits)
    try:
        return mudata.read_h5mu(path) if suffix == ".h5mu" else anndata.read_h5ad(path)
    except Exception as error:  # these readers fail in many ways on a file of another kind
        raise ValueError(f"{path} cannot be read as a {suffix} file: {error}") from error


def _holds_mixed(mdata: mudata.MuData) -> bool:
    return any(map(mixes_genes_and_regions, modalities(mdata).values()))


def _split(data: anndata.AnnData | mudata.MuData, name: str | None) -> dict[str, anndata.AnnData]:
    """Return the modalities of one input. A matrix with several of 10x's feature types gives one for each."""
    if isinstance(data, mudata.MuData):
        parts = [
            _split(adata, mod) if mixes_genes_and_regions(adata) else {mod: adata}
            for mod, adata in modalities(data).items()
        ]
        return {mod: adata for part in parts for mod, adata in part.items()}
    types = set(data.var["feature_types"].dropna()) if "feature_types" in data.var else set()
    if len(types) > 1 and types & _FEATURE_TYPES.keys():
        return modalities(mudata.MuData(data, feature_types_names=_FEATURE_TYPES))
    usual = _FEATURE_TYPES.get(types.pop()) if types else None
    return {name or usual or ("atac" if holds_regions(data) else "rna"): data}


def _check_modalities(mdata: mudata.MuData) -> None:
    for mod, adata in mdata.mod.items():
        if not adata.n_vars or not adata.n_obs:
            raise ValueError(f"The {describe(mod)} has no {'cells' if adata.n_vars else 'features'}. Leave it out.")
    for one, other in combinations(mdata.mod, 2):
        cells = mdata.mod[one].obs_names
        other_cells = mdata.mod[other].obs_names
        if not is_among(cells, other_cells).any() and (cause := explain_other_names(cells, other_cells)):
            warn(f"{one!r} and {other!r} share no cell name, so they are analysed as different cells. {cause}")


def _add_traits(mdata: mudata.MuData, mod: str, path: Path, sample_key: str | None) -> list[str]:
    """Add the columns of a table, whose rows are cells or else the samples in `sample_key`."""
    adata = mdata.mod[mod]
    cells = adata.obs_names
    samples = cells
    if sample_key and has_obs_column(mdata, adata, sample_key):
        samples = pd.Index(obs_column(mdata, adata, sample_key).convert_dtypes().astype(TEXT))
    cells_and_samples = cells.union(samples.dropna().unique(), sort=False)
    table = read_traits(path, cells_and_samples.tolist())
    rows = cells if cells.isin(table.index).any() else samples
    if len(lacking := rows[~rows.isin(table.index)].unique()):
        warn(f"{path} has no traits for {examples(lacking, 3)} of {describe(mod)}.")
    table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
    for column in table:
        if column in mdata.obs:  # steps on all modalities at once would read these old values first
            for other in mdata.mod.values():
                other.obs[column] = obs_column(mdata, other, column)
            del mdata.obs[column]
        adata.obs[column] = table[column].reindex(rows).array
    return list(table.columns)
