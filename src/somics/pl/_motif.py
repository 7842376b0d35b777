"""Sequence logos."""

from collections.abc import Sequence

import logomaker
import numpy as np
import pandas as pd
from scipy.stats import entropy

from somics import get
from somics._core.motifs.motif import BASES
from somics._resolve.arguments import Data
from somics._resolve.docs import shared_docs
from somics._results.enrichment import has_motif_enrichment
from somics._results.motifs import stored_scans
from somics.pl._canvas import Drawn, Panels, finish, label, panels
from somics.pl._labels import shorten
from somics.pl._names import as_names

_N_DEFAULT = 4
_MAX_TICKS = 26
_BASE_COLORS = {"A": "#109648", "C": "#255c99", "G": "#f7b32b", "T": "#d62839"}


@shared_docs
def motif(
    data: Data,
    motif: str | Sequence[str] | None = None,
    *,
    reverse: bool = False,
    ncols: int = 2,
    mod: str | None = None,
    key: str = "som",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw sequence logos. A position's height is its information content, and a letter's its share of that.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.scan_motifs`.
    motif
        Motifs by id, name or TF. By default the four most enriched, or else the first four.
    reverse
        Draw the reverse complement.
    ncols
        Panels in a row.
    mod
        The modality whose scan is read; by default the first that has one.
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
    somics.tl.scan_motifs, somics.get.motif_sites

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.motif(mdata, "Ikzf1")
    """
    scan = next(iter(stored_scans(data, mod).values()))
    names = as_names(motif)
    if not names:
        tested = has_motif_enrichment(data, key, scan.mod)
        enriched = get.motif_enrichment(data, mod=scan.mod, alpha=0.05, key=key)["motif"] if tested else []
        names = list(dict.fromkeys([*enriched, *scan.ids]))[:_N_DEFAULT]
    codes = dict.fromkeys(code for name in names for code in scan.codes(name))
    motifs = [scan.motifs[code] for code in codes]
    widest = max(one.width for one in motifs)
    axes = panels(ax, len(motifs), (max(3, 0.8 + 0.22 * widest), 1.7), ncols=ncols)
    for panel, one in zip(axes, motifs, strict=True):
        # The bases are in the order ACGT, so turning both axes gives the reverse complement.
        shares = one.probabilities[::-1, ::-1] if reverse else one.probabilities
        information = (2 - entropy(shares, base=2, axis=1, keepdims=True)).clip(0)  # bits
        positions = np.arange(1, one.width + 1)
        heights = pd.DataFrame(shares * information, index=positions, columns=list(BASES))
        logomaker.Logo(heights, color_scheme=_BASE_COLORS, ax=panel)
        tick_step = 1 + one.width // _MAX_TICKS
        panel.set(ylim=(0, 2), yticks=[0, 1, 2], xticks=positions[::tick_step])
        label(panel, shorten(one.id if one.name in one.id else f"{one.name} ({one.id})"), y="bits")
    return finish(axes, show)
