"""The core of a tensor."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from somics._resolve.arguments import Data
from somics._results.tensor import stored_selections, stored_tensor
from somics._store.results import find
from somics.pl._canvas import Drawn, colorbar, finish, label, legend, panels
from somics.pl._colors import BLUE, RED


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
        Where the decomposition is stored.
    ax
        The Axes to draw on.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    The Axes, unless the figure is shown.
    """
    weights = np.abs(stored_tensor(mdata, key).core).sum(axis=2)
    selections = stored_selections(mdata, key, trait) if trait or find(mdata, "tensor_select", key) else {}
    n_rows, n_columns = weights.shape
    (ax,) = panels(ax, 1, (1.8 + np.clip(0.14 * n_columns, 3, 8), 1.3 + np.clip(0.14 * n_rows, 2, 4)))
    image = ax.imshow(weights, cmap="Greys", norm=PowerNorm(0.5, vmin=0), aspect="auto", interpolation="nearest")
    for selection in list(selections.values())[:1]:
        followers = np.flatnonzero(selection.tests["selected"])
        style: dict[str, Any] = {"linestyle": "", "markersize": 5, "clip_on": False, "scalex": False, "scaley": False}
        marks = ax.plot(
            followers, np.full(len(followers), -0.5), marker=7, color=RED, label=f"follows {selection.trait}", **style
        )
        if (row := selection.result.content.get("component_factor")) is not None:
            marks += ax.plot(n_columns - 0.5, row, marker=4, color=BLUE, label="chosen component factor", **style)
        legend(ax, marks, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, handletextpad=0)
    label(ax, "Core tensor", "cell factor", "component factor")
    ax.set_title(ax.get_title(), fontsize=ax.title.get_fontsize(), pad=22 if selections else None)
    ax.spines[:].set(visible=True, linewidth=0.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    colorbar(image, ax, "sum of |G| over modality factors")
    return finish([ax], show)
