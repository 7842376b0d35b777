"""The significant tests of gene sets, region sets and motifs, and the names of all sets that were tested."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from somics import get
from somics._report.content.analysis import Analysis
from somics._report.content.tables import Table, best_rows
from somics._resolve.arguments import LONE
from somics._results.associations import ALPHA
from somics._results.enrichment import MOTIFS, REGIONS, stored_enrichments
from somics._results.gene_sets import STEP as GENE_SETS
from somics._results.gene_sets import stored_gene_sets

MAX_TESTS = 10_000


def enrichment_tables(analysis: Analysis) -> Iterator[Table]:
    """Yield the tables of the steps that have run."""
    data = analysis.data
    key = analysis.key
    limit = analysis.limit(MAX_TESTS)
    terms = []
    if analysis.has(GENE_SETS):
        yield best_rows("gene_set_enrichment", _enriched_gene_sets(analysis), limit, shared_by=("group",))
        terms += [pd.DataFrame({"term": run.terms, "kind": "gene set"}) for run in stored_gene_sets(data, key)]
    if analysis.has(REGIONS):
        tests = get.region_enrichment(data, alpha=_padj_of_calls(analysis, REGIONS), key=key)
        yield best_rows("region_enrichment", tests[tests["significant"]], limit, shared_by=("group",))
        runs = stored_enrichments(data, REGIONS, key)
        terms += [pd.DataFrame({"term": run.terms, "kind": "region set"}) for run in runs]
    if analysis.has(MOTIFS):
        tests = get.motif_enrichment(data, alpha=_padj_of_calls(analysis, MOTIFS), key=key)
        yield best_rows("motif_enrichment", tests[tests["significant"]], limit, shared_by=("group",))
    if terms:
        yield best_rows("terms", pd.concat(terms).drop_duplicates())


def _enriched_gene_sets(analysis: Analysis) -> pd.DataFrame:
    column = analysis.gene_symbols
    by_mod = {mod: column for mod, adata in analysis.modalities.items() if column in adata.var}
    symbols = by_mod.get(LONE, by_mod)
    tests = get.gene_set_enrichment(analysis.data, alpha=ALPHA, genes=True, gene_symbols=symbols, key=analysis.key)
    distinct = get.gene_set_enrichment(analysis.data, alpha=ALPHA, collapse=True, key=analysis.key)
    test = ["mod", "gene_mod", "groupby", "library", "group", "term"]
    is_distinct = pd.MultiIndex.from_frame(tests[test]).isin(pd.MultiIndex.from_frame(distinct[test]))
    return tests.assign(redundant=~is_distinct)


def _padj_of_calls(analysis: Analysis, step: str) -> float:
    """Return a limit that every significant test is below, so that the millions of others need not be tabulated."""
    levels = [level for stored in stored_enrichments(analysis.data, step, analysis.key) for level in stored.levels]
    highest_called = [level.padj[level.significant].max(initial=0) for level in levels]
    return max(np.nextafter(padj, np.inf) for padj in highest_called)
