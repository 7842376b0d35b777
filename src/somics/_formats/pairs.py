"""Tables of features to link: regions and genes, miRNAs and their targets, or the two ends of a contact."""

import re

import pandas as pd

from somics._core.genome.names import format_regions, look_like_regions
from somics._core.genome.symbols import split_names
from somics._formats.headers import ColumnMap, Only, checked_column_map
from somics._formats.intervals import FROM_ONE, INTERVAL, to_intervals
from somics._formats.tables import (
    TEXT,
    Table,
    first_row,
    has_columns,
    read_table,
    refuse_rows,
    to_numbers,
    without_incomplete,
    without_thousands_separators,
)

# FigR numbers its peaks under `Peak`, so `PeakRanges` comes before it.
_SOURCE = {
    "source": ["peak ranges", "peak name", "peak id", "region", "peak", "cre", "enhancer", "miRNA", "from", "peak1"]
}
_TARGET = {
    "target": ["target gene", "gene", "gene name", "gene symbol", "gene short name", "symbol", "gene id", "to", "peak2"]
}
_NUMBERS = {"distance": [], "score": ["ABC.Score", "correlation", "rObs", "rho", "cor", "coaccess", "importance"]}
_PEAK_TYPE = {"peak_type": Only(["peak_type"])}
_SECOND_END = ("chrom2", "start2", "end2")
_BEDPE = (*INTERVAL, *_SECOND_END, "names", "score")
_FEATURE_LINKAGE = (*_BEDPE, "strand1", "strand2", "significance", "distance", "linkage")


def read_pairs(source: Table, columns: ColumnMap = None) -> pd.DataFrame:
    """Return `source` and `target` as text and, where the table has them, `distance` and `score` as numbers.

    The source can also stand in the columns `chrom`, `start` and `end`. A field of several genes gives a row each.
    """
    users = checked_column_map(columns, {**_SOURCE, **_TARGET, **INTERVAL, **_NUMBERS})
    layout = _layout(first_row(source, 2))
    is_named = "source" in users or ("chrom" not in users and has_columns(source, _SOURCE | _TARGET, users))
    if not is_named and has_columns(source, {**INTERVAL, **_TARGET}, users):
        table = _read_intervals(source, users)
    elif is_named or users or "source" in layout:
        table = _read_names(source, users)
    elif "target" in layout:
        table = _read_intervals(source, users)
    else:
        table = _read_bedpe(source, layout)

    if "peak_type" in table:  # Cell Ranger lists peaks without a gene too
        table = table[table["peak_type"] != "intergenic"]
    table = _one_target_a_row(without_incomplete(table, ["source", "target"]))
    pairs = table[["source", "target"]].astype(str)
    if "distance" in table:
        pairs["distance"] = _to_distances(table["distance"])
    if "score" in table:
        pairs["score"] = to_numbers(table["score"])
    return pairs.drop_duplicates(ignore_index=True)


def _layout(row: list[str]) -> tuple[str, ...]:
    """Return what the columns are if this first row is data."""

    def is_interval(fields: list[str]) -> bool:
        if len(fields) != 3:
            return False
        _, start, end = fields
        return start.isdigit() and end.isdigit() and int(start) <= int(end)

    if not is_interval(row[:3]) or len(row) == 3:
        return ("source", "target")
    if not is_interval(row[3:6]):
        return (*INTERVAL, "target")
    is_cell_rangers = len(row) == len(_FEATURE_LINKAGE) and re.fullmatch(r"(peak|gene)-(peak|gene)", row[-1])
    return _FEATURE_LINKAGE if is_cell_rangers else (*INTERVAL, *_SECOND_END)


def _read_names(source: Table, users: ColumnMap) -> pd.DataFrame:
    table = read_table(
        source,
        _SOURCE | _TARGET,
        optional={**_NUMBERS, **_PEAK_TYPE},
        headerless=["source", "target"],
        renamed=users,
        keep_incomplete=True,
    )
    is_unlabelled = not table.attrs["header"] and not users
    if is_unlabelled and look_like_regions(table["target"]) and not look_like_regions(table["source"]):
        return table.rename(columns={"source": "target", "target": "source"})  # links run from regions to genes
    return table


def _read_intervals(source: Table, users: ColumnMap) -> pd.DataFrame:
    table = read_table(
        source,
        {**INTERVAL, **_TARGET},
        optional={**_NUMBERS, **_PEAK_TYPE, **FROM_ONE},
        headerless=[*INTERVAL, "target"],
        renamed=users,
        keep_incomplete=True,
    )
    table = without_incomplete(table, INTERVAL)
    return table.assign(source=format_regions(to_intervals(table)))


def _read_bedpe(source: Table, layout: tuple[str, ...]) -> pd.DataFrame:
    """Read pairs of intervals. Of Cell Ranger's feature linkages, return those between a peak and a gene."""
    positions = {name: position for position, name in enumerate(layout)}
    table = read_table(source, dict.fromkeys(layout, ()), renamed=positions, keep_incomplete=True)
    first = format_regions(to_intervals(table))
    second_end = table[list(_SECOND_END)].set_axis(list(INTERVAL), axis=1)
    second = format_regions(to_intervals(second_end))
    if "linkage" not in table:
        return table.assign(source=first, target=second)
    names = table["names"].str.extract("<(.*)><(.*)>")
    is_gene_first = table["linkage"] == "gene-peak"
    table = table.assign(source=first.where(~is_gene_first, second), target=names[0].where(is_gene_first, names[1]))
    return table[table["linkage"].isin(["peak-gene", "gene-peak"])]


def _one_target_a_row(table: pd.DataFrame) -> pd.DataFrame:
    """Give each gene of `Abc;Def` a row, with its own number from a list such as `0;-900`."""
    targets = table["target"].astype(TEXT)
    if not targets.str.contains("[;,]").any() or look_like_regions(targets):
        return table
    genes = targets.map(split_names)
    n_genes = genes.map(len)
    lists = {"target": genes}
    for name in _NUMBERS.keys() & set(table):
        numbers = table[name].astype(TEXT).fillna("NA").str.split(";")
        n_numbers = numbers.map(len)
        refuse_rows(table[name][(n_numbers > 1) & (n_numbers != n_genes)], "does not have one number for each gene")
        lists[name] = [row if len(row) == count else row * count for row, count in zip(numbers, n_genes, strict=True)]
    return table.assign(**lists)[n_genes > 0].explode(list(lists))


def _to_distances(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        column = without_thousands_separators(column.astype(TEXT).str.strip("[]"))  # SCENIC+ writes [-900]
    return to_numbers(column)
