"""A trained map and its metaclusters, read back for the features and cells that are present now."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from somics._core.matrix import Encoding, ValueKind, Values
from somics._core.som.cross_fit import MapComponents
from somics._core.som.feature_groups import WeightedFeatures
from somics._core.som.lattice import Lattice
from somics._core.som.points import Points
from somics._core.som.space import feature_space
from somics._resolve.arguments import Data, Mods, modalities, representation
from somics._results.inputs import StoredInput
from somics._store.results import Result, find, require_by_modality


def weights_key(key: str) -> str:
    """Name the `obsm` entry of a full-rank map: cells × units."""
    return f"X_{key}"


def basis_key(key: str) -> str:
    """Name the `obsm` entry of a low-rank map: cells × components."""
    return f"X_{key}_basis"


def coordinates_key(key: str) -> str:
    """Name the `varm` entry of a low-rank map: features × components."""
    return f"{key}_coordinates"


def metacluster_key(key: str) -> str:
    """Name the `var` column of metaclusters."""
    return f"{key}_metacluster"


def scores_key(key: str) -> str:
    """Name the `obsm` frame of metacluster scores."""
    return f"{key}_scores"


@dataclass(frozen=True)
class StoredMap(StoredInput):
    """One modality's map."""

    @property
    def key(self) -> str:
        """The key that the map is stored under."""
        return self.result.key

    @cached_property
    def lattice(self) -> Lattice:
        """The lattice of units."""
        rows, cols = self.result.params["shape"]
        return Lattice(int(rows), int(cols), self.result.params["topology"])

    @property
    def u_matrix(self) -> np.ndarray:
        """Each unit's mean distance to its neighbours."""
        return np.asarray(self.result["u_matrix"])

    @property
    def history(self) -> pd.DataFrame:
        """`epoch`, `radius` and `quantization_error` during training."""
        return self.result["history"]

    @property
    def errors(self) -> tuple[float, float]:
        """The quantization error and the topographic error."""
        return self.result["quantization_error"], self.result["topographic_error"]

    @property
    def n_signal(self) -> int | None:
        """The number of components above the noise; None where the metric has no model of noise."""
        return self.result.content.get("n_signal_components")

    @property
    def has_little_structure(self) -> bool:
        """Whether few components stand above the noise."""
        return bool(self.result["little_structure"])

    @property
    def has_given_embedding(self) -> bool:
        """Whether the map was trained with `use_rep`."""
        return self.result.params.get("use_rep") is not None

    @property
    def features(self) -> pd.DataFrame:
        """`id`, `unit`, `distance` and `strength` of each feature, in the order of `var`."""
        return self.adata.varm[self.key]

    @property
    def ids(self) -> np.ndarray:
        """Each feature's id, which survives renaming and subsetting."""
        return self.features["id"].to_numpy()

    @property
    def units(self) -> np.ndarray:
        """Each feature's unit, or -1 if it is not on the map."""
        return self.features["unit"].to_numpy()

    @property
    def mask(self) -> np.ndarray:
        """Whether each feature was in the mask. For a map of an earlier release, whether it is on the map."""
        return self.features["in_mask"].to_numpy() if "in_mask" in self.features else self.units >= 0

    @property
    def density(self) -> np.ndarray:
        """The number of present features in each unit."""
        return np.bincount(self.units[self.units >= 0], minlength=self.lattice.n_units)

    def positions(self, ids: np.ndarray) -> np.ndarray:
        """Return where features stand in `var` now, or -1 for those that were removed."""
        highest_id = max(self.ids.max(initial=0), ids.max(initial=0))
        position = np.full(highest_id + 1, -1, dtype=np.int32)
        position[self.ids] = np.arange(len(self.ids))
        return position[ids]

    @property
    def basis(self) -> np.ndarray | None:
        """Cells × components for a low-rank map, else None."""
        return np.asarray(self.adata.obsm[basis_key(self.key)]) if "codebook" in self.result.content else None

    @property
    def has_coordinates(self) -> bool:
        """Whether the features' coordinates were kept. Plain metrics have none, nor have maps of format 1."""
        return coordinates_key(self.key) in self.result.owns["varm"]

    @property
    def weighted_features(self) -> WeightedFeatures:
        """The present features on the map, if it `has_coordinates`."""
        on_map = self.units >= 0
        coordinates: np.ndarray = np.asarray(self.adata.varm[coordinates_key(self.key)])
        return WeightedFeatures.of(coordinates[on_map], self.features["strength"].to_numpy()[on_map])

    def points(self, data: Data) -> tuple[np.ndarray, Points]:
        """Return the positions in `var` of the features on the map, and the features in the space of its metric."""
        positions = np.flatnonzero(self.units >= 0)
        if self.has_coordinates:
            return positions, Points(self.weighted_features.coordinates)
        self.warn_if_changed()
        values = self.training_values.columns(positions)
        space = feature_space(values.matrix, self.result.params["metric"], self.given_embedding(data), values.summary)
        return positions[space.on_map], space.points

    def given_embedding(self, data: Data) -> np.ndarray | None:
        """Return the cells × components that `use_rep` named, if it was given."""
        use_rep = self.result.params.get("use_rep")
        return None if use_rep is None else representation(data, self.adata, use_rep)

    @property
    def codebook(self) -> np.ndarray:
        """Units × components for a low-rank map, else units × cells."""
        if "codebook" in self.result.content:
            return self.result["codebook"]
        return np.asarray(self.adata.obsm[weights_key(self.key)]).T

    @property
    def value_kind(self) -> ValueKind:
        """What the input was when the map was trained."""
        return Encoding(self.result["value_kind"]).kind

    @property
    def training_values(self) -> Values:
        """The present values, in the form that the map is trained on."""
        return self.unscaled if self.result.params.get("metric") == "denoised" else self.values

    @cached_property
    def components(self) -> MapComponents | None:
        """What cross-fitting needs of a low-rank map, else None."""
        if self.basis is None:
            return None
        return MapComponents.of(self.training_values, self.basis, own_basis=self._has_own_basis)

    @property
    def _has_own_basis(self) -> bool:
        """Whether the features had a part in the components, as they have unless another modality lent them."""
        lender, colon, _ = (self.result.params.get("use_rep") or "").partition(":")
        return not colon or lender == self.mod


