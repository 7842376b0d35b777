"""The text files of a SOMatic run."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from somics._core.messages import examples, explain_other_names, warn
from somics._core.som.lattice import MAX_UNITS, Lattice
from somics._core.som.metaclusters import MAX_METACLUSTERS
from somics._formats.headers import NUMBER, find_first_row, split_line
from somics._formats.tables import MISSING, read_fields, refuse_rows, to_numbers
from somics._formats.text_files import FilePath, head_lines, line_error, open_text

_SHAPE = re.compile(r"#\s*(\d{1,9}) rows\s+(\d{1,9}) cols", re.ASCII)
_LABELS = re.compile(
    r"cluster(?:s|ing)?(?:[._ ](?:res|\d).*)?$|leiden|louvain|graphclust|kmeans|snn_res|"
    r"(?<![a-z])(?:batch|group|type|celltype|class|label|ident|id|sample|donor|patient|replicate|rep|lane|plate|"
    r"condition|genotype)s?$",
    re.IGNORECASE,
)
_LARGEST_VALUE = 1e15  # squares must still fit in float32


@dataclass(frozen=True)
class Rows:
    """The lines of a file of numbers."""

    values: np.ndarray
    lines: list[int]
    labels: list[str]  # the first field of each, if they have labels
    header: list[str] | None


def read_rows(path: FilePath, *, labelled: bool = False) -> Rows:
    """Read rows of equally many numbers, below any header. A line that starts with `#` is a comment."""
    first, delimiter = find_first_row(head_lines(path), 2) or (0, "\t")
    rows: list[np.ndarray] = []
    lines = []
    labels = []
    header = None
    first_number = 1 if labelled else 0
    with open_text(path) as handle:
        for number, line in enumerate(handle, 1):
            fields = split_line(line.rstrip(f" \n{delimiter}"), delimiter)
            if number <= first or line.startswith("#") or not fields:
                continue
            if (
                not rows
                and not header
                and pd.to_numeric(pd.Series(fields[first_number:]), errors="coerce").isna().all()
            ):
                header = fields
                continue
            try:
                row = np.array(fields[first_number:], dtype=np.float64)
            except ValueError as error:
                raise line_error(path, number, f"expected numbers, but {str(error)[:100]}") from None
            if not len(row) or not (np.abs(row) < _LARGEST_VALUE).all():
                raise line_error(path, number, f"a value is missing, infinite or beyond {_LARGEST_VALUE:.0e}")
            if rows and len(row) != len(rows[0]):
                raise line_error(path, number, f"this row has {len(row)} numbers, but the first has {len(rows[0])}")
            rows.append(row)
            lines.append(number)
            labels.append(fields[0])
    if not rows:
        raise line_error(path, 1, "there are no rows of numbers")
    return Rows(np.array(rows), lines, labels, header)


def read_samples(path: FilePath, n_samples: int) -> list[str]:
    """Read a sample list: a name on each line."""
    with open_text(path) as handle:
        names = [line.split("\t")[0].strip() for line in handle if line.strip()]
    if len(names) != n_samples:
        raise ValueError(f"{path} lists {len(names):,} samples, but the matrix has {n_samples:,} values for a feature.")
    return names


def read_traits(path: FilePath, samples: list[str] | None) -> pd.DataFrame:
    """Read a table with a row per sample and a column per trait. Columns of 0 and 1 become boolean."""
    start = find_first_row(head_lines(path), 2)
    if start is None:
        raise line_error(path, 1, "expected a header of traits, then a sample's name and its values on each line")
    fields = _names_first(read_fields(path, 0, start[1]), samples or [])
    is_sample = fields[0].isin(samples).to_numpy() if samples else np.arange(len(fields)) > 0
    if not is_sample.any():
        raise ValueError(
            f"{path} has none of the samples ({examples(samples or [], 3)}): {examples(fields[0], 3)}. "
            f"{explain_other_names(samples or [], fields[0].dropna())}".strip()
        )
    if is_sample[0]:
        raise line_error(path, fields.index[0], "the first line must name the traits")
    header = _header(fields[: is_sample.argmax()], fields[is_sample])
    rows = fields[is_sample].dropna(axis=1, how="all")
    if pd.isna(header[rows.columns[-1]]):  # the names of the samples have no heading, not even an empty one
        header = header.shift()
    sample_names = rows[0]
    refuse_rows(sample_names[sample_names.duplicated() | sample_names.isna()], "is not a sample of its own")
    names = header[rows.columns[1:]]
    if names.isna().any() or not (safe := names.astype(str).str.replace("/", "_")).is_unique:
        raise line_error(path, header.name, "each trait needs a name of its own")
    if (safe != names).any():
        warn(f"{path}: replaced '/' by '_' in the names of traits, as an .h5ad file cannot hold it there.")
    traits = pd.DataFrame(
        {name: as_groups_if_labels(_typed(rows[column], path), name) for column, name in safe.items()}, index=rows.index
    )
    return traits.set_axis(sample_names.rename(None))


def as_groups_if_labels(column: pd.Series, name: str) -> pd.Series:
    """Turn whole numbers into groups if the column's name shows that they are labels, as in `seurat_clusters`."""
    if column.dtype.kind not in "iuf" or not _LABELS.search(name) or (column.dropna() % 1 != 0).any():
        return column
    groups = column.astype("Int64").astype("category")
    return groups.cat.rename_categories([str(number) for number in groups.cat.categories])


