"""The tables of the steps that have run. One that is too long keeps its best rows, and says so."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from somics import get
from somics._core.messages import examples
from somics._report.content.features import feature_table, metacluster_table, with_symbols
from somics._report.content.tensor import has_tensor
from somics._report.packing import pack_table
from somics._resolve.arguments import LONE, Data, modalities
from somics._results.associations import ALPHA, contrast_labels
from somics._results.enrichment import MOTIFS, REGIONS, stored_enrichments
from somics._results.motifs import stored_scans
from somics._results.network import stored_networks
from somics._store.results import find

MAX_FEATURES = 200_000  # also for links
MAX_ROWS = 50_000
MAX_TESTS = 10_000
_MAX_GENES_TEXT = 200


@dataclass(frozen=True)
class _Table:
    name: str  # that of its accessor, where it has one
    title: str
    about: str
    rows: pd.DataFrame  # best first
    limit: int = MAX_ROWS
    shared_by: tuple[str, ...] = ()  # columns whose groups get equal shares of the limit


def describe_tables(
    data: Data, key: str, tensor_key: str, gene_symbols: str | None, n_jobs: int | None
) -> list[dict[str, Any]]:
    """Return every table, cut to its limit."""
    if gene_symbols is not None and not any(gene_symbols in adata.var for adata in modalities(data).values()):
        known = [column for adata in modalities(data).values() for column in adata.var]
        raise KeyError(f"No column {gene_symbols!r} in var for gene_symbols. There are {examples(known)}.")
    covered = {result.holder for result in [*find(data, "train", key), *find(data, "tensor", tensor_key)]}
    mods = [mod for mod in modalities(data) if mod in covered]
    features = feature_table(data, key, mods, gene_symbols) if mods else None
    tables = [
        *(() if features is None else _of_features(data, key, features, n_jobs)),
        *_of_enrichment(data, key, gene_symbols),
        *_of_network(data, key, gene_symbols),
        *_of_regulators(data),
        *(() if features is None else _of_tensor(data, tensor_key, features)),
    ]
    return [_describe(table) for table in tables]


def _describe(table: _Table) -> dict[str, Any]:
    rows, note = table.rows, ""
    if len(rows) > table.limit:
        rank = rows.groupby(list(table.shared_by)).cumcount() if table.shared_by else np.arange(len(rows))
        rows = rows.iloc[np.sort(np.argsort(np.asarray(rank), kind="stable")[: table.limit])]
        shares = f", shared evenly by {' and '.join(table.shared_by)}" if table.shared_by else ""
        note = f"The report holds the best {len(rows):,} of {len(table.rows):,} rows{shares}; somics.get has all."
    return {"name": table.name, "title": table.title, "about": table.about, "note": note, "columns": pack_table(rows)}


def _of_features(data: Data, key: str, features: pd.DataFrame, n_jobs: int | None) -> Iterator[_Table]:
    if find(data, "metacluster", key):
        about = "Neighbouring units whose features behave alike. Strength is the share of signal, from 0 to 1."
        yield _Table("metaclusters", "Metaclusters", about, metacluster_table(data, key, features))
    about = "Where each feature lies, strongest first. Coordinates are 0-based and half-open."
    yield _Table("features", "Features", about, features, MAX_FEATURES, ("mod",))
    if find(data, "associate", key):
        about = "Each metacluster against each trait. The effect is in standard deviations of cells."
        tests = get.associations(data, key=key).sort_values("effect", key=abs, ascending=False, kind="stable")
        tests["group"] = contrast_labels(tests)
        yield _Table("associations", "Traits", about, tests)
    if find(data, "link", key):
        about = "Pairs of metaclusters that share links. In a dynamic pair, both sides change in the same groups."
        linked = get.linked_metaclusters(data, key=key).sort_values("n_links", ascending=False, kind="stable")
        yield _Table("linked_metaclusters", "Linked metaclusters", about, linked)
        about = "Regions and their genes, best first. The distance is from the TSS, positive downstream."
        links = get.links(data, linked_only=True, key=key, n_jobs=n_jobs)
        links = links.sort_values("score", ascending=False, kind="stable")
        links = with_symbols(links, "target_mod", "target", "target_symbol", features)
        yield _Table("links", "Links", about, links, MAX_FEATURES)


def _of_enrichment(data: Data, key: str, gene_symbols: str | None) -> Iterator[_Table]:
    if find(data, "enrich_gene_sets", key):
        by_mod = {mod: gene_symbols for mod, adata in modalities(data).items() if gene_symbols in adata.var}
        symbols = by_mod.get(LONE, by_mod)
        tests = get.gene_set_enrichment(data, alpha=ALPHA, genes=True, gene_symbols=symbols, key=key)
        long = tests["genes"].str.len() > _MAX_GENES_TEXT
        tests.loc[long, "genes"] = (
            tests["genes"][long].str[:_MAX_GENES_TEXT].str.replace(r"[^,]*$", " …", n=1, regex=True)
        )
        about = f"Gene sets with padj < {ALPHA}. A long list of genes is cut at “…”."
        yield _Table("gene_set_enrichment", "Gene sets", about, tests, MAX_TESTS, ("group",))
    if find(data, MOTIFS, key):
        tests = get.motif_enrichment(data, alpha=_padj_of_calls(data, MOTIFS, key), key=key)
        yield _calls("motif_enrichment", "Enriched motifs", tests)
    if find(data, REGIONS, key):
        tests = get.region_enrichment(data, alpha=_padj_of_calls(data, REGIONS, key), key=key)
        yield _calls("region_enrichment", "Enriched region sets", tests)
    if find(data, "scan_motifs"):
        motifs = [
            scan.table[["id", "name", "tfs", "width"]].assign(
                mod=mod, n_regions=np.asarray((scan.best > 0).sum(axis=0)).ravel(), n_scanned=scan.scanned.sum()
            )
            for mod, scan in stored_scans(data).items()
        ]
        about = "The motifs that were scanned for, and the regions with a site."
        yield _Table("motifs", "Scanned motifs", about, pd.concat(motifs).rename(columns={"id": "motif"}))


def _calls(name: str, title: str, tests: pd.DataFrame) -> _Table:
    calls = tests[tests["significant"]].drop(columns="significant")
    return _Table(name, title, "The tests that were called significant.", calls, MAX_TESTS, ("group",))


def _padj_of_calls(data: Data, step: str, key: str) -> float:
    """Return a limit that every significant test is below, so that the millions of others need not be tabulated."""
    levels = [level for stored in stored_enrichments(data, step, key) for level in stored.levels]
    return max(np.nextafter(level.padj[level.significant].max(initial=0), np.inf) for level in levels)


def _of_network(data: Data, key: str, gene_symbols: str | None) -> Iterator[_Table]:
    if not find(data, "network", key):
        return
    networks = stored_networks(data, key)
    if all(network.edges.empty for network in networks):
        reason = networks[0].result["why_empty"].replace("`", "") or "The network's features were removed."
        yield _Table("network", "Network", reason, pd.DataFrame({"source": []}))
        return
    about = "Transcription factors and their targets. The sign is 1 for activation, −1 for repression, 0 if unknown."
    edges = get.network(data, gene_symbols=gene_symbols, key=key)
    yield _Table("network", "Network", about, edges, shared_by=("source",))
    edges = get.network(data, level="cre", gene_symbols=gene_symbols, key=key).drop(columns="cre")
    yield _Table("network_regions", "Network regions", "The regions behind each edge.", edges, shared_by=("source",))
    if find(data, "validate_network", key):
        about = "Support for each factor's edges in ChIP data or known edges, against matched random ones."
        yield _Table("validation", "Validation", about, get.validation(data, key=key))


def _of_regulators(data: Data) -> Iterator[_Table]:
    if find(data, "regulators"):
        about = (
            "The TFs of each group of cells, best first. A TF scores 0 if another of its family is better supported."
        )
        yield _Table("regulators", "Regulators", about, get.regulators(data), shared_by=("trait", "group"))


def _of_tensor(data: Data, key: str, features: pd.DataFrame) -> Iterator[_Table]:
    if not has_tensor(data, key):
        return
    about = "Each factor's share of the tensor, the variance that it explains in each modality (r2), and its tests."
    yield _Table("tensor_factors", "Tensor factors", about, get.tensor_factors(data, key=key))
    if find(data, "tensor_select", key):
        selected = get.tensor_features(data, selected_only=True, key=key).drop(columns="selected")
        selected = with_symbols(selected, "mod", "feature", "symbol", features)
        about = "The features that the tensor selected for a trait, best first."
        yield _Table("tensor_features", "Selected features", about, selected, shared_by=("trait", "mod"))
