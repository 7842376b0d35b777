"""Names beside points, kept clear of each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from somics.pl._canvas import POINTS_PER_INCH, SMALL, keep_as_text
from somics.pl._colors import INK

NAME_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
# The places to try for a name, in points: rings of eight around its point, which are wider than high, as names are.
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 315, 225])
_RING = np.column_stack([1.6 * np.cos(_ANGLES), np.sin(_ANGLES)])
_OFFSETS = np.concatenate([radius * _RING for radius in range(11, 80, 9)])


class NamedPoints(NamedTuple):
    """Points of one panel, in its data coordinates, with a name each."""

    ax: Axes
    points: np.ndarray
    names: Sequence[str]


def name_points(named: Sequence[NamedPoints]) -> None:
    """Write each panel's names at the nearest free places, with lines to their points. The figure must be complete."""
    for panel in named:
        keep_as_text(panel.ax)
    for figure in {panel.ax.figure.canvas.figure for panel in named if panel.names}:
        figure.draw_without_rendering()  # settles the layout
    for panel in named:
        _place(panel.ax, panel.points.reshape(-1, 2), panel.names)


def _place(ax: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    pixels_per_point = ax.figure.dpi / POINTS_PER_INCH
    centres = ax.transData.transform(points)
    taken = [Bbox([centre, centre]).padded(2 * pixels_per_point) for centre in centres]
    taken += [artist.get_window_extent() for artist in [*ax.texts, ax.get_legend()] if artist]
    for point, centre, name in zip(points, centres, names, strict=True):
        text = ax.annotate(
            name,
            tuple(point),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=SMALL,
            color=INK,
            parse_math=False,
            in_layout=False,
            bbox=NAME_BOX,
            arrowprops={"arrowstyle": "-", "linewidth": 0.6, "color": INK, "shrinkA": 0, "shrinkB": 2},
        )
        half = np.array(text.get_window_extent().size) / 2 + 1.5 * pixels_per_point
        boxes = [Bbox([place - half, place + half]) for place in centre + _OFFSETS * pixels_per_point]
        n_overlaps = np.array([box.count_overlaps(taken) for box in boxes])
        n_corners_outside = np.array([4 - ax.bbox.count_contains(box.corners()) for box in boxes])
        best = int(np.argmin(n_overlaps + n_corners_outside))
        text.set_position(tuple(_OFFSETS[best]))
        taken.append(boxes[best])


def shorten(name: str, width: int = 60) -> str:
    """Cut the middle out of a long name; its end often tells it from others."""
    return name if len(name) <= width else f"{name[: width - 14]}…{name[-13:]}"
