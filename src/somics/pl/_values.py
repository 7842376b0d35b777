"""The values of features in cells, as plots need them."""

import numpy as np
import pandas as pd

from somics._core.matrix.encoding import LOG_BASES
from somics._core.som.profiles import at_common_depth
from somics._results.maps import StoredMap


def feature_values(stored: StoredMap, positions: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return cells × features, and whether they are amounts: free of logarithms and, for counts, of depth."""
    matrix, kind = at_common_depth(stored.values)
    values = matrix.columns(positions).to_csr().toarray()
    if base := LOG_BASES.get(stored.values.encoding):
        return np.expm1(values * np.float32(np.log(base))), True
    return values, kind.is_linear


def standardize(table: pd.DataFrame) -> pd.DataFrame:
    """Return each column's z-scores, or zeros if it is constant."""
    return (table - table.mean()) / table.std(ddof=0).where(table.max() > table.min(), np.inf)
