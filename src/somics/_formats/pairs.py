"""Tables of features to link."""

import pandas as pd

from somics._formats.tables import FilePath, read_table

_COLUMNS = {
    "source": ["region", "peak", "cre", "enhancer", "miRNA", "from"],
    "target": ["target gene", "gene", "gene name", "gene symbol", "gene id", "to"],
}


def read_pairs(source: FilePath | pd.DataFrame) -> pd.DataFrame:
    """Return `source`, `target` and, if it is there, `distance`."""
    return read_table(source, _COLUMNS, optional={"distance": []}, headerless=list(_COLUMNS))
