"""Links between the features of two modalities, read back for the features that are present now.

Links between two maps are stored under the maps' key, and make up linked metaclusters. Links between the modalities of
a tensor need no map, and are stored under the tensor's key.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from somics._core.messages import MissingStepError
from somics._core.som.portraits import change_together
from somics._formats.tables import TEXT
from somics._resolve.arguments import Data
from somics._resolve.features import gene_labels
from somics._results.maps import StoredMap, StoredMetaclusters, stored_metaclusters
from somics._results.tensor import StoredReduction, StoredTensor, stored_tensor
from somics._store.results import Draft, Result, find, in_label_order, require

type LinkEnd = StoredMap | StoredReduction

LOCUS_COLUMNS = ["chrom", "start", "end", "strand", "tss"]
MIN_DYNAMIC_LINKS = 5
_MAP_KEY = "som"
_TENSOR_KEY = "tensor"


@dataclass(frozen=True)
class FeatureLinks:
    """The links of one pair of modalities, with or without maps.

    `result["modelled"]` says whether the scores come from `link_scores`, and so can be adjusted to a group of cells.
    """

    source_end: LinkEnd
    target_end: LinkEnd
    result: Result

    @property
    def label(self) -> dict[str, str]:
        """`source_mod` and `target_mod`."""
        return self.result.label

    @property
    def rule(self) -> str:
        """The rule that made the links, or `"pairs"` if they were given."""
        return self.result.params["rule"]

    @property
    def has_modelled_scores(self) -> bool:
        """Whether the scores are those of the model, and so can be had for a group of cells."""
        return bool(self.result["modelled"])

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row per link: `source` and `target` (positions in `var`), `distance`, `score`, and `linked`.

        `linked` is the code of its linked metacluster, or -1 if it is in none. Without maps it is 0 for the links
        that would be in one.
        """
        return self._present(self.result["pairs"])

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The `candidates` that make up the linked metaclusters."""
        stored = self.result["pairs"]
        return self._present(stored.take(np.flatnonzero(stored["linked"].to_numpy() >= 0)))

    def _present(self, stored: pd.DataFrame) -> pd.DataFrame:
        links = stored.assign(
            source=self._positions("source", stored["source"].to_numpy()),
            target=self._positions("target", stored["target"].to_numpy()),
        )
        is_present = (links["source"] >= 0) & (links["target"] >= 0)
        return (links if is_present.all() else links[is_present]).reset_index(drop=True)

    def _positions(self, side: Literal["source", "target"], ids: np.ndarray) -> np.ndarray:
        """Return where stored features stand in `var` now, or -1. Without a map, they are found by name."""
        end = self.source_end if side == "source" else self.target_end
        if isinstance(end, StoredMap):
            return end.positions(ids)
        names = end.adata.var_names
        position_of = pd.Series(np.arange(len(names)), names)[~names.duplicated()]
        return position_of.reindex(self.result[f"{side}_names"], fill_value=-1).to_numpy()[ids]

    def named(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Return some `candidates` with the names of their features and linked metaclusters."""
        linked = self.names_of(pairs["linked"]) if isinstance(self, StoredLinks) else None
        return pd.DataFrame(
            {
                "source": self.source_end.adata.var_names[pairs["source"]],
                "target": self.target_end.adata.var_names[pairs["target"]],
                "distance": pairs["distance"],
                "score": pairs["score"].astype(float),
                "linked_metacluster": pd.Series(linked, pairs.index, dtype=TEXT),
                **self.label,
            }
        )

    def probabilities(self) -> pd.DataFrame:
        """Return the `candidates` as `region`, `gene`, `distance` and a `score` from 0 to 1, on any table's scale."""
        size = self.candidates["score"].abs()
        score = size / max(size.max(), 1)
        if score.hasnans:
            score = score.fillna(score.median()).fillna(1)
        links = self.candidates.rename(columns={"source": "region", "target": "gene"})
        return links[["region", "gene", "distance"]].assign(score=score)

    @cached_property
    def loci(self) -> pd.DataFrame:
        """The loci of the genes: `target` (a position in `var`), `chrom`, `start`, `end`, `strand`, `tss`.

        Contigs are spelled as in the regions. Links that were given as pairs have no loci.
        """
        stored = self.result["loci"].astype({"chrom": str, "strand": str})
        loci = stored.assign(target=self._positions("target", stored["target"].to_numpy()))
        return loci[loci["target"] >= 0].reset_index(drop=True)


