"""Cell Ranger's output: the `outs` folder of any of its pipelines, an .h5 file, or a folder with a matrix."""

import csv
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from somics._core.genome.names import format_regions
from somics._core.messages import examples
from somics._formats.peaks import read_peaks
from somics._formats.text_files import open_bytes, open_text, unzipped_name

_MATRIX = "matrix.mtx"
# Where the cells are in `outs`, best first: ARC and version 3 on, ATAC, and version 2. GEO puts a prefix on names.
_FILTERED = (
    "*filtered_feature_bc_matrix.h5",
    "*filtered_peak_bc_matrix.h5",
    "*filtered_gene_bc_matrices_h5.h5",
    "filtered_feature_bc_matrix",
    "filtered_peak_bc_matrix",
    "filtered_gene_bc_matrices/*",
)


def is_cell_rangers(path: Path) -> bool:
    """Whether an input is a folder, an .h5 file or a Matrix Market file."""
    return path.is_dir() or path.suffix.lower() == ".h5" or unzipped_name(path).name.endswith(_MATRIX)


def read_cell_ranger(path: Path) -> anndata.AnnData:
    """Return cells × features of all types, with unique names. An `outs` folder also gives its clusters."""
    folder = path / "outs" if (path / "outs").is_dir() else path
    matrix = _find_matrix(folder) if folder.is_dir() else path
    adata = _read_h5(matrix) if matrix.suffix.lower() == ".h5" else _read_matrix_market(matrix)
    adata.var_names_make_unique()
    # ARC clusters each modality, in gex/graphclust and atac/graphclust; the other pipelines have one folder.
    clustering = folder / "analysis" / "clustering"
    for table in sorted(clustering.glob("**/*graphclust/clusters.csv")):
        clusters = pd.read_csv(table, index_col=0, dtype=str).iloc[:, 0]
        name = "_".join(table.parent.relative_to(clustering).parts)
        adata.obs[name] = pd.Categorical(clusters.reindex(adata.obs_names))
    return adata


def _find_matrix(folder: Path) -> Path:
    for pattern in (*_FILTERED, f"*{_MATRIX}", f"*{_MATRIX}.gz"):
        found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
        if len(found) > 1:
            raise ValueError(f"{folder} holds several matrices: {examples(path.name for path in found)}. Name one.")
        if found:
            return _find_matrix(found[0]) if found[0].is_dir() else found[0]
    raise FileNotFoundError(
        f"{folder} is not Cell Ranger's output: it has neither filtered_feature_bc_matrix.h5 nor {_MATRIX}, but "
        f"{examples(sorted(path.name for path in folder.iterdir()))}."
    )


def _read_h5(path: Path) -> anndata.AnnData:
    import scanpy

    try:
        return scanpy.read_10x_h5(path, gex_only=False)
    except Exception as error:  # it fails in many ways on a file of another kind
        raise ValueError(f"{path} cannot be read as Cell Ranger's .h5 file: {error}") from error


def _read_matrix_market(path: Path) -> anndata.AnnData:
    """Read a matrix with the two files beside it. scanpy's reader takes no peaks, nor version 2's files gzipped."""
    features = _beside(path, "features.tsv", "genes.tsv", "peaks.bed")
    barcodes = _beside(path, "barcodes.tsv")
    var = _read_features(features)
    obs = pd.DataFrame(index=_read_columns(barcodes)[0].to_numpy())
    with open_bytes(path) as handle:
        try:
            counts = sp.csr_matrix(scipy.io.mmread(handle, spmatrix=False).T, dtype=np.float32)
        except ValueError as error:
            raise ValueError(f"{path} cannot be read as a Matrix Market file: {error}") from None
    if counts.shape != (len(obs), len(var)):
        raise ValueError(
            f"{path} has {counts.shape[1]:,} features and {counts.shape[0]:,} cells, but {features.name} lists "
            f"{len(var):,} and {barcodes.name} {len(obs):,}."
        )
    return anndata.AnnData(counts, obs=obs, var=var)


def _beside(matrix: Path, *names: str) -> Path:
    prefix = unzipped_name(matrix).name.removesuffix(_MATRIX)
    candidates = [matrix.with_name(f"{prefix}{name}{suffix}") for name in names for suffix in ("", ".gz")]
    if found := next(filter(Path.is_file, candidates), None):
        return found
    raise FileNotFoundError(f"{matrix} needs {' or '.join(prefix + name for name in names)} beside it.")


def _read_features(path: Path) -> pd.DataFrame:
    if unzipped_name(path).suffix == ".bed":
        return pd.DataFrame({"feature_types": "Peaks"}, index=format_regions(read_peaks(path)))
    table = _read_columns(path)
    names = table[1] if 1 in table else table[0]
    var = table.iloc[:, :3].rename(columns={0: "gene_ids", 2: "feature_types"}).drop(columns=1, errors="ignore")
    return var.set_axis(anndata.utils.make_index_unique(pd.Index(names.to_numpy())))


def _read_columns(path: Path) -> pd.DataFrame:
    with open_text(path) as handle:
        try:
            return pd.read_csv(handle, sep="\t", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
        except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
            raise ValueError(f"{path} is not a list of barcodes or features: {error}") from None
