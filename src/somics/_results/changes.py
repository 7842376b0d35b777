"""How features change between two groups of cells, as plots and exported graphs show it."""

from typing import NamedTuple

import numpy as np

from somics._core.matrix.encoding import at_common_depth
from somics._core.matrix.moments import Moments
from somics._resolve.arguments import Data, obs_column
from somics._resolve.cell_groups import Group, as_groups, check_groups
from somics._results.maps import StoredMap


class Change(NamedTuple):
    """A value for each feature, and what it means."""

    values: np.ndarray
    quantity: str  # "log2 fold change" or, for signed values, "difference"
    contrast: str


def feature_change(
    data: Data, stored: StoredMap, trait: str, group: Group | None, reference: Group | None
) -> Change | None:
    """Compare a group with a reference or else the rest; by default, the last with the first. None if there is one."""
    cells = as_groups(obs_column(data, stored.adata, trait)).remove_unused_categories()
    known = cells.categories
    check_groups([str(name) for name in (group, reference) if name is not None], known, trait)
    if len(known) < 2:
        return None
    if group is None:
        reference = known[0] if reference is None else reference
        group = known.drop(str(reference))[-1]
    if str(group) == str(reference):
        raise ValueError(f"{group!r} cannot be compared with itself. Name another `reference`.")
    after = cells == str(group)
    before = cells.notna() & ~after if reference is None else cells == str(reference)
    matrix, kind = at_common_depth(stored.values.linear())
    side = np.select([after, before], [0, 1], default=-1)
    means = Moments.of(matrix, side, 2, np.arange(matrix.shape[1])).mean
    new, old = np.nan_to_num(means)
    contrast = f"{trait} {group} vs {'rest' if reference is None else reference}"
    if not kind.is_linear:
        return Change(new - old, "difference", contrast)
    pseudocount = np.maximum(new + old, 1e-12) / 100  # a gene that one group lacks has a finite change
    return Change(np.log2((new + pseudocount) / (old + pseudocount)), "log2 fold change", contrast)
