"""Gene sets tested in groups of genes: one result for each library, `groupby` and modality.

Besides the tests it keeps which background genes are in each group and each set, to name overlaps and paint sets.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from somics._core.genome.symbols import first_match
from somics._core.messages import examples
from somics._core.som.portraits import distinct_sets
from somics._core.stats.overlap import OverlapTests
from somics._resolve.arguments import Data, modalities
from somics._results.group_names import present_names
from somics._results.groups import Groups
from somics._results.maps import stored_maps
from somics._store.results import Draft, Result, find, in_label_order, require

STEP = "enrich_gene_sets"


@dataclass(frozen=True)
class StoredGeneSets:
    """One library's tests. The result's label has `library`, `groupby`, `mod` and, through links, `target_mod`."""

    data: Data
    result: Result

    @property
    def gene_mod(self) -> str:
        """The modality of the genes."""
        return self.result.label.get("target_mod", self.result.holder)

    @property
    def adata(self) -> AnnData:
        """The genes' data."""
        return modalities(self.data)[self.gene_mod]

    @cached_property
    def groups(self) -> pd.Index:
        """The present names of the groups that were tested."""
        tested = pd.Index(self.result["groups"], dtype=str)
        names = present_names(self.data, self.result.key, self.result.label)
        return tested if names is None else pd.Index(names[tested].to_numpy(), dtype=str)

    @cached_property
    def terms(self) -> pd.Index:
        """The names of the sets that were tested."""
        return pd.Index(self.result["terms"], dtype=str)

    @property
    def tests(self) -> OverlapTests:
        """The tests."""
        return OverlapTests(self.result["tests"], sp.csr_array(self.result["which_test"]))

    @cached_property
    def group_members(self) -> sp.csr_array:
        """Groups × background genes."""
        return sp.csr_array(self.result["group_members"])

    @cached_property
    def set_members(self) -> sp.csr_array:
        """Sets × background genes."""
        return sp.csr_array(self.result["set_members"])

    @cached_property
    def positions(self) -> np.ndarray:
        """Where each background gene stands in `var` now, or -1. Without a map, genes are found by name."""
        if "gene_ids" in self.result.content:
            return stored_maps(self.data, self.result.key)[self.gene_mod].positions(self.result["gene_ids"])
        return first_match(self.result["gene_names"], pd.DataFrame({"name": self.adata.var_names}))

    def distinct_calls(self, alpha: float) -> pd.DataFrame:
        """Return the `group`, `term` and `pval` of the tests with `padj < alpha`, best first, without near-synonyms.

        A set is left out of a group if most of its genes in that group are in one better set.
        """
        entries = self.tests.which.tocoo()
        tests = self.tests.distinct.iloc[entries.data]
        calls = pd.DataFrame({"group": entries.row, "term": entries.col, "pval": tests["pval_matched"].to_numpy()})
        calls = calls[tests["padj"].to_numpy() < alpha]
        # Of sets with the very same genes, the one with the shortest name stays.
        name_length = self.terms[calls["term"]].str.len()
        calls = calls.iloc[np.lexsort((name_length, calls["pval"]))]
        kept = np.zeros(len(calls), dtype=bool)
        for group, rows in calls.groupby("group").indices.items():
            sets = self.set_members[calls["term"].to_numpy()[rows]]
            genes_of_group = self.group_members[[group]].indices
            kept[rows] = distinct_sets(sets[:, genes_of_group])
        calls = calls[kept]
        return calls.assign(group=self.groups[calls["group"]], term=self.terms[calls["term"]])

    def in_set(self, term: str) -> np.ndarray:
        """Return, for each present feature of `adata`, whether it is a background gene of the set."""
        if term not in self.terms:
            raise KeyError(f"The gene set {term!r} was not tested. There are {examples(self.terms)}.")
        row = self.set_members[[self.terms.get_loc(term)]]
        members = self.positions[row.indices]
        return np.isin(np.arange(self.adata.n_vars), members)


def stored_gene_sets(
    data: Data, key: str, *, library: str | None = None, groupby: str | None = None, mod: str | None = None
) -> list[StoredGeneSets]:
    """Return the results that pass the filters, or name the step to run."""
    results = require(data, STEP, key, library=library, groupby=groupby, mod=mod)
    return [StoredGeneSets(data, result) for result in in_label_order(results)]


def has_gene_sets(data: Data, key: str) -> bool:
    """Whether any library was tested."""
    return bool(find(data, STEP, key))


def gene_sets_draft(
    data: Data,
    key: str,
    genes: Groups,
    terms: pd.Index,
    set_members: sp.csr_array,
    tests: OverlapTests,
    params: Mapping[str, Any],
) -> Draft:
    """Wrap the tests of `genes` for `store`. `set_members` has a column for each gene of their universe."""
    if genes.map is not None:
        background = {"gene_ids": genes.map.ids[genes.universe]}
    else:
        background = {"gene_names": genes.adata.var_names[genes.universe]}
    names = present_names(data, key, genes.label)
    original_names = genes.names if names is None else names.index[pd.Index(names).get_indexer(genes.names)]
    return Draft(
        step=STEP,
        key=key,
        holder=genes.holder,
        label={"library": params["library"], **genes.label},
        params=params,
        built_on=genes.built_on,
        content={
            "groups": original_names,
            "terms": terms,
            "tests": tests.distinct,
            "which_test": _narrow(tests.which),
            "group_members": _narrow(genes.members[:, genes.universe]),
            "set_members": _narrow(set_members),
            **background,
        },
    )


def _narrow(matrix: sp.csr_array) -> sp.csr_array:
    return sp.csr_array((matrix.data, *sp.safely_cast_index_arrays(matrix)), shape=matrix.shape)
