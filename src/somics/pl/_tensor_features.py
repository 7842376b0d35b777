"""The features that follow a trait."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from somics._core.messages import MissingStepError
from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels
from somics._results.tensor import stored_selections
from somics.pl._canvas import Drawn, Panels, dot, finish, label, legend, panels, titled
from somics.pl._colors import RED, SILVER
from somics.pl._labels import NamedPoints, name_points, shorten


@shared_docs
def tensor_features(
    mdata: Data,
    trait: str | None = None,
    *,
    n_labels: int = 5,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "tensor",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw each feature's score, in the order of ``var``, with the selected ones in red and the best named.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.tensor_select`.
    trait
        By default the first that was tested.
    n_labels
        How many selected features to name in each modality.
    mod
        The modalities; by default all that were scored.
    gene_symbols
        $gene_symbols
    key
        $tensor_key
    ax
        $ax
    show
        $show

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.tl.tensor_select, somics.get.tensor_features

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.tensor_features(mdata)
    """
    selection = next(iter(stored_selections(mdata, key, trait, mod).values()))
    if not selection.mods:
        raise MissingStepError(f"No features of {mod!r} were scored. Run `som.tl.tensor_select` for them first.")
    ncols = 2 if len(selection.mods) == 4 else 3
    axes = panels(ax, len(selection.mods), (5.5, 3.6), ncols=ncols)
    named = []
    for panel, name in zip(axes, selection.mods, strict=True):
        table = selection.features(name).reset_index(drop=True)
        selected = table.loc[table["selected"], "score"]
        _draw_scores(panel, table.loc[~table["selected"], "score"], SILVER)
        _draw_scores(panel, selected, RED)
        panel.margins(y=0.15)
        label(panel, titled(name, selection.trait), x="feature", y="score")
        meaning = f"{len(selected):,} of {len(table):,} selected (padj < {selection.alpha:g})"
        legend(panel, [dot(meaning, RED)], loc="lower right", borderaxespad=0, handletextpad=0)

        best = selected.abs().nlargest(n_labels).index
        names = feature_labels(selection.tensor.reductions[name].adata, gene_symbols)[best]
        points = np.column_stack([best, selected[best]])
        named.append(NamedPoints(panel, points, [shorten(text, 28) for text in names]))
    name_points(named)
    return finish(axes, show)


def _draw_scores(ax: Axes, scores: pd.Series, color: str) -> None:
    area = np.clip(10_000 / max(1, len(scores)), 2, 14)
    ax.scatter(scores.index, scores, s=area, color=color, linewidths=0, rasterized=True)
