"""Which TFs drive which cells.

    score = the effect on the motif's activity · the support of the TF's mRNA

A motif is tested twice: its activity must differ between the cells, and by more than that of random sets of regions
does. The mRNA's support lies between a floor and 1, so it orders TFs but vetoes none: a TF may be switched on as a
protein while its mRNA falls.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit, stdtr

from somics._core.matrix import Values
from somics._core.matrix.normalize import scale_cells
from somics._core.matrix.sets import FeatureSets
from somics._core.motifs.families import family_heads
from somics._core.network.activity import batch_size, motif_activity, region_bins
from somics._core.parallel import progress, slices
from somics._core.stats.design import Design
from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.trait_tests import trait_tests

CONTRAST = ["within", "group"]
_RISE_FDR = 0.05
_N_CONTROLS = 64
_CONTROL_SHARE = 0.04  # of the regions, about that of a motif
_LEAST_SUPPORT = 0.1  # of a TF without any mRNA
_LEAST_FOLD_SUPPORT = 0.25  # of one whose mRNA falls
_HALF_LEVEL = 0.5  # the expression that gives half of the support, relative to the median TF
_HALF_FOLD = 2  # and the log2 fold change that does


def motif_tests(
    designs: Sequence[Design], reads: Values, sites: sp.csr_matrix, gc: np.ndarray, length: np.ndarray
) -> pd.DataFrame:
    """Return `motif`, `within`, `group`, `effect`, `pval` and `padj` of the motifs that have sites."""
    n_motifs = sites.shape[1]
    bins = region_bins(reads, gc, length)
    controls = _random_sets(bins >= 0)
    sizes = []

    def activity(batch: slice) -> np.ndarray:
        sets = FeatureSets.of(sites, controls, chosen=batch)
        sizes.append(sets.sizes)
        return motif_activity(reads, sets, bins)

    batches = slices(n_motifs + _N_CONTROLS, batch_size(reads.matrix.shape[0]))
    tests = _tests_in_batches(designs, map(activity, progress(batches, "Testing motifs")))
    is_control = tests["column"] >= n_motifs
    has_sites = np.concatenate(sizes)[tests["column"]] > 0

    # Any set of regions holds some that differ between the groups, and with enough cells that is significant.
    squares = tests["difference"].where(is_control) ** 2
    control_sd = np.sqrt(squares.groupby([tests[name] for name in CONTRAST]).transform("mean"))
    t = (tests["difference"] / control_sd).abs().fillna(0)
    among_regions = 2 * stdtr(_N_CONTROLS, -t)
    tests = tests.assign(pval=np.maximum(tests["pval"], among_regions))[has_sites & ~is_control]
    tests = tests.assign(motif=tests["column"], padj=benjamini_hochberg(tests["pval"]))
    return tests[["motif", *CONTRAST, "effect", "pval", "padj"]]


def _random_sets(usable: np.ndarray) -> sp.csr_array:
    """Return regions × controls, the same in every run."""
    rng = np.random.default_rng(0)
    regions = np.flatnonzero(usable)
    size = math.ceil(_CONTROL_SHARE * len(regions))
    members = np.concatenate([rng.choice(regions, size, replace=False) for _ in range(_N_CONTROLS)])
    indptr = size * np.arange(_N_CONTROLS + 1)
    return sp.csc_array((np.ones(len(members)), members, indptr), shape=(len(usable), _N_CONTROLS)).tocsr()


def expression_support(designs: Sequence[Design], reads: Values, tfs: np.ndarray) -> pd.DataFrame:
    """Return `gene`, `within`, `group`, `expression`, `log2_fold_change` and `support` of some genes.

    `expression` is the group's mean at the median depth. Without designs, it is that of all cells, in one row a gene.
    """
    normalized = reads.matrix.transform(scale_cells, per_cell=[reads.summary.depth_scale()])
    values = normalized.columns(tfs).to_csr().tocsc()
    overall = values.sum(axis=0, dtype=np.float64) / values.shape[0]
    typical = np.median(overall[overall > 0]) if overall.any() else 1
    if designs:
        batches = slices(len(tfs), batch_size(values.shape[0]))
        tests = _tests_in_batches(designs, (values[:, batch].toarray() for batch in batches))
        table = tests[CONTRAST].assign(gene=tfs[tests["column"]])
        before = tests["baseline"].clip(lower=0)
        level = (tests["baseline"] + tests["difference"]).clip(lower=0)
    else:
        table = pd.DataFrame({"gene": tfs})
        level = pd.Series(overall)
        before = level
    pseudocount = typical / 4
    fold_change = np.log2((level + pseudocount) / (before + pseudocount))
    is_expressed = level / (level + _HALF_LEVEL * typical)
    is_specific = _LEAST_FOLD_SUPPORT + (1 - _LEAST_FOLD_SUPPORT) * expit(fold_change - _HALF_FOLD)
    support = _LEAST_SUPPORT + (1 - _LEAST_SUPPORT) * is_expressed * is_specific
    return table.assign(expression=level, log2_fold_change=fold_change, support=support)


def _tests_in_batches(designs: Sequence[Design], batches: Iterable[np.ndarray]) -> pd.DataFrame:
    """Return the `trait_tests` of cells × columns that come a batch at a time, always with `within`."""
    tables = []
    n_columns = 0
    for tests in map(partial(trait_tests, designs), batches):
        tests["column"] += n_columns
        n_columns = tests["column"].max() + 1
        tables.append(tests)
    return _with_strata(pd.concat(tables, ignore_index=True))


def rank_regulators(
    tests: pd.DataFrame, candidates: pd.DataFrame, expression: pd.DataFrame | None, alike: np.ndarray
) -> pd.DataFrame:
    """Return a row per contrast and TF, best first, with its best `motif`, its `score` and its `family`.

    `candidates` pairs each `motif` with a `tf` (a name) and its `gene`, or -1. `alike` is motifs × motifs. A family is
    named after its best member, and the others score 0.
    """
    table = tests.merge(candidates, on="motif")
    # A TF stands for its motif that rises most, or, if none rises significantly, for the one that changes most.
    table["rises"] = (table["effect"] > 0) & (table["padj"] < _RISE_FDR)
    table["size"] = table["effect"].abs()
    table = table.sort_values(["rises", "size"], ascending=False, kind="stable").drop_duplicates([*CONTRAST, "tf"])
    if expression is None:
        table["support"] = 1.0
    else:
        table = table.merge(expression, how="left").fillna({"support": _LEAST_SUPPORT})
    table["score"] = table["effect"] * table["support"]

    resembles = _resemblance(candidates, alike)
    contrasts = tests[CONTRAST].drop_duplicates().itertuples(index=False)
    rows = table.groupby(CONTRAST).indices
    ranked = [_with_families(table.iloc[rows[tuple(contrast)]], resembles) for contrast in contrasts]
    return pd.concat(ranked, ignore_index=True).drop(columns=["rises", "size", "support"])


def _resemblance(candidates: pd.DataFrame, alike: np.ndarray) -> pd.DataFrame:
    """Return TFs × TFs: whether most motifs of the first are like one of the second.

    So TAL1, of whose two motifs one is GATA1::TAL1, is not in GATA1's family.
    """
    code, names = pd.factorize(candidates["tf"])
    shape = (len(names), len(alike))
    motifs_of = sp.csr_array((np.ones(len(code)), (code, candidates["motif"])), shape)
    like_a_motif_of = (motifs_of @ alike > 0).T
    return pd.DataFrame(2 * (motifs_of @ like_a_motif_of) > motifs_of.sum(axis=1)[:, None], names, names)


def _with_families(table: pd.DataFrame, resembles: pd.DataFrame) -> pd.DataFrame:
    """Go down the TFs of one contrast: each joins the first family that it belongs to, or else heads a new one."""
    table = table.sort_values("score", key=np.abs, ascending=False, kind="stable")
    direction = np.sign(table["effect"].to_numpy())
    belongs = resembles.loc[table["tf"], table["tf"]].to_numpy() & (direction[:, None] == direction)
    head = family_heads(belongs)
    is_head = head == np.arange(len(table))
    family = table["tf"].to_numpy()[head]
    table = table.assign(family=family, own_score=table["score"], score=table["score"].where(is_head, 0.0))
    return table.sort_values(["score", "own_score"], ascending=False, kind="stable").drop(columns="own_score")


def _with_strata(tests: pd.DataFrame) -> pd.DataFrame:
    return tests if "within" in tests else tests.assign(within="")
