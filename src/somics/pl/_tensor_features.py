"""The features that follow a trait."""

import numpy as np

from somics._resolve.arguments import Data, Mods
from somics._resolve.features import feature_labels
from somics._results.tensor import stored_selections
from somics._store.results import MissingStepError
from somics.pl._canvas import Drawn, Target, dots, finish, label, legend, panels, titled
from somics.pl._colors import RED, SILVER
from somics.pl._labels import name_points, shorten


def tensor_features(
    mdata: Data,
    trait: str | None = None,
    *,
    n_labels: int = 5,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "tensor",
    ax: Target = None,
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
        The ``var`` column of symbols.
    key
        Where the decomposition is stored.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.
    """
    selection = next(iter(stored_selections(mdata, key, trait, mod).values()))
    if not selection.mods:
        raise MissingStepError(f"No features of {mod!r} were scored. Run `som.tl.tensor_select` for them first.")
    axes, named = panels(ax, len(selection.mods), (5.5, 3.6), ncols=2 if len(selection.mods) == 4 else 3), []
    for panel, name in zip(axes, selection.mods, strict=True):
        table = selection.features(name).reset_index(drop=True)
        scores, selected = table["score"], table["selected"]
        for chosen, color in (~selected, SILVER), (selected, RED):
            size = np.clip(10_000 / max(1, chosen.sum()), 2, 14)
            panel.scatter(table.index[chosen], scores[chosen], size, color=color, linewidths=0, rasterized=True)
        panel.margins(y=0.15)
        label(panel, titled(name, selection.trait), "feature", "score")
        meaning = f"{selected.sum():,} of {len(table):,} selected (padj < {selection.result.params['alpha']:g})"
        legend(panel, dots({meaning: RED}), loc="lower right", borderaxespad=0, handletextpad=0)
        best = scores[selected].abs().nlargest(n_labels).index
        names = feature_labels(selection.tensor.reductions[name].adata, gene_symbols)[best]
        named.append((panel, np.column_stack([best, scores[best]]), [shorten(text, 28) for text in names]))
    name_points(named)
    return finish(axes, show)
