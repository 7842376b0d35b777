"""Methylation of single cells, from files to a sparse matrix."""

import glob
import re
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from somics._core.genome.contigs import common_contigs
from somics._core.genome.names import format_regions
from somics._core.messages import check_choice, examples, warn
from somics._core.methylation import RANGES, Scale, describe_range, infer_scale, outside_range, to_signed
from somics._core.parallel import progress, thread_map, threads
from somics._formats.headers import ColumnMap
from somics._formats.site_files import BIGWIG_SUFFIXES, MAX_POSITION, check_context, read_site_file
from somics._formats.tables import TEXT, has_columns, read_table, refuse_rows, to_numbers
from somics._formats.text_files import FilePath, line_error

_LONG = {
    "cell": ("cell_id", "cell_name", "barcode", "sample", "sample_id"),
    "feature": ("id", "feature_id", "site", "region", "gene"),
    "rate": ("methylation_rate", "met_rate", "methylation", "beta", "percent", "value"),
}
_EXTENSIONS = r"\.(?:b?gz|txt|tsv|csv|cov|zero|bismark|bedgraph|bdg|bg|bed|allc|bw|bigwig)"
_CONTENTS = r"[._](?:NOMe|CpG|GpC|CX|(?<=CpG_|GpC_|.CX_)report|merged_CpG_evidence)"
_IS_CALLS = re.compile(f"{_EXTENSIONS}$", re.IGNORECASE)
_AROUND_CELL = re.compile(f"^allc_|(?:{_EXTENSIONS}|{_CONTENTS})+$", re.IGNORECASE)
_IS_GPC = re.compile(r"[._]GpC[._]", re.IGNORECASE)


def read_methylation(
    source: FilePath | Iterable[FilePath] | Mapping[str, FilePath] | pd.DataFrame,
    *,
    scale: Scale | None = None,
    zero_based: bool | None = None,
    context: str | None = None,
    columns: ColumnMap = None,
    n_jobs: int | None = None,
) -> AnnData:
    """Read methylation (or GpC accessibility) from one file per cell, or from long tables.

    Parameters
    ----------
    source
        One file per cell: a list, a folder, a pattern such as `"calls/*.cov.gz"`, or a dict from cell names to files.
        Without a dict, cells are named after their files. They can be Bismark's coverage files or cytosine reports,
        allc files, bedGraphs, bigWigs, or tables of sites with a header.
        Or tables (files or a frame) with a row per cell and feature and the columns `cell` (or `sample`), `feature`
        (or `id`) and `rate`.
    scale
        What the rates are: `"fraction"` (0–1), `"percent"` (0–100) or `"signed"` (−1…+1). By default it is told from
        their range. Files with read counts need none.
    zero_based
        Whether per-cell files count from 0, as bedGraph does, or from 1, as Bismark's coverage files do.
        By default it is told from each file.
    context
        The sites to read from files that hold several kinds, such as `"CH"`, or `"GCH"` for accessibility. It also
        chooses between a cell's `CpG` and `GpC` files. By default, CpGs.
    columns
        What a table calls `cell`, `feature` and `rate`, or `chrom`, `start`, `end`, `rate`, `methylated`,
        `unmethylated` and `coverage`, if not by a usual name: `{"rate": "mCG"}`.
    n_jobs
        How many files are read at a time. By default, one per core.

    Returns
    -------
    Cells × features, ready for :func:`somics.pp.bin_sites` and :func:`somics.tl.tensor`.

    `X`
        Sparse, 2 · rate − 1. Only observed entries are stored: 0 % is −1, and 50 % is a stored 0.
    `var["chrom"]`, `var["start"]`, `var["end"]`
        For per-cell files: each site, 0-based and half-open, as in its name (`chr1:99-100` is the 100th base).

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("A01.cov").write_text("chr1 101 101 100 3 0")
    >>> _ = Path("A02.cov").write_text("chr1 101 101 0 0 2")
    >>> som.io.read_methylation("*.cov").obs_names.tolist()
    ['A01', 'A02']
    """
    check_choice("scale", scale, (None, *RANGES))
    check_context(context)
    if isinstance(source, pd.DataFrame):
        return _from_long_tables([source], scale, columns)
    if isinstance(source, Mapping):
        files = {str(cell): Path(path).expanduser() for cell, path in source.items()}
    else:
        paths = _list_files(source)
        if paths and _is_long_table(paths[0], columns):
            return _from_long_tables(paths, scale, columns)
        files = _name_cells(_of_one_context(paths, context))
    if not files:
        raise FileNotFoundError(f"Found no methylation file in {source}.")
    with threads(n_jobs):
        tables = thread_map(
            partial(read_site_file, zero_based=zero_based, context=context, columns=columns), files.values()
        )
        return _from_site_files(files, tables, scale)


def _is_long_table(path: Path, columns: ColumnMap) -> bool:
    if path.suffix.lower() in BIGWIG_SUFFIXES:
        return False
    named = {name: name for pair in (columns or {}).items() for name in map(str, pair) if name in _LONG}
    return has_columns(path, _LONG, named)


def _list_files(source: FilePath | Iterable[FilePath]) -> list[Path]:
    if not isinstance(source, str | PathLike):
        return [Path(path).expanduser() for path in source]
    path = Path(source).expanduser()
    if path.is_dir():
        return sorted(file for file in path.glob("[!.]*") if file.is_file() and _IS_CALLS.search(file.name))
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207


def _of_one_context(paths: list[Path], context: str | None) -> list[Path]:
    """Choose between the two files that NOMe-seq gives for each cell."""
    gpc = [path for path in paths if _IS_GPC.search(path.name)]
    others = [path for path in paths if not _IS_GPC.search(path.name)]
    if not gpc or not others:
        return paths
    if context is None:
        warn(f"Left out the GpC files, such as {gpc[0].name}. Read them with context='GCH'; 'CG' reads the others.")
    return gpc if context and context.startswith("GC") else others


