"""Enriched motifs, gene sets and region sets."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from somics import get
from somics._core.messages import check_choice
from somics._core.motifs.families import alike_motifs, family_heads
from somics._resolve.arguments import Data
from somics._results.motifs import stored_scans
from somics._store.results import MissingStepError, find, require
from somics.pl._canvas import CHARACTER, Drawn, colorbar, finish, label, legend, note, panels
from somics.pl._captions import captions, color_ticks
from somics.pl._colors import FAINT, GREY, INK, scale
from somics.pl._heatmap import name_ticks, table_size
from somics.pl._labels import shorten
from somics.pl._names import as_names, motif_labels

_ACCESSORS = {"motifs": "motif_enrichment", "gene_sets": "gene_set_enrichment", "regions": "region_enrichment"}
_MAX_GROUPS, _MAX_TERMS = 20, 40
_FEW_HITS = 1  # added to the observed and the expected regions, so that one region cannot make a huge fold
_PER_FAMILY = 3  # few enough to leave room, and enough to show paralogues such as AR and NR3C1
_LARGEST_DOT = 130  # square points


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
        The key of the maps.
    ax
        The Axes to draw on.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    The Axes, unless the figure is shown.

    Examples
    --------
    >>> som.pl.enrichment(mdata, "gene_sets", groups=["rna_3", "rna_7"], n_terms=5)  # doctest: +SKIP
    """
    chosen = kind or _stored_kind(data, key, groupby=groupby, library=library, mod=mod)
    check_choice("kind", chosen, _ACCESSORS)
    run = require(data, f"enrich_{chosen}", key, groupby=groupby, library=library, mod=mod)[0].label
    filters = {name: run[name] for name in ("groupby", "library") if name in run} | {"mod": mod, "key": key}
    tests = _tests(data, chosen, as_names(groups), alpha, filters)
    if none_passed := tests.empty:
        tests = _tests(data, chosen, as_names(groups), None, filters)
    if tests.empty:
        if groups is not None:
            raise KeyError(f"None of the groups {as_names(groups)} was tested with groupby={run['groupby']!r}.")
        return finish([note(panels(ax, 1, (4, 1))[0], "No group was tested")], show)
    if chosen == "motifs" and n_terms is None and not none_passed:
        tests = _few_of_each_family(data, tests)
    candidates = tests
    if chosen == "gene_sets" and collapse and not none_passed:
        candidates = _tests(data, chosen, as_names(groups), alpha, {**filters, "collapse": True})
    frame = _frame(candidates, as_names(groups), n_terms or (1 if none_passed else None))
    if none_passed:
        tests = tests.groupby("group").head(n_terms or 1)
    tests = tests[tests["group"].isin(frame.columns) & tests["term"].isin(frame.index)]

    # Only metaclusters have labels; linked ones are known by the names of their two sides.
    mods = tests["mod"].unique() if run["groupby"] in ("linked", "metacluster") else []
    shown = [captions(data, key, name) for name in mods]
    caption_of = {name: one.of(name) for one in shown for name in one.labels}
    color_of = {name: color for one in shown for name, color in one.colors.items()}
    colors = [color_of.get(name) for name in frame.columns]
    frame = frame.rename(columns=caption_of)
    tests = tests.assign(group=tests["group"].map(lambda name: caption_of.get(name, name)))

    width, height = table_size(frame, cell=0.22)
    below = 1 + CHARACTER * max(len(shorten(name)) for name in frame.columns)
    (ax,) = panels(ax, 1, (width + 0.6, max(height, 0.19 * len(frame) + below, 2 + below)))
    _draw_dots(ax, frame, tests, filled=not none_passed)
    color_ticks(ax.xaxis, colors)
    title = run.get("library", "motifs") + (f"\nnone at padj < {alpha:g}" if none_passed else "")
    label(ax, title, "metacluster or linked metacluster" if run["groupby"] == "linked" else run["groupby"])
    return finish([ax], show)


def _stored_kind(data: Data, key: str, **labels: str | None) -> str:
    for wanted in (labels, {}):
        if kinds := [kind for kind in _ACCESSORS if find(data, f"enrich_{kind}", key, **wanted)]:
            return kinds[0]
    raise MissingStepError(
        "Nothing was tested. Run `som.tl.enrich_motifs`, `som.tl.enrich_gene_sets` or `som.tl.enrich_regions` first."
    )


def _tests(
    data: Data, kind: str, groups: list[str], alpha: float | None, filters: Mapping[str, object]
) -> pd.DataFrame:
    """Return the tests, best first, with the `group` and the `term` as they are drawn."""
    tests = getattr(get, _ACCESSORS[kind])(data, alpha=alpha, **filters)
    if "level" in tests:  # linked metaclusters come with their region metaclusters, in which large effects show best
        tests = tests.assign(
            fold=(tests["count"] + _FEW_HITS) / ((tests["count"] / tests["fold"]).fillna(0) + _FEW_HITS)
        )
    if groups:
        tests = tests[tests["group"].isin(groups)]
    if kind == "motifs":
        labels = pd.concat(motif_labels(scan) for scan in stored_scans(data).values())
        tests = tests.assign(term=tests["motif"].map(labels.to_dict()))
    if filters["groupby"] not in ("linked", "metacluster") and tests["mod"].nunique() > 1:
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
    tests = tests if groups else tests[tests["group"].isin(tests["group"].unique()[:_MAX_GROUPS])]
    best = tests.groupby("group").head(n_terms or np.clip(_MAX_TERMS // tests["group"].nunique(), 1, 10))
    leading = best.drop_duplicates("group")
    columns = leading["group"].iloc[np.argsort(pd.factorize(leading["term"])[0], kind="stable")]
    return pd.DataFrame(index=best.set_index("group").loc[columns, "term"].unique(), columns=columns)


def _draw_dots(ax: Axes, frame: pd.DataFrame, tests: pd.DataFrame, filled: bool) -> None:
    doublings = np.log2(tests["fold"].clip(lower=1).to_numpy())
    top = max(2, np.ceil(doublings[np.isfinite(doublings)].max(initial=0)))
    x, y = frame.columns.get_indexer(tests["group"]), frame.index.get_indexer(tests["term"])
    sizes = _LARGEST_DOT * np.clip(doublings / top, 0.03, 1)
    if filled:
        strength = -np.log10(tests["padj"].clip(lower=1e-300).to_numpy())
        points = ax.scatter(
            x, y, sizes, strength, cmap="Reds", norm=scale(strength, vmin=0), edgecolors=INK, linewidths=0.4
        )
        colorbar(points, ax, "−log10 padj", anchor=(0, 0))
    else:
        ax.scatter(x, y, sizes, facecolors="none", edgecolors=GREY)
    name_ticks(ax, frame)
    ax.set(xlim=(-0.7, frame.shape[1] - 0.3), ylim=(len(frame) - 0.3, -0.7), axisbelow=True)
    ax.grid(color=FAINT, linewidth=0.5)
    keys = [
        Line2D(
            [], [], marker="o", linestyle="", color=GREY, markersize=np.sqrt(_LARGEST_DOT * n / top), label=f"{2**n:g}"
        )
        for n in np.unique(np.linspace(1, top, 3).round())
    ]
    legend(ax, keys, "fold", loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8)
