"""Metaclusters against traits."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from somics import get
from somics._resolve.arguments import Data, Mods
from somics._results.associations import ALPHA, MIN_EFFECT, contrast_labels, is_called
from somics._results.default_trait import first_in_obs
from somics._results.maps import stored_metaclusters
from somics.pl._canvas import Drawn, Target, colorbar, finish, label, panels, titled
from somics.pl._captions import captions, color_ticks
from somics.pl._colors import DIVERGING, GREY, INK, scale
from somics.pl._heatmap import draw_table, mark_cells, table_size
from somics.pl._names import as_names

_LARGE_EFFECT = 3  # a rare cell type's markers reach 10, and would bleach all the rest


def associations(
    data: Data,
    trait: str | None = None,
    *,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    mod: Mods = None,
    key: str = "som",
    ax: Target = None,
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
        The key of the maps.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.
    """
    tests = get.associations(data, trait=trait, mod=mod, key=key)
    tests["passed"] = is_called(tests, alpha, min_effect)
    tests["group"] = contrast_labels(tests)
    if tests["trait"].nunique() > 1:
        tests["group"] = tests["group"].where(tests["group"] == tests["trait"], tests["trait"] + ": " + tests["group"])
    by_mod = dict(list(tests.groupby("mod", sort=False)))
    noise = {name: clusters.names[clusters.noise] for name, clusters in stored_metaclusters(data, key).items()}
    effects = {name: _sorted_effects(rows, noise[str(name)]) for name, rows in by_mod.items()}
    shown = {name: captions(data, key, str(name), first_in_obs(data, as_names(trait))) for name in effects}
    tables = {name: table.rename(columns=shown[name].of) for name, table in effects.items()}
    norm = scale(tests["effect"].clip(-_LARGE_EFFECT, _LARGE_EFFECT), centred=True)
    axes = panels(ax, len(effects), tuple(np.max([table_size(table) for table in tables.values()], axis=0)), ncols=1)
    for panel, (name, table) in zip(axes, effects.items(), strict=True):
        image = draw_table(panel, tables[name], cmap=DIVERGING, norm=norm)
        color_ticks(panel.xaxis, [shown[name].colors[metacluster] for metacluster in table.columns])
        label(panel, titled(name, ", ".join(by_mod[name]["trait"].unique())), "metacluster")
        _set_noise_apart(panel, table.columns.isin(noise[str(name)]))
        passed = by_mod[name].pivot(index="group", columns="metacluster", values="passed").reindex_like(table)
        mark_cells(panel, passed.to_numpy(bool), f"padj < {alpha:g}, |effect| ≥ {min_effect:g}")
        colorbar(image, panel, "effect (SD)")
    return finish(axes, show)


def _sorted_effects(tests: pd.DataFrame, noise: pd.Index) -> pd.DataFrame:
    table = tests.pivot(index="group", columns="metacluster", values="effect").loc[tests["group"].unique()]
    effects = table.fillna(0).to_numpy()
    return table.iloc[:, np.lexsort((-effects.max(axis=0), effects.argmax(axis=0), table.columns.isin(noise)))]


def _set_noise_apart(ax: Axes, is_noise: np.ndarray) -> None:
    if not is_noise.any():
        return
    ax.axvline(is_noise.argmax() - 0.5, color=INK, linewidth=1.2)
    for column, name in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True):
        if is_noise[int(column)]:
            name.set_color(GREY)
    ax.xaxis.label.set_text("metacluster (grey: noise)")
