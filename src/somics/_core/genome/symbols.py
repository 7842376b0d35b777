"""Finding genes by name, id or symbol."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from somics._core.genome.names import MODALITY_NAME, as_list
from somics._core.messages import examples, logger, warn

MOST_LOST = 0.1  # losing a greater share of the names to matching is a warning
_GENES_IN_A_GENOME = 30_000  # about as many as an unfiltered count matrix of a mammal has
_LEAST_COLLECTION = 50  # fewer names than this were picked for the data, so all of them are expected in it

# `rna:Actb`, but `MGI:87904` is an id as a whole, and `chr1:100-600` a region
_PREFIX = re.compile(rf"^(?:{MODALITY_NAME}:)+(?!\d[\d,.e+]*(?:[-_:–]\d[\d,.e+]*)?$)")
_VERSIONED = re.compile(r"(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+(?:_\w+)?")  # `AC253576.1` is a symbol as a whole
_MADE_UNIQUE = re.compile(r"(.+)[-.][1-9]\d?")  # by anndata, by R
_LISTED_NAME = re.compile(r"[^;,]*[A-Za-z][^;,]*\d[;,]\d{1,2}[A-Za-z]?(?=[;,]|$)|[^;,]+")  # `PIP1;2` is one plant gene


def match_genes(
    query: Iterable[str], identifiers: pd.DataFrame, *, exclusive: bool = False, as_library: bool = False
) -> pd.DataFrame:
    """Return all pairs of positions (`query`, `gene`) where a name is one of a gene's identifiers, sorted.

    `identifiers` has a row per gene and any number of text columns. A name is looked up as it is; failing that,
    without version and modality prefix; then with Seurat's `-` for `_`; then in any case. It can find several genes.
    With `exclusive`, a gene that was found is not offered to the looser look-ups: fly `dl` does not also take `Dl`.
    With `as_library`, the names come from one source and not from the keyboard, so a prefix is cut and case is ignored
    only where that holds for the source as a whole: `dl` does not take `Dl` even if there is no gene `dl`.
    """
    names = _long(pd.DataFrame({"name": as_list(query)}, dtype=object), "query")
    known = _long(identifiers, "gene")
    written = names.set_index("query")["name"]
    steps = [
        (str.strip, str.strip),
        (_cutter(names, as_library), _cutter(known, as_library)),
    ]
    if not (_has_underscores(names) and _has_underscores(known)):  # Seurat leaves none
        steps.append((_with_dashes, _with_dashes))
    steps.append((str.casefold, str.casefold))

    found: list[pd.DataFrame] = []
    for respell_name, respell_gene in steps:
        known = known.assign(spelled=known["name"], name=_respelled(known["name"], respell_gene))
        names = names.assign(name=_respelled(names["name"], respell_name))
        pairs = names[["query", "name"]].merge(known[known["name"].isin(names["name"])], on="name")
        if as_library and respell_name is str.casefold:
            pairs = pairs[_may_fold(pairs, written, pd.concat(found)["query"])]
        found.append(pairs[["query", "gene"]])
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
    It warns if some of the data's genes are found but over a tenth are not.
    """
    ids = genes["gene_id"].where(genes["gene_id"] != genes["gene_name"])
    found = [match_genes(ids, identifiers[["name", "id"]], exclusive=True, as_library=True)]
    is_found_by_id = np.isin(np.arange(len(genes)), found[0]["query"])
    names = genes["gene_name"].mask(is_found_by_id)
    for columns in (["name", "id", "symbol"], ["original"]):
        unmatched = identifiers[columns].astype(object)
        unmatched.iloc[pd.concat(found)["gene"]] = None
        found.append(match_genes(names, unmatched, exclusive=True, as_library=True))
    matches = pd.concat(found).rename(columns={"query": "row"}).sort_values(["row", "gene"], ignore_index=True)

    lost = identifiers["name"][~np.isin(np.arange(len(identifiers)), matches["gene"])]
    if len(matches) and len(lost) > MOST_LOST * len(identifiers):
        warn(
            f"{len(lost):,} of {len(identifiers):,} genes are not in the annotation, and get no links: "
            f"{examples(lost)}. Use the annotation that the reads were counted with, or add var['gene_ids']."
        )
    return matches