@dataclass(frozen=True)
class StoredLinks(FeatureLinks):
    """Links between two maps. A linked metacluster's code is its position in `names`."""

    source: StoredMetaclusters
    target: StoredMetaclusters

    def names_of(self, codes: np.ndarray | pd.Series) -> pd.Index:
        """Return the names of linked metaclusters, missing for the code -1."""
        return self.names.insert(len(self.names), np.nan)[np.asarray(codes)]

    @property
    def source_codes(self) -> np.ndarray:
        """The code of each linked metacluster's source metacluster."""
        return self.result["linked"]["source"].to_numpy()

    @property
    def target_codes(self) -> np.ndarray:
        """The code of each linked metacluster's target metacluster."""
        return self.result["linked"]["target"].to_numpy()

    @cached_property
    def names(self) -> pd.Index:
        """The names of the linked metaclusters, such as `atac_7|rna_3`."""
        names = self.source.names[self.source_codes] + "|" + self.target.names[self.target_codes]
        return names.rename("linked_metacluster")

    @property
    def noise(self) -> np.ndarray:
        """Whether each linked metacluster's targets are noise.

        Its sources may be: regions that are too sparse to show a program are still told apart by their genes.
        """
        return self.target.noise[self.target_codes]

    def sizes(self) -> pd.DataFrame:
        """Return, by code, the size of each linked metacluster that has links, and the size that chance would give."""
        members = self.pairs.groupby("linked")
        sizes = members.agg(
            n_links=("source", "size"), n_sources=("source", "nunique"), n_targets=("target", "nunique")
        )
        n_links = sizes["n_links"]
        from_source = n_links.groupby(self.source_codes[sizes.index]).transform("sum")
        to_target = n_links.groupby(self.target_codes[sizes.index]).transform("sum")
        expected = from_source * to_target / n_links.sum()
        return sizes.assign(expected=expected, fold=n_links / expected)

    def dynamic(self, effects: pd.DataFrame) -> np.ndarray:
        """Whether both sides of each linked metacluster change in the same contrasts, given the `called_effects`.

        They may change in opposite directions, as a miRNA and its targets do.
        """
        of_source = effects.loc[self.source.names[self.source_codes]].to_numpy()
        of_target = effects.loc[self.target.names[self.target_codes]].to_numpy()
        together = change_together(of_source, of_target)
        is_large = np.bincount(self.pairs["linked"], minlength=len(self.names)) >= MIN_DYNAMIC_LINKS
        # Noise metaclusters are left out: selection bias can make them look associated.
        is_noise = self.noise | self.source.noise[self.source_codes]
        return together & is_large & ~is_noise


def stored_links(
    data: Data, key: str, source_mod: str | None = None, target_mod: str | None = None
) -> list[StoredLinks]:
    """Return the links of each pair of maps, or name the step to run."""
    if _are_of_tensor(data, _links_key(data, key)):
        raise MissingStepError(
            "The links were made without maps, and this needs their metaclusters. "
            "Run `som.tl.train`, `som.tl.metacluster` and `som.tl.link` first."
        )
    results = _require_links(data, key, source_mod, target_mod)
    metaclusters = stored_metaclusters(data, key)
    links = []
    for result in results:
        source = metaclusters[result.label["source_mod"]]
        target = metaclusters[result.label["target_mod"]]
        links.append(StoredLinks(source.map, target.map, result, source, target))
    return links


def feature_links(
    data: Data, key: str, source_mod: str | None = None, target_mod: str | None = None
) -> Sequence[FeatureLinks]:
    """Return the links of each pair of modalities, whether of maps or of a tensor, or name the step to run."""
    key = _links_key(data, key)
    if not _are_of_tensor(data, key):
        return stored_links(data, key, source_mod, target_mod)
    parts = stored_tensor(data, key).reductions
    return [
        FeatureLinks(parts[result.label["source_mod"]], parts[result.label["target_mod"]], result)
        for result in _require_links(data, key, source_mod, target_mod)
    ]


def has_links(data: Data, key: str | None = None, **label: str | None) -> bool:
    """Whether links are stored under this very key, or under any. `label` can name `source_mod` and `target_mod`."""
    return bool(find(data, "link", key, **label))


def link_rules(data: Data) -> list[str]:
    """Return the `FeatureLinks.rule` of all stored links."""
    return [result.params["rule"] for result in find(data, "link")]


def links_from(data: Data, key: str, source_mod: str) -> Sequence[FeatureLinks]:
    """Return the `feature_links` of a modality's features, which may be none."""
    if not has_links(data, _links_key(data, key), source_mod=source_mod):
        return []
    return feature_links(data, key, source_mod)


def takes_part(end: LinkEnd) -> np.ndarray:
    """Mark the features that are on the map, or in the tensor."""
    return end.units >= 0 if isinstance(end, StoredMap) else end.mask