@dataclass(frozen=True)
class StoredMetaclusters:
    """One modality's metaclusters. A metacluster's code is its position in `names`."""

    map: StoredMap
    result: Result
    others: tuple[AnnData, ...] = ()  # the other modalities, whose metaclusters may have been given the same names

    @property
    def table(self) -> pd.DataFrame:
        """`metacluster`, `n_units`, `n_features`, `strength` and `noise` of each, as they were when it was made."""
        return self.result["table"]

    @property
    def aic(self) -> pd.DataFrame:
        """`k` and `aic` of each number of metaclusters that was tried."""
        return self.result["aic"]

    @property
    def advice(self) -> list[str]:
        """What to change, for each check that failed."""
        return failed_checks(self.result.content)

    @property
    def score_depth(self) -> float | None:
        """The depth that linear values were brought to for the scores."""
        return self.result["depth"]

    @cached_property
    def original_names(self) -> pd.Index:
        """The names that they were made with, such as `rna_3`."""
        return pd.Index(self.table["metacluster"].astype(str), name="metacluster")

    @cached_property
    def given_names(self) -> pd.Index:
        """What `var` calls the features of each, or the original name if it has no one word for them.

        The features tell, and not the order of the categories, which subsetting and sorting change.
        """
        names = self.original_names.to_numpy(dtype=object, copy=True)
        column = self.map.adata.var.get(metacluster_key(self.map.key))
        if column is not None:
            given = pd.Categorical(column)
            codes = self.of_feature
            known = (codes >= 0) & (given.codes >= 0)
            # Metaclusters × categories. A metacluster takes a category's name if all its features are in that one.
            shape = (len(names), len(given.categories) + 1)
            votes = sp.csr_array((np.ones(known.sum()), (codes[known], given.codes[known])), shape=shape)
            is_unanimous = np.diff(votes.indptr) == 1
            names[is_unanimous] = given.categories.astype(str)[votes[is_unanimous].indices]
        return pd.Index(names, dtype=str, name="metacluster")

    @property
    def is_renamed(self) -> np.ndarray:
        """Whether the user gave each a name."""
        return np.asarray(self.given_names != self.original_names)

    @cached_property
    def names(self) -> pd.Index:
        """The present names. One that was given to several metaclusters gets the original too: `glia (rna_3)`."""
        given = self.given_names
        if not self.is_renamed.any():
            return given
        column = metacluster_key(self.map.key)
        elsewhere = [str(name) for other in self.others if column in other.var for name in other.var[column].unique()]
        is_shared = self.is_renamed & (given.duplicated(keep=False) | given.isin(elsewhere))
        return given.where(~is_shared, given + " (" + self.original_names + ")")

    def codes_of(self, name: str) -> np.ndarray:
        """Return the codes of the metaclusters that have this name, or else were given it, or else had it at first."""
        for names in self.names, self.given_names, self.original_names:
            if name in names:
                return np.flatnonzero(names == name)
        return np.array([], dtype=int)

    @property
    def noise(self) -> np.ndarray:
        """Whether each metacluster holds mostly features without signal."""
        return self.table["noise"].to_numpy()

    @property
    def of_unit(self) -> np.ndarray:
        """Each unit's metacluster code."""
        return self.result["unit_metacluster"]

    @property
    def of_feature(self) -> np.ndarray:
        """Each feature's metacluster code, or -1 if it is not on the map."""
        if self.groups_features:
            return self.result["feature_metacluster"][self.map.ids]
        return np.where(self.map.units >= 0, self.of_unit[self.map.units], -1)

    @property
    def groups_features(self) -> bool:
        """Whether the features were grouped themselves, so that one may be in another metacluster than its unit."""
        return "feature_metacluster" in self.result.content

    @property
    def best_first(self) -> np.ndarray:
        """The positions in `var` of the features on the map: the strongest first, and then the nearest to its unit."""
        order = np.lexsort((self.map.features["distance"], -self.map.features["strength"]))
        return order[self.map.units[order] >= 0]

    def describe(self) -> pd.DataFrame:
        """Return `table` with `mod`, plain names, and the number of features that are present now."""
        codes = self.of_feature
        n_features = np.bincount(codes[codes >= 0], minlength=len(self.names))
        table = self.table.reset_index(drop=True).assign(metacluster=self.names, n_features=n_features)
        return table.assign(mod=self.map.mod)[["mod", *table.columns]]

    @property
    def score_kind(self) -> ValueKind:
        """What the input was when the scores were made."""
        return ValueKind(self.result.content.get("score_kind") or self.map.value_kind)

    @property
    def scores(self) -> pd.DataFrame:
        """Cells × metaclusters."""
        scores: pd.DataFrame = self.map.adata.obsm[scores_key(self.map.key)]
        return scores.set_axis(self.names.rename(None), axis=1)


