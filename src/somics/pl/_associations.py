"""Metaclusters against traits."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from somics import get
from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._results.associations import ALPHA, MIN_EFFECT, contrast_labels, is_called
from somics._results.default_trait import first_in_obs
from somics._results.maps import stored_metaclusters
from somics.pl._canvas import Drawn, Panels, colorbar, finish, label, panels, titled
from somics.pl._captions import Captions, captions, color_ticks
from somics.pl._colors import DIVERGING, GREY, INK, scale
from somics.pl._heatmap import draw_table, largest_size, mark_cells
from somics.pl._names import as_names

_LARGE_EFFECT = 3  # a rare cell type's markers reach 10, and would bleach all the rest


@shared_docs
def associations(
    data: Data,
    trait: str | None = None,
    *,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    mod: Mods = None,
    key: str = "som",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the effect of each group on each metacluster, as a heat map for each modality.

    Metaclusters are sorted by the group in which they are highest. Those that are flagged as noise come last, behind a
    line and with grey names.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.associate`.
    trait
        Only this trait; by default all that were tested.
    alpha, min_effect
        A dot marks ``padj < alpha`` with ``abs(effect) >= min_effect``.
    mod
        The modalities; by default all that were tested.
    key
        $map_key
    ax
        $ax
    show
        $show

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.tl.associate, somics.get.associations

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.associations(mdata)
    """
    tests = get.associations(data, trait=trait, mod=mod, key=key)
    tests["passed"] = is_called(tests, alpha, min_effect)
    tests["group"] = contrast_labels(tests)
    if tests["trait"].nunique() > 1:
        is_slope = tests["group"] == tests["trait"]
        tests["group"] = tests["group"].where(is_slope, tests["trait"] + ": " + tests["group"])
    stored = stored_metaclusters(data, key)
    label_trait = first_in_obs(data, as_names(trait))
    views = []
    for name, own_tests in tests.groupby("mod", sort=False):
        clusters = stored[str(name)]
        shown = captions(data, key, str(name), trait=label_trait)
        views.append(_view(str(name), own_tests, clusters.names[clusters.noise], shown))

    norm = scale(tests["effect"].clip(-_LARGE_EFFECT, _LARGE_EFFECT), centred=True)
    axes = panels(ax, len(views), largest_size(view.effects for view in views), ncols=1)
    for panel, view in zip(axes, views, strict=True):
        image = draw_table(panel, view.effects, cmap=DIVERGING, norm=norm)
        color_ticks(panel.xaxis, view.colors)
        label(panel, view.title, x="metacluster")
        _set_noise_apart(panel, view.is_noise)
        mark_cells(panel, view.passed, f"padj < {alpha:g}, |effect| ≥ {min_effect:g}")
        colorbar(image, panel, "effect (SD)")
    return finish(axes, show)


class _View(NamedTuple):
    """One modality's heat map."""

    title: str
    effects: pd.DataFrame  # groups × the metaclusters' captions
    passed: np.ndarray  # groups × metaclusters
    is_noise: np.ndarray
    colors: list[str]


def _view(mod: str, tests: pd.DataFrame, noise: pd.Index, shown: Captions) -> _View:
    effects = tests.pivot(index="group", columns="metacluster", values="effect").loc[tests["group"].unique()]
    values = effects.fillna(0).to_numpy()
    # The last key sorts first: noise to the end, then by the highest group, then by the effect there.
    is_noise = effects.columns.isin(noise)
    peak = values.argmax(axis=0)
    order = np.lexsort((-values.max(axis=0), peak, is_noise))  # the last key decides first
    effects = effects.iloc[:, order]
    passed = tests.pivot(index="group", columns="metacluster", values="passed").reindex_like(effects)
    return _View(
        title=titled(mod, ", ".join(tests["trait"].unique())),
        effects=effects.rename(columns=shown.of),
        passed=passed.to_numpy(bool),
        is_noise=effects.columns.isin(noise),
        colors=[shown.colors[name] for name in effects.columns],
    )


def _set_noise_apart(ax: Axes, is_noise: np.ndarray) -> None:
    if not is_noise.any():
        return
    ax.axvline(is_noise.argmax() - 0.5, color=INK, linewidth=1.2)
    for column, name in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True):
        if is_noise[int(column)]:
            name.set_color(GREY)
    ax.xaxis.label.set_text("metacluster (grey: noise)")
