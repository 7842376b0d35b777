"""The transcription factors (TFs) that a motif's name stands for, and their genes."""

import re
from collections.abc import Sequence

import pandas as pd

from somics._core.genome.symbols import match_genes, report_lost_names, split_names
from somics._core.motifs.motif import Motif
from somics._core.motifs.uniprot_names import symbol_of_entry

HOCOMOCO_ID = re.compile(r"([^_\s]+?)(?:_[A-Z]+)?\.H\d\d[A-Z]+\.")  # ANDR_MOUSE.H11MO.0.A, ANDR.H12CORE.0.P.B
_INFERRED = re.compile(r"\(([^()]+)\)_\(")  # CIS-BP's (Tfap2a)_(Mus_musculus)_(DBD_0.99)
_TRANSFAC_ID = re.compile(r"[A-Z]\$([^_]+)")  # V$MYOD_01
_EARLY_JASPAR_ID = re.compile(r"MA0[01]\d\d")
_EARLY_JASPAR_VARIANT = re.compile(r"_(?:\d\d?(?:-\d\d?)?|DR\d|Z\d)$")  # RORA_1, MZF1_5-13, RXR::RAR_DR5, br_Z1
_WITH_REMARK = re.compile(r"([^()]+)\([^()]*\)(?:,.*)?")  # GATA3(Zf),DR4 and TFAP2A(var.2)
_FLY_SYMBOL = re.compile(r"(?:[Ss]u|[Ee]|l|fs|ms)\(")  # suppressors, enhancers, lethals, steriles: Su(H), E(z)
# TFs that were renamed, or that the mouse spells otherwise
_OTHER_SYMBOLS = {
    "ARNTL": "BMAL1", "BMAL1": "ARNTL", "T": "TBXT", "TBXT": "T", "TP53": "TRP53", "TP63": "TRP63", "TP73": "TRP73",
}  # fmt: skip


def tf_names(motif_id: str, name: str) -> tuple[str, ...]:
    """Return the TFs in a name such as `Pou5f1::Sox2`, `GATA3(Zf)/iTreg/Homer` or `AHR_MOUSE.H11MO.0.B`."""
    if found := HOCOMOCO_ID.match(name) or _INFERRED.match(name) or _TRANSFAC_ID.match(name):
        return (found[1],)
    if _EARLY_JASPAR_ID.match(motif_id):
        name = _EARLY_JASPAR_VARIANT.sub("", name)
    remarked = _WITH_REMARK.fullmatch(name.partition("/")[0])
    if remarked and not _FLY_SYMBOL.match(name):
        name = re.sub(r"[:|]+", "::", remarked[1])  # HOMER joins with one colon
        name = re.sub(r"(?i)^(nkx\d)\.", r"\1-", name)  # and writes Nkx2-1 with a point
    return split_tfs(name)


def split_tfs(text: str) -> tuple[str, ...]:
    """Split a list of TFs at `::`, commas and semicolons."""
    return tuple(dict.fromkeys(name for part in text.split("::") for name in split_names(part)))


def tf_symbols(motif: Motif) -> tuple[str, ...]:
    """Return a motif's TFs as gene symbols, to show where there are no genes to match: HOCOMOCO's `GCR` is `NR3C1`."""
    return tuple(map(symbol_of_entry, motif.tfs)) if _is_hocomocos(motif) else motif.tfs


def tf_genes(motifs: Sequence[Motif], identifiers: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs of `motif` (a position among the motifs) and `gene` (a row of `identifiers`), sorted.

    It warns if over a tenth of the TFs are not among the genes, unless the genes were filtered to so few.
    """
    candidates = pd.DataFrame(
        [
            (code, tf, rank, name)
            for code, motif in enumerate(motifs)
            for tf in motif.tfs
            for rank, name in enumerate(_spellings(motif, tf))
        ],
        columns=["motif", "tf", "rank", "name"],
    )
    matches = match_genes(candidates["name"], identifiers, as_library=True).join(candidates, on="query")
    best = matches[matches["rank"] == matches.groupby(["motif", "tf"])["rank"].transform("min")]

    # Arnt and ARNT are one TF.
    tfs = {tf.casefold(): tf for tf in candidates["tf"]}
    found = {tf.casefold() for tf in best["tf"]}
    report_lost_names(
        (tf for folded, tf in tfs.items() if folded not in found),
        len(tfs),
        len(identifiers),
        what="TFs of the motifs",
        advice="If these are not their gene symbols, give a table in `motif_to_tf=`, or a column in `gene_symbols=`.",
    )
    return best[["motif", "gene"]].astype(int).drop_duplicates().sort_values(["motif", "gene"], ignore_index=True)


def _is_hocomocos(motif: Motif) -> bool:
    return bool(HOCOMOCO_ID.match(motif.id) or HOCOMOCO_ID.match(motif.name))


def _spellings(motif: Motif, tf: str) -> list[str]:
    """Return the names under which a TF's gene is looked for, best first."""
    was_cut = motif.name != tf and motif.tfs == tf_names(motif.id, motif.name)
    names = [motif.name, tf] if was_cut and not _is_hocomocos(motif) else [tf]
    symbol = tf.upper()
    others = []
    if _is_hocomocos(motif):
        symbol = symbol_of_entry(symbol)
        others.append(symbol)
        if "_MOUSE." in motif.id + motif.name and symbol.startswith("ZNF"):
            others.append(symbol.replace("ZNF", "ZFP"))
    if symbol in _OTHER_SYMBOLS and not tf.islower():
        others.append(_OTHER_SYMBOLS[symbol])
    # In the TF's own case, so that they say the same about the library's species.
    names += [other if tf.isupper() else other.capitalize() for other in others]
    return list(dict.fromkeys(names))
