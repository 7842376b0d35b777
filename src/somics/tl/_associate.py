from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from somics._core.messages import examples, logger, warn
from somics._core.parallel import threads
from somics._core.stats.contrasts import ContrastTests, contrast_tests
from somics._core.stats.design import Design
from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.profiles import Profiles, depth_error, without_selection
from somics._resolve.arguments import Data, Mods, PerMod, copied, describe, for_modality, obs_column
from somics._resolve.traits import Covariates, covariate_names, trait_design
from somics._results.associations import association_draft
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import store
from somics.tl._profiles import TOTAL, metacluster_profiles

MAX_FOLD = 2**10


def associate[D: Data](
    data: D,
    trait: str,
    *,
    reference: str | float | None = None,
    covariates: Covariates = None,
    sample_key: str | None = None,
    depth: PerMod[str | None] = TOTAL,
    mod: Mods = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> D | None:
    r"""Test each metacluster against a column of ``obs``.

    The value tested is the metacluster's share of each cell's counts, :math:`y_c = \sum_{f \in m} x_{cf} / \sum_f
    x_{cf}` with log1p undone, whose mean does not depend on sequencing depth. For signed data it is the mean of the
    observed features. The p-value of a contrast in the linear model :math:`y \sim \text{trait} + \text{covariates}`
    is the larger of the pooled and the Welch t-test's, which keeps small groups calibrated.

    Parameters
    ----------
    data
        AnnData or MuData with metaclusters. The layer that the map was trained on is read, in blocks.
    trait
        Groups (categories, text, booleans) or numbers. Cells that lack it are left out.
    reference
        The group that the others are compared with. By default the second of two groups is compared with the first,
        and each of more than two with all the rest.
    covariates
        Columns of ``obs`` to hold fixed.
    sample_key
        The column of replicates. Their means are tested instead of cells; in pairs, if the trait varies within them.
    depth
        What counts are divided by: ``"total"``, the cell's sum, or a column of ``obs``, such as the total before
        features were filtered. None tests the mean of the values as they are, as published.
    mod
        Modalities to test. By default, all that have metaclusters and cells with the trait.
    key
        The map's key.
    n_jobs
        Threads. By default, all cores.
    copy
        Return a copy instead of writing to ``data``.

    Returns
    -------
    The copy, or None. Each modality's ``uns[key]`` holds the tests of this trait beside those of others; read them
    with :func:`somics.get.associations`, and the global change with ``overall=True``.

    Examples
    --------
    >>> som.tl.associate(mdata, "time", reference="0h", sample_key="sample")  # doctest: +SKIP
    >>> som.get.associations(mdata).query("padj < 0.05")  # doctest: +SKIP
    """
    data = copied(data) if copy else data
    clustered = stored_metaclusters(data, key, mod)
    known = {name: one for name, one in clustered.items() if obs_column(data, one.map.adata, trait).notna().any()}
    if mod is None and known and len(known) < len(clustered):
        logger.info("No cell of %s has the trait %r.", examples(clustered.keys() - known.keys()), trait)
        clustered = known

    depths = {name: for_modality(data, depth, name, TOTAL) for name in clustered}
    tables, overall = {}, {}
    with threads(n_jobs):
        for name, clusters in clustered.items():
            if clusters.map.result.params.get("selected_for") == trait:
                warn(f"The features of {describe(name)} were selected for {trait!r}, so testing it again is circular.")
            profiles = metacluster_profiles(data, clusters, depths[name])
            design = trait_design(
                data,
                clusters.map.adata,
                trait,
                covariates=covariates,
                sample_key=sample_key,
                reference=reference,
                usable=profiles.coverage > 0,
            )
            tables[name], overall[name] = _test(design, profiles, clusters)
    for family in (tables, overall):
        adjusted = pd.concat(family)[["pval"]].apply(benjamini_hochberg)
        for name, table in family.items():
            table["padj"] = adjusted.loc[name, "pval"]

    params = {
        "trait": trait,
        "reference": None if reference is None else str(reference),
        "covariates": covariate_names(covariates),
        "sample_key": sample_key,
    }
    drafts = [
        association_draft(clusters, params | {"depth": depths[name]}, tables[name], overall[name])
        for name, clusters in clustered.items()
    ]
    store(data, drafts)
    return data if copy else None


def _test(design: Design, profiles: Profiles, clusters: StoredMetaclusters) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of the metaclusters, and those of the global change."""
    test = partial(contrast_tests, design, coverage=profiles.coverage, unit_noise=profiles.unit_noise)
    if (basis := clusters.map.basis) is None:
        tests = test(profiles.values, depth_error=np.zeros(len(clusters.names)))
    else:
        n_features, strength = clusters.describe()[["n_features", "strength"]].to_numpy().T
        error = depth_error(profiles, basis, n_features * (1 - strength))
        tests = test(profiles.values, depth_error=error)
        # Only for noise: in weak data, strength is low also where held-out cells confirm the effect.
        unselected = test(without_selection(profiles, basis, np.where(clusters.noise, strength, 1)), depth_error=error)
        confirmed = np.where(unselected.difference * tests.difference > 0, unselected.pval, 1)
        tests = replace(tests, pval=np.maximum(tests.pval, confirmed))
    overall = contrast_tests(design, profiles.overall[:, None], profiles.coverage, np.zeros(1), np.zeros(1))
    return _table(tests, design, profiles), _table(overall, design, profiles).drop(columns="metacluster")


def _table(tests: ContrastTests, design: Design, profiles: Profiles) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product([range(tests.pval.shape[1]), design.groups], names=["metacluster", "group"])
    table = rows.to_frame(index=False)
    for column in ("effect", "baseline", "difference", "pval"):
        table[column] = getattr(tests, column).T.ravel()
    if profiles.ratio_scale:
        table.insert(5, "log2_fold_change", _log2_fold(table["baseline"], table["baseline"] + table["difference"]))
    return table


def _log2_fold(before: pd.Series, after: pd.Series) -> pd.Series:
    floor = np.maximum(np.maximum(before, after) / MAX_FOLD, np.finfo(float).tiny)  # a fitted mean can be 0 or less
    return np.log2(np.maximum(after, floor) / np.maximum(before, floor))
