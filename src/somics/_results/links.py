"""Links between the features of two modalities, read back for the features that are present now."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from somics._resolve.arguments import Data
from somics._resolve.features import gene_labels
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import Draft, Result, find, require

LOCUS_COLUMNS = ["chrom", "start", "end", "strand", "tss"]
MIN_DYNAMIC_LINKS = 5
_MIN_COSINE = 0.7  # between the two sides' effects, which then share half of their variance


@dataclass(frozen=True)
class StoredLinks:
    """The links of one pair of modalities. A linked metacluster's code is its position in `names`.

    `result["modelled"]` says whether the scores come from `link_scores`, and so can be adjusted to a group of cells.
    """

    source: StoredMetaclusters
    target: StoredMetaclusters
    result: Result

    @property
    def label(self) -> dict[str, str]:
        """`source_mod` and `target_mod`."""
        return self.result.label

    @property
    def rule(self) -> str:
        """The rule that made the links, or `"pairs"` if they were given."""
        return self.result.params["rule"]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row per link: `source` and `target` (positions in `var`), `distance`, `score`, and `linked`.

        `linked` is the code of its linked metacluster, or -1 if it is in none.
        """
        return self._present(self.result["pairs"])

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The `candidates` that make up the linked metaclusters."""
        stored = self.result["pairs"]
        return self._present(stored[stored["linked"] >= 0])

    def _present(self, stored: pd.DataFrame) -> pd.DataFrame:
        links = stored.assign(
            source=self.source.map.positions(stored["source"].to_numpy()),
            target=self.target.map.positions(stored["target"].to_numpy()),
        )
        return links[(links["source"] >= 0) & (links["target"] >= 0)].reset_index(drop=True)

    def probabilities(self) -> pd.DataFrame:
        """Return the `candidates` as `region`, `gene`, `distance` and a `score` from 0 to 1, on any table's scale."""
        size = self.candidates["score"].abs()
        score = (size / max(size.max(), 1)).fillna(size.median()).fillna(1)
        links = self.candidates.rename(columns={"source": "region", "target": "gene"})
        return links[["region", "gene", "distance"]].assign(score=score)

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
        lengths = np.linalg.norm(of_source, axis=1) * np.linalg.norm(of_target, axis=1)
        together = np.abs((of_source * of_target).sum(axis=1)) > _MIN_COSINE * lengths
        is_large = np.bincount(self.pairs["linked"], minlength=len(self.names)) >= MIN_DYNAMIC_LINKS
        # Noise metaclusters are left out: selection bias can make them look associated.
        is_noise = self.noise | self.source.noise[self.source_codes]
        return together & is_large & ~is_noise

    @cached_property
    def loci(self) -> pd.DataFrame:
        """The loci of the genes: `target` (a position in `var`), `chrom`, `start`, `end`, `strand`, `tss`.

        Contigs are spelled as in the regions. Links that were given as pairs have no loci.
        """
        stored = self.result["loci"].astype({"chrom": str, "strand": str})
        loci = stored.assign(target=self.target.map.positions(stored["target"].to_numpy()))
        return loci[loci["target"] >= 0].reset_index(drop=True)


def stored_links(
    data: Data, key: str, source_mod: str | None = None, target_mod: str | None = None
) -> list[StoredLinks]:
    """Return the links of each pair of modalities, or name the step to run."""
    results = require(data, "link", key, source_mod=source_mod, target_mod=target_mod)
    metaclusters = stored_metaclusters(data, key)
    return [
        StoredLinks(metaclusters[result.label["source_mod"]], metaclusters[result.label["target_mod"]], result)
        for result in sorted(results, key=lambda result: tuple(result.label.values()))
    ]


def linked_genes(data: Data, key: str, mod: str, gene_symbols: str | None = None) -> pd.Series | None:
    """Return, by position in `var`, each feature's linked genes, nearest first and joined by commas.

    A feature without links has an empty text. None means that the modality is the source of no links.
    """
    if not find(data, "link", key, source_mod=mod):
        return None
    all_links = stored_links(data, key, source_mod=mod)
    genes: list[list[str]] = [[] for _ in range(all_links[0].source.map.adata.n_vars)]
    for links in all_links:
        labels = gene_labels(links.target.map.adata, gene_symbols)[links.pairs["target"]]
        for source, label in zip(links.pairs["source"].tolist(), labels.tolist(), strict=True):
            genes[source].append(label)
    return pd.Series(map(", ".join, genes), dtype=str)


def links_draft(
    source: StoredMetaclusters,
    target: StoredMetaclusters,
    pairs: pd.DataFrame,
    loci: pd.DataFrame | None,
    params: dict[str, Any],
) -> Draft:
    """Prepare links, as `link_by_rule` returns them, and `loci`, as `StoredLinks` does, for storing."""
    source_code = source.of_feature[pairs["source"]].astype(np.int64)
    target_code = target.of_feature[pairs["target"]]
    member = pairs["accepted"].to_numpy() & (source_code >= 0) & (target_code >= 0)
    n_targets = len(target.names)
    linked = np.full(len(pairs), -1, dtype=np.int32)
    metacluster_pair = source_code * n_targets + target_code
    occupied, linked[member] = np.unique(metacluster_pair[member], return_inverse=True)
    if loci is None:
        loci = pd.DataFrame(columns=["target", *LOCUS_COLUMNS], dtype=np.int64)
    return Draft(
        step="link",
        key=source.map.key,
        label={"source_mod": source.map.mod, "target_mod": target.map.mod},
        params=params,
        built_on=[source.result, target.result],
        content={
            "pairs": pd.DataFrame(
                {
                    "source": source.map.ids[pairs["source"]],
                    "target": target.map.ids[pairs["target"]],
                    "distance": pairs["distance"].to_numpy(),
                    "score": pairs["score"].to_numpy(),
                    "linked": linked,
                }
            ),
            "modelled": params["rule"] != "pairs",
            "linked": pd.DataFrame({"source": occupied // n_targets, "target": occupied % n_targets}),
            "loci": loci[LOCUS_COLUMNS].reset_index(drop=True).assign(target=target.map.ids[loci["target"]]),
        },
    )
