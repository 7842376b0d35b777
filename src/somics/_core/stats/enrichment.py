"""Groups of regions tested for properties such as motifs: the matched test, the published z-test, and their control."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import ndtr

from somics._core.parallel import progress, thread_map
from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.matched import Enrichment, MatchedModel


@dataclass(frozen=True)
class RegionGroups:
    """The groups of one kind that are tested. Each may be a part of a parent, as linked metaclusters are."""

    kind: str  # "linked", "metacluster", "unit" or a var column
    names: pd.Index
    codes: np.ndarray  # each group's number among all of its kind, of which the empty ones and noise are not tested
    members: sp.csr_array  # groups × background regions
    parents: "RegionGroups | None" = None
    parent_codes: np.ndarray | None = None

    def reordered(self, order: np.ndarray) -> "RegionGroups":
        """Return groups of the same sizes and overlaps, but of other regions."""
        parents = None if self.parents is None else self.parents.reordered(order)
        return replace(self, members=self.members[:, order], parents=parents)


@dataclass(frozen=True)
class Level:
    """The tests of one kind of group, with the names and codes of `RegionGroups`. All matrices are groups × terms."""

    name: str
    groups: pd.Index
    codes: np.ndarray
    tests: Enrichment
    padj: np.ndarray
    significant: np.ndarray


def matched_tests(groups: RegionGroups, *, model: MatchedModel, alpha: float) -> list[Level]:
    """Test the groups against regions of like GC content and length, after their parents if they have any."""
    tests = model.test(groups.members)
    levels = []
    if groups.parents is None:
        padj = adjust(tests)
    else:
        levels = matched_tests(groups.parents, model=model, alpha=alpha)
        of_parents = pd.DataFrame(levels[-1].padj, index=levels[-1].codes)
        parent_padj = of_parents.reindex(groups.parent_codes, fill_value=1).to_numpy()  # noise is not tested
        padj = adjust_children(tests, parent_padj, alpha)
    return [*levels, Level(groups.kind, groups.names, groups.codes, tests, padj, significant=padj < alpha)]


def zscore_tests(
    groups: RegionGroups, *, count_hits: Callable[[sp.csr_array], np.ndarray], alpha: float
) -> list[Level]:
    """Test the groups against each other, as published. `count_hits` turns members into groups × terms."""
    if len(groups.codes) < 2:
        raise ValueError("method='zscore' compares groups with each other, so it needs several. There is one.")
    tests = share_zscores(count_hits(groups.members), size=np.diff(groups.members.indptr))
    return [Level(groups.kind, groups.names, groups.codes, tests, adjust(tests), significant=tests.pval < alpha)]


def random_control(
    test: Callable[[RegionGroups], list[Level]], groups: RegionGroups, real: Level, n_draws: int, seed: int
) -> pd.DataFrame:
    """Count the hits and the calls of the real groups, then of each draw of random ones."""

    def counts(level: Level) -> dict[str, int]:
        return {"n_hits": level.tests.observed.sum(), "n_significant": level.significant.sum()}

    def draw(rng: np.random.Generator) -> dict[str, int]:
        random_groups = groups.reordered(rng.permutation(groups.members.shape[1]))
        return counts(test(random_groups)[-1])

    draws = thread_map(draw, np.random.default_rng(seed).spawn(n_draws))
    return pd.DataFrame([counts(real), *progress(draws, "Random groups", n_draws)])


def share_zscores(observed: np.ndarray, size: np.ndarray) -> Enrichment:
    """Test each group's share of regions with a property against the mean share over groups, one-tailed."""
    shares = observed / size[:, None]
    mean = shares.mean(axis=0)
    spread = shares.std(axis=0, ddof=1)
    zscores = np.divide(shares - mean, spread, out=np.full(shares.shape, -np.inf), where=spread > 1e-12)
    fold = np.divide(shares, mean, out=np.ones(shares.shape), where=mean > 0)
    expected = mean * size[:, None]
    pval = np.maximum(ndtr(-zscores), np.finfo(float).tiny)
    return Enrichment(size, observed, expected, fold, pval)


def adjust(enrichment: Enrichment, among: np.ndarray | bool = True) -> np.ndarray:
    """Adjust the pairs of group and property as one family. Those not `among` it, or that no region has, get 1."""
    tested = among & (enrichment.expected > 0)
    return np.nan_to_num(benjamini_hochberg(np.where(tested, enrichment.pval, np.nan)), nan=1)


def adjust_children(children: Enrichment, parent_padj: np.ndarray, alpha: float) -> np.ndarray:
    """Adjust the tests of small groups, given the adjusted p-values of each one's parent.

    A child is called on its own p-value, by one of two routes that share `alpha` equally: among the few pairs whose
    parent is called, or among all pairs, which finds a child that is too small a part of its parent to show there.
    """
    through_parent = np.maximum(parent_padj, adjust(children, among=2 * parent_padj < alpha))
    return np.minimum(2 * np.minimum(through_parent, adjust(children)), 1)
