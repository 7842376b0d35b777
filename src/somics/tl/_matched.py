"""The matched test on groups of regions, as motifs and region sets share it."""

import numpy as np
import scipy.sparse as sp

from somics._core.messages import warn
from somics._core.stats.calls import adjust, adjust_children
from somics._core.stats.matched import MatchedModel
from somics._resolve.arguments import describe
from somics._results.enrichment import Level
from somics._results.groups import Groups


def check_alpha(alpha: float) -> None:
    """Refuse a level of significance that is not a probability."""
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha must be above 0 and at most 1, not {alpha!r}.")


def background_regions(groups: Groups, usable: np.ndarray | bool = True) -> np.ndarray:
    """Return the positions in `var` of the usable regions that could have been chosen."""
    return np.flatnonzero((groups.parents or groups).universe & usable)


def tested_groups(groups: Groups, regions: np.ndarray, include_noise: bool) -> tuple[np.ndarray, sp.csr_array]:
    """Return the codes of the groups that hold any of `regions`, and those groups × `regions`."""
    members = groups.members[:, regions]
    filled = np.diff(members.indptr) > 0
    codes = np.flatnonzero(filled & (include_noise | ~groups.noise))
    if not filled.any():
        raise ValueError(
            f"Every {groups.groupby!r} group of {describe(groups.mod)} is empty, or none of it was scanned."
        )
    if not len(codes):
        warn(f"Every {groups.groupby!r} group of {describe(groups.mod)} is noise; `include_noise=True` tests noise.")
    return codes, members[codes]


def matched_levels(
    groups: Groups, regions: np.ndarray, model: MatchedModel, *, alpha: float, include_noise: bool
) -> list[Level]:
    """Test groups, after their parents if they have any. The rows of `model` are `regions`."""
    codes, members = tested_groups(groups, regions, include_noise)
    tests = model.test(members)
    if groups.parents is None or groups.parent_codes is None:
        above = []
        padj = adjust(tests)
    else:
        above = matched_levels(groups.parents, regions, model, alpha=alpha, include_noise=include_noise)
        parent_padj = np.ones((len(groups.parents.names), tests.pval.shape[1]))  # noise is not tested
        parent_padj[above[-1].codes] = above[-1].padj
        padj = adjust_children(tests, parent_padj[groups.parent_codes[codes]], alpha)
    return [*above, Level(groups.groupby, groups.names[codes], codes, tests, padj, padj < alpha)]
