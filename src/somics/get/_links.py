from collections.abc import Iterator

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.genome.link_scores import scores_in_group
from somics._core.genome.names import is_among
from somics._core.messages import MissingStepError
from somics._core.parallel import threads
from somics._core.stats.correlation import pair_correlations
from somics._core.stats.specificity import group_signal
from somics._resolve.arguments import cell_positions, describe
from somics._resolve.cell_groups import Group, cells_of_group
from somics._resolve.docs import shared_docs
from somics._results.associations import ALPHA, MIN_EFFECT, association_table, called_effects, tested_traits
from somics._results.links import FeatureLinks, StoredLinks, feature_links, stored_links

_MIN_SHARED_CELLS = 3


@shared_docs
def links(
    mdata: MuData,
    *,
    trait: str | None = None,
    group: Group | None = None,
    linked_only: bool = False,
    source_mod: str | None = None,
    target_mod: str | None = None,
    correlation: bool = True,
    key: str = "som",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the links that :func:`~somics.tl.link` made, for the features that are still there.

    Parameters
    ----------
    mdata
        Linked data.
    trait, group
        An ``obs`` column and one of its groups: score the links for those cells, by how much more open each region is
        in them than in all cells. The trait need not have been tested.
    linked_only
        Only the links that make up the linked metaclusters: by default, each region's best.
    source_mod, target_mod
        Only the links from or to this modality.
    correlation
        Whether to correlate the two ends of each link, which reads both matrices three times.
    key
        The key of the maps, or of the tensor that was linked.
    n_jobs
        $n_jobs

    Returns
    -------
    A row per link:

    ``source``, ``target``
        The region and the gene, as in ``var_names``.
    ``distance``
        The region's midpoint − the TSS, positive downstream. Missing for pairs that were given without one.
    ``score``
        How likely the region is to regulate the gene, from 0 to 1. Pairs that were given keep their scores, or have 1.
    ``linked_metacluster``
        Such as ``atac_7|rna_3``. Missing for a link that is in none, and without maps.
    ``source_mod``, ``target_mod``
        The modalities.
    ``correlation``
        Only where the modalities share cells: Pearson's r over all of them, with the cells' depths in both modalities
        regressed out; 0 if either end is constant.

    See Also
    --------
    somics.tl.link, somics.pl.locus, somics.io.write_links

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> best = som.get.links(mdata, trait="time", group="20h").nlargest(10, "score")
    """
    chosen = chosen_links(
        mdata, trait=trait, group=group, linked_only=linked_only, source_mod=source_mod, target_mod=target_mod, key=key
    )
    tables = []
    with threads(n_jobs):
        for stored, pairs in chosen:
            table = stored.named(pairs)
            tables.append(_with_correlation(table, stored, pairs) if correlation else table)
    return pd.concat(tables, ignore_index=True)


def chosen_links(
    mdata: MuData,
    *,
    trait: str | None = None,
    group: Group | None = None,
    linked_only: bool = False,
    source_mod: str | None = None,
    target_mod: str | None = None,
    key: str = "som",
) -> Iterator[tuple[FeatureLinks, pd.DataFrame]]:
    """Yield what `links` returns for each pair of modalities, with positions for names."""
    if trait is not None and group is None:
        raise ValueError(f"trait={trait!r} needs `group=`, the cells to score the links for.")
    for stored in feature_links(mdata, key, source_mod, target_mod):
        pairs = stored.pairs if linked_only else stored.candidates
        yield stored, pairs if group is None else pairs.assign(score=_in_group(mdata, stored, pairs, trait, group))


@shared_docs
def linked_metaclusters(
    mdata: MuData,
    *,
    trait: str | None = None,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    source_mod: str | None = None,
    target_mod: str | None = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the linked metaclusters, and which of them are dynamic.

    Parameters
    ----------
    mdata
        Linked data.
    trait
        A trait that :func:`~somics.tl.associate` has tested in both modalities. By default, any one such trait.
    alpha, min_effect
        A metacluster changes in a group if the contrast has ``padj < alpha`` and ``abs(effect) >= min_effect``.
    source_mod, target_mod
        Only the links from or to this modality.
    key
        $map_key

    Returns
    -------
    A row per linked metacluster that has links:

    ``linked_metacluster``, ``source_metacluster``, ``target_metacluster``
        Such as ``atac_7|rna_3``, ``atac_7`` and ``rna_3``.
    ``n_links``, ``n_sources``, ``n_targets``
        Its links, and the distinct regions and genes in them.
    ``expected``, ``fold``
        The links that it would have if regions chose their genes' metaclusters at random, and ``n_links`` over that.
    ``noise``
        Whether the target metacluster holds mostly features without signal.
    ``dynamic``
        Whether both metaclusters change in the same groups (the cosine of their effects is past ±0.7), neither is
        noise, and it has at least 5 links. Missing if no trait has been tested in both.
    ``source_mod``, ``target_mod``
        The modalities.

    See Also
    --------
    somics.tl.link, somics.pl.links

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> dynamic = som.get.linked_metaclusters(mdata, trait="time").query("dynamic")
    """
    tables = []
    for stored in stored_links(mdata, key, source_mod, target_mod):
        table = pd.DataFrame(
            {
                "linked_metacluster": stored.names,
                "source_metacluster": stored.source.names[stored.source_codes],
                "target_metacluster": stored.target.names[stored.target_codes],
            }
        )
        dynamic = _dynamic(mdata, stored, trait, alpha, min_effect)
        flags = pd.DataFrame({"noise": stored.noise, "dynamic": dynamic, **stored.label})
        tables.append(table.join(stored.sizes(), how="inner").join(flags))
    return pd.concat(tables, ignore_index=True)


def _in_group(mdata: MuData, stored: FeatureLinks, pairs: pd.DataFrame, trait: str | None, group: Group) -> np.ndarray:
    if not stored.has_modelled_scores:
        raise ValueError("These links have no scores for a group. Run `som.tl.link` with an annotation first.")
    regions = stored.source_end
    signal = group_signal(regions.unscaled.matrix, cells_of_group(mdata, regions.adata, trait, group))
    return scores_in_group(pairs["score"].to_numpy(), signal.enrichment[pairs["source"]])


def _with_correlation(table: pd.DataFrame, stored: FeatureLinks, pairs: pd.DataFrame) -> pd.DataFrame:
    source = stored.source_end
    target = stored.target_end
    if is_among(source.adata.obs_names, target.adata.obs_names).sum() < _MIN_SHARED_CELLS:
        return table
    if table.empty:
        return table.assign(correlation=0.0)
    cells = cell_positions(source.adata.obs_names, target.adata.obs_names)
    sources, targets = pairs[["source", "target"]].to_numpy().T
    return table.assign(correlation=pair_correlations(source.matrix(), target.matrix(), sources, targets, cells))


def _dynamic(
    mdata: MuData, stored: StoredLinks, trait: str | None, alpha: float, min_effect: float
) -> np.ndarray | pd.arrays.BooleanArray:
    key = stored.result.key
    tested = {mod: set(tested_traits(mdata, key, mod)) for mod in stored.label.values()}
    if trait is not None and (lacking := [mod for mod, traits in tested.items() if trait not in traits]):
        raise MissingStepError(f"{trait!r} was not tested in {describe(lacking[0])}. Run `som.tl.associate` first.")
    traits = {trait} if trait is not None else set.intersection(*tested.values())
    if not traits:
        return pd.array([pd.NA] * len(stored.names), dtype="boolean")
    effects = (called_effects(association_table(mdata, key, trait=name), alpha, min_effect) for name in traits)
    return np.any([stored.dynamic(of_trait) for of_trait in effects], axis=0)
