"""Grouping units into metaclusters."""

from dataclasses import replace

import numpy as np

from somics._core.messages import check_choice, warn
from somics._core.parallel import threads
from somics._core.som.consensus import consensus_metaclusters
from somics._core.som.cross_fit import cell_folds, cross_fit, is_reproduced, whitened_for_cross_fit
from somics._core.som.diagnostics import is_noise, mean_strength
from somics._core.som.metaclusters import CRITERIA, Metaclusters, candidate_sizes, find_metaclusters
from somics._core.som.profiles import metacluster_scores
from somics._core.som.space import FEW_SAMPLES, Space, feature_space
from somics._resolve.arguments import Data, Mods, PerMod, Seed, copied, describe, picker, representation
from somics._results.map_drafts import metacluster_draft
from somics._results.maps import StoredMap, stored_maps
from somics._store.calls import recorded
from somics._store.results import Draft, store


@recorded
def metacluster(
    data: Data,
    *,
    n_clusters: PerMod[int | range | None] = None,
    criterion: PerMod[str] = "aic",
    dimensionality: PerMod[int | str | None] = None,
    consensus: PerMod[bool] = False,
    mod: Mods = None,
    key: str = "som",
    rng: Seed = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    r"""Group the units of each map into metaclusters, each in one piece on the lattice.

    The number of metaclusters :math:`k` is the one with the lowest

    .. math:: \mathrm{AIC} = r \sum_k n_k \log\left(1 + \frac{S_k}{n_k V}\right) + 4 k d,

    where :math:`n_k` is a metacluster's size, :math:`S_k` its sum of squares, :math:`V` the variance of the whole map,
    :math:`r` its rank and :math:`d` the dimensionality. A failed diagnostic gives a warning that says what to change.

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
    consensus
        Group the features themselves, by the :doc:`consensus </methods/maps>` of many runs of k-means. The result is
        the same for any seed of the map and changes less with the cells, but it takes longer, and a feature may be in
        another metacluster than its unit. It needs the denoised metric.
    mod
        The modalities; by default all that have a map. The four arguments above also take a dict by modality.
    key
        The key of the maps, written ``som`` below.
    rng
        Not needed, and warned about: the metaclusters of a map do not depend on chance.
    n_jobs
        The number of threads; by default all usable cores.
    copy
        Whether to return a copy instead of writing to `data`.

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
    """
    if rng is not None:
        warn(
            "`rng` has no effect, as metaclusters do not depend on chance. For another map, pass it to `som.tl.train`."
        )
    drafts = []
    with threads(n_jobs):
        for name, stored in stored_maps(data, key, mod).items():
            pick = picker(data, name)
            score = pick(criterion, "aic")
            n_dims = pick(dimensionality)
            check_choice("criterion", score, CRITERIA)
            if n_dims not in (None, "somatic") and not (isinstance(n_dims, int | np.integer) and n_dims > 0):
                raise ValueError(f"dimensionality must be None, 'somatic' or a positive integer, not {n_dims!r}.")
            density = stored.density
            sizes = candidate_sizes(pick(n_clusters), len(density), int(density.sum()))
            if pick(consensus, False):
                space = _present_space(data, stored)
                found = consensus_metaclusters(
                    space, stored.lattice, stored.units, sizes, criterion=score, dimensionality=n_dims
                )
            else:
                found = find_metaclusters(
                    stored.codebook,
                    density,
                    stored.lattice,
                    sizes,
                    criterion=score,
                    dimensionality=n_dims,
                    basis=stored.basis,
                )
            drafts.append(
                describe_metaclusters(stored, found, {"criterion": score, "consensus": found.of_feature is not None})
            )
            for advice in filter(None, drafts[-1].content["diagnostics"]["advice"]):
                warn(f"In {describe(name)}: {advice}")
    data = copied(data) if copy else data
    store(data, drafts)
    return data if copy else None


def _present_space(data: Data, stored: StoredMap) -> Space:
    """Place the map's features as training did, since their coordinates are not stored."""
    if stored.basis is None:
        raise ValueError(
            f"consensus=True needs a map with the denoised metric and over {FEW_SAMPLES} cells, "
            f"which that of {describe(stored.mod)} is not."
        )
    use_rep = stored.result.params["use_rep"]
    cells = None if use_rep is None else representation(data, stored.adata, use_rep)
    on_map = stored.units >= 0
    values = stored.training_values.columns(on_map)
    space = feature_space(values.matrix, "denoised", cells, values.summary)
    has_point = on_map.copy()
    has_point[on_map] = space.on_map
    return replace(space, on_map=has_point)


def describe_metaclusters(stored: StoredMap, found: Metaclusters, params: dict[str, str | bool]) -> Draft:
    """Score the cells, and flag the metaclusters of noise."""
    stored.warn_if_changed()
    codes = found.of_features(stored.units)
    strength = mean_strength(stored.features["strength"].to_numpy(), codes, found.n_clusters)
    noise = is_noise(strength, stored.result["n_signal_components"])
    if stored.basis is not None and stored.result.params["use_rep"] is not None:
        # On given components, even noise has patterns that look like biology. Only held-out cells tell them apart.
        whitened = whitened_for_cross_fit(stored.training_values)
        folds = cell_folds(stored.adata.n_obs)
        held_out = cross_fit(whitened, stored.basis, codes, found.n_clusters, folds, own_basis=stored.has_own_basis)
        noise |= ~is_reproduced(whitened, stored.basis, held_out)
    scores = metacluster_scores(stored.values.matrix, codes, found.n_clusters, stored.values.summary.kind)
    return metacluster_draft(stored, found, params, strength=strength, noise=noise, scores=scores)
