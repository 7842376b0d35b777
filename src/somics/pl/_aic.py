"""How the number of metaclusters was chosen."""

from matplotlib.ticker import MaxNLocator

from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._results.maps import stored_metaclusters
from somics.pl._canvas import Drawn, Panels, finish, label, legend, note, panels, titled
from somics.pl._colors import BLUE, RED


@shared_docs
def aic(data: Data, *, mod: Mods = None, key: str = "som", ax: Panels = None, show: bool | None = None) -> Drawn:
    """Draw the AIC of each number of metaclusters that was tried, and mark the one that was chosen.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`.
    mod
        The modalities; by default all that have metaclusters.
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
    somics.tl.metacluster

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.aic(mdata)
    """
    stored = stored_metaclusters(data, key, mod)
    axes = panels(ax, len(stored), (4, 3))
    for panel, (name, clusters) in zip(axes, stored.items(), strict=True):
        curve = clusters.aic
        k = len(clusters.names)
        label(panel, titled(name, "model choice"), "metaclusters", "AIC")
        if curve.empty:
            note(panel, f"The {k} metaclusters were given, not chosen")
            continue
        panel.plot(curve["k"], curve["aic"], ".-", markersize=3, color=BLUE)
        origin = "chosen" if len(curve) > 1 else "given"
        line = panel.axvline(k, color=RED, linestyle=":", label=f"{origin}: {k}")
        legend(panel, [line], loc="best")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return finish(axes, show)
