"""How a map's error fell."""

from matplotlib.ticker import MaxNLocator

from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._results.maps import stored_maps
from somics.pl._canvas import Drawn, Panels, finish, label, legend, note, panels, titled
from somics.pl._colors import BLUE, RED


@shared_docs
def training(data: Data, *, mod: Mods = None, key: str = "som", ax: Panels = None, show: bool | None = None) -> Drawn:
    """Draw the quantization error of each epoch: the mean distance of a feature from its unit.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.train`.
    mod
        The modalities; by default all that have a map.
    key
        $map_key
    ax
        $ax
    show
        $show

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.tl.train

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.training(mdata)
    """
    maps = stored_maps(data, key, mod)
    axes = panels(ax, len(maps), (4, 3))
    for panel, stored in zip(axes, maps.values(), strict=True):
        history = stored.history
        error, topographic_error = stored.errors
        label(panel, titled(stored.mod, "training"), "epoch", "quantization error")
        if history.empty:
            note(panel, "This map was trained elsewhere")
            continue
        panel.plot(history["epoch"], history["quantization_error"], ".-", color=BLUE)
        final = f"final {error:.3g}\ntopographic error {topographic_error:.1%}"
        line = panel.axhline(error, color=RED, linestyle=":", label=final)
        legend(panel, [line], loc="best")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return finish(axes, show)
