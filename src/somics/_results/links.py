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


@dataclass(frozen=True)
class StoredLinks:
    """The links of one pair of modalities. A linked metacluster's code is its position in `names`."""

    source: StoredMetaclusters
    target: StoredMetaclusters
    result: Result

    @property
    def label(self) -> dict[str, str]:
        """`source_mod` and `target_mod`."""
        return self.result.label

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row per link: `source` and `target` (positions in `var`), `distance`, and `linked` (a code)."""
        stored = self.result["pairs"]
        pairs = stored.assign(
            source=self.source.map.positions(stored["source"].to_numpy()),
            target=self.target.map.positions(stored["target"].to_numpy()),
        )
        return pairs[(pairs["source"] >= 0) & (pairs["target"] >= 0)].reset_index(drop=True)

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

    @cached_property
    def loci(self) -> pd.DataFrame:
        """The loci of genes on the map: `target` (a position in `var`), `chrom`, `start`, `end`, `strand`, `tss`.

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
    """Prepare `pairs` and `loci`, laid out as `StoredLinks` returns them, for storing. All features are on the maps."""
    n_targets = len(target.names)
    cell = source.of_feature[pairs["source"]].astype(np.int64) * n_targets + target.of_feature[pairs["target"]]
    occupied, linked = np.unique(cell, return_inverse=True)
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
                    "linked": linked.astype(np.int32),
                }
            ),
            "linked": pd.DataFrame({"source": occupied // n_targets, "target": occupied % n_targets}),
            "loci": loci[LOCUS_COLUMNS].reset_index(drop=True).assign(target=target.map.ids[loci["target"]]),
        },
    )
