"""The values of features in cells, as plots need them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from somics._core.matrix.encoding import LOG_BASES, at_common_depth
from somics._results.maps import StoredMap


class FeatureValues(NamedTuple):
    """Cells × features, free of logarithms and, for counts, of depth."""

    values: np.ndarray
    are_amounts: bool  # as counts are, and rates or signed values are not


def feature_values(stored: StoredMap, positions: np.ndarray) -> FeatureValues:
    """Read some features of a map's modality."""
    matrix, kind = at_common_depth(stored.values)
    values = matrix.columns(positions).to_csr().toarray()
    if base := LOG_BASES.get(stored.values.encoding):
        return FeatureValues(np.expm1(values * np.float32(np.log(base))), are_amounts=True)
    return FeatureValues(values, are_amounts=kind.is_linear)


def standardize(table: pd.DataFrame) -> pd.DataFrame:
    """Return each column's z-scores, or zeros if it is constant."""
    varies = table.max() > table.min()
    return (table - table.mean()) / table.std(ddof=0).where(varies, np.inf)
