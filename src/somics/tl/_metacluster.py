"""Grouping features into metaclusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from somics._core.messages import check_choice, warn
from somics._core.parallel import side_by_side, threads
from somics._core.som.criteria import somatic_dimensionality
from somics._core.som.feature_groups import feature_metaclusters
from somics._core.som.metaclusters import CRITERIA, Metaclusters, candidate_sizes, unit_metaclusters
from somics._core.som.space import FEW_SAMPLES
from somics._resolve.arguments import Data, Mods, PerMod, Seed, copied, describe, modality_options
from somics._resolve.docs import shared_docs
from somics._results.map_drafts import metacluster_draft
from somics._results.maps import StoredMap, failed_checks, stored_maps
from somics._store.calls import recorded
from somics._store.results import Draft, store


@recorded
@shared_docs
def metacluster(
    data: Data,
    *,
    n_clusters: PerMod[int | range | None] = None,
    criterion: PerMod[Literal["aic", "somatic"]] = "aic",
    dimensionality: PerMod[int | str | None] = None,
    by: PerMod[Literal["features", "units"] | None] = None,
    mod: Mods = None,
    key: str = "som",
    rng: Seed = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    r"""Group the features of each map into metaclusters, each of which gets one piece of the lattice.

    Features are grouped by k-means on their denoised coordinates, so the seed of the map changes only the picture. The
    number of metaclusters :math:`k` is the one with the lowest

    .. math:: \mathrm{AIC} = 64 r^2 \frac{S}{V} + 4 k d,

    where :math:`S / V` is the share of the variance that is left within metaclusters, :math:`r` the rank and :math:`d`
    the dimensionality. A failed diagnostic gives a warning that says what to change. See :doc:`/methods/maps`.

    Parameters
    ----------
    data
        The result of :func:`~somics.tl.train`.
    n_clusters
        A number, or a range to search. By default from 2 to a third of the units, at most 100.
    criterion
        ``"aic"``, or ``"somatic"`` for SOMatic's own score.
    dimensionality
        A number, or ``"somatic"``: the number of groups of cells in a hierarchical clustering of the weights, cut at
        30 % of its height. By default that for SOMatic's score, else the rank. More gives fewer metaclusters.
    by
        What is grouped. With ``"units"``, as published, each feature follows its unit. With ``"features"``, one near a
        border may be in another metacluster than its unit. That is the default wherever it can be had: with the
        denoised metric and the default criterion.
    mod
        The modalities; by default all that have a map. The four arguments above also take a dict by modality.
    key
        The key of the maps, written ``som`` below.
    rng
        Not needed, and warned about: the metaclusters of a map do not depend on chance.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy`, else None. Each modality gets

    ``var["som_metacluster"]``
        Each feature's metacluster, such as ``rna_3``; missing if it is not on the map. Rename its categories to
        name the metaclusters in later tables and plots.
    ``obsm["som_scores"]``
        Cells × metaclusters: the mean value of the features. Counts are first brought to the median depth.
    ``uns["som"]["steps"]["metacluster"]``
        `unit_metacluster`, the `aic` curve, `diagnostics`, and a `table` with each metacluster's size, mean `strength`
        and whether it is `noise`.

    See Also
    --------
    somics.get.metaclusters, somics.get.features, somics.get.scores, somics.pl.summary

    Examples
    --------
    >>> mdata = som.datasets.simulate()
    >>> som.tl.train(mdata)
    >>> som.tl.metacluster(mdata, n_clusters={"rna": 8})
    >>> mdata["rna"].var["som_metacluster"].nunique()
    8
    """
    if rng is not None:
        warn(
            "`rng` has no effect, as metaclusters do not depend on chance. For another map, pass it to `som.tl.train`."
        )
    data = copied(data) if copy else data
    given = {"n_clusters": n_clusters, "criterion": criterion, "dimensionality": dimensionality, "by": by}
    maps = stored_maps(data, key, mod)
    options = {name: modality_options(data, name, metacluster, **given) for name in maps}
    searches = [_Search.of(stored, **vars(options[name])) for name, stored in maps.items()]
    with threads(n_jobs):
        found = side_by_side([search.run for search in searches])
        drafts = [search.describe(clusters) for search, clusters in zip(searches, found, strict=True)]
    for name, draft in zip(maps, drafts, strict=True):
        for advice in failed_checks(draft.content):
            warn(f"In {describe(name)}: {advice}")
    store(data, drafts)
    return data if copy else None


@dataclass(frozen=True)
class _Search:
    """The search for one modality's metaclusters, with its arguments checked."""

    stored: StoredMap
    sizes: Sequence[int]
    criterion: str
    dimensionality: int | None
    by: str

    @classmethod
    def of(
        cls,
        stored: StoredMap,
        n_clusters: int | range | None,
        criterion: str,
        dimensionality: int | str | None,
        by: str | None,
    ) -> Self:
        check_choice("criterion", criterion, CRITERIA)
        by = _what_to_group(stored, by, criterion)
        n_dims = _dimensionality(stored, dimensionality, criterion)
        sizes = candidate_sizes(n_clusters, len(stored.density), int(stored.density.sum()))
        return cls(stored, sizes, criterion, n_dims, by)

    def run(self) -> Metaclusters:
        stored = self.stored
        if self.by == "features":
            features = stored.weighted_features
            return feature_metaclusters(features, stored.units, stored.lattice, self.sizes, self.dimensionality)
        options: dict[str, Any] = {"criterion": self.criterion, "dimensionality": self.dimensionality}
        return unit_metaclusters(stored.codebook, stored.density, stored.lattice, self.sizes, **options)

    def describe(self, found: Metaclusters) -> Draft:
        if found.n_clusters < self.sizes[0]:
            warn(f"The features of {describe(self.stored.mod)} make only {found.n_clusters} distinct metaclusters.")
        return metacluster_draft(self.stored, found, {"criterion": self.criterion, "by": self.by})


def _what_to_group(stored: StoredMap, by: str | None, criterion: str) -> str:
    can_group_features = stored.has_coordinates and criterion == "aic"
    if by is None:
        return "features" if can_group_features else "units"
    check_choice("by", by, ("features", "units"))
    if by == "features" and not can_group_features:
        raise ValueError(
            f"by='features' needs criterion='aic' and the coordinates that som.tl.train stores for the denoised metric "
            f"and over {FEW_SAMPLES} cells. Use by='units' for {describe(stored.mod)}, or train it again."
        )
    return by


def _dimensionality(stored: StoredMap, dimensionality: int | str | None, criterion: str) -> int | None:
    """Return the number that the penalty uses, or None for the rank."""
    if dimensionality == "somatic" or (dimensionality is None and criterion == "somatic"):
        return somatic_dimensionality(stored.codebook, stored.basis)
    if dimensionality is None:
        return None
    if not isinstance(dimensionality, int | np.integer) or dimensionality < 1:
        raise ValueError(f"dimensionality must be None, 'somatic' or a positive integer, not {dimensionality!r}.")
    return int(dimensionality)
