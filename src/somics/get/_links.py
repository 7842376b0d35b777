import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.parallel import threads
from somics._core.stats.correlation import pair_correlations
from somics._resolve.arguments import cell_positions, describe
from somics._results.associations import ALPHA, MIN_EFFECT, associated, tested_traits
from somics._results.links import StoredLinks, stored_links
from somics._store.results import MissingStepError

_MIN_SHARED_CELLS = 3


def links(
    mdata: MuData,
    *,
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
    source_mod, target_mod
        Only the links from or to this modality.
    correlation
        Whether to correlate the two ends of each link, which reads both matrices once.
    key
        The key of the maps.
    n_jobs
        Threads; all usable cores by default.

    Returns
    -------
    A row per link:

    ``source``, ``target``
        The region and the gene, as in ``var_names``.
    ``distance``
        The region's midpoint − the TSS, positive downstream. Missing for pairs that were given without one.
    ``linked_metacluster``
        Such as ``atac_7|rna_3``.
    ``source_mod``, ``target_mod``
        The modalities.
    ``correlation``
        Only where the modalities share cells: Pearson's r of the values that the maps were trained on, or 0 if either
        is constant. Raw counts also correlate through sequencing depth.
    """
    tables = []
    for stored in stored_links(mdata, key, source_mod, target_mod):
        pairs = stored.pairs
        table = pd.DataFrame(
            {
                "source": stored.source.map.adata.var_names[pairs["source"]],
                "target": stored.target.map.adata.var_names[pairs["target"]],
                "distance": pairs["distance"],
                "linked_metacluster": stored.names[pairs["linked"]],
                **stored.label,
            }
        )
        with threads(n_jobs):
            tables.append(_with_correlation(table, stored) if correlation else table)
    return pd.concat(tables, ignore_index=True)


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
        A metacluster is associated if a contrast has ``padj < alpha`` and ``abs(effect) >= min_effect``.
    source_mod, target_mod
        Only the links from or to this modality.
    key
        The key of the maps.

    Returns
    -------
    A row per linked metacluster that has links:

    ``linked_metacluster``, ``source_metacluster``, ``target_metacluster``
        Such as ``atac_7|rna_3``, ``atac_7`` and ``rna_3``.
    ``n_links``, ``n_sources``, ``n_targets``
        Its links, and the distinct regions and genes in them.
    ``noise``
        Whether the target metacluster holds mostly features without signal.
    ``dynamic``
        Whether both metaclusters are associated with the trait, and neither is noise. Missing if no trait has been
        tested in both.
    ``source_mod``, ``target_mod``
        The modalities.
    """
    tables = []
    for stored in stored_links(mdata, key, source_mod, target_mod):
        members = stored.pairs.groupby("linked")
        table = pd.DataFrame(
            {
                "linked_metacluster": stored.names,
                "source_metacluster": stored.source.names[stored.source_codes],
                "target_metacluster": stored.target.names[stored.target_codes],
            }
        )
        dynamic = _dynamic(mdata, stored, table, trait, alpha, min_effect)
        sizes = members.agg(
            n_links=("source", "size"), n_sources=("source", "nunique"), n_targets=("target", "nunique")
        )
        flags = pd.DataFrame({"noise": stored.noise, "dynamic": dynamic, **stored.label})
        tables.append(table.join(sizes, how="inner").join(flags))
    return pd.concat(tables, ignore_index=True)


def _with_correlation(table: pd.DataFrame, stored: StoredLinks) -> pd.DataFrame:
    source, target = stored.source.map, stored.target.map
    if source.adata.obs_names.isin(target.adata.obs_names).sum() < _MIN_SHARED_CELLS:
        return table
    if table.empty:
        return table.assign(correlation=0.0)
    cells = cell_positions(source.adata.obs_names, target.adata.obs_names)
    sources, targets = stored.pairs[["source", "target"]].to_numpy().T
    return table.assign(correlation=pair_correlations(source.matrix(), target.matrix(), sources, targets, cells))


def _dynamic(
    mdata: MuData, stored: StoredLinks, table: pd.DataFrame, trait: str | None, alpha: float, min_effect: float
) -> np.ndarray | pd.arrays.BooleanArray:
    key = stored.result.key
    tested = {mod: set(tested_traits(mdata, key, mod)) for mod in stored.label.values()}
    if trait is not None and (lacking := [mod for mod, traits in tested.items() if trait not in traits]):
        raise MissingStepError(f"{trait!r} was not tested in {describe(lacking[0])}. Run `som.tl.associate` first.")
    traits = {trait} if trait is not None else set.intersection(*tested.values())
    if not traits:
        return pd.array([pd.NA] * len(table), dtype="boolean")
    sides = table[["source_metacluster", "target_metacluster"]]
    by_trait = [sides.isin(associated(mdata, key, name, alpha, min_effect)).all(axis=1) for name in traits]
    # Noise features are grouped by how their noise leans, which then passes for a response to the trait.
    return np.any(by_trait, axis=0) & ~stored.noise & ~stored.source.noise[stored.source_codes]
