"""Enriched motifs, gene sets and region sets."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from somics import get
from somics._core.messages import check_choice
from somics._core.motifs.families import alike_motifs, family_heads
from somics._resolve.arguments import Data
from somics._resolve.docs import shared_docs
from somics._results.enrichment import label_of_run, tested_kind
from somics._results.motifs import stored_scans
from somics.pl._canvas import Drawn, blank, colorbar, dot, finish, label, legend, one_panel
from somics.pl._captions import Captions, captions, color_ticks
from somics.pl._colors import GREY, INK, scale
from somics.pl._heatmap import draw_dot_grid, names_length, table_size
from somics.pl._names import as_names, motif_labels

_ACCESSORS = {"motifs": "motif_enrichment", "gene_sets": "gene_set_enrichment", "regions": "region_enrichment"}
_OF_METACLUSTERS = ("linked", "metacluster")
_MAX_GROUPS = 20
_MAX_TERMS = 40
_FEW_HITS = 1  # added to the observed and the expected regions, so that one region cannot make a huge fold
_PER_FAMILY = 3  # few enough to leave room, and enough to show paralogues such as AR and NR3C1
_LARGEST_DOT = 130  # square points


@shared_docs
def enrichment(
    data: Data,
    kind: Literal["motifs", "gene_sets", "regions"] | None = None,
    *,
    groupby: str | None = None,
    library: str | None = None,
    groups: str | Sequence[str] | None = None,
    n_terms: int | None = None,
    alpha: float = 0.05,
    collapse: bool = True,
    mod: str | None = None,
    key: str = "som",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the best motifs or sets of each group as dots: the area is the log fold, the colour significance.

    Linked metaclusters are drawn with the region metaclusters that they are part of. For motifs and region sets, one
    region is added to both sides of the fold.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.enrich_motifs`, :func:`~somics.tl.enrich_gene_sets` or
        :func:`~somics.tl.enrich_regions`.
    kind
        Which of those to draw; by default the first that has run.
    groupby, library, mod
        Which run to draw; by default the first that is stored.
    groups
        The groups to draw; by default the 20 with the lowest p-values.
    n_terms
        The terms to take from each group; by default as many as fill about 40 rows, but at most 10, and at most 3
        of the motifs that find the same sites.
    alpha
        Pairs with ``padj < alpha`` are drawn. If there are none, the best are drawn as empty rings.
    collapse
        Whether to pass over near-synonymous gene sets, as :func:`somics.get.gene_set_enrichment` can.
    key
        $map_key
    ax
        $ax
    show
        $show

    Returns
    -------
    The Axes, unless the figure is shown.

    See Also
    --------
    somics.get.motif_enrichment, somics.get.gene_set_enrichment, somics.get.region_enrichment

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.enrichment(mdata, "gene_sets", n_terms=2)
    """
    chosen = kind or tested_kind(data, key, _ACCESSORS, groupby=groupby, library=library, mod=mod)
    check_choice("kind", chosen, _ACCESSORS)
    run = label_of_run(data, key, chosen, groupby=groupby, library=library, mod=mod)
    filters = {name: run[name] for name in ("groupby", "library") if name in run} | {"mod": mod, "key": key}
    wanted = as_names(groups)
    tests = _tests(data, chosen, wanted, alpha, filters)
    any_passed = not tests.empty
    if any_passed:
        if chosen == "motifs" and n_terms is None:
            tests = _few_of_each_family(data, tests)
        candidates = tests
        if chosen == "gene_sets" and collapse:
            candidates = _tests(data, chosen, wanted, alpha, {**filters, "collapse": True})
        frame = _frame(candidates, wanted, n_terms)
    else:
        tests = _tests(data, chosen, wanted, None, filters)
        if tests.empty and groups is not None:
            raise KeyError(f"None of the groups {wanted} was tested with groupby={run['groupby']!r}.")
        if tests.empty:
            return blank(ax, "No group was tested", show)
        tests = tests.groupby("group").head(n_terms or 1)
        frame = _frame(tests, wanted, n_terms or 1)
    tests = tests[tests["group"].isin(frame.columns) & tests["term"].isin(frame.index)]
    x = frame.columns.get_indexer(tests["group"])
    y = frame.index.get_indexer(tests["term"])

    shown = _captions(data, key, tests["mod"].unique() if run["groupby"] in _OF_METACLUSTERS else [])
    colors = [shown.colors.get(name) for name in frame.columns]
    frame = frame.rename(columns=shown.of)

    width, height = table_size(frame, cell=0.22)
    below = 1 + names_length(frame.columns)
    height_of_rows = max(0.19 * len(frame), 2)
    ax = one_panel(ax, width + 0.6, max(height, height_of_rows + below))
    _draw_dots(ax, x, y, tests, filled=any_passed)
    draw_dot_grid(ax, frame)
    color_ticks(ax.xaxis, colors)
    title = run.get("library", "motifs")
    if not any_passed:
        title += f"\nnone at padj < {alpha:g}"
    label(ax, title, x="metacluster or linked metacluster" if run["groupby"] == "linked" else run["groupby"])
    return finish([ax], show)


