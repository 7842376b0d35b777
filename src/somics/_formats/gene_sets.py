"""Libraries of gene sets."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from somics._core.genome.symbols import split_names
from somics._core.messages import check_choice, examples, warn
from somics._formats.gene_ontology import ASPECTS, LIBRARIES, annotation_layout, propagate, read_annotations
from somics._formats.headers import ColumnMap, Only, find_header, first_row_recurs
from somics._formats.tables import TEXT, Table, no_header_error, read_table
from somics._formats.text_files import FilePath, head_lines, line_error, open_text, unzipped_name

type GeneSets = Table | Mapping[str, Iterable[str]]

# OmniPath has UniProt ids under `source` and `target`, so its symbols come first.
_SET_NAMES = (
    "source_genesymbol",
    "source",
    "term",
    "gene set",
    "set",
    "pathway",
    "gs_name",
    "tf",
    "cell type",
    "cluster",
)
_GENE_NAMES = ("target_genesymbol", "target", "gene", "gene symbol", "symbol", "gene name", "target gene", "gene id")
_COLUMNS = {
    "source": Only([*_SET_NAMES, "group"]),
    "target": Only([*_GENE_NAMES, "genes", "target genes", "targets", "marker", "markers", "names"]),
}
_WEIGHT = re.compile(r",[-+]?[\d.]+(?:[eE][-+]?\d+)?(?=\s|$)")  # Enrichr's GENE,1.0
_DEFAULT_LIBRARY = "gene_sets"
_WIDEST_HEADER = 20  # a longer line is a set of a GMT file, in which genes can be called SET and TF


def read_gene_sets(
    source: GeneSets,
    *,
    columns: ColumnMap = None,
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
    columns
        What a table calls those two columns, if not by a usual name: ``{"source": "lineage", "target": "hugo"}``.
        In a table without a header, their positions from 0.
    obo
        For GAF and gene2go: the ontology, such as ``go-basic.obo``. Terms are then named like
        ``cell cycle (GO:0007049)``, and each holds the genes of all terms below it.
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
    >>> som.io.read_gene_sets({"myelin": ["Plp1", "Mag"]})["target"].tolist()
    ['Plp1', 'Mag']
    """
    check_choice("aspect", aspect, [*ASPECTS, None])
    is_file = not isinstance(source, pd.DataFrame | Mapping)
    if isinstance(source, str) and source in LIBRARIES and not Path(source).is_file():
        raise FileNotFoundError(
            f"{source!r} is not a file. `som.datasets.gene_sets({source!r}, species)` downloads it."
        )
    layout = None if isinstance(source, pd.DataFrame | Mapping) else annotation_layout(head_lines(source))
    if layout is None and (obo, aspect, taxon) != (None, None, None):
        raise ValueError("obo, aspect and taxon apply only to GAF and gene2go files.")

    if isinstance(source, Mapping):
        table = _long(source)
        library = _DEFAULT_LIBRARY
    elif isinstance(source, pd.DataFrame):
        table = _from_table(source, columns)
        library = source.attrs.get("library", _DEFAULT_LIBRARY)
    else:
        library = unzipped_name(source).stem
        if layout is not None:
            table = _from_annotations(read_annotations(source, layout, aspect, taxon), obo)
        elif not columns and _is_gmt(source):
            table = _long(_read_gmt(source))
        else:
            table = _from_table(source, columns)
    if table.empty:
        raise ValueError(f"{source if is_file else 'This library'} holds no genes.")
    table.attrs = {"library": library}
    return table


def _long(sets: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    members = [[genes] if isinstance(genes, str) else _distinct(genes) for genes in sets.values()]
    names = np.array(list(map(str, sets)), dtype=object).repeat(list(map(len, members)))
    return pd.DataFrame({"source": names, "target": list(chain.from_iterable(members))}, dtype=TEXT).dropna()


def _distinct(genes: Iterable[str]) -> list[str]:
    return sorted(genes, key=str) if isinstance(genes, set | frozenset) else list(dict.fromkeys(genes))


def _from_table(source: Table, columns: ColumnMap) -> pd.DataFrame:
    table = read_table(source, _COLUMNS, headerless=list(_COLUMNS), renamed=columns).astype(TEXT)
    is_unlabelled = not isinstance(source, pd.DataFrame) and not table.attrs["header"] and not columns
    # Sets such as `CD4 T` are named much like genes, so only a name that comes again shows that a row is data.
    if is_unlabelled and len(table) > 1 and not first_row_recurs(table):
        raise no_header_error(source, _COLUMNS)
    if lists := {text: split_names(text) for text in table["target"].unique() if "," in text or ";" in text}:
        genes = [lists.get(text, text) for text in table["target"].tolist()]
        table = table.assign(target=pd.Series(genes, index=table.index, dtype=object))
        table = table.explode("target").dropna().astype(TEXT)
    return table.drop_duplicates(ignore_index=True)


def _from_annotations(genes: dict[str, set[str]], obo: FilePath | None) -> pd.DataFrame:
    if obo is None:
        warn("These GO terms lack the genes of the terms below them. Read them with `som.io.read_gene_sets(obo=...)`.")
    return _long(propagate(genes, obo) if obo is not None and genes else genes)


def _is_gmt(path: FilePath) -> bool:
    """Whether a file has GMT's row per set, rather than a row per gene or a column per set."""
    if ".gmt" in Path(path).name.lower():
        return True
    lines = head_lines(path)
    if find_header([line for line in lines if line.count("\t") < _WIDEST_HEADER], _COLUMNS):
        return False
    rows = [line.rstrip().split("\t") for line in lines if line.count("\t") > 1 and line.strip()]
    rows = [row for row in rows if len(row) > 2]
    if not rows or len({row[0] for row in rows}) <= len(rows) / 2:
        return False
    # No table has rows much longer than its header. Failing that, GMT shows in its column of descriptions.
    if len(rows) == 1 or max(map(len, rows)) > len(rows[0]) + 1:
        return True
    counts = Counter(row[1] for row in rows)
    return all(counts[text] > 1 or text in {"", name} or re.search("[ :]", text) for name, text, *_ in rows)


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
            unweighted = _WEIGHT.sub("", text).split("\t")
            sets.setdefault(name, []).extend(filter(None, map(str.strip, unweighted)))
    if repeated:
        warn(f"{path}: joined the sets that have the same name: {examples(dict.fromkeys(repeated))}.")
    return sets


def _unquoted(field: str) -> str:
    """Undo the quotes that a spreadsheet puts around a name with a comma."""
    field = field.strip()
    is_quoted = len(field) > 2 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"') if is_quoted else field