def _name_cells(paths: list[Path]) -> dict[str, Path]:
    names = pd.Index([_AROUND_CELL.sub("", path.name) for path in paths])
    if not names.is_unique:
        raise ValueError(
            f"More than one file would be the cell {examples(names[names.duplicated()].unique())}. "
            "Pass a narrower pattern, or a dict from cell names to files."
        )
    return dict(zip(names, paths, strict=True))


def _from_long_tables(sources: Iterable[Path | pd.DataFrame], scale: Scale | None, columns: ColumnMap) -> AnnData:
    tables = [read_table(source, _LONG, optional={"anno": ("annotation",)}, renamed=columns) for source in sources]
    if all(table.empty for table in tables):
        raise line_error(tables[0].attrs["source"], 1, "no row has a cell, a feature and a rate")
    rates = [table.assign(rate=to_numbers(table["rate"]))["rate"] for table in tables]  # keeps the file name
    scale = scale or _infer_scale(rates)
    signed = np.concatenate([_checked_signed(rate, scale) for rate in rates])
    rows = pd.concat(tables, keys=[table.attrs["source"] for table in tables]).astype(TEXT)
    if "anno" in rows and (rows.groupby("feature")["anno"].nunique() > 1).any():
        rows["feature"] = (rows["anno"] + ":").fillna("") + rows["feature"]  # such as a gene's promoter and its body
    if len(twice := rows[rows.duplicated(["cell", "feature"])]):
        cell, feature = twice.iloc[0][["cell", "feature"]]
        source, line = twice.index[0]
        raise line_error(source, line, f"{feature!r} is listed twice for the cell {cell!r}")

    row, cells = pd.factorize(rows["cell"].astype(str))
    column, features = pd.factorize(rows["feature"].astype(str))
    observed = ~np.isnan(signed)
    places = (row[observed], column[observed])
    matrix = sp.csr_matrix((signed[observed], places), shape=(len(cells), len(features)))
    return AnnData(matrix, obs=pd.DataFrame(index=cells), var=pd.DataFrame(index=features))


def _from_site_files(files: Mapping[str, Path], tables: Iterable[pd.DataFrame | None], scale: Scale | None) -> AnnData:
    catalogue = _SiteCatalogue()
    keys = []
    rates = []
    for sites in progress(tables, "Reading cells", total=len(files)):
        observed = pd.DataFrame({"rate": []}) if sites is None else sites
        keys.append(catalogue.keys(observed))
        rates.append(observed.iloc[:, -1].astype(np.float32))
    if empty := [cell for cell, rate in zip(files, rates, strict=True) if rate.empty]:
        if len(empty) == len(files):
            raise line_error(files[empty[0]], 1, "there is no observed site in this file or any other")
        warn(f"No site is observed in the cells {examples(empty)}.")

    scale = scale or _infer_scale([rate for rate in rates if rate.name == "rate"])
    signed = np.concatenate([_checked_signed(rate, scale if rate.name == "rate" else "fraction") for rate in rates])
    columns, distinct = pd.factorize(np.concatenate(keys))
    sites = catalogue.sites(distinct).sort_values(["chrom", "start", "end"])
    ends = np.cumsum([0, *map(len, keys)])
    matrix = sp.csr_matrix((signed, np.argsort(sites.index)[columns], ends), shape=(len(files), len(sites)))
    matrix.sort_indices()
    return AnnData(matrix, obs=pd.DataFrame(index=list(files)), var=sites.set_axis(format_regions(sites)))


class _SiteCatalogue:
    """Packs each site into one integer, so that hundreds of millions of calls fit in memory."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, int], int] = {}  # a number for each contig and length of a site

    def keys(self, sites: pd.DataFrame) -> np.ndarray:
        """Return the integers of one file's sites. A contig keeps its spelling of the first file that has it."""
        if sites.empty:
            return np.empty(0, dtype=np.int64)
        spelling = common_contigs(sites["chrom"].unique(), (contig for contig, _ in self._kinds))
        groups = sites.groupby([sites["chrom"], sites["end"] - sites["start"]], observed=True)
        kinds = [(spelling.get(contig, contig), length) for contig, length in groups.size().index]
        numbers = np.array([self._kinds.setdefault(kind, len(self._kinds)) for kind in kinds])
        keys = sites["start"] + numbers[groups.ngroup()] * MAX_POSITION
        refuse_rows(sites["end"][keys.duplicated()], "ends a site that is listed twice")
        return keys.to_numpy()

    def sites(self, keys: np.ndarray) -> pd.DataFrame:
        """Return `chrom`, `start` and `end` of these integers."""
        kind, start = np.divmod(keys, MAX_POSITION)
        contigs, lengths = zip(*self._kinds, strict=True)
        chrom = pd.Categorical(contigs).take(kind)
        return pd.DataFrame({"chrom": chrom, "start": start, "end": start + np.array(lengths)[kind]})


def _infer_scale(rates: list[pd.Series]) -> Scale:
    ranges = pd.DataFrame([(rate.min(), rate.max()) for rate in rates], columns=["lowest", "highest"]).dropna()
    return infer_scale(ranges["lowest"].min(), ranges["highest"].max()) if len(ranges) else "fraction"


def _checked_signed(rates: pd.Series, scale: Scale) -> np.ndarray:
    refuse_rows(rates[outside_range(rates.to_numpy(), scale)], f"is not a rate on {describe_range(scale)}")
    return to_signed(rates.to_numpy(), scale)
