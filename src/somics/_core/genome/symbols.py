"""Finding genes by name, id or symbol."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from somics._core.genome.names import MODALITY_NAME

# `rna:Actb`, but `MGI:87904` is an id as a whole, and `chr1:100-600` a region
_PREFIX = re.compile(rf"^(?:{MODALITY_NAME}:)+(?!\d[\d,.e+]*(?:[-_:–]\d[\d,.e+]*)?$)")
_VERSIONED = re.compile(r"(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+(?:_\w+)?")  # `AC253576.1` is a symbol as a whole
_MADE_UNIQUE = re.compile(r"(.+)[-.][1-9]\d?")  # by anndata, by R


def match_genes(query: Iterable[str], identifiers: pd.DataFrame, *, exclusive: bool = False) -> pd.DataFrame:
    """Return all pairs of positions (`query`, `gene`) where a name is one of a gene's identifiers, sorted.

    `identifiers` has a row per gene and any number of text columns. A name is looked up as it is; failing that,
    without version and modality prefix; failing that, in any case. It can find several genes.
    With `exclusive`, a gene that was found is not offered to the looser look-ups: fly `dl` does not also take `Dl`.
    """
    names = _long(pd.DataFrame({"name": pd.array(list(query), dtype=object)}), "query")
    known = _long(identifiers, "gene")
    found = []
    spellings: list[Callable[[str], str]] = [str.strip, bare_name, str.casefold]
    for respell in spellings:
        names, known = (side.assign(name=_respelled(side["name"], respell)) for side in (names, known))
        pairs = names.merge(known.drop_duplicates(), on="name")[["query", "gene"]]
        found.append(pairs)
        names = names[~names["query"].isin(pairs["query"])]
        if exclusive:
            known = known[~known["gene"].isin(pairs["gene"])]
        if names.empty or known.empty:
            break
    return pd.concat(found).drop_duplicates().sort_values(["query", "gene"], ignore_index=True)


def first_match(query: Iterable[str], identifiers: pd.DataFrame) -> np.ndarray:
    """Return the position of the first gene that `match_genes` finds for each name, or -1."""
    query = list(query)
    pairs = match_genes(query, identifiers).drop_duplicates("query")
    position = np.full(len(query), -1)
    position[pairs["query"]] = pairs["gene"]
    return position


def match_annotation(genes: pd.DataFrame, identifiers: pd.DataFrame) -> pd.DataFrame:
    """Return all pairs of positions (`row` of an annotation, `gene` of the data) that are the same gene.

    Ids decide first, so that two loci with one symbol stay apart; then names; then names that were made unique.
    """
    ids = genes["gene_id"].where(genes["gene_id"] != genes["gene_name"])
    found = [match_genes(ids, identifiers[["name", "id"]], exclusive=True)]
    names = genes["gene_name"].mask(np.isin(np.arange(len(genes)), found[0]["query"]))
    for columns in (["name", "id", "symbol"], ["original"]):
        unmatched = identifiers[columns].astype(object)
        unmatched.iloc[pd.concat(found)["gene"]] = None
        found.append(match_genes(names, unmatched, exclusive=True))
    return pd.concat(found).rename(columns={"query": "row"}).sort_values(["row", "gene"], ignore_index=True)


def bare_name(name: str) -> str:
    """Strip a modality prefix, and the version of an Ensembl or RefSeq id."""
    if ":" in name:
        name = _PREFIX.sub("", name)
    versioned = "." in name and _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else name


def names_before_made_unique(names: Iterable[str]) -> list[str | None]:
    """Return `TBCE` for a `TBCE-1` that stands beside a `TBCE`, and None for all others, such as `NKX2-1`."""
    names = list(names)
    present = set(names)
    return [found[1] if (found := _MADE_UNIQUE.fullmatch(name)) and found[1] in present else None for name in names]


def _long(table: pd.DataFrame, position: str) -> pd.DataFrame:
    names = table.to_numpy(dtype=object)
    row, column = np.nonzero(pd.notna(names))
    long = pd.DataFrame({position: row, "name": _respelled(names[row, column], str)})
    return long[long["name"] != ""]


def _respelled(names: pd.Series | np.ndarray, respell: Callable[[str], str]) -> np.ndarray:
    return np.array(list(map(respell, names.tolist())), dtype=object)
