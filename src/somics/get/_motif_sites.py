from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.genome.linking import match_regions
from somics._core.genome.names import is_among
from somics._core.messages import examples
from somics._core.parallel import threads
from somics._resolve.arguments import Data, Mods, as_list
from somics._resolve.features import holds_regions, region_coordinates
from somics._results.groups import feature_groups
from somics._results.motifs import stored_scans


def motif_sites(
    data: Data,
    *,
    motif: str | Iterable[str] | None = None,
    region: str | Iterable[str] | None = None,
    groupby: str | None = None,
    mod: Mods = None,
    key: str = "som",
) -> pd.DataFrame:
    """Return the sites that :func:`somics.tl.scan_motifs` found.

    Parameters
    ----------
    data
        An AnnData or MuData with a scan.
    motif
        Only these motifs, by id, name or TF. A large scan has millions of sites.
    region
        Only these regions, in any spelling; other coordinates take the regions centred in them. This does not change
        q-values.
    groupby
        ``"linked"``, ``"metacluster"``, ``"unit"`` or a ``var`` column. Adds the q-values that FIMO would give on each
        group alone. A site then has a row for each group of its region, and none if its region is in no group.
    mod
        The modalities. By default all that were scanned.
    key
        The key of the map, for `groupby`.

    Returns
    -------
    A row per site, by region, motif and position:

    ``region``, ``motif``
        The name in ``var_names``, and the motif's id.
    ``start``, ``end``, ``strand``
        Genome coordinates, 0-based and half-open, and ``+`` or ``-``. Regions without coordinates start at 0.
    ``score``, ``pval``
        The log-odds in bits, and the chance of at least that score.
    ``group``, ``qval``
        With `groupby`: Benjamini-Hochberg over all windows that were scored for the motif in the group.
    ``mod``
        The modality; empty for an AnnData.

    See Also
    --------
    somics.tl.scan_motifs, somics.pl.motif

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> sites = som.get.motif_sites(mdata, motif="Ikzf1")
    """
    scans = stored_scans(data, mod)
    wanted = None if region is None else _as_in_var_names(region, [scan.adata for scan in scans.values()])
    motifs = motif if motif is None or isinstance(motif, str) else list(motif)
    codes = {name: None if motifs is None else scan.codes(motifs) for name, scan in scans.items()}

    tables = []
    with threads(None):
        if groupby is None:
            for name, scan in scans.items():
                regions = np.flatnonzero(scan.scanned if wanted is None else scan.adata.var_names.isin(wanted))
                tables.append(scan.site_table(scan.sites(codes[name], regions), regions))
        else:
            for groups in feature_groups(data, groupby, mod=mod, key=key, among=scans):
                scan = scans[groups.mod]
                sites, group, qvalues = scan.grouped_sites(groups.members, codes[groups.mod])
                table = scan.site_table(sites, groups.members.indices).assign(group=groups.names[group], qval=qvalues)
                tables.append(table if wanted is None else table[table["region"].isin(wanted)])
    return pd.concat(tables, ignore_index=True)


def _as_in_var_names(region: str | Iterable[str], scanned: list[AnnData]) -> list[str]:
    """Return the names of the regions that are meant, which may be spelled in another way."""
    asked = pd.Index(as_list(region))
    is_name = np.any([is_among(asked, adata.var_names) for adata in scanned], axis=0)
    names = list(asked[is_name])
    others = asked[~is_name]
    found = np.zeros(len(others), dtype=bool)
    for adata in scanned:
        if len(others) and holds_regions(adata):
            matches = match_regions(others, region_coordinates(adata), None)
            found[matches["query"].to_numpy(dtype=int)] = True
            names.extend(adata.var_names[matches["feature"].to_numpy(dtype=int)])
    if not found.all():
        raise KeyError(f"No such region: {examples(others[~found])}.")
    return names
