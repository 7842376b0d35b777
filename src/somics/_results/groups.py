"""What `groupby` means to the steps that take groups of features."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from somics._core.matrix import indicators
from somics._core.messages import MissingStepError, examples, warn
from somics._core.stats.enrichment import RegionGroups
from somics._core.tensor.factor_ends import factor_ends
from somics._resolve.arguments import DETECTED, LONE, Data, Mods, describe, feature_mask, modalities
from somics._results.links import FeatureLinks, StoredLinks, has_links, stored_links
from somics._results.maps import StoredMap, StoredMetaclusters, stored_maps, stored_metaclusters
from somics._results.tensor import StoredReduction, reduction_with_loadings, selection_behind
from somics._store.results import Result

LINKED = "linked"
METACLUSTER = "metacluster"
UNIT = "unit"


@dataclass(frozen=True, kw_only=True)
class Groups:
    """Groups of one modality's features. For `"linked"` they are the source side; see `target_side`."""

    mod: str
    adata: AnnData
    groupby: str
    names: pd.Index  # text; a unit is named by its number, and the one group of a boolean column is "True"
    members: sp.csr_array  # groups × features, boolean; a group can be empty, and those of links or factors can overlap
    universe: np.ndarray  # per feature: whether it could have been chosen
    noise: np.ndarray  # per group: whether it holds mostly features without signal
    holder: str  # where a result on these groups is stored
    built_on: tuple[Result, ...]
    label: dict[str, str]  # `groupby` and `mod`, and `target_mod` for "linked"
    map: StoredMap | None = None  # the map whose ids identify the features, if the groups rest on one
    parents: "Groups | None" = None  # for "linked": the metaclusters of this side
    parent_codes: np.ndarray | None = None  # for "linked": each group's row in `parents`
    links: StoredLinks | None = None
    n_links: np.ndarray | None = None  # per feature that comes into groups through links: how many it has

    @property
    def sizes(self) -> np.ndarray:
        """The number of features in each group."""
        return np.diff(self.members.indptr)

    def testable(self, include_noise: bool = False) -> "Groups":
        """Return only the groups that have members and, unless asked, are not noise. The universe stays."""
        kept = (self.sizes > 0) & (include_noise | ~self.noise)
        parent_codes = None if self.parent_codes is None else self.parent_codes[kept]
        return replace(
            self, names=self.names[kept], members=self.members[kept], noise=self.noise[kept], parent_codes=parent_codes
        )

    def background(self, usable: np.ndarray | bool = True) -> np.ndarray:
        """Return the positions in `var` of the usable features that could have been chosen."""
        return np.flatnonzero((self.parents or self).universe & usable)

    def among(self, background: np.ndarray, *, include_noise: bool) -> RegionGroups:
        """Return the groups that hold any of the `background` regions and, unless asked, are not noise."""
        members = self.members[:, background]
        has_members = np.diff(members.indptr) > 0
        codes = np.flatnonzero(has_members & (include_noise | ~self.noise))
        every_group = f"Every {self.groupby!r} group of {describe(self.mod)}"
        if not has_members.any():
            raise ValueError(f"{every_group} is empty, or none of it was scanned.")
        if not len(codes):
            warn(f"{every_group} is noise; `include_noise=True` tests noise.")
        groups = RegionGroups(self.groupby, self.names[codes], codes, members[codes])
        if self.parents is None or self.parent_codes is None:
            return groups
        parents = self.parents.among(background, include_noise=include_noise)
        return replace(groups, parents=parents, parent_codes=self.parent_codes[codes])

    def target_side(self) -> "Groups":
        """Return all the linked metaclusters as groups of their targets, which are usually genes."""
        if self.links is None:
            raise ValueError(f"Only linked metaclusters have a target side, not groupby={self.groupby!r}.")
        return linked_groups(self.links, "target")

    def through(self, links: FeatureLinks) -> "Groups":
        """Return the groups of the targets that the members are linked to, each target once."""
        target = links.target_end
        pairs = _incidence(links.pairs["source"], links.pairs["target"], (self.adata.n_vars, target.adata.n_vars))
        return replace(
            self,
            mod=target.mod,
            adata=target.adata,
            map=target if isinstance(target, StoredMap) else None,
            members=self.members @ pairs,
            universe=self.universe @ pairs,
            n_links=self.universe.astype(np.int64) @ pairs,
            holder=LONE,
            built_on=(*self.built_on, links.result),
            label={**self.label, "target_mod": target.mod},
        )