def _captions(data: Data, key: str, mods: Sequence[str]) -> Captions:
    """Pool the captions of some modalities. Linked metaclusters have none: they are known by their two sides."""
    labels: dict[str, str] = {}
    colors: dict[str, str] = {}
    for mod in mods:
        own = captions(data, key, mod)
        labels |= own.labels
        colors |= own.colors
    return Captions(labels, colors)


def _tests(
    data: Data, kind: str, groups: list[str], alpha: float | None, filters: Mapping[str, object]
) -> pd.DataFrame:
    """Return the tests, best first, with the `group` and the `term` as they are drawn."""
    tests = getattr(get, _ACCESSORS[kind])(data, alpha=alpha, **filters)
    if "level" in tests:  # linked metaclusters come with their region metaclusters, in which large effects show best
        expected = (tests["count"] / tests["fold"]).fillna(0)
        tests = tests.assign(fold=(tests["count"] + _FEW_HITS) / (expected + _FEW_HITS))
    if groups:
        tests = tests[tests["group"].isin(groups)]
    if kind == "motifs":
        labels = pd.concat(motif_labels(scan) for scan in stored_scans(data).values())
        tests = tests.assign(term=tests["motif"].map(labels.to_dict()))
    if filters["groupby"] not in _OF_METACLUSTERS and tests["mod"].nunique() > 1:
        tests = tests.assign(group=tests["mod"] + ": " + tests["group"])
    return tests.drop_duplicates(["group", "term"])


def _few_of_each_family(data: Data, tests: pd.DataFrame) -> pd.DataFrame:
    """Keep the best few of the motifs that find the same sites, which would otherwise fill a group's rows."""
    kept = []
    for mod, rows in tests.groupby("mod"):
        scan = stored_scans(data)[str(mod)]
        motifs = rows["motif"].unique()
        head = family_heads(alike_motifs(scan.best[:, scan.ids.get_indexer(motifs)], scan.scanned))
        family = rows["motif"].map(dict(zip(motifs, head, strict=True)))
        kept.append(rows.groupby(["group", family]).head(_PER_FAMILY))
    return pd.concat(kept).sort_index()


def _frame(tests: pd.DataFrame, groups: list[str], n_terms: int | None) -> pd.DataFrame:
    """Return an empty table of the terms × groups to draw, in which the groups' best terms form a diagonal."""
    if not groups:
        first_groups = tests["group"].unique()[:_MAX_GROUPS]
        tests = tests[tests["group"].isin(first_groups)]
    n_terms = n_terms or np.clip(_MAX_TERMS // tests["group"].nunique(), 1, 10)
    best = tests.groupby("group").head(n_terms)
    # Groups with the same best term stand side by side.
    leading = best.drop_duplicates("group")
    term_order, _ = pd.factorize(leading["term"])
    columns = leading["group"].iloc[np.argsort(term_order, kind="stable")]
    terms = best.set_index("group").loc[columns, "term"].unique()
    return pd.DataFrame(index=terms, columns=columns)


def _draw_dots(ax: Axes, x: np.ndarray, y: np.ndarray, tests: pd.DataFrame, *, filled: bool) -> None:
    log_folds = np.log2(tests["fold"].clip(lower=1).to_numpy())
    highest_finite = log_folds[np.isfinite(log_folds)].max(initial=0)
    top = max(2, np.ceil(highest_finite))
    areas = _LARGEST_DOT * np.clip(log_folds / top, 0.03, 1)
    if filled:
        significance = -np.log10(tests["padj"].clip(lower=1e-300).to_numpy())
        norm = scale(significance, vmin=0)
        points = ax.scatter(x, y, s=areas, c=significance, cmap="Reds", norm=norm, edgecolors=INK, linewidths=0.4)
        colorbar(points, ax, "−log10 padj", anchor=(0, 0))
    else:
        ax.scatter(x, y, s=areas, facecolors="none", edgecolors=GREY)
    shown_folds = np.unique(np.linspace(1, top, 3).round())
    keys = [
        dot(f"{2**log_fold:g}", GREY, markersize=np.sqrt(_LARGEST_DOT * log_fold / top)) for log_fold in shown_folds
    ]
    legend(ax, keys, "fold", loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8)
