"""Figures, panels and keys, the same for every plot."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

type Panels = Axes | Sequence[Axes] | np.ndarray | None
type Drawn = Axes | list[Axes] | None

# In points. They do not follow rcParams, because figures are sized in inches to fit their labels.
SMALL = 8
NORMAL = 9
LARGE = 11
POINTS_PER_INCH = 72
# In inches.
LINE = 0.16  # the height of a small label
CHARACTER = 0.07  # the width of one of its characters
_BAR_LENGTH = 1.7
_BAR_WIDTH = 0.12

LEGEND_ROWS = 20


def panels(ax: Panels, slots: int | Sequence[int], size: Sequence[float], ncols: int = 4) -> list[Axes]:
    """Return the user's axes, or a new figure's: panels of `size` inches in the first or the given slots of a grid."""
    slots = range(slots) if isinstance(slots, int) else slots
    axes = _new_axes(slots, size, ncols) if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    if len(axes) != len(slots):
        wanted = "1 panel" if len(slots) == 1 else f"{len(slots)} panels"
        raise ValueError(
            f"This plot has {wanted}, but `ax` holds {len(axes)}. "
            "Pass one Axes for each panel, or ask for fewer, as with `mod=`."
        )
    return [plain(panel) for panel in axes]


def one_panel(ax: Panels, width: float, height: float) -> Axes:
    """Return the user's Axes, or that of a new figure of so many inches."""
    return panels(ax, 1, (width, height))[0]


def plain(ax: Axes) -> Axes:
    """Give a panel small ticks, no grid and an open frame."""
    ax.grid(visible=False)
    ax.tick_params(labelsize=SMALL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _new_axes(slots: Sequence[int], size: Sequence[float], ncols: int) -> list[Axes]:
    n_slots = max(slots) + 1
    ncols = min(n_slots, ncols)
    nrows = math.ceil(n_slots / ncols)
    figure = plt.figure(figsize=(ncols * size[0], nrows * size[1]), layout="compressed")
    grid = figure.add_gridspec(nrows, ncols)
    return [figure.add_subplot(grid[int(slot)]) for slot in slots]


def inches_from(ax: Axes, x: float, y: float, space: Any) -> Transform:
    """Return coordinates in inches from a point of `space`, such as `ax.transData`, that follow it in the layout."""
    return ax.figure.dpi_scale_trans + ScaledTranslation(x, y, space)


def label(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Name a panel and its axes."""
    ax.set_title(title, fontsize=LARGE)
    ax.set_xlabel(x, fontsize=NORMAL)
    ax.set_ylabel(y, fontsize=NORMAL)


def raise_title(ax: Axes, points: float) -> None:
    """Make room between a panel and its title."""
    ax.set_title(ax.get_title(), fontsize=ax.title.get_fontsize(), pad=points)


def titled(*parts: object) -> str:
    """Join a modality's name, which a lone AnnData lacks, to what is shown."""
    return ": ".join(str(part) for part in parts if part != "")


def overflow(image: ScalarMappable, values: Any) -> Literal["neither", "min", "max", "both"]:
    """Say at which ends of an image's colour scale the values go past it."""
    finite = np.ma.masked_invalid(np.ma.asarray(values)).compressed()
    is_below = (finite < image.norm.vmin).any()
    is_above = (finite > image.norm.vmax).any()
    if is_below:
        return "both" if is_above else "min"
    return "max" if is_above else "neither"


def colorbar(
    image: ScalarMappable, axes: Axes | Sequence[Axes], text: str, values: np.ndarray | None = None, **options: Any
) -> None:
    """Add a colour bar that says what the values are. An arrow shows where they go past its end."""
    axes = [axes] if isinstance(axes, Axes) else list(axes)
    extend = overflow(image, image.get_array() if values is None else values)
    figure = axes[0].figure
    room = Bbox.union([ax.get_position() for ax in axes]).height * figure.bbox.height / figure.dpi  # inches
    length = min(0.85 * room, _BAR_LENGTH)
    options = {"shrink": length / room, "aspect": length / _BAR_WIDTH, "pad": 0.02, "ticks": MaxNLocator(5), **options}
    bar = figure.colorbar(image, ax=axes, extend=extend, **options)
    bar.set_label(textwrap.fill(text, max(16, int(room / CHARACTER))), fontsize=NORMAL, parse_math=False)
    bar.ax.tick_params(labelsize=SMALL)
    bar.minorticks_off()
    bar.ax.yaxis.get_offset_text().set_fontsize(SMALL)
    bar.outline.set_linewidth(0.5)


def legend(ax: Axes, handles: Sequence[Any], title: str = "", **options: Any) -> Legend:
    """Add a legend, by default to the right of the panel."""
    place = {} if "loc" in options else {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    style = {"frameon": False, "fontsize": SMALL, "title_fontsize": NORMAL, "ncols": legend_columns(len(handles))}
    options = {**style, **place, **options}
    return ax.legend(handles=handles, title=title, **options)


def legend_columns(n_entries: int) -> int:
    """Return how many columns a legend needs."""
    return max(1, math.ceil(n_entries / LEGEND_ROWS))


def dot(name: str, color: Any, **style: Any) -> Line2D:
    """Return a legend's entry for a round marker."""
    return Line2D([], [], marker="o", linestyle="", color=color, label=name, **style)


def dots(colors: Mapping[str, Any]) -> list[Line2D]:
    """Return a legend's entries for named colours."""
    return [dot(name, color) for name, color in colors.items()]


def keep_as_text(ax: Axes) -> None:
    """Stop matplotlib from reading a name with `$` as a formula. Its own numbers may be formulas."""
    for text in ax.findobj(Text):
        if "$" in text.get_text() and "\\mathdefault" not in text.get_text():
            text.set_parse_math(False)


def finish(axes: Sequence[Axes], show: bool | None) -> Drawn:
    """Show the figure, or return its panels as scanpy does."""
    for ax in axes:
        keep_as_text(ax)
    if show is None:
        import scanpy

        show = scanpy.settings.autoshow
    if show:
        plt.show()
        return None
    return axes[0] if len(axes) == 1 else list(axes)


def note(ax: Axes, text: str) -> Axes:
    """Say why a panel is empty."""
    ax.text(0.5, 0.5, text, ha="center", va="center", fontsize=NORMAL, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def blank(ax: Panels, text: str, show: bool | None) -> Drawn:
    """Finish a plot that has nothing to draw, with the reason."""
    return finish([note(one_panel(ax, 4, 1), text)], show)
