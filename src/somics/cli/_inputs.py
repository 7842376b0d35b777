"""Reading the matrices of `somics run` into one MuData."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anndata
import mudata
import pandas as pd

from somics import io
from somics._core.messages import examples, warn
from somics._formats.somatic_files import read_traits
from somics._resolve.arguments import describe, has_obs_column, obs_column
from somics._resolve.features import holds_regions

type Named[T] = Sequence[tuple[str | None, T]]


def read_inputs(
    inputs: Named[Path], samples: Named[Path], traits: Named[Path], sample_key: str | None
) -> tuple[mudata.MuData, list[str]]:
    """Return the data, and the names of the traits that were added from tables."""
    for _, path in [*inputs, *samples, *traits]:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
    parts = [_read(path, for_name(samples, name), for_name(traits, name)) for name, path in inputs]
    if len(parts) == 1 and isinstance(parts[0], mudata.MuData):
        mdata = parts[0]
    else:
        mods: dict[str, anndata.AnnData] = {}
        for (name, path), part in zip(inputs, parts, strict=True):
            found = part.mod if isinstance(part, mudata.MuData) else {name or _default_name(part): part}
            if repeated := mods.keys() & found.keys():
                raise ValueError(f"Two inputs are both {examples(repeated)}. Name them, as in other={path}.")
            mods |= found
        mdata = mudata.MuData(mods)
    by_modality(mdata, samples)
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
    suffix = path.suffix.lower()
    if not path.is_dir() and suffix not in {".h5mu", ".h5ad", ".h5"}:
        return io.read_somatic(path, samples=samples, traits=traits)
    try:
        if suffix == ".h5mu":
            return mudata.read_h5mu(path)
        if suffix == ".h5ad":
            return anndata.read_h5ad(path)
        import muon

        mdata = muon.read_10x_mtx(path, extended=False) if path.is_dir() else muon.read_10x_h5(path, extended=True)
    except Exception as error:  # these readers fail in many ways on a file of another kind
        kind = "10x matrix folder" if path.is_dir() else f"{suffix} file"
        raise ValueError(f"{path} cannot be read as a {kind}: {error}") from error
    for adata in mdata.mod.values():
        adata.var_names_make_unique()
    return mudata.MuData(dict(mdata.mod))


def _default_name(adata: anndata.AnnData) -> str:
    return "atac" if holds_regions(adata) else "rna"


def _add_traits(mdata: mudata.MuData, mod: str, path: Path, sample_key: str | None) -> list[str]:
    """Add the columns of a table, whose rows are cells or else the samples in `sample_key`."""
    adata = mdata.mod[mod]
    cells = samples = adata.obs_names
    if sample_key and has_obs_column(mdata, adata, sample_key):
        samples = pd.Index(obs_column(mdata, adata, sample_key).convert_dtypes().astype(str))
    table = read_traits(path, cells.union(samples.dropna().unique(), sort=False).tolist())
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
