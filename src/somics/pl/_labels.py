"""Names beside points, kept clear of each other."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from somics.pl._canvas import SMALL, keep_as_text
from somics.pl._colors import INK

_TURNS = np.radians([90, 270, 0, 180, 45, 135, 315, 225])
_OFFSETS = np.concatenate(
    [reach * np.column_stack([1.6 * np.cos(_TURNS), np.sin(_TURNS)]) for reach in range(11, 80, 9)]
)


def name_points(named: Sequence[tuple[Axes, np.ndarray, Iterable[str]]]) -> None:
    """Write each panel's names at the nearest free places, with lines to their points. The figure must be complete."""
    for figure in {ax.figure.canvas.figure for ax, points, _ in named if len(points)}:
        for ax, *_ in named:
            keep_as_text(ax)
        figure.draw_without_rendering()  # settles the layout
    for ax, points, names in named:
        _place(ax, points.reshape(-1, 2), names)


def _place(ax: Axes, points: np.ndarray, names: Iterable[str]) -> None:
    pixels_per_point, centres = ax.figure.dpi / 72, ax.transData.transform(points)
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
            bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0},
            arrowprops={"arrowstyle": "-", "linewidth": 0.6, "color": INK, "shrinkA": 0, "shrinkB": 2},
        )
        half = np.array(text.get_window_extent().size) / 2 + 1.5 * pixels_per_point
        boxes = [Bbox([place - half, place + half]) for place in centre + _OFFSETS * pixels_per_point]
        best = int(np.argmin([box.count_overlaps(taken) + 4 - ax.bbox.count_contains(box.corners()) for box in boxes]))
        text.set_position(tuple(_OFFSETS[best]))
        taken.append(boxes[best])


def shorten(name: str, width: int = 60) -> str:
    """Cut the middle out of a long name; its end often tells it from others."""
    return name if len(name) <= width else f"{name[: width - 14]}…{name[-13:]}"


def group_label(column: str, group: str) -> str:
    """Name a group where its column is not in sight: a bare number or truth value says nothing."""
    is_word = any(character.isalpha() for character in group) and group not in ("True", "False")
    return group if is_word else f"{column} {group}"
