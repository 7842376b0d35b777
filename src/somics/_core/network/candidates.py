"""The TFs that motifs stand for, by the names under which they are shown."""

from collections.abc import Sequence

import pandas as pd

from somics._core.genome.symbols import match_genes
from somics._core.motifs.motif import Motif
from somics._core.motifs.tf_names import tf_genes, tf_symbols


def tf_candidates(motifs: Sequence[Motif], identifiers: pd.DataFrame | None) -> pd.DataFrame:
    """Return the pairs of `motif` (a code) and `tf`, with the TF's `gene` (a row of `identifiers`, or -1).

    A TF takes the name of its gene. One without a gene keeps its symbol, and a motif without a TF its own name.
    """
    symbols = pd.DataFrame(
        [(code, tf) for code, motif in enumerate(motifs) for tf in tf_symbols(motif) or [motif.name]],
        columns=["motif", "tf"],
    )
    # Arnt and ARNT are one TF, under the spelling that comes first in the alphabet.
    symbols["tf"] = symbols["tf"].groupby(symbols["tf"].str.casefold()).transform("min")
    if identifiers is None:
        return symbols.drop_duplicates().assign(gene=-1)
    genes = tf_genes(motifs, identifiers)
    genes["tf"] = identifiers["name"].to_numpy()[genes["gene"]]
    # A motif has all its genes if it has as many as symbols, also where they are spelled otherwise.
    n_genes = symbols["motif"].map(genes["motif"].value_counts()).fillna(0)
    incomplete = symbols[n_genes < symbols.groupby("motif")["tf"].transform("size")].reset_index(drop=True)
    without_gene = incomplete.drop(match_genes(incomplete["tf"], identifiers)["query"])
    return pd.concat([genes, without_gene.assign(gene=-1)], ignore_index=True).drop_duplicates(["motif", "tf"])
