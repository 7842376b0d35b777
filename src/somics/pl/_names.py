"""Features, metaclusters and motifs by name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.genome.symbols import first_match
from somics._core.messages import examples
from somics._resolve.features import gene_identifiers
from somics._results.maps import StoredMetaclusters
from somics._results.motifs import StoredScan

type Names = str | float | Sequence[str] | Sequence[float]


def as_names(names: Names | None) -> list[str]:
    """Return one name or several as a list of text."""
    return [] if names is None else [str(name) for name in np.atleast_1d(np.array(names, dtype=object))]


def symbols_if_present(adata: AnnData, gene_symbols: str | None) -> str | None:
    """Return the column of symbols if this modality has it. A plot takes one name for all, and regions have none."""
    return gene_symbols if gene_symbols in adata.var else None


def find_features(adata: AnnData, names: Sequence[str], gene_symbols: str | None) -> np.ndarray:
    """Return the position in `var` of features given by name, id or symbol, or -1."""
    return first_match(names, gene_identifiers(adata, symbols_if_present(adata, gene_symbols)))


def find_metacluster(stored: dict[str, StoredMetaclusters], name: str) -> tuple[StoredMetaclusters, int]:
    """Return the metaclusters that hold a name, and its code. With one modality, the number on its map will do."""
    if len(stored) == 1 and name.isdecimal():
        (clusters,) = stored.values()
        if int(name) < len(clusters.names):
            return clusters, int(name)
    for clusters in stored.values():
        if name in clusters.names:
            return clusters, clusters.names.get_loc(name)
    found = [(clusters, int(code)) for clusters in stored.values() for code in clusters.codes_of(name)]
    if len(found) == 1:
        return found[0]
    if found:
        raise KeyError(f"{name!r} names several metaclusters: {examples(one.names[code] for one, code in found)}.")
    known = [name for clusters in stored.values() for name in clusters.names]
    raise KeyError(f"No metacluster {name!r}. There are {examples(known)}.")


def strongest(clusters: StoredMetaclusters) -> list[str]:
    """Name the metaclusters, the one whose features have the most signal first."""
    return clusters.describe().sort_values("strength", ascending=False)["metacluster"].tolist()


def motif_labels(scan: StoredScan) -> pd.Series:
    """Return each motif's shortest telling name, by id: its TFs, and its id too where others share them."""
    labels = pd.Series(["::".join(motif.tfs) or motif.name for motif in scan.motifs], scan.ids)
    return labels.mask(labels.duplicated(keep=False), labels + " " + scan.ids)
