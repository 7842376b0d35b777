"""Metaclusters as every plot shows them: with their labels, and each in one colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from somics import get
from somics._drawing.hexagons import distinct_shades
from somics._resolve.arguments import Data
from somics._results.maps import StoredMetaclusters, metacluster_key, stored_metaclusters
from somics.pl._canvas import SMALL, raise_title
from somics.pl._colors import FAINT, PASTELS, category_colors
from somics.pl._labels import shorten
from somics.pl._names import symbols_if_present

SEPARATOR = " · "
_CHIP = 6  # points
_NAME_LENGTH = 24


@dataclass(frozen=True)
class Captions:
    """One modality's labels and colours, by metacluster name. A label that only repeats the name is empty."""

    labels: dict[str, str]
    colors: dict[str, str]

    def of(self, name: str) -> str:
        """Return a metacluster's name, by which it can be looked up, with its label."""
        return SEPARATOR.join(filter(None, [name, self.labels.get(name)]))


def captions(data: Data, key: str, mod: str, *, trait: str | None = None, gene_symbols: str | None = None) -> Captions:
    """Return the labels of `get.metaclusters` and the colours of one modality."""
    clusters = stored_metaclusters(data, key)[mod]
    symbols = symbols_if_present(clusters.map.adata, gene_symbols)
    table = get.metaclusters(data, trait=trait, mod=mod or None, gene_symbols=symbols, key=key)
    labels = table["label"].mask(table["noise"], "noise")
    labels = labels.mask(table["label"] == table["metacluster"], "")
    colors = metacluster_colors(clusters)
    return Captions(dict(zip(table["metacluster"], labels, strict=True)), colors)


def metacluster_colors(clusters: StoredMetaclusters) -> dict[str, str]:
    """Return each metacluster's colour: the user's, from `uns`, or else a shade that its neighbours on the map lack."""
    adata = clusters.map.adata
    column = metacluster_key(clusters.map.key)
    if f"{column}_colors" in adata.uns:
        chosen = category_colors(adata, column, clusters.given_names.unique(), of="var")
        colors = [chosen[name] for name in clusters.given_names]
    else:  # nobody tells a hundred colours apart, so only neighbours differ
        shades = np.array(PASTELS)[distinct_shades(clusters.map.lattice, clusters.of_unit, len(PASTELS))]
        colors = np.where(clusters.noise, FAINT, shades).tolist()
    return dict(zip(clusters.names, colors, strict=True))


def short_names(clusters: StoredMetaclusters) -> list[str]:
    """Return what is written on each metacluster where it lies: its number, or the name that the user gave it."""
    return [
        shorten(name, _NAME_LENGTH) if clusters.is_renamed[code] else str(code)
        for code, name in enumerate(clusters.given_names)
    ]


def add_subtitle(ax: Axes, text: str) -> None:
    """Write a label between a panel and its title."""
    if not text:
        return
    raise_title(ax, 2 * SMALL)
    ax.annotate(
        text,
        (0.5, 1),
        (0, 2),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="center",
        va="bottom",
        fontsize=SMALL,
    )


def color_ticks(axis: Axis, colors: Sequence[str | None]) -> None:
    """Turn the ticks into chips of colour. `colors` has one for each whole position on the axis, or None."""
    axis.set_tick_params(length=_CHIP, pad=2)
    for position, tick in zip(axis.get_ticklocs(), axis.get_major_ticks(), strict=True):
        if color := colors[int(position)]:
            tick.tick1line.set(markeredgecolor=color, markeredgewidth=_CHIP)
