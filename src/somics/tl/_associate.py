from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from somics._core.matrix import Encoding, ValueKind
from somics._core.messages import examples, logger, warn
from somics._core.parallel import threads
from somics._core.som.cross_fit import HeldOut, cell_folds, cross_fit, whitened_for_cross_fit
from somics._core.stats.associations import FeatureGroups, group_tests, overall_tests
from somics._core.stats.fdr import benjamini_hochberg
from somics._resolve.arguments import Data, Mods, PerMod, copied, describe, for_modality, obs_column
from somics._resolve.traits import Covariates, SampleKey, TraitModel, Trend, trait_model
from somics._resolve.values import AUTO
from somics._results.associations import association_draft
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.calls import recorded
from somics._store.results import store

TOTAL = "total"


@recorded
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
        The map's key.
    n_jobs
        Threads. By default, all cores.
    copy
        Return a copy instead of writing to ``data``.

    Returns
    -------
    The copy, or None. Each modality's ``uns[key]`` holds the latest tests of each trait; read them with
    :func:`somics.get.associations`, and the global change with ``overall=True``.

    Examples
    --------
    >>> som.tl.associate(mdata, "time", reference="0h", sample_key="sample")  # doctest: +SKIP
    >>> som.tl.associate(mdata, "condition", within="cell_type")  # doctest: +SKIP
    >>> som.tl.associate(mdata, "pseudotime", trend="spline")  # doctest: +SKIP
    >>> som.get.associations(mdata).query("padj < 0.05")  # doctest: +SKIP
    """
    traits = [trait] if isinstance(trait, str) else list(dict.fromkeys(trait))
    if not traits:
        raise ValueError("Name at least one trait.")
    data = copied(data) if copy else data
    clustered = stored_metaclusters(data, key, mod)
    chosen = {name: _modalities_with(data, clustered, name) if mod is None else list(clustered) for name in traits}

    drafts = []
    with threads(n_jobs):
        tested = {
            name: _Modality.of(
                data, clusters, for_modality(data, depth, name, TOTAL), for_modality(data, values, name, AUTO)
            )
            for name, clusters in clustered.items()
            if any(name in names for names in chosen.values())
        }
        for trait_name, names in chosen.items():
            params = {}
            tables = {}
            overall = {}
            for name in names:
                modality = tested[name]
                if modality.clusters.map.result.params.get("selected_for") == trait_name:
                    warn(
                        f"The features of {describe(name)} were selected for {trait_name!r}, "
                        "so testing it again is circular."
                    )
                model = trait_model(
                    data,
                    modality.clusters.map.adata,
                    trait_name,
                    reference=reference,
                    covariates=covariates,
                    sample_key=False if sample_key is None and modality.depth is None else sample_key,
                    within=within,
                    interaction=interaction,
                    trend=trend,
                    usable=modality.groups.profiles.coverage > 0,
                )
                params[name] = model.params | {"depth": modality.depth}
                tables[name] = group_tests(model.designs, modality.groups, modality.held_out(model))
                overall[name] = overall_tests(model.designs, modality.clusters.map.values)
            _adjust_together(tables)
            _adjust_together(overall)
            drafts += [association_draft(clustered[name], params[name], tables[name], overall[name]) for name in names]
    store(data, drafts)
    return data if copy else None


@dataclass(frozen=True)
class _Modality:
    """One modality's metaclusters, measured once for all traits."""

    clusters: StoredMetaclusters
    groups: FeatureGroups
    depth: str | None
    _held_out: dict[str | None, HeldOut] = field(default_factory=dict)  # by the column of samples

    @classmethod
    def of(cls, data: Data, clusters: StoredMetaclusters, depth: str | None, declared: str) -> "_Modality":
        stored = clusters.map
        stored.summary()  # refuses infinities
        stored.warn_if_changed()
        if depth is None and declared != AUTO:
            raise ValueError("depth=None tests the values as they are, so `values=` would have no effect.")
        values = stored.values if depth is None else stored.linear_values(declared)
        divisor = None
        if depth is not None and depth != TOTAL:
            column = obs_column(data, stored.adata, depth)
            if not pd.api.types.is_numeric_dtype(column):
                raise ValueError(f"depth={depth!r} must be a column of numbers.")
            if values.encoding is Encoding.COUNTS:
                divisor = column.to_numpy(float, na_value=0)
            else:
                warn(f"depth={depth!r} is not used for {describe(stored.mod)}, whose values are not raw counts.")
        as_levels = depth is None or values.summary.kind is ValueKind.SIGNED
        return cls(clusters, FeatureGroups(values, clusters.of_feature, len(clusters.names), as_levels, divisor), depth)

    def held_out(self, model: TraitModel) -> HeldOut | None:
        """Cross-fit the metaclusters of a map with components, over the units that `model` tests."""
        stored = self.clusters.map
        if stored.basis is None:
            return None
        sample_key = model.params["sample_key"]
        if sample_key not in self._held_out:
            has_replicates = model.samples is not None and np.any(model.samples > 0)
            folds = cell_folds(stored.adata.n_obs, model.samples if has_replicates else None)
            self._held_out[sample_key] = cross_fit(
                whitened_for_cross_fit(stored.training_values),
                stored.basis,
                self.groups.codes,
                self.groups.n_groups,
                folds,
                own_basis=stored.has_own_basis,
                counts=self.groups.values.summary.feature_sum if self.groups.values.summary.kind.is_linear else None,
            )
        return self._held_out[sample_key]


def _modalities_with(data: Data, clustered: dict[str, StoredMetaclusters], trait: str) -> list[str]:
    """Name the modalities whose cells have the trait, or all if none has, so that the test can say what is wrong."""
    known = [name for name, one in clustered.items() if obs_column(data, one.map.adata, trait).notna().any()]
    if known and len(known) < len(clustered):
        logger.info("No cell of %s has the trait %r.", examples(clustered.keys() - known), trait)
    return known or list(clustered)


def _adjust_together(tables: dict[str, pd.DataFrame]) -> None:
    """Add `padj`, with the tests of all modalities as one family."""
    adjusted = benjamini_hochberg(np.concatenate([table["pval"] for table in tables.values()]))
    ends = np.cumsum([len(table) for table in tables.values()])
    for table, part in zip(tables.values(), np.split(adjusted, ends[:-1]), strict=True):
        table["padj"] = part
