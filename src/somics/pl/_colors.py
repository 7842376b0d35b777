"""Colours of categories, as scanpy picks them, and scales of values."""

from collections.abc import Sequence
from typing import Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, PowerNorm, to_hex

from somics._resolve.arguments import Data, modalities

SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
BLUE = "#2166ac"
RED = "#b2182b"
INK = "#222222"
GREY = "#8c8c8c"
SILVER = "#bbbbbb"
FAINT = "#e3e3e3"
PASTELS = ["#8dd3c7", "#fb8072", "#bebada", "#ffed6f", "#80b1d3", "#fdb462", "#b3de69", "#fccde5", "#bc80bd", "#d9b38c"]
_BULK = 99  # percentile; a few extreme values would otherwise take the whole scale


def palette(n: int) -> list[str]:
    """Return scanpy's default colours for `n` categories, repeated where it would give up."""
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if n <= len(cycle):
        return [to_hex(color) for color in cycle[:n]]
    from scanpy.plotting import palettes

    choices = (palettes.default_20, palettes.default_28)
    colors = next((colors for colors in choices if n <= len(colors)), palettes.default_102)
    return [to_hex(colors[position % len(colors)]) for position in range(n)]


def category_colors(
    data: Data, column: str, categories: Sequence[object] | pd.Index, *, of: Literal["obs", "var"] = "obs"
) -> dict[str, str]:
    """Return each category's colour: from `uns[f"{column}_colors"]` wherever that is, else from `palette`."""
    colors = dict(zip(map(str, categories), palette(len(categories)), strict=True))
    for holder in [*modalities(data).values(), data]:
        if column in getattr(holder, of) and f"{column}_colors" in holder.uns:
            own = pd.Categorical(getattr(holder, of)[column]).categories.astype(str)
            stored = zip(own, holder.uns[f"{column}_colors"], strict=False)
            colors |= {name: to_hex(color) for name, color in stored if name in colors}
    return colors


def scale(
    values: np.ndarray, *, centred: bool = False, vmin: float | None = None, vmax: float | None = None
) -> Normalize:
    """Return a scale over the bulk of the values. A centred one has zero in the middle.

    Where most values would fall in the lowest tenth, as counts do, the colours follow the square root.
    """
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    if centred:
        given = [abs(limit) for limit in (vmin, vmax) if limit is not None]
        reach = max(given, default=0) or _top(np.abs(values), above=0)
        return Normalize(-reach, reach)
    low = values.min() if vmin is None else vmin
    high = _top(values, above=low) if vmax is None else vmax
    is_skewed = np.median(values) < low + (high - low) / 10
    return PowerNorm(0.5, low, high) if is_skewed else Normalize(low, high)


def _top(values: np.ndarray, *, above: float) -> float:
    """Return the top of the bulk or, where that would leave the scale without a width, the first that gives it one."""
    candidates = (np.percentile(values, _BULK, method="higher"), values.max(), above + 1)
    return next(top for top in candidates if top > above)
