"""Cells or features as points in two dimensions."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somics._core.stats.design import is_numeric
from somics._resolve.arguments import Data
from somics._resolve.cell_groups import as_groups
from somics.pl._canvas import colorbar, dots, legend
from somics.pl._colors import FAINT, GREY, SEQUENTIAL, category_colors, scale


def point_style(n_points: int) -> dict[str, Any]:
    """Return the arguments of `scatter` that suit so many points."""
    return {"s": np.clip(12_000 / n_points, 0.5, 30), "linewidths": 0, "rasterized": True}


def draw_points(
    ax: Axes, points: np.ndarray, values: pd.Series, *, data: Data, of: Literal["obs", "var"], meaning: str = ""
) -> None:
    """Colour points × 2 by numbers or by groups, which take the colours that `data` has for the column's name."""
    style = point_style(len(points))
    is_known = values.notna().to_numpy()
    if not is_known.all():
        ax.scatter(*points[~is_known].T, color=FAINT if is_known.any() else GREY, **style)
    if not is_known.any():
        return
    # In random order, so that no group or value hides the others.
    order = np.random.default_rng(0).permutation(np.flatnonzero(is_known))
    x, y = points[order].T
    if is_numeric(values):
        numbers = values.to_numpy(float, na_value=np.nan)[order]
        image = ax.scatter(x, y, c=numbers, cmap=SEQUENTIAL, norm=scale(numbers), **style)
        colorbar(image, ax, meaning or str(values.name))
        return
    groups = as_groups(values)
    colors = category_colors(data, str(values.name), groups.categories, of=of)
    palette = to_rgba_array(list(colors.values()))
    ax.scatter(x, y, c=palette[groups.codes[order]], **style)
    present = {name: colors[name] for name in groups.remove_unused_categories().categories}
    legend(ax, dots(present), labelspacing=0.2, handletextpad=0)
