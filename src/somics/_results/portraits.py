"""What the other results say about each metacluster.

Each function returns a list of names for each metacluster, the best first. It is empty where a step has not run.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.motifs.families import alike_motifs, family_heads
from somics._core.som.portraits import course, excess_links, excess_weight, high_groups
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import Data, has_obs_column, obs_column
from somics._resolve.cell_groups import as_groups, group_label
from somics._resolve.features import feature_labels, holds_regions
from somics._results import enrichment, gene_sets, network
from somics._results.associations import ALPHA, association_table, is_called, tested_traits
from somics._results.default_trait import first_in_obs
from somics._results.groups import METACLUSTER
from somics._results.links import StoredLinks, has_links, stored_links
from somics._results.maps import StoredMetaclusters
from somics._results.motifs import stored_scans
from somics._results.regulators import regulator_table, regulator_traits
from somics._store.results import find

type Lists = list[list[str]]

_MOTIFS_COMPARED = 30  # of each metacluster, to find a few families among them
_MIN_LINK_Z = 3
_COURSES = {"rises": "rises to", "falls": "falls from", "peaks": "peaks at", "dips": "dips at"}


def leading_trait(data: Data, key: str) -> str | None:
    """Return the tested trait that the metaclusters follow most, or else one that regulators were ranked for."""
    traits = [trait for trait in tested_traits(data, key) if has_obs_column(data, data, trait)]
    if not traits:
        return first_in_obs(data, regulator_traits(data))
    return max(traits, key=lambda trait: _largest_effects(association_table(data, key, trait=trait)).sum())


def _largest_effects(tests: pd.DataFrame) -> pd.Series:
    called_effects = tests["effect"].abs().where(is_called(tests), 0)
    return called_effects.groupby(tests["metacluster"]).max()


def groups_where_high(data: Data, clusters: StoredMetaclusters, trait: str | None) -> Lists:
    """Name the groups of cells with the highest scores. Where the trait was tested, a contrast must be called."""
    stored = clusters.map
    if trait is None or not has_obs_column(data, stored.adata, trait):
        return _nothing(clusters)
    excess = high_groups(clusters.scores, as_groups(obs_column(data, stored.adata, trait)))
    if trait in tested_traits(data, stored.key, stored.mod or None):
        # Any contrast will do: a rare group lacks the power, and a reference or a range of numbers has none of its own.
        effects = _largest_effects(association_table(data, stored.key, mod=stored.mod or None, trait=trait))
        excess.loc[:, effects.reindex(clusters.names).to_numpy() == 0] = 0
    return _ranked(excess.to_numpy(), excess.index)


class Pattern(NamedTuple):
    """Where a metacluster is active, for its label: such as `low in` and `["Oligo"]`."""

    lead: str
    groups: list[str]


def patterns(data: Data, clusters: StoredMetaclusters, trait: str | None, high: Lists) -> list[Pattern]:
    """Put the `high` groups briefly. Several become a course if the trait is ordered, or else the fewer low ones."""
    if trait is None or not any(high):
        return [Pattern("", []) for _ in high]
    column = obs_column(data, clusters.map.adata, trait)
    groups = as_groups(column)
    means = clusters.scores.groupby(groups, observed=True).mean()
    is_ordered = is_numeric(column) or groups.ordered
    deficit = high_groups(-clusters.scores, groups)
    low = _ranked(deficit.to_numpy(), deficit.index)

    found = []
    for name, own_high, own_low in zip(clusters.names, high, low, strict=True):
        lead = ""
        named = own_high
        if is_ordered and len(own_high) > 1:
            own_course = course(means[name])
            lead = _COURSES[own_course.shape]
            named = [own_course.group]
        elif len(own_high) > 2 and 0 < len(own_low) < len(own_high):
            lead = "low in"
            named = own_low
        found.append(Pattern(lead, [group_label(trait, group) for group in named]))
    return found


def best_genes(data: Data, clusters: StoredMetaclusters, gene_symbols: str | None, n_genes: int) -> Lists:
    """Name the best members or, for regions, the genes whose links gather in the metacluster."""
    stored = clusters.map
    if not holds_regions(stored.adata, stored.mod):
        names = feature_labels(stored.adata, gene_symbols)
        order = clusters.best_first
        codes = clusters.of_feature[order]
        return [names[order[codes == code][:n_genes]].tolist() for code in range(len(clusters.names))]
    for links in _links(data, clusters):
        if links.source.map.mod == stored.mod:
            genes = links.target.map.adata
            region = links.pairs["source"].to_numpy()
            strength = stored.features["strength"].to_numpy()[region]
            weights = sp.csr_array((strength, (links.pairs["target"], region)), (genes.n_vars, stored.adata.n_vars))
            excess = excess_weight(weights, clusters.of_feature, len(clusters.names), min_z=0)
            return [names[:n_genes] for names in _ranked(excess, feature_labels(genes, gene_symbols))]
    return _nothing(clusters)


def linked_partners(data: Data, clusters: StoredMetaclusters) -> Lists:
    """Name the metaclusters of other modalities that have clearly more links with each than their sizes explain."""
    partners = _nothing(clusters)
    for links in _links(data, clusters):
        z = excess_links(links.sizes())
        linked = z[z > _MIN_LINK_Z].sort_values(ascending=False, kind="stable").index
        for source, target in zip(links.source_codes[linked], links.target_codes[linked], strict=True):
            if links.source.map.mod == clusters.map.mod and not links.target.noise[target]:
                partners[source].append(links.target.names[target])
            if links.target.map.mod == clusters.map.mod and not links.source.noise[source]:
                partners[target].append(links.source.names[source])
    return partners


def enriched_terms(data: Data, clusters: StoredMetaclusters) -> Lists:
    """Name the enriched gene sets of all libraries, without those that repeat a better one of their library."""
    stored = clusters.map
    results = find(data, gene_sets.STEP, stored.key, groupby=METACLUSTER, mod=stored.mod)
    if not results:
        return _nothing(clusters)
    calls = pd.concat(gene_sets.StoredGeneSets(data, result).distinct_calls(ALPHA) for result in results)
    calls = calls.sort_values("pval", kind="stable").drop_duplicates(["group", "term"])
    return [calls["term"][calls["group"] == name].tolist() for name in clusters.names]


def likely_tfs(
    data: Data, clusters: StoredMetaclusters, trait: str | None, groups: Lists, gene_symbols: str | None
) -> Lists:
    """Name TFs from the most direct result that there is: the network, the motifs' enrichment, or the regulators."""
    return (
        _network_tfs(data, clusters, gene_symbols)
        or _motif_tfs(data, clusters)
        or _group_regulators(data, trait, groups)
        or _nothing(clusters)
    )


