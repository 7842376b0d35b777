"""From `trait=` and `group=` to the cells that are meant."""

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.messages import examples
from somics._resolve.arguments import Data, obs_column

type Group = str | float | bool


def cells_of_group(data: Data, adata: AnnData, trait: str | None, group: Group) -> np.ndarray:
    """Return a mask of the modality's cells that are in a group. `3`, `3.0` and `"3"` name the same one."""
    if trait is None:
        raise ValueError(f"group={group!r} needs `trait=`, the obs column that holds it.")
    codes, values = pd.factorize(obs_column(data, adata, trait), sort=True)
    names = [_name(value) for value in values]
    if _name(group) not in names:
        raise KeyError(f"No group {group!r} in {trait!r}. There are {examples(names, 20)}.")
    return codes == names.index(_name(group))


def _name(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
