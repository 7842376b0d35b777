"""Tables as heat maps."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from somics.pl._canvas import CHARACTER, LINE, SMALL, legend, raise_title
from somics.pl._colors import FAINT, INK
from somics.pl._labels import shorten

_MAX_NAMES = 120  # along one side; of more, every second or third is written


def table_size(table: pd.DataFrame, cell: float = 0.28) -> tuple[float, float]:
    """Return the inches that a table needs with its names, title and colour bar. Large ones get smaller cells."""
    width = max(_side(table.shape[1], cell), 2) + names_length(table.index) + 1.4
    height = max(_side(table.shape[0], cell), 1) + names_length(table.columns) + 1
    return width, height


def largest_size(tables: Iterable[pd.DataFrame]) -> tuple[float, float]:
    """Return the inches that fit each of the tables."""
    widths, heights = zip(*map(table_size, tables), strict=True)
    return max(widths), max(heights)


def names_length(names: Iterable[object]) -> float:
    """Return the inches that the longest of the names needs, once it is shortened."""
    return CHARACTER * max(len(shorten(str(name))) for name in names)


def _side(n_cells: int, cell: float) -> float:
    """Return the inches of one side. A few cells may grow to twice their size, and many shrink to a line of text."""
    least = min(n_cells * 2 * cell, 1.5)
    most = max(5, min(n_cells, _MAX_NAMES) * 0.8 * LINE)
    return float(np.clip(n_cells * cell, least, most))


def name_ticks(ax: Axes, table: pd.DataFrame) -> None:
    """Write the names of rows and columns at 0, 1 and so on."""
    for axis, index in (ax.yaxis, table.index), (ax.xaxis, table.columns):
        step = math.ceil(len(index) / _MAX_NAMES)
        names = [shorten(str(name)) for name in index[::step]]
        is_upright = axis is ax.xaxis and max(map(len, names)) > 2
        fontsize = SMALL - 1 if len(index) > 30 else SMALL
        axis.set_ticks(range(0, len(index), step), names, rotation=90 if is_upright else 0, fontsize=fontsize)
    ax.tick_params(length=2)


def draw_dot_grid(ax: Axes, table: pd.DataFrame) -> None:
    """Name the rows and columns of a dot plot, with the first row on top, and rule a faint line along each."""
    name_ticks(ax, table)
    n_rows, n_columns = table.shape
    ax.set(xlim=(-0.7, n_columns - 0.3), ylim=(n_rows - 0.3, -0.7), axisbelow=True)
    ax.grid(color=FAINT, linewidth=0.5)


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
    raise_title(ax, 16)
