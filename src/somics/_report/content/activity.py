"""The activity of motifs and of regulons in each group of cells."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from somics import get
from somics._core.network.activity import batch_size
from somics._core.parallel import slices
from somics._report.content.analysis import Analysis, once
from somics._report.content.groupings import Grouping, groupings
from somics._results.network import stored_networks


@once
def describe_activity(analysis: Analysis, columns: list[str]) -> list[dict[str, Any]]:
    """Return the `profiles` of each scan's motifs and of each network's regulons, or else `whyNone`."""
    data = analysis.data
    activity = partial(get.activity, data, key=analysis.key, n_jobs=analysis.n_jobs)
    described = []
    for mod, scan in analysis.scans.items():
        of_motifs = partial(activity, kind="motif", mod=mod or None, layer=_layer(analysis, mod))
        profiles = _profiles(of_motifs, scan.ids.tolist(), groupings(data, scan.adata, columns))
        described.append({"kind": "motif", "mod": mod, **profiles})
    for network in stored_networks(data, analysis.key) if analysis.has("network") else []:
        genes = network.genes
        tfs = genes.adata.var_names[np.unique(network.edges["tf"])].tolist()
        of_regulons = partial(activity, kind="regulon", mod=network.scan.mod)
        profiles = _profiles(of_regulons, tfs, groupings(data, genes.adata, columns))
        described.append({"kind": "regulon", "mod": genes.mod, **profiles})
    return described


def _layer(analysis: Analysis, mod: str) -> str | None:
    """Return the layer that the regulators or else the map of a modality were made from."""
    ranked = [result for result in analysis.results_of("regulators") if result.label["mod"] == mod]
    mapped = [result for result in analysis.results_of("train") if result.holder == mod]
    return next((result.params["layer"] for result in [*ranked, *mapped] if "layer" in result.params), None)


def _profiles(activity: Callable[..., AnnData], names: list[str], by: list[Grouping]) -> dict[str, Any]:
    """Average the cells' activities, for as many `names` at a time as fit into memory."""
    if not names or not by:
        return {"profiles": None, "whyNone": ""}
    found: list[str] = []
    means: dict[str, list[np.ndarray]] = {grouping.name: [] for grouping in by}
    for batch in slices(len(names), batch_size(len(by[0].codes))):
        try:
            zscores = activity(features=names[batch])
        except ValueError as error:  # as for methylation rates, which are no reads
            return {"profiles": None, "whyNone": str(error)}
        found += zscores.var_names.tolist()
        for grouping in by:
            means[grouping.name].append(grouping.means(np.asarray(zscores.X)))
    described = [grouping.describe() | {"means": np.concatenate(means[grouping.name])} for grouping in by]
    profiles = {"label": "mean activity (z-score)", "names": pd.Index(found, dtype=str), "groupings": described}
    return {"profiles": profiles, "whyNone": ""}
