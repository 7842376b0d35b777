"""Libraries of gene sets."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from somics._core.messages import check_choice, examples, warn
from somics._formats.gene_ontology import ASPECTS, annotation_layout, propagate, read_annotations
from somics._formats.tables import FilePath, find_first_row, find_header, head_lines, line_error, open_text, read_table

type GeneSets = FilePath | pd.DataFrame | Mapping[str, Iterable[str]]

_COLUMNS = {
    "source": ["term", "gene set", "set", "pathway", "gs_name", "tf"],
    "target": ["gene", "gene symbol", "symbol", "gene name", "target gene", "gene id"],
}
_WEIGHT = re.compile(r",[-+]?[\d.]+(?:[eE][-+]?\d+)?(?=\s|$)")  # Enrichr's GENE,1.0
_DEFAULT_LIBRARY = "gene_sets"


def read_gene_sets(
    source: GeneSets,
    *,
    obo: FilePath | None = None,
    aspect: Literal["P", "F", "C"] | None = None,
    taxon: int | None = None,
) -> pd.DataFrame:
    """Read a library of gene sets.

    Parameters
    ----------
    source
        A GMT, GAF or gene2go file, or a table with the columns ``source`` (the set) and ``target`` (the gene), each
        possibly gzipped; a frame with those columns; or a dict of genes by set.
    obo
        For GAF and gene2go: the ontology, such as ``go-basic.obo``. Terms are then named like
        ``cell cycle (GO:0007049)``, and each holds the genes of all terms below it. Needs the ``obo`` extra.
    aspect
        For GAF and gene2go: only biological processes (``"P"``), functions (``"F"``) or components (``"C"``).
    taxon
        For GAF and gene2go: only this NCBI taxon, such as 10090 for mouse.

    Returns
    -------
    A row per set and gene, with the columns ``source`` and ``target``, as decoupler takes them. GAF gives symbols and
    gene2go gives Entrez ids; ``NOT`` annotations are left out. ``attrs["library"]`` is the file's name.

    Examples
    --------
    >>> go = som.io.read_gene_sets("mgi.gaf.gz", obo="go-basic.obo", aspect="P")  # doctest: +SKIP
    >>> som.tl.enrich_gene_sets(mdata, go)  # doctest: +SKIP
    """
    check_choice("aspect", aspect, [*ASPECTS, None])
    layout = None if isinstance(source, pd.DataFrame | Mapping) else annotation_layout(head_lines(source))
    if layout is None and (obo, aspect, taxon) != (None, None, None):
        raise ValueError("obo, aspect and taxon apply only to GAF and gene2go files.")
    if isinstance(source, Mapping):
        table, name = _long(source), _DEFAULT_LIBRARY
    elif isinstance(source, pd.DataFrame):
        table, name = _from_table(source), source.attrs.get("library", _DEFAULT_LIBRARY)
    else:
        name = Path(re.sub(r"\.b?gz$", "", str(source))).stem
        if layout is None:
            table = _from_table(source) if _is_table(source) else _long(_read_gmt(source))
        else:
            table = _from_annotations(read_annotations(source, layout, aspect, taxon), obo)
    if table.empty:
        raise ValueError(f"{'This library' if isinstance(source, pd.DataFrame | Mapping) else source} holds no genes.")
    table.attrs = {"library": name}
    return table


def _long(sets: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    members = [[genes] if isinstance(genes, str) else _distinct(genes) for genes in sets.values()]
    names = np.array(list(map(str, sets)), dtype=object).repeat(list(map(len, members)))
    return pd.DataFrame({"source": names, "target": list(chain.from_iterable(members))}, dtype=str).dropna()


def _distinct(genes: Iterable[str]) -> list[str]:
    return sorted(genes, key=str) if isinstance(genes, set | frozenset) else list(dict.fromkeys(genes))


def _from_table(source: FilePath | pd.DataFrame) -> pd.DataFrame:
    return read_table(source, _COLUMNS, headerless=list(_COLUMNS)).astype(str).drop_duplicates(ignore_index=True)


def _from_annotations(genes: dict[str, set[str]], obo: FilePath | None) -> pd.DataFrame:
    if obo is None:
        warn("These GO terms lack the genes of the terms below them. Read them with `som.io.read_gene_sets(obo=...)`.")
    return _long(propagate(genes, obo) if obo is not None and genes else genes)


def _is_table(path: FilePath) -> bool:
    """Whether a file has a row per set and gene, rather than GMT's row per set."""
    if ".gmt" in Path(path).name.lower():
        return False
    lines = head_lines(path)
    rows = [line.rstrip().split("\t") for line in lines if line.strip()]
    names_repeat = len({row[0] for row in rows}) <= len(rows) / 2
    has_header = find_header([line for line in lines if line.count("\t") < 20], _COLUMNS) is not None
    return has_header or (find_first_row(lines, 2) is not None and (names_repeat or max(map(len, rows)) <= 2))


def _read_gmt(path: FilePath) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    repeated = []
    with open_text(path) as handle:
        for number, line in enumerate(handle, 1):
            if not line.strip() or line.startswith("# "):
                continue
            fields = line.split("\t", 2)
            if len(fields) < 2 or not fields[0].strip():
                raise line_error(path, number, "a GMT line has a name, a description and genes, with tabs between them")
            name = _unquoted(fields[0])
            text = "".join(fields[2:]).replace('"', "")
            if name in sets:
                repeated.append(name)
            sets.setdefault(name, []).extend(filter(None, map(str.strip, _WEIGHT.sub("", text).split("\t"))))
    if repeated:
        warn(f"{path}: joined the sets that have the same name: {examples(dict.fromkeys(repeated))}.")
    return sets


def _unquoted(cell: str) -> str:
    """Undo the quotes that a spreadsheet puts around a name with a comma."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell
