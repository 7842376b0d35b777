"""Properties of features, to be painted on a map.

An overlay holds `sums`, names × units, and `totals`, the number of features that count in each unit (or in each name
and unit). The page shows their ratio.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import indicators
from somics._core.matrix.sets import FeatureSets
from somics._resolve.arguments import Data
from somics._results import gene_sets, motifs
from somics._results.maps import StoredMap

MAX_MOTIFS = 1_500
MAX_GENE_SETS = 500
MAX_VAR_COLUMNS = 20
MAX_VALUES = 4_000_000  # of one overlay, so that a very large map takes fewer names


def describe_overlays(data: Data, stored: StoredMap) -> list[dict[str, Any]]:
    """Return the overlays that this map has."""
    in_unit = indicators(stored.units, stored.lattice.n_units).astype(np.float32)
    overlays = [_var_columns(stored, in_unit), *_motifs(data, stored, in_unit), *_gene_sets(data, stored, in_unit)]
    return [overlay for overlay in overlays if overlay["names"]]


def _var_columns(stored: StoredMap, in_unit: sp.csr_array) -> dict[str, Any]:
    var = stored.adata.var
    numeric = [(str(name), column) for name, column in var.items() if column.dtype.kind in "biuf"]
    columns = [("signal strength", stored.features["strength"]), *numeric]
    shown = columns[:MAX_VAR_COLUMNS]
    values = np.array([column.to_numpy(float, na_value=np.nan) for _, column in shown])
    known = np.isfinite(values)
    return {
        "kind": "property",
        "label": "mean of features",
        "names": [name for name, _ in shown],
        "sums": np.where(known, values, 0) @ in_unit,
        "totals": known @ in_unit,
        "note": _note(len(shown), len(columns), "first", "numeric columns of var"),
    }


def _motifs(data: Data, stored: StoredMap, in_unit: sp.csr_array) -> list[dict[str, Any]]:
    if not motifs.has_scan(data, stored.mod):
        return []
    scan = motifs.stored_scans(data)[stored.mod]
    sums = FeatureSets.of(scan.best).counts(in_unit.T).T.astype(np.float32)
    most_frequent_first = np.argsort(-sums.sum(axis=1), kind="stable")
    shown = np.sort(most_frequent_first[: _limit(MAX_MOTIFS, stored)])
    names = [motif.id if motif.name in motif.id else f"{motif.name} ({motif.id})" for motif in scan.motifs]
    overlay = {
        "kind": "motif",
        "label": "share of regions with a site",
        "names": [names[code] for code in shown],
        "ids": scan.ids[shown].tolist(),
        "sums": sums[shown],
        "totals": scan.scanned @ in_unit,
        "note": _note(len(shown), len(names), "most frequent", "motifs"),
    }
    return [overlay]


def _gene_sets(data: Data, stored: StoredMap, in_unit: sp.csr_array) -> list[dict[str, Any]]:
    runs = gene_sets.stored_gene_sets(data, stored.key) if gene_sets.has_gene_sets(data, stored.key) else []
    runs = [run for run in runs if run.gene_mod == stored.mod]
    if not runs:
        return []
    sets = pd.concat([_best_tests(run).assign(run=number) for number, run in enumerate(runs)])
    # A run on all of a map's genes knows more of a set's members than one through links.
    sets = sets.assign(pval=sets.groupby("term")["pval"].transform("min"))
    sets = sets.sort_values(["pval", "background"], ascending=[True, False]).drop_duplicates("term")
    shown = sets.head(_limit(MAX_GENE_SETS, stored)).sort_values("run", kind="stable")
    sums = []
    totals = []
    for number, rows in shown.groupby("run"):
        run = runs[number]  # type: ignore[call-overload]
        present = run.positions >= 0
        background = in_unit[run.positions[present]]
        members = run.set_members[rows.index][:, present]
        sums.append((members @ background).toarray())
        totals.append(np.tile(background.sum(axis=0), (len(rows), 1)))
    overlay = {
        "kind": "gene set",
        "label": "share of genes in the set",
        "names": shown["term"].tolist(),
        "sums": np.concatenate(sums),
        "totals": np.concatenate(totals),
        "note": _note(len(shown), len(sets), "most enriched", "gene sets"),
    }
    return [overlay]


def _best_tests(run: gene_sets.StoredGeneSets) -> pd.DataFrame:
    """Return each set's lowest p-value in any group, indexed by its position."""
    tests = run.tests.which.tocoo()
    best = np.ones(len(run.terms))
    np.minimum.at(best, tests.col, run.tests.distinct["pval_matched"].to_numpy()[tests.data])
    return pd.DataFrame({"term": run.terms, "pval": best, "background": len(run.positions)})


def _limit(most: int, stored: StoredMap) -> int:
    return min(most, MAX_VALUES // stored.lattice.n_units)


def _note(n_shown: int, n_all: int, which: str, what: str) -> str:
    return f"The {n_shown:,} {which} of {n_all:,} {what} can be shown on the map." if n_shown < n_all else ""