def default_groupby(data: Data, key: str) -> str:
    """Return `"linked"` where there are links, else `"metacluster"`."""
    return LINKED if has_links(data, key) else METACLUSTER


def feature_groups(
    data: Data, groupby: str, *, mod: Mods = None, key: str = "som", among: Collection[str] | None = None
) -> list[Groups]:
    """Return the groups of each modality, or of each linked pair of modalities.

    `groupby` is `"linked"`, `"metacluster"`, `"unit"`, a `var` column or the name of a tensor's loadings. Every
    modality in `mod` must have such groups (for `"linked"`, as the source). By default those that have them are taken,
    from `among` if that is given.
    """
    chosen = [name for name in modalities(data, mod) if among is None or name in among]
    if groupby == LINKED:
        found = [linked_groups(links, "source") for links in stored_links(data, key)]
    elif groupby == METACLUSTER:
        found = [_metaclusters(stored) for stored in stored_metaclusters(data, key, mod).values()]
    elif groupby == UNIT:
        found = [_units(stored) for stored in stored_maps(data, key, mod).values()]
    elif parts := {name: part for name in chosen if (part := reduction_with_loadings(data, name, groupby))}:
        found = [_factor_ends(name, groupby, part) for name, part in parts.items()]
    else:
        columns = {name: _var_column(data, name, groupby) for name in chosen}
        found = [_by_column(data, name, column) for name, column in columns.items() if column is not None]
    found = [groups for groups in found if groups.mod in chosen]
    lacking = [name for name in chosen if name not in {groups.mod for groups in found}]
    if lacking and (mod is not None or not found):
        raise _no_groups(data, lacking[0], groupby)
    return found


def _no_groups(data: Data, mod: str, groupby: str) -> Exception:
    if step := {LINKED: "link", METACLUSTER: "metacluster", UNIT: "train"}.get(groupby):
        return MissingStepError(
            f"There are no {groupby!r} groups of {describe(mod)}. Run `som.tl.{step}` for it first."
        )
    return KeyError(
        f"groupby must be 'linked', 'metacluster', 'unit', a var column or, after `som.tl.tensor`, 'tensor_loadings', "
        f"not {groupby!r}. The columns of {describe(mod)} are {examples(modalities(data)[mod].var.columns)}."
    )


