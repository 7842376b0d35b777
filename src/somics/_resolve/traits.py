"""From the names of `obs` columns to the design of a test, or to groups to show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from somics._core.stats.design import Design, build_design
from somics._resolve.arguments import Data, obs_column

type Covariates = str | Sequence[str] | None

_MAX_NUMBERS_AS_GROUPS = 12
_N_RANGES = 5


def covariate_names(covariates: Covariates) -> list[str]:
    """Return the `covariates` argument as a list."""
    return [] if covariates is None else [covariates] if isinstance(covariates, str) else list(covariates)


def trait_design(
    data: Data,
    cells_of: Data,
    trait: str,
    *,
    covariates: Covariates = None,
    sample_key: str | None = None,
    reference: object = None,
    usable: np.ndarray | None = None,
) -> Design:
    """Build the design for the cells of a modality, or of `data` itself."""
    columns = {name: obs_column(data, cells_of, name).array for name in covariate_names(covariates)}
    return build_design(
        obs_column(data, cells_of, trait).rename(trait),
        covariates=pd.DataFrame(columns),
        samples=None if sample_key is None else obs_column(data, cells_of, sample_key),
        reference=reference,
        usable=usable,
    )


def is_measurement(column: pd.Series) -> bool:
    """Whether a column holds numbers with too many values for each to be a group."""
    return column.dtype.kind in "iuf" and column.nunique() > _MAX_NUMBERS_AS_GROUPS


def binned(column: pd.Series) -> pd.Series:
    """Return a column to show as groups: measurements are cut into ranges of equal size."""
    if not is_measurement(column):
        return column.astype(str) if column.dtype == object else column
    numbers = column.astype(float)
    return pd.qcut(numbers.where(np.isfinite(numbers)), _N_RANGES, duplicates="drop")
