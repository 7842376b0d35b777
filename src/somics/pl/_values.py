"""The values and traits of cells, as plots need them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.genome.symbols import first_match
from somics._core.matrix import ValueKind
from somics._core.messages import examples
from somics._slots.associations import tested_traits
from somics._slots.features import gene_identifiers
from somics._slots.maps import StoredMap, StoredMetaclusters
from somics._slots.motifs import StoredScan
from somics._slots.resolve import Data, has_obs_column
from somics._slots.traits import binned

type Names = str | float | Sequence[str] | Sequence[float]


def as_names(names: Names | None) -> list[str]:
    """Return one name or several as a list of text."""
    return [] if names is None else [str(name) for name in np.atleast_1d(np.array(names, dtype=object))]


def is_continuous(column: pd.Series) -> bool:
    """Whether a column holds numbers, as opposed to groups."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def as_groups(column: pd.Series) -> pd.Categorical:
    """Return a column as groups named by text. Numbers with many values are cut into ranges of equal size."""
    column = binned(column)
    groups = pd.Categorical(column)
    return groups.rename_categories(
        [str(name).removesuffix(".0") if is_continuous(column) else str(name) for name in groups.categories]
    )


def group_label(column: str, group: str) -> str:
    """Name a group where its column is not in sight: a bare number says nothing."""
    return group if any(character.isalpha() for character in group) else f"{column} {group}"


def motif_labels(scan: StoredScan) -> pd.Series:
    """Return each motif's shortest telling name, by id: its factors, and its id too where others share them."""
    labels = pd.Series(["::".join(motif.tfs) or motif.name for motif in scan.motifs], scan.ids)
    return labels.mask(labels.duplicated(keep=False), labels + " " + scan.ids)


def standardize(table: pd.DataFrame) -> pd.DataFrame:
    """Return each column's z-scores, or zeros if it is constant."""
    return (table - table.mean()) / table.std(ddof=0).where(table.max() > table.min(), np.inf)


def check_groups(wanted: Sequence[str], known: Sequence[str] | pd.Index, column: str) -> None:
    """Refuse names that are not groups of a column."""
    if unknown := [name for name in wanted if name not in known]:
        raise KeyError(f"No group {examples(unknown)} in {column!r}. There are {examples(known, 20)}.")


def first_in_obs(data: Data, traits: Iterable[str]) -> str | None:
    """Return the first trait whose column is still there; a modality taken out of its MuData may have lost it."""
    return next((trait for trait in traits if has_obs_column(data, data, trait)), None)


def default_trait(data: Data, key: str, mod: str) -> str | None:
    """Return a trait that the modality's metaclusters were tested against, if there is one."""
    return first_in_obs(data, tested_traits(data, key, mod or None))


def find_features(adata: AnnData, names: Sequence[str], gene_symbols: str | None) -> np.ndarray:
    """Return the position in `var` of features given by name, id or symbol, or -1."""
    return first_match(names, gene_identifiers(adata, gene_symbols if gene_symbols in adata.var else None))


def find_metacluster(stored: dict[str, StoredMetaclusters], name: str) -> tuple[StoredMetaclusters, int]:
    """Return the metaclusters that hold a name, and its code."""
    for clusters in stored.values():
        if name in clusters.names:
            return clusters, clusters.names.get_loc(name)
    known = [name for clusters in stored.values() for name in clusters.names]
    raise KeyError(f"No metacluster {name!r}. There are {examples(known)}.")


def strongest(clusters: StoredMetaclusters) -> list[str]:
    """Name the metaclusters, the one whose features have the most signal first."""
    return clusters.describe().sort_values("strength", ascending=False)["metacluster"].tolist()


def feature_values(stored: StoredMap, positions: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return cells × features, and whether they are amounts: free of logarithms and, for counts, of depth."""
    matrix = stored.matrix()
    summary = matrix.summary()
    values = matrix.columns(positions).to_csr().toarray()
    if summary.kind.is_linear:
        return values * summary.depth_factors()[:, None], True
    return (np.expm1(values), True) if summary.kind is ValueKind.LOG else (values, False)