def _network_tfs(data: Data, clusters: StoredMetaclusters, gene_symbols: str | None) -> Lists | None:
    """Name the TFs whose targets, or whose bound regions, gather in each metacluster."""
    stored = clusters.map
    networks = network.stored_networks(data, stored.key) if network.has_network(data, stored.key) else []
    for found in networks:
        if found.edges.empty or stored.mod not in found.links.label.values():
            continue
        genes = found.genes
        edge_end, link_end = ("gene", "target") if genes.mod == stored.mod else ("region", "source")
        edges = found.edges.groupby(["tf", edge_end], as_index=False)["score"].max()
        tf, positions = pd.factorize(edges["tf"])
        weights = sp.csr_array((edges["score"], (tf, edges[edge_end])), (len(positions), stored.adata.n_vars))
        # Only a feature with a link could have had an edge.
        has_link = np.isin(np.arange(stored.adata.n_vars), found.links.candidates[link_end])
        excess = excess_weight(weights, np.where(has_link, clusters.of_feature, -1), len(clusters.names))
        return _ranked(excess, feature_labels(genes.adata, gene_symbols)[positions])
    return None


def _motif_tfs(data: Data, clusters: StoredMetaclusters) -> Lists | None:
    """Name the TFs of the best enriched motif of each family."""
    stored = clusters.map
    if not enrichment.has_motif_enrichment(data, stored.key, stored.mod):
        return None
    runs = enrichment.stored_enrichments(data, enrichment.MOTIFS, stored.key, mod=stored.mod)
    level = next((level for run in runs for level in run.levels if level.name == METACLUSTER), None)
    if level is None:
        return None
    scan = stored_scans(data)[stored.mod]
    tfs = _nothing(clusters)
    for code, significant, pval, fold in zip(
        level.codes, level.significant, level.tests.pval, level.tests.fold, strict=True
    ):
        order = np.lexsort((-fold, pval))
        best = order[significant[order]][:_MOTIFS_COMPARED]
        if len(best) and scan.scanned.any():
            alike = alike_motifs(scan.best[:, best], scan.scanned)
            heads = best[np.unique(family_heads(alike))]
            names = ("::".join(scan.motifs[head].tfs) or scan.motifs[head].name for head in heads)
            tfs[code] = list(dict.fromkeys(names))
    return tfs


def _group_regulators(data: Data, trait: str | None, groups: Lists) -> Lists | None:
    """Name the regulators of the group in which each metacluster is highest."""
    if trait not in regulator_traits(data):
        return None
    table = regulator_table(data, trait, None)
    table = table[(table["score"] > 0) & (table["padj"] < ALPHA)].sort_values("score", ascending=False)
    tfs = table["symbol" if "symbol" in table else "tf"]
    return [tfs[table["group"].isin(high[:1])].unique().tolist() for high in groups]


def _links(data: Data, clusters: StoredMetaclusters) -> list[StoredLinks]:
    key = clusters.map.key
    all_links = stored_links(data, key) if has_links(data, key) else []
    return [links for links in all_links if clusters.map.mod in links.label.values()]


def _ranked(values: np.ndarray, names: pd.Index) -> Lists:
    """Return, for each column, the names of the rows with positive values, the largest first."""
    ranked = []
    for column in values.T:
        largest_first = np.argsort(-column, kind="stable")
        n_positive = np.count_nonzero(column > 0)
        ranked.append(names[largest_first[:n_positive]].tolist())
    return ranked


def _nothing(clusters: StoredMetaclusters) -> Lists:
    return [[] for _ in clusters.names]