def report_lost_names(lost: Iterable[str], n_names: int, n_genes: int, *, what: str, advice: str) -> None:
    """Warn if over a tenth of a library's names are not among the genes, unless filtering the genes explains it."""
    lost = list(lost)
    if not lost:
        return
    message = f"{len(lost):,} of {n_names:,} {what} are not among the genes of the data: {examples(lost, 10)}."
    share_found = 1 - len(lost) / n_names
    # Data that were filtered hold about the same share of a large collection as of the genome, or somewhat more.
    share_kept = n_genes / _GENES_IN_A_GENOME
    is_as_filtered = (1 - MOST_LOST) * share_kept <= share_found < max(0.5, 3 * share_kept)
    if len(lost) <= MOST_LOST * n_names or (n_names >= _LEAST_COLLECTION and is_as_filtered):
        logger.info(message)
    else:
        warn(f"{message} {advice}")


def split_names(text: str) -> list[str]:
    """Return the distinct names in a list with commas or semicolons."""
    return list(dict.fromkeys(name for part in _LISTED_NAME.findall(text) if (name := part.strip())))


def bare_name(name: str) -> str:
    """Strip a modality prefix, and the version of an Ensembl or RefSeq id."""
    return _without_version(_PREFIX.sub("", name) if ":" in name else name)


def names_before_made_unique(names: Iterable[str]) -> list[str | None]:
    """Return `TBCE` for a `TBCE-1` that stands beside a `TBCE`, and None for all others, such as `NKX2-1`."""
    names = list(names)
    present = set(names)
    return [found[1] if (found := _MADE_UNIQUE.fullmatch(name)) and found[1] in present else None for name in names]


def _without_version(name: str) -> str:
    versioned = "." in name and _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else name


def _with_dashes(name: str) -> str:
    return name.replace("_", "-")


def _has_underscores(side: pd.DataFrame) -> bool:
    return "_" in "".join(_main_names(side))


def _main_names(side: pd.DataFrame) -> list[str]:
    return side["name"][side["column"] == 0].tolist()


def _cutter(side: pd.DataFrame, as_library: bool) -> Callable[[str], str]:
    """MuData puts its prefix on every name, while fly `lncRNA:roX1` and fish `si:dkey-1` own their colons."""
    names = _main_names(side)
    is_prefixed = ":" in "".join(names) and sum(":" in name for name in names) > len(names) / 2
    return bare_name if is_prefixed or not as_library else _without_version


def _may_fold(pairs: pd.DataFrame, written: pd.Series, exact: pd.Series) -> np.ndarray:
    """Mark the pairs that differ in case because the library follows another species' spelling."""
    if pairs.empty:
        return np.zeros(0, dtype=bool)
    folded_names = written.loc[pairs["query"].unique()].drop_duplicates()
    exact_names = written.loc[exact.unique()].drop_duplicates()
    all_names = "".join(written.tolist())
    is_all_capitals = all_names == all_names.upper()
    if is_all_capitals or len(folded_names) > max(len(exact_names), 1):
        return np.ones(len(pairs), dtype=bool)

    # JASPAR mixes human and mouse names, so each of the two spellings is judged by itself.
    n_folded = folded_names.map(_case_style).value_counts()
    n_exact = exact_names.map(_case_style).value_counts()
    foreign = {style for style in ("human", "mouse") if n_folded.get(style, 0) > n_exact.get(style, 0)}
    styles = written.loc[pairs["query"]].map(_case_style)
    allowed = [
        style in foreign and (style == "human" or gene.isupper())  # fly `Dl` is not `dl`
        for style, gene in zip(styles, pairs["spelled"], strict=True)
    ]
    return np.array(allowed, dtype=bool)


def _case_style(name: str) -> str:
    """Tell `GATA1` from `Gata1` or a loosely written `Nr2F6`. A lone capital could be either, and `dl` is neither."""
    if name.islower() or sum(map(str.isalpha, name)) < 2:
        return "other"
    return "human" if name.isupper() else "mouse"


def _long(table: pd.DataFrame, position: str) -> pd.DataFrame:
    names = table.to_numpy(dtype=object)
    row, column = np.nonzero(pd.notna(names))
    texts = _respelled(pd.Series(names[row, column], dtype=object), str)
    long = pd.DataFrame({position: row, "column": column, "name": texts})
    return long[long["name"] != ""]


def _respelled(names: pd.Series, respell: Callable[[str], str]) -> pd.Series:
    """Keep the names as Python's strings, since converting them back and forth would take longer than the work."""
    respelled = np.fromiter(map(respell, names.tolist()), dtype=object, count=len(names))
    return pd.Series(respelled, index=names.index, dtype=object, copy=False)
