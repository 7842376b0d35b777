"""The tables of TFs and motifs: the regulators of each group, and which TFs have which motifs."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from somics import get
from somics._core.matrix.sets import FeatureSets
from somics._core.motifs.families import alike_motifs
from somics._report.content.analysis import Analysis, once
from somics._report.content.tables import Table, best_rows
from somics._results.associations import ALPHA
from somics._results.motifs import StoredScan


def tf_tables(analysis: Analysis, tables: Mapping[str, Table]) -> Iterator[Table]:
    """Yield the tables, if motifs were scanned. `tables` holds the features and, if there is one, the network."""
    if not analysis.scans:
        return
    pairs = []  # of a TF and a motif, the best-supported first
    if analysis.has("regulators"):
        regulators = get.regulators(analysis.data).sort_values("score", ascending=False, kind="stable")
        regulators["regulator"] = (regulators["score"] > 0) & (regulators["padj"] < ALPHA)
        yield best_rows("regulators", regulators, shared_by=("trait", "group"))
        pairs.append(regulators.sort_values("effect", ascending=False, kind="stable")[["tf", "motif"]])
    if "network_sites" in tables:
        uses = tables["network_sites"].rows.value_counts(["source", "motif"]).reset_index()
        pairs.insert(0, uses.rename(columns={"source": "tf"})[["tf", "motif"]])
    pairs += [_named_by_motifs(scan, tables["features"].rows) for scan in analysis.scans.values()]
    yield Table("tf_motifs", pd.concat(pairs).drop_duplicates())
    yield from _motif_tables(analysis)


@once
def _motif_tables(analysis: Analysis) -> list[Table]:
    scans = analysis.scans.values()
    similar = pd.concat(map(_similar_motifs, scans)).drop_duplicates()
    return [Table("motifs", pd.concat(map(_motifs, scans))), best_rows("similar_motifs", similar, shared_by=("motif",))]


def _named_by_motifs(scan: StoredScan, features: pd.DataFrame) -> pd.DataFrame:
    """Pair each motif with the TFs in its name. A TF that is among the features is spelled as it is there."""
    names = features["feature"].tolist()
    spelling = dict(zip(map(str.casefold, features["symbol"].tolist()), names, strict=True))
    spelling.update(zip(map(str.casefold, names), names, strict=True))
    pairs = [(spelling.get(tf.casefold(), tf), motif.id) for motif in scan.motifs for tf in motif.tfs if tf]
    return pd.DataFrame(pairs, columns=["tf", "motif"], dtype=str)


def _motifs(scan: StoredScan) -> pd.DataFrame:
    bases = np.array(list("ACGT"))
    table = scan.table[["id", "name", "tfs", "width"]].rename(columns={"id": "motif"})
    return table.assign(
        mod=scan.mod,
        consensus=["".join(bases[motif.probabilities.argmax(axis=1)]) for motif in scan.motifs],
        n_regions=FeatureSets.of(scan.best).sizes,
        n_scanned=scan.scanned.sum(),
    )


def _similar_motifs(scan: StoredScan) -> pd.DataFrame:
    if not scan.scanned.any():
        return pd.DataFrame(columns=["motif", "similar"], dtype=str)
    motif, similar = np.nonzero(alike_motifs(scan.best, scan.scanned))
    pairs = pd.DataFrame({"motif": scan.ids[motif], "similar": scan.ids[similar]})
    return pairs[motif != similar]
