"""The results as the page carries them; `scripts/data/unpack.js` is the other half.

The bytes are a 32-bit length, that much JSON, and then all arrays, gzipped and written as base64. So no name from the
data is ever part of the page's markup. Names are values, never keys, of the JSON.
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
    """Return nested dicts, lists, numeric arrays and indexes of text as one line. Arrays are flattened by rows."""
    arrays = bytearray()
    texts: dict[str, int] = {}  # a region's name is in several tables, but stored once

    def set_aside(array: np.ndarray | pd.Index) -> dict[str, Any]:
        if isinstance(array, pd.Index):
            return {"textCodes": np.array([texts.setdefault(text, len(texts)) for text in array.tolist()], dtype=int)}
        array = _narrow(array.ravel())
        start = len(arrays)
        # All first bytes, then all second bytes, and so on: like bytes compress better.
        planes = array.astype(array.dtype.newbyteorder("<"))[:, None].view(np.uint8).T
        n_zero_planes = int(planes.any(axis=1).argmax())  # rounded numbers start with some
        arrays.extend(planes[n_zero_planes:].tobytes())
        return {"dtype": array.dtype.name, "length": len(array), "start": start, "end": len(arrays)}

    structure = json.dumps(content, default=set_aside, allow_nan=False)
    text = f"[{structure},{json.dumps(list(texts), separators=(',', ':'))}]".encode()
    packed = gzip.compress(len(text).to_bytes(4, "little") + text + arrays, compresslevel=4, mtime=0)
    return base64.b64encode(packed).decode()


def to_three_digits(values: np.ndarray) -> np.ndarray:
    """Round to the digits of half precision, which pack into less than half the room."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.astype(np.float16).astype(np.float64), exponents)


def pack_column(column: pd.Series) -> dict[str, Any]:
    """Return a column of a table, ready for `pack`."""
    if pd.api.types.infer_dtype(column) == "boolean":
        return {"kind": "flag", "values": column.astype("Float32").to_numpy(np.float32, na_value=np.nan)}
    if pd.api.types.is_numeric_dtype(column):
        return {"kind": "number", "values": column.to_numpy(np.float64, na_value=np.nan)}
    codes, levels = pd.factorize(column.astype(str).where(column.notna(), ""))
    return {"kind": "text", "values": codes, "levels": levels}


def _narrow(array: np.ndarray) -> np.ndarray:
    """Keep whole numbers exact and others to seven digits, in as few bytes as that takes."""
    known = array[np.isfinite(array)]
    if array.dtype.kind != "f" or (known == np.round(known)).all():
        for integer in _INTEGERS if known.size == array.size else ():
            if np.iinfo(integer).min <= known.min(initial=0) and known.max(initial=0) <= np.iinfo(integer).max:
                return array.astype(integer)
        return array.astype(np.float64)
    # The digits of single precision with the range of double, which p-values need. The zero bytes are not stored.
    fractions, exponents = np.frexp(array)
    return np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)
