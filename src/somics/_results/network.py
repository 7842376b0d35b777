"""A network and its validation, read back for the features that are present now.

An edge is a TF and a link. It has the feature ids `tf`, `region` and `gene`, the codes `motif` and `linked`, and a
`score`, `sign` and `correlation`. Stored tables call the TF `source` and the gene `target`, as returned ones do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from somics._resolve.arguments import Data
from somics._resolve.features import gene_labels
from somics._results.links import StoredLinks, stored_links
from somics._results.maps import StoredMap
from somics._results.motifs import StoredScan, stored_scans
from somics._store.results import Draft, Result, find, in_label_order, require

STEP = "network"
VALIDATION = "validate_network"
_STORED_NAMES = {"tf": "source", "gene": "target"}
EDGE_TYPES = {
    "tf": np.int32,
    "region": np.int32,
    "gene": np.int32,
    "motif": np.int32,
    "linked": np.int32,
    "score": np.float32,
    "sign": np.int8,
    "correlation": np.float32,
}


@dataclass(frozen=True)
class StoredNetwork:
    """The network of one pair of linked modalities."""

    links: StoredLinks
    scan: StoredScan
    result: Result

    @property
    def regions(self) -> StoredMap:
        """The map of the regions."""
        return self.links.source.map

    @property
    def genes(self) -> StoredMap:
        """The map of the genes, TFs among them."""
        return self.links.target.map

    @property
    def method(self) -> str:
        """How it was built."""
        return self.result.params["method"]

    @property
    def gene_symbols(self) -> str | None:
        """The `var` column of symbols that it was built with."""
        return self.result.params["gene_symbols"]

    @property
    def why_empty(self) -> str:
        """Where the evidence ran out, if it was built without edges."""
        return self.result["why_empty"]

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The stored edges, best first, with positions in `var` for ids."""
        stored = self.result["edges"].rename(columns={stored: name for name, stored in _STORED_NAMES.items()})
        ends = {name: side.positions(stored[name].to_numpy()) for name, side in _sides(self.links).items()}
        is_present = np.all([end >= 0 for end in ends.values()], axis=0)
        return stored.assign(**ends)[is_present].reset_index(drop=True)

    @property
    def tfs(self) -> np.ndarray:
        """The positions in `var` of all detected TFs that have a motif, with or without edges."""
        positions = self.genes.positions(self.result["tfs"])
        return positions[positions >= 0]

    def named(self, edges: pd.DataFrame, gene_symbols: str | None) -> pd.DataFrame:
        """Return some `edges` as `source`, `target`, `sign`, `score` and `correlation`, and any symbols."""
        genes = self.genes.adata
        table = edges[["tf", "gene", "sign", "score", "correlation"]].reset_index(drop=True)
        table = table.rename(columns={"tf": "source", "gene": "target"})
        table = table.astype({"sign": int, "score": float, "correlation": float})
        labels = gene_labels(genes, gene_symbols)
        for end, positions in ("source", edges["tf"]), ("target", edges["gene"]):
            table[end] = genes.var_names[positions]
            if not labels.equals(genes.var_names):
                table[f"{end}_symbol"] = labels[positions]
        return table


def has_network(data: Data, key: str | None = None, **label: str | None) -> bool:
    """Whether a network is stored under this key, or under any. `label` can name `source_mod` and `target_mod`."""
    return bool(find(data, STEP, key, **label))


def stored_networks(data: Data, key: str, mod: str | None = None) -> list[StoredNetwork]:
    """Return the networks of all region modalities or of one, or name the step to run."""
    results = in_label_order(require(data, STEP, key, source_mod=mod))
    scans = stored_scans(data)
    return [
        StoredNetwork(stored_links(data, key, **result.label)[0], scans[result.label["source_mod"]], result)
        for result in results
    ]


def network_draft(
    links: StoredLinks,
    edges: pd.DataFrame,
    tfs: np.ndarray,
    why_empty: str,
    params: Mapping[str, Any],
    built_on: Sequence[Result],
) -> Draft:
    """Prepare `tfs` and the edges of `infer_network`, with the code of each one's `linked` metacluster, for storing."""
    edges = edges.reindex(columns=list(EDGE_TYPES))
    edges = edges.astype(EDGE_TYPES).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    for column, side in _sides(links).items():
        edges[column] = side.ids[edges[column]].astype(np.int32)
    return Draft(
        step=STEP,
        key=links.result.key,
        label=links.label,
        params=params,
        built_on=built_on,
        content={
            "edges": edges.rename(columns=_STORED_NAMES),
            "tfs": links.target.map.ids[tfs],
            "why_empty": why_empty,
        },
    )


def validation_draft(
    network: StoredNetwork,
    evidence: str,
    table: pd.DataFrame,
    params: Mapping[str, Any],
    known: pd.DataFrame | None = None,
) -> Draft:
    """Prepare one kind of evidence for storing. `table["tf"]` is a position in `var`, or -1 for all TFs.

    `known` has the `tf` and `gene` of listed edges, as positions. Those that the network has are kept.
    """
    ids = np.append(network.genes.ids, -1)
    content = {"table": table.assign(tf=ids[table["tf"]]).rename(columns=_STORED_NAMES)}
    if known is not None:
        found = network.edges[["tf", "gene"]].drop_duplicates().merge(known)
        content["known_edges"] = pd.DataFrame({"source": ids[found["tf"]], "target": ids[found["gene"]]})
    return Draft(
        step=VALIDATION,
        key=network.result.key,
        label={**network.links.label, "evidence": evidence},
        params=params,
        built_on=[network.result],
        content=content,
    )


def are_known(data: Data, network: StoredNetwork, edges: pd.DataFrame) -> np.ndarray | None:
    """Whether the latest list of known edges has each of the network's `edges`. None if no list was given."""
    for result in find(data, VALIDATION, network.result.key, evidence="known", **network.links.label):
        if "known_edges" in result.content:  # format 1 kept only the counts
            ids = network.genes.ids
            pairs = pd.MultiIndex.from_arrays([ids[edges["tf"]], ids[edges["gene"]]])
            return pairs.isin(pd.MultiIndex.from_frame(result["known_edges"][["source", "target"]]))
    return None


def validation_tables(data: Data, key: str, mod: str | None, evidence: str | None) -> Sequence[pd.DataFrame]:
    """Return the stored validations, with the TFs' present names and `"all"` for the pooled row."""
    results = require(data, VALIDATION, key, source_mod=mod, evidence=evidence)
    tables = []
    for result in in_label_order(results):
        links = stored_links(data, key, result.label["source_mod"], result.label["target_mod"])[0]
        genes = links.target.map
        ids = result["table"]["source"].to_numpy()
        is_pooled = ids < 0
        positions = genes.positions(np.maximum(ids, 0))
        names = genes.adata.var_names[positions].where(~is_pooled, "all")
        table = result["table"].assign(source=names, **result.label)
        tables.append(table[(positions >= 0) | is_pooled])
    return tables


def _sides(links: StoredLinks) -> dict[str, StoredMap]:
    return {"tf": links.target.map, "region": links.source.map, "gene": links.target.map}