def tensor_to_link(data: Data, key: str) -> StoredTensor | None:
    """Return the tensor that `key` names or, if the default key holds no map, the default tensor."""
    if key == _MAP_KEY and not find(data, "train", key):
        key = _TENSOR_KEY
    return stored_tensor(data, key) if find(data, "tensor", key) else None


def _links_key(data: Data, key: str) -> str:
    """Return where the links are. If the default key has none, the default tensor's stand in."""
    if key == _MAP_KEY and not has_links(data, key) and has_links(data, _TENSOR_KEY):
        return _TENSOR_KEY
    return key


def _are_of_tensor(data: Data, key: str) -> bool:
    return has_links(data, key) and bool(find(data, "tensor", key))


def _require_links(data: Data, key: str, source_mod: str | None, target_mod: str | None) -> list[Result]:
    results = require(data, "link", key, source_mod=source_mod, target_mod=target_mod)
    return in_label_order(results)


def linked_genes(data: Data, key: str, mod: str, gene_symbols: str | None = None) -> pd.Series | None:
    """Return, by position in `var`, each feature's linked genes, nearest first and joined by commas.

    A feature without links has an empty text. None means that the modality is the source of no links.
    """
    all_links = links_from(data, key, mod)
    if not all_links:
        return None
    genes = [""] * all_links[0].source_end.adata.n_vars
    for links in all_links:
        labels = gene_labels(links.target_end.adata, gene_symbols).tolist()
        for source, target in zip(links.pairs["source"].tolist(), links.pairs["target"].tolist(), strict=True):
            genes[source] = f"{genes[source]}, {labels[target]}" if genes[source] else labels[target]
    return pd.Series(genes, dtype=str)


@dataclass(frozen=True)
class NewLinks:
    """`pairs` are as `link_by_rule` returns them, and `loci` as `FeatureLinks` does."""

    source: LinkEnd
    target: LinkEnd
    pairs: pd.DataFrame
    loci: pd.DataFrame | None = None


def links_draft(data: Data, new: NewLinks, params: dict[str, Any]) -> Draft:
    """Build the record of the links of one pair of modalities."""
    key = new.source.result.key
    label = {"source_mod": new.source.mod, "target_mod": new.target.mod}
    sources = new.pairs["source"].to_numpy()
    targets = new.pairs["target"].to_numpy()
    accepted = new.pairs["accepted"].to_numpy()
    loci = pd.DataFrame(columns=["target", *LOCUS_COLUMNS], dtype=np.int64) if new.loci is None else new.loci

    content: dict[str, Any] = {"modelled": params["rule"] != "pairs"}
    if isinstance(new.source, StoredMap) and isinstance(new.target, StoredMap):
        metaclusters = stored_metaclusters(data, key)
        source_clusters = metaclusters[new.source.mod]
        target_clusters = metaclusters[new.target.mod]
        built_on = [source_clusters.result, target_clusters.result]
        source_ids = new.source.ids[sources]
        target_ids = new.target.ids
        linked, content["linked"] = _linked_metaclusters(source_clusters, target_clusters, new.pairs)
    else:  # a feature's id is its position among the stored names
        built_on = [new.source.result, new.target.result]
        distinct_sources, source_ids = np.unique(sources, return_inverse=True)
        target_ids = np.arange(new.target.adata.n_vars)
        content["source_names"] = new.source.adata.var_names[distinct_sources]
        content["target_names"] = new.target.adata.var_names
        is_member = accepted & takes_part(new.source)[sources] & takes_part(new.target)[targets]
        linked = np.where(is_member, 0, -1).astype(np.int32)

    content["pairs"] = pd.DataFrame(
        {
            "source": source_ids,
            "target": target_ids[targets],
            "distance": new.pairs["distance"].to_numpy(),
            "score": new.pairs["score"].to_numpy(),
            "linked": linked,
        }
    )
    content["loci"] = loci[LOCUS_COLUMNS].reset_index(drop=True).assign(target=target_ids[loci["target"]])
    return Draft(step="link", key=key, label=label, params=params, built_on=built_on, content=content)


def _linked_metaclusters(
    source: StoredMetaclusters, target: StoredMetaclusters, pairs: pd.DataFrame
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each link's linked metacluster or -1, and each linked metacluster's `source` and `target` codes."""
    source_code = source.of_feature[pairs["source"]].astype(np.int64)
    target_code = target.of_feature[pairs["target"]]
    is_member = pairs["accepted"].to_numpy() & (source_code >= 0) & (target_code >= 0)
    n_targets = len(target.names)
    grid_position = source_code * n_targets + target_code
    linked = np.full(len(pairs), -1, dtype=np.int32)
    occupied, linked[is_member] = np.unique(grid_position[is_member], return_inverse=True)
    return linked, pd.DataFrame({"source": occupied // n_targets, "target": occupied % n_targets})
