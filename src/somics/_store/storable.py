"""Values that survive .h5mu and .zarr. A failed write destroys the file, so nothing else may be stored."""

import json
from collections.abc import Mapping
from hashlib import sha256
from os import PathLike, fspath
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import scipy.sparse as sp

MAX_FRAME_COLUMNS = 4_000


def escape(text: str) -> str:
    """Turn any text into a key that HDF5, zarr and every file system take."""
    return quote(text, safe="").replace(".", "%2E")


def short_hash(text: str) -> str:
    """Return a suffix that keeps names apart where they differ only in case, or past the point where they are cut."""
    return sha256(text.encode()).hexdigest()[:8]


def entry_name(step: str, label: Mapping[str, str]) -> str:
    """Name a result under `uns[key]["steps"]`."""
    if not label:
        return step
    readable = escape("-".join(label.values()))[:80]
    return f"{step}-{readable}-{short_hash(json.dumps(label))}"


def storable(value: Any) -> Any:
    """Return `value` in a form that is written and read back as it is, or raise."""
    match value:
        case None | bool() | str() | float():
            return value
        case int():
            return value if abs(value) < 2**63 else str(value)
        case np.generic():
            return storable(value.item())
        case PathLike():
            return fspath(value)
        case Mapping():
            return {_name(name): storable(item) for name, item in value.items()}
        case pd.DataFrame():
            return _frame(value)
        case np.ndarray() if value.dtype.kind in "biuf":
            return value
        case np.ndarray() | list() | tuple() | range() | pd.Index() | pd.Series():
            array = np.asarray(value if isinstance(value, np.ndarray) else list(value))
            return array if array.dtype.kind in "biuf" else _texts(array)
        case _ if sp.issparse(value):
            return value if value.format in {"csr", "csc"} else value.tocsr()
    raise TypeError(f"A {type(value).__name__} cannot be stored.")


def _name(name: object) -> str:
    if not isinstance(name, str) or name in {"", ".", "..", "_index"} or "/" in name or "\\" in name:
        raise ValueError(f"{name!r} cannot be the name of a stored key or column; use text without slashes.")
    return name


def _texts(array: np.ndarray) -> np.ndarray:
    if not all(isinstance(item, str) for item in array.flat):
        raise TypeError("A stored array must hold numbers or text, with nothing missing.")
    return array.astype(object)


def _frame(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.shape[1] > MAX_FRAME_COLUMNS:
        raise ValueError(f"A table of {frame.shape[1]:,} columns is over the limit of {MAX_FRAME_COLUMNS:,}.")
    columns = {_name(name): _column(column) for name, column in frame.items()}
    return pd.DataFrame(columns, index=frame.index.rename(None), copy=False)


def _column(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if pd.api.types.is_float_dtype(column):
        return column.to_numpy(na_value=np.nan)
    if pd.api.types.is_numeric_dtype(column):
        return column.array if column.hasnans else column.to_numpy()
    # Categories are the one form of text that can be missing in every format, and they are compact.
    distinct = column.dropna().unique().astype(object)
    return pd.Categorical(column, categories=pd.Index(_texts(distinct), dtype=str))