def _incidence(rows: np.ndarray | pd.Series, columns: np.ndarray | pd.Series, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


def _partition(mod: str, adata: AnnData, groupby: str, names: pd.Index, codes: np.ndarray, *built_on: Result) -> Groups:
    members = indicators(codes, len(names)).T.tocsr().astype(bool)
    return Groups(
        mod=mod,
        adata=adata,
        groupby=groupby,
        names=names.astype(str).rename("group"),
        members=members,
        universe=codes >= 0,
        noise=np.zeros(len(names), dtype=bool),
        holder=mod,
        built_on=built_on,
        label={"groupby": groupby, "mod": mod},
    )


def _units(stored: StoredMap) -> Groups:
    names = pd.RangeIndex(stored.lattice.n_units)
    groups = _partition(stored.mod, stored.adata, UNIT, names, stored.units, stored.result)
    return replace(groups, map=stored)


def _metaclusters(stored: StoredMetaclusters) -> Groups:
    groups = _partition(stored.map.mod, stored.map.adata, METACLUSTER, stored.names, stored.of_feature, stored.result)
    return replace(groups, noise=stored.noise, map=stored.map)


def _factor_ends(mod: str, groupby: str, part: StoredReduction) -> Groups:
    loadings = part.factor_loadings()
    names = [f"factor {factor} {end}" for factor in range(loadings.shape[1]) for end in ("up", "down")]
    return Groups(
        mod=mod,
        adata=part.adata,
        groupby=groupby,
        names=pd.Index(names, name="group"),
        members=factor_ends(loadings),
        universe=loadings.any(axis=1),
        noise=np.zeros(len(names), dtype=bool),
        holder=mod,
        built_on=(part.result,),
        label={"groupby": groupby, "mod": mod},
    )


def linked_groups(links: StoredLinks, side: str) -> Groups:
    """Return the linked metaclusters as groups of their `"source"` or their `"target"` features."""
    stored = links.source if side == "source" else links.target
    codes = links.source_codes if side == "source" else links.target_codes
    n_links = np.bincount(links.pairs[side], minlength=stored.map.adata.n_vars)
    members = _incidence(links.pairs["linked"], links.pairs[side], shape=(len(links.names), len(n_links)))
    return Groups(
        mod=stored.map.mod,
        adata=stored.map.adata,
        groupby=LINKED,
        names=links.names.rename("group"),
        members=members,
        universe=n_links > 0,
        n_links=n_links,
        noise=links.noise,
        holder=LONE,
        built_on=(links.result,),
        label={"groupby": LINKED, "mod": links.source.map.mod, "target_mod": links.target.map.mod},
        map=stored.map,
        parents=_metaclusters(stored),
        parent_codes=codes,
        links=links,
    )


def _var_column(data: Data, mod: str, name: str) -> pd.Series | None:
    """Return a modality's column, or its part of the MuData's."""
    adata = modalities(data)[mod]
    if name in adata.var:
        return adata.var[name]
    if name not in data.var or not data.var_names.is_unique:
        return None
    column = data.var[name].reindex(adata.var_names)
    return column if column.notna().any() else None


def _by_column(data: Data, mod: str, column: pd.Series) -> Groups:
    adata = modalities(data)[mod]
    groupby = str(column.name)
    # A new selection rewrites its columns, and must take along what was tested on them.
    selection = selection_behind(data, mod, groupby)
    built_on = [] if selection is None else [selection]
    values = column.astype(object).convert_dtypes()
    if pd.api.types.is_float_dtype(values):
        raise ValueError(f"var[{groupby!r}] holds continuous values. Group by a boolean or categorical column.")
    if not pd.api.types.is_bool_dtype(values):
        labels = pd.Categorical(column if column.dtype == "category" else values).remove_unused_categories()
        groups = _partition(mod, adata, groupby, labels.categories, labels.codes, *built_on)
        tested = _tested(adata, groupby)
        return groups if tested is None else replace(groups, universe=groups.universe | tested)
    selected = values.to_numpy(dtype=bool, na_value=False)
    groups = _partition(mod, adata, groupby, pd.Index([True]), np.where(selected, 0, -1), *built_on)
    universe = values.notna().to_numpy() & _candidates(adata, groupby, selected)
    return replace(groups, universe=universe)


def _tested(adata: AnnData, column: str) -> np.ndarray | None:
    """Return the features that have a p-value, if the column is a selection with its tests beside it."""
    key, _, suffix = column.rpartition("_")
    if suffix not in ("selected", "direction") or f"{key}_padj" not in adata.var:
        return None
    return adata.var[f"{key}_padj"].notna().to_numpy()


def _candidates(adata: AnnData, column: str, selected: np.ndarray) -> np.ndarray:
    """Return the features that a selection was made from: those tested, else those detected, else all."""
    tested = _tested(adata, column)
    pool = feature_mask(adata, None) if tested is None else tested
    return pool if column != DETECTED and pool[selected].all() else np.ones(adata.n_vars, dtype=bool)
