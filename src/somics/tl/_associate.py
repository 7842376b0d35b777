from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from somics._core.matrix import Encoding, ValueKind
from somics._core.messages import examples, logger, warn
from somics._core.parallel import threads
from somics._core.stats.associations import FeatureGroups, adjust_together, group_tests, overall_tests
from somics._resolve.arguments import Data, Mods, PerMod, as_list, copied, describe, modality_options, obs_column
from somics._resolve.docs import shared_docs
from somics._resolve.traits import Covariates, SampleKey, Trend, trait_model
from somics._resolve.values import AUTO
from somics._results.associations import association_draft
from somics._results.maps import StoredMap, StoredMetaclusters, stored_metaclusters
from somics._store.calls import recorded
from somics._store.results import store

TOTAL = "total"


@recorded
@shared_docs
def associate[D: Data](
    data: D,
    trait: str | Sequence[str],
    *,
    reference: str | float | None = None,
    covariates: Covariates = None,
    sample_key: SampleKey = None,
    within: str | None = None,
    interaction: str | None = None,
    trend: Trend = None,
    depth: PerMod[str | None] = TOTAL,
    values: PerMod[str] = AUTO,
    mod: Mods = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> D | None:
    r"""Test each metacluster against a column of ``obs``.

    The value tested is a metacluster's counts :math:`x` beside those of a reference :math:`r` of other metaclusters
    that the trait leaves alone, :math:`y = x / (x + r)`. Its mean depends neither on sequencing depth nor on what rises
    elsewhere. For signed data it is the mean of the observed features. Contrasts in the linear model :math:`y \sim
    \text{trait} + \text{covariates}` get a t-test. A difference must also hold when the members of the metacluster are
    chosen without the cells that they are measured in (cross-fitting). See :doc:`/methods/traits`.

    Parameters
    ----------
    data
        AnnData or MuData with metaclusters. The layer that the map was trained on is read, in blocks, or the counts
        that the object has kept of it.
    trait
        Groups (categories, text, booleans, integer codes) or numbers. Cells that lack it are left out. ``"rna:leiden"``
        names one modality's column. Each of a list of traits is tested by itself.
    reference
        The group that the others are compared with. By default the second of two groups is compared with the first,
        and each of more than two with all the rest.
    covariates
        Columns of ``obs`` to adjust for.
    sample_key
        The column of replicates. Their means are tested instead of cells; in pairs, where the trait varies within them.
        By default a column with a name such as ``sample``, ``donor`` or ``patient`` is used if the trait goes with it.
        False tests cells.
    within
        Test the trait in each group of this column, such as each cell type.
    interaction
        Test whether the trait's effect changes with this column, such as treatment with time.
    trend
        How numbers in `trait` or `interaction` are fitted: as a ``"linear"`` slope, or as a ``"spline"``, which also
        finds pulses. By default as a slope, unless they are the codes of batches or clusters.
    depth
        What counts are compared with: ``"total"``, the cell's other counts, or a column of ``obs``, such as spike-ins.
        None is as published: it tests the mean of the values as they are, in cells unless `sample_key` names a column.
    values
        The kind of the values, as in :func:`somics.tl.train`. By default what was declared there, or is detected.
    mod
        Modalities to test. By default, all that have metaclusters and cells with the trait.
    key
        $map_key
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. Each modality's ``uns[key]`` holds the latest tests of each trait; read them with
    :func:`somics.get.associations`, and the global change with ``overall=True``.

    See Also
    --------
    somics.get.associations, somics.pl.associations

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.associate(mdata, "time", reference="0h", sample_key="sample")
    >>> som.tl.associate(mdata, "hours", trend="spline")
    >>> called = som.get.associations(mdata).query("padj < 0.05")
    """
    traits = as_list(trait)
    if not traits:
        raise ValueError("Name at least one trait.")
    data = copied(data) if copy else data
    clustered = stored_metaclusters(data, key, mod)
    mods_by_trait = {
        name: _modalities_with(data, clustered, name) if mod is None else list(clustered) for name in traits
    }
    design = {
        "reference": reference,
        "covariates": covariates,
        "within": within,
        "interaction": interaction,
        "trend": trend,
    }

    drafts = []
    with threads(n_jobs):
        measured = {}
        for name in dict.fromkeys(chain(*mods_by_trait.values())):
            options = modality_options(data, name, associate, depth=depth, values=values)
            measured[name] = _Measured.of(data, clustered[name], options.depth, options.values)
        for column, names in mods_by_trait.items():
            tests = [measured[name].test(data, column, sample_key, design) for name in names]
            adjust_together(test.table for test in tests)
            adjust_together(test.overall for test in tests)
            drafts += [association_draft(*test) for test in tests]
    store(data, drafts)
    return data if copy else None


class _Tests(NamedTuple):
    """The tests of one modality and trait."""

    clusters: StoredMetaclusters
    params: dict[str, Any]
    table: pd.DataFrame
    overall: pd.DataFrame


@dataclass(frozen=True)
class _Measured:
    """One modality's metaclusters, measured once for all traits."""

    clusters: StoredMetaclusters
    groups: FeatureGroups
    depth: str | None

    @classmethod
    def of(cls, data: Data, clusters: StoredMetaclusters, depth: str | None, declared: str) -> Self:
        stored = clusters.map
        stored.summary()  # refuses infinities
        stored.warn_if_changed()
        if depth is None and declared != AUTO:
            raise ValueError("depth=None tests the values as they are, so `values=` would have no effect.")
        values = stored.values if depth is None else stored.linear_values(declared)
        groups = FeatureGroups(
            values,
            clusters.of_feature,
            n_groups=len(clusters.names),
            as_means=depth is None or values.summary.kind is ValueKind.SIGNED,
            depth=None if depth is None or depth == TOTAL else _depth_column(data, stored, depth, values.encoding),
            components=stored.components,
        )
        return cls(clusters, groups, depth)

    def test(self, data: Data, trait: str, sample_key: SampleKey, design: dict[str, Any]) -> _Tests:
        stored = self.clusters.map
        if stored.result.params.get("selected_for") == trait:
            warn(
                f"The features of {describe(stored.mod)} were selected for {trait!r}, so testing it again is circular."
            )
        if sample_key is None and self.depth is None:  # as published
            sample_key = False
        usable = self.groups.measured.coverage > 0
        model = trait_model(data, stored.adata, trait, sample_key=sample_key, usable=usable, **design)
        return _Tests(
            self.clusters,
            params=model.params | {"depth": self.depth},
            table=group_tests(model.designs, self.groups, model.samples),
            overall=overall_tests(model.designs, stored.values),
        )


def _depth_column(data: Data, stored: StoredMap, name: str, encoding: Encoding) -> np.ndarray | None:
    column = obs_column(data, stored.adata, name)
    if not pd.api.types.is_numeric_dtype(column):
        raise ValueError(f"depth={name!r} must be a column of numbers.")
    if encoding is not Encoding.COUNTS:
        warn(f"depth={name!r} is not used for {describe(stored.mod)}, whose values are not raw counts.")
        return None
    return column.to_numpy(float, na_value=0)


def _modalities_with(data: Data, clustered: dict[str, StoredMetaclusters], trait: str) -> list[str]:
    """Name the modalities whose cells have the trait, or all if none has, so that the test can say what is wrong."""
    known = [name for name, one in clustered.items() if obs_column(data, one.map.adata, trait).notna().any()]
    if known and len(known) < len(clustered):
        logger.info("No cell of %s has the trait %r.", examples(clustered.keys() - known), trait)
    return known or list(clustered)
