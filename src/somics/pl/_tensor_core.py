"""The core of a tensor."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.markers import CARETDOWN, CARETLEFT
from matplotlib.ticker import MaxNLocator

from somics._resolve.arguments import Data
from somics._resolve.docs import shared_docs
from somics._results.tensor import StoredSelection, stored_selections, stored_tensor, tested_selections
from somics.pl._canvas import Drawn, colorbar, finish, label, legend, one_panel, raise_title
from somics.pl._colors import BLUE, RED


@shared_docs
def tensor_core(
    mdata: Data, trait: str | None = None, *, key: str = "tensor", ax: Axes | None = None, show: bool | None = None
) -> Drawn:
    r"""Draw :math:`\sum_{l_3} |G(l_1, l_2, l_3)|`: how strongly each component factor is tied to each cell factor.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.tensor`.
    trait
        Mark the cell factors that follow this trait and, after ``method="core"``, the component factor that was chosen.
        By default a trait that :func:`somics.tl.tensor_select` tested.
    key
        $tensor_key
    ax
        $ax
    show
        $show

    Returns
    -------
    The Axes, unless the figure is shown.

    See Also
    --------
    somics.tl.tensor

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.tensor_core(mdata)
    """
    weights = np.abs(stored_tensor(mdata, key).core).sum(axis=2)
    selections = tested_selections(mdata, key) if trait is None else stored_selections(mdata, key, trait)
    n_rows, n_columns = weights.shape
    width = 1.8 + np.clip(0.14 * n_columns, 3, 8)
    height = 1.3 + np.clip(0.14 * n_rows, 2, 4)
    ax = one_panel(ax, width, height)
    image = ax.imshow(weights, cmap="Greys", norm=PowerNorm(0.5, vmin=0), aspect="auto", interpolation="nearest")
    label(ax, "Core tensor", x="cell factor", y="component factor")
    if selections:
        _mark_selection(ax, next(iter(selections.values())), n_columns)
    ax.spines[:].set(visible=True, linewidth=0.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    colorbar(image, ax, "sum of |G| over modality factors")
    return finish([ax], show)


def _mark_selection(ax: Axes, selection: StoredSelection, n_columns: int) -> None:
    """Point from above at the cell factors that follow the trait, and from the right at the chosen component factor."""
    style: dict[str, Any] = {"linestyle": "", "markersize": 5, "clip_on": False, "scalex": False, "scaley": False}
    followers = np.flatnonzero(selection.tests["selected"])
    top_edge = np.full(len(followers), -0.5)
    marks = ax.plot(followers, top_edge, marker=CARETDOWN, color=RED, label=f"follows {selection.trait}", **style)
    if (row := selection.component_factor) is not None:
        marks += ax.plot(n_columns - 0.5, row, marker=CARETLEFT, color=BLUE, label="chosen component factor", **style)
    legend(ax, marks, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, handletextpad=0)
    raise_title(ax, 22)