def read_map(path: FilePath, n_samples: int) -> tuple[Lattice, np.ndarray]:
    """Read a .som file: its lattice, and units × samples. The lattice is laid out and numbered as ours is."""
    weights = read_rows(path).values
    title = head_lines(path)[0]
    if shape := _SHAPE.match(title):
        n_rows = int(shape[1])
        n_cols = int(shape[2])
    elif weights.shape[1] == n_samples + 2:  # early versions start each line with the unit's row and column
        n_rows, n_cols = (int(last) + 1 for last in weights[-1, :2])
    else:
        raise line_error(path, 1, "a .som file starts like '# 20 rows 30 cols'")
    has_positions = weights.shape[1] == n_samples + 2 and n_cols > 0
    if has_positions and (weights[:, 1] == np.arange(len(weights)) % n_cols).all():
        weights = weights[:, 2:]
    if weights.shape != (n_rows * n_cols, n_samples) or min(n_rows, n_cols) < 1 or len(weights) > MAX_UNITS:
        raise ValueError(
            f"{path} has {len(weights):,} units of {weights.shape[1]:,} values. Expected {n_rows} × {n_cols} units "
            f"(at most {MAX_UNITS:,}), each with a value for the matrix's {n_samples:,} samples."
        )
    wraps = "topology" not in title or "toroid" in title
    if wraps and n_rows % 2 and n_rows > 1:
        warn(f"{path} is read as a plane, as a hexagonal torus cannot close with {n_rows} rows.")
        wraps = False
    return Lattice(n_rows, n_cols, "torus" if wraps else "plane"), weights


def read_metaclusters(path: FilePath, lattice: Lattice) -> np.ndarray:
    """Read a MetaClusters file (row, column, metacluster), and return each unit's metacluster."""
    rows = read_rows(path)
    if rows.values.shape[1] != 3:
        raise line_error(path, rows.lines[0], "expected a row, a column and a metacluster")
    table = rows.values.astype(np.int64)
    units = table[:, 0] * lattice.cols + table[:, 1]
    is_in_range = (table >= 0) & (table < (lattice.rows, lattice.cols, MAX_METACLUSTERS))
    valid = (is_in_range & (table == rows.values)).all(axis=1)
    valid &= ~pd.Index(units).duplicated()
    if not valid.all():
        expected = f"a new unit of the {lattice.rows} × {lattice.cols} map and a metacluster below {MAX_METACLUSTERS:,}"
        raise line_error(path, rows.lines[valid.argmin()], f"expected {expected}")
    if len(units) != lattice.n_units:
        raise line_error(path, rows.lines[-1], f"it ends after {len(units):,} of the map's {lattice.n_units:,} units")
    return table[units.argsort(), 2].astype(np.int32)


def _names_first(fields: pd.DataFrame, samples: list[str]) -> pd.DataFrame:
    """Move the column that names the most samples to the front."""
    names = max(fields.columns, key=lambda column: fields[column].drop_duplicates().isin(samples).sum())
    return fields[[names, *fields.columns.drop(names)]].set_axis(fields.columns, axis=1)


def _header(above: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Pick the header from the lines above the first sample, which can also be titles or samples of another run."""
    n_columns = rows.notna().sum(axis=1).max()
    full = above[above.notna().sum(axis=1) >= n_columns - 1]  # the samples' names may have no heading
    if full.empty:
        return above.iloc[-1]
    without_numbers = full[~_hold_numbers(full)]
    return without_numbers.iloc[-1] if len(without_numbers) and _hold_numbers(rows).any() else full.iloc[0]


def _hold_numbers(rows: pd.DataFrame) -> np.ndarray:
    return np.any([rows[column].str.fullmatch(NUMBER) for column in rows.columns[1:]], axis=0)


def _typed(column: pd.Series, path: FilePath) -> pd.Series:
    column = column.mask(column.isin(MISSING))
    is_number = column.dropna().str.fullmatch(NUMBER)
    if not is_number.all():
        if is_number.mean() > 0.5:
            line = is_number.idxmin()
            warn(f"{path}, line {line}: {column[line]!r} is not a number, so its column is read as groups.")
        return column.astype("category")
    numbers = to_numbers(column)
    return numbers.astype(bool) if numbers.isin([0, 1]).all() else numbers
