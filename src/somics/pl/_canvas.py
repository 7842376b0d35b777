"""Figures, panels and keys, the same for every plot."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

type Target = Axes | Sequence[Axes] | np.ndarray | None
type Drawn = Axes | list[Axes] | None

# In points. They do not follow rcParams, because figures are sized in inches to fit their labels.
SMALL, NORMAL, LARGE = 8, 9, 11
LINE, CHARACTER = 0.16, 0.07  # the inches that a small label needs
_BAR_LENGTH, _BAR_WIDTH = 1.7, 0.12  # inches


def panels(ax: Target, cells: int | Sequence[int], size: Sequence[float], ncols: int = 4) -> list[Axes]:
    """Return the user's axes, or a new figure's: panels of `size` inches in the first or the given cells of a grid."""
    cells = range(cells) if isinstance(cells, int) else cells
    n = len(cells)
    if ax is None:
        ncols = min(max(cells) + 1, ncols)
        nrows = max(cells) // ncols + 1
        figure = plt.figure(figsize=(ncols * size[0], nrows * size[1]), layout="compressed")
        grid = figure.add_gridspec(nrows, ncols)
        axes = [figure.add_subplot(grid[int(cell)]) for cell in cells]
    elif len(axes := list(np.ravel(np.array(ax, dtype=object)))) != n:
        raise ValueError(
            f"This plot has {n} panel{'s' * (n > 1)}, but `ax` holds {len(axes)}. "
            "Pass one Axes for each panel, or ask for fewer, as with `mod=`."
        )
    for panel in axes:
        panel.grid(False)
        panel.tick_params(labelsize=SMALL)
        panel.spines[["top", "right"]].set_visible(False)
    return axes


def inches_from(ax: Axes, x: float, y: float, space: Any) -> Transform:
    """Return coordinates in inches from a point of `space`, such as `ax.transData`, that follow it in the layout."""
    return ax.figure.dpi_scale_trans + ScaledTranslation(x, y, space)


def label(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Name a panel and its axes."""
    ax.set_title(title, fontsize=LARGE)
    ax.set_xlabel(x, fontsize=NORMAL)
    ax.set_ylabel(y, fontsize=NORMAL)


def titled(*parts: object) -> str:
    """Join a modality's name, which a lone AnnData lacks, to what is shown."""
    return ": ".join(str(part) for part in parts if part != "")


def colorbar(
    image: ScalarMappable, axes: Axes | Sequence[Axes], text: str, values: np.ndarray | None = None, **options: Any
) -> None:
    """Add a colour bar that says what the values are. An arrow shows where they go past its end."""
    axes = [axes] if isinstance(axes, Axes) else list(axes)
    values = np.ma.masked_invalid(np.ma.asarray(image.get_array() if values is None else values)).compressed()
    below, above = (values < image.norm.vmin).any(), (values > image.norm.vmax).any()
    extend = ["neither", "min", "max", "both"][below + 2 * above]
    figure = axes[0].figure
    room = Bbox.union([ax.get_position() for ax in axes]).height * figure.bbox.height / figure.dpi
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
    style = {"frameon": False, "fontsize": SMALL, "title_fontsize": NORMAL, "ncols": 1 + (len(handles) - 1) // 20}
    options = {**style, **place, **options}
    return ax.legend(handles=handles, title=title, **options)


def dots(colors: Mapping[str, Any]) -> list[Line2D]:
    """Return a legend's entries for named colours."""
    return [Line2D([], [], marker="o", linestyle="", color=color, label=name) for name, color in colors.items()]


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
