"""The tables of programs, as the report calls metaclusters: their labels and tests, and the groups they mark."""

from collections.abc import Iterator

import pandas as pd

from somics import get
from somics._report.content.analysis import Analysis, once
from somics._report.content.groupings import columns_with_findings, grouping_of
from somics._report.content.tables import Table, best_rows
from somics._results.associations import is_called


def program_tables(analysis: Analysis, columns: list[str]) -> Iterator[Table]:
    """Yield the tables of the steps that have run."""
    if not analysis.has("metacluster"):
        return
    traits = columns_with_findings(analysis, columns)
    labelled = {trait: _labelled(analysis, trait) for trait in traits}
    programs = labelled[traits[0]] if traits else _labelled(analysis, None)
    if analysis.has("stability"):
        stability = get.stability(analysis.data, key=analysis.key)
        programs = programs.merge(stability[["mod", "metacluster", "stability", "expected", "jaccard"]], how="left")
    yield Table("metaclusters", programs.sort_values(["noise", "strength"], ascending=[True, False], kind="stable"))

    tests = None
    if analysis.has("associate"):
        tests = get.associations(analysis.data, key=analysis.key)
        tests = tests.assign(significant=is_called(tests)).merge(programs[["mod", "metacluster", "label", "noise"]])
        tests = tests.sort_values("effect", key=abs, ascending=False, kind="stable")
        yield best_rows("associations", tests)

    marking = [rows for trait in traits for rows in _high_in_groups(analysis, trait, labelled[trait])]
    if marking:
        table = pd.concat(marking).merge(programs[["mod", "metacluster", "label", "genes", "n_features"]])
        yield Table("group_programs", _best_first(table, tests))


@once
def _labelled(analysis: Analysis, trait: str | None) -> pd.DataFrame:
    return get.metaclusters(analysis.data, trait=trait, gene_symbols=analysis.gene_symbols, key=analysis.key)


def _high_in_groups(analysis: Analysis, trait: str, programs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield for each group the programs whose column `groups` lists it."""
    lists = ", " + programs["groups"] + ", "
    for mod, clusters in analysis.metaclusters.items():
        grouping = grouping_of(analysis.data, clusters.map.adata, trait)
        if grouping is None:
            continue
        for group, level in zip(grouping.groups, grouping.levels, strict=True):
            spelling = str(level) if isinstance(level, pd.Interval) else group
            is_listed = lists.str.contains(f", {spelling}, ", regex=False) & (programs["mod"] == mod)
            listed = programs[is_listed].rename(columns={"groups": "high_in"})
            yield listed[["mod", "metacluster", "strength", "high_in"]].assign(trait=trait, group=group)


def _best_first(marking: pd.DataFrame, tests: pd.DataFrame | None) -> pd.DataFrame:
    """Add each group's own test where it has one, and order by it. A reference, or a range of numbers, has none."""
    if tests is None:
        return marking.sort_values("strength", ascending=False, kind="stable")
    contrast = ["mod", "metacluster", "trait", "group"]
    strongest = tests.drop_duplicates(contrast)  # of the strata, if there are any
    table = marking.merge(strongest[[*contrast, "effect", "padj"]], how="left")
    return table.sort_values(["effect", "strength"], ascending=False, kind="stable")
