"""Tables as heat maps."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from somics.pl._canvas import CHARACTER, LINE, SMALL, legend
from somics.pl._colors import INK
from somics.pl._labels import shorten

_MAX_NAMES = 120  # along one side; of more, every second or third is written


def table_size(table: pd.DataFrame, cell: float = 0.28) -> tuple[float, float]:
    """Return the inches that a table needs with its names, title and colour bar. Large ones get smaller cells."""
    width, height = (
        np.clip(n * cell, min(n * 2 * cell, 1.5), max(5, min(n, _MAX_NAMES) * 0.8 * LINE)) for n in table.shape[::-1]
    )
    left, below = (CHARACTER * max(len(shorten(str(name))) for name in names) for names in table.axes)
    return max(width, 2) + left + 1.4, max(height, 1) + below + 1


def name_ticks(ax: Axes, table: pd.DataFrame) -> None:
    """Write the names of rows and columns at 0, 1 and so on."""
    for axis, index in (ax.yaxis, table.index), (ax.xaxis, table.columns):
        step = -(-len(index) // _MAX_NAMES)
        names = [shorten(str(name)) for name in index[::step]]
        upright = axis is ax.xaxis and max(map(len, names)) > 2
        axis.set_ticks(range(0, len(index), step), names, rotation=90 * upright, fontsize=SMALL - (len(index) > 30))
    ax.tick_params(length=2)


def draw_table(ax: Axes, table: pd.DataFrame, **style: Any) -> AxesImage:
    """Draw a cell for each value, with the first row on top."""
    image = ax.imshow(table.to_numpy(float), aspect="auto", interpolation="nearest", **style)
    name_ticks(ax, table)
    ax.spines[:].set(visible=True, linewidth=0.5)
    return image


def mark_cells(ax: Axes, marked: np.ndarray, meaning: str) -> None:
    """Put a dot on some cells, and say above the table what it means."""
    row, column = np.nonzero(marked)
    size = 16 if max(marked.shape) <= 30 else 9
    marks = ax.scatter(column, row, size, color=INK, edgecolors="white", linewidths=0.5, label=meaning)
    legend(ax, [marks], loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0.2, handletextpad=0)
    ax.set_title(ax.get_title(), fontsize=ax.title.get_fontsize(), pad=16)