def failed_checks(content: Mapping[str, Any]) -> list[str]:
    """Return the advice of the checks that metaclusters failed, from their result or its draft."""
    checks = content["diagnostics"]
    return checks["advice"][~checks["passed"]].astype(str).tolist()


def stored_maps(data: Data, key: str, mod: Mods = None) -> dict[str, StoredMap]:
    """Return the maps of the chosen modalities; by default, of all that have one."""
    trained = require_by_modality(data, "train", key, mod)
    return {name: StoredMap(modalities(data)[name], result) for name, result in trained.items()}


def stored_metaclusters(data: Data, key: str, mod: Mods = None) -> dict[str, StoredMetaclusters]:
    """Return the metaclusters of the chosen modalities; by default, of all that have them."""
    maps = stored_maps(data, key, mod)
    clustered = require_by_modality(data, "metacluster", key, mod)
    stored = {}
    for name, result in clustered.items():
        others = tuple(adata for other, adata in modalities(data).items() if other != name)
        stored[name] = StoredMetaclusters(maps[name], result, others)
    return stored


def metaclusters_if_any(data: Data, key: str) -> dict[str, StoredMetaclusters]:
    """Return the metaclusters of each modality that has them, which may be none."""
    return stored_metaclusters(data, key) if find(data, "metacluster", key) else {}


def check_gene_symbols(stored: dict[str, StoredMetaclusters], gene_symbols: str | None) -> None:
    """Refuse a column of symbols that none of these modalities has."""
    if gene_symbols is not None and not any(gene_symbols in clusters.map.adata.var for clusters in stored.values()):
        raise KeyError(f"No column {gene_symbols!r} in var for gene_symbols.")
