"""The results as the page carries them; `scripts/unpack.js` is the other half.

The bytes are a 32-bit length, that much JSON, and then all numeric arrays, gzipped and written as base64. So no name
from the data is ever part of the page's markup. Names are values, never keys, of the JSON.
"""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_INTEGERS = (np.uint8, np.int8, np.int16, np.int32)


def pack(content: Mapping[str, Any]) -> str:
    """Return nested dicts, lists and numeric arrays as one line of base64. Arrays are flattened by rows."""
    arrays = bytearray()

    def set_aside(array: np.ndarray) -> dict[str, Any]:
        array, start = _narrow(array), len(arrays)
        arrays.extend(array.astype(array.dtype.newbyteorder("<")).tobytes())
        return {"dtype": array.dtype.name, "start": start, "end": len(arrays)}

    text = json.dumps(content, default=set_aside, allow_nan=False, separators=(",", ":")).encode()
    packed = gzip.compress(len(text).to_bytes(4, "little") + text + arrays, compresslevel=4, mtime=0)
    return base64.b64encode(packed).decode()


def pack_table(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the columns of a table, ready for `pack`. Text is stored once for each distinct value."""
    return [{"name": str(name), **_column(column)} for name, column in table.items()]


def _column(column: pd.Series) -> dict[str, Any]:
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return {"kind": "flag", "values": column.astype("Float32").to_numpy(np.float32, na_value=np.nan)}
    if pd.api.types.is_numeric_dtype(column):
        return {"kind": "number", "values": column.to_numpy(np.float64, na_value=np.nan)}
    codes, levels = pd.factorize(column.astype(str).fillna(""))
    return {"kind": "text", "values": codes, "levels": levels.tolist()}


def _narrow(array: np.ndarray) -> np.ndarray:
    """Choose the smallest type that keeps whole numbers exact and others to seven digits."""
    known = array[np.isfinite(array)]
    low, high = known.min(initial=0), known.max(initial=0)
    if array.dtype.kind != "f" or (known == np.round(known)).all():
        for integer in _INTEGERS if known.size == array.size else ():
            if np.iinfo(integer).min <= low and high <= np.iinfo(integer).max:
                return array.astype(integer)
        return array.astype(np.float64)
    sizes, single = np.abs(known[known != 0]), np.finfo(np.float32)
    return array.astype(np.float32 if single.tiny <= sizes.min() and sizes.max() <= single.max else np.float64)
