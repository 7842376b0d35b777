"""Maps as hexagons."""

import math
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize

from somics._core.messages import examples
from somics._core.som.lattice import ROW_HEIGHT, Lattice
from somics._drawing import hexagons
from somics._resolve.arguments import Data, Mods, has_obs_column
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels
from somics._results.maps import StoredMap, StoredMetaclusters, metaclusters_if_any, stored_maps
from somics.pl import _colors
from somics.pl._canvas import (
    CHARACTER,
    LEGEND_ROWS,
    LINE,
    NORMAL,
    SMALL,
    Drawn,
    Panels,
    colorbar,
    dots,
    finish,
    label,
    legend,
    legend_columns,
    panels,
    titled,
)
from somics.pl._captions import captions, short_names
from somics.pl._labels import NamedPoints, name_points, shorten
from somics.pl._map_layers import BUILT_IN, SUMMARY, Comparison, Layer, map_layer
from somics.pl._names import Names, as_names, find_features

_MAX_GRID_COLUMNS = 6


@shared_docs
def map(
    data: Data,
    color: str | Sequence[str] | None = None,
    *,
    groups: Names | None = None,
    reference: str | float | None = None,
    zscore: bool = False,
    mark: str | Sequence[str] | None = None,
    borders: bool = True,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    ncols: int | None = None,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw maps, with one hexagon for each unit and the borders of metaclusters.

    Values of cells are those of :func:`somics.get.weights` with ``space="data", common_depth=True``: counts are
    brought to the median depth. A grey unit has no value.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.train`.
    color
        What to show, or a list of such. Each is drawn on the maps that have it, and looked up in this order:

        - ``"summary"`` (the default: the mean of all cells), ``"u_matrix"``, ``"density"`` or ``"metacluster"``;
          ``"umatrix"`` and ``"metaclusters"`` are taken too
        - a ``var`` column, or ``"strength"``: each unit's mean, or its most common category
        - an ``obs`` column: a map for each group, all on one scale
        - a cell's name
        - a metacluster's name, to see where it lies
        - a gene set that :func:`somics.tl.enrich_gene_sets` tested
        - a scanned motif, by id, name or TF
    groups
        Only these groups of the ``obs`` column.
    reference
        A group to subtract from each of the others, or ``"rest"``. The scale is centred on zero.
    zscore
        Standardise each unit across all groups of the column, so that weak and strong features show alike.
    mark
        Features to point out, by name, id or symbol.
    borders
        Whether to outline the metaclusters, if there are any.
    cmap, vmin, vmax
        The colour scale. By default it ends at the 99th percentile, and follows the square root of skewed values.
    ncols
        Panels in a row.
    mod
        The modalities; by default all that have a map.
    gene_symbols
        $gene_symbols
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
    somics.tl.train, somics.get.weights

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.map(mdata, "metacluster", mark=["Ikzf1"])
        >>> som.pl.map(mdata, "time", groups="20h", reference="0h")
    """
    maps = stored_maps(data, key, mod)
    comparison = Comparison(as_names(groups), None if reference is None else str(reference), zscore)
    layers = _layers(data, maps, as_names(color) or [SUMMARY], comparison)
    marks = _marks(maps, as_names(mark), gene_symbols)
    clustered = metaclusters_if_any(data, key)

    # A key to the metaclusters is wider than a map, so it needs a figure with nothing else in it.
    has_keys = ax is None and ncols is None and all(layer.numbered for _, layer in layers)
    keys = [_key(data, stored, layer, gene_symbols) for stored, layer in layers] if has_keys else []
    axes = _grid(ax, layers, ncols, keys)
    free_axes = iter(axes)
    named = []
    for stored, layer in layers:
        own_axes = [next(free_axes) for _ in layer.values]
        clusters = clustered.get(stored.mod)
        colormap, norm = _style(layer, cmap, vmin, vmax)
        for panel, (title, values) in zip(own_axes, layer.values.items(), strict=True):
            tiles = _draw_units(panel, stored.lattice, values, colormap, norm)
            label(panel, titled(stored.mod, shorten(title)))
            if clusters and borders:
                is_dark = not (layer.colors or layer.centred or cmap)
                width = 0.4 if len(own_axes) > 2 else 0.7
                _draw_borders(panel, clusters, "white" if is_dark else _colors.INK, width)
            if clusters and layer.numbered:
                _draw_numbers(panel, clusters, list(marks[stored.mod]))
            named.append(_draw_marks(panel, stored.lattice, marks[stored.mod]))
        if not layer.colors:
            colorbar(tiles, own_axes, layer.meaning, values=layer.all_values)
        elif not layer.numbered:
            legend(own_axes[0], dots(layer.colors), layer.meaning)
    for panel, entries in zip(axes, keys, strict=False):
        legend(panel, dots(entries), labelspacing=0.25, handletextpad=0, columnspacing=0.5)
    name_points(named)
    return finish(axes, show)


def _layers(
    data: Data, maps: dict[str, StoredMap], colors: list[str], comparison: Comparison
) -> list[tuple[StoredMap, Layer]]:
    if comparison.is_given and not any(has_obs_column(data, data, color) for color in colors):
        raise ValueError("`groups`, `reference` and `zscore` are about cells, so `color` must be an obs column.")
    found = {(mod, color): map_layer(data, maps[mod], color, comparison) for mod in maps for color in colors}
    if unknown := [color for color in colors if not any(found[mod, color] for mod in maps)]:
        raise KeyError(
            f"color={unknown[0]!r} is none of {examples(BUILT_IN)}, no column of obs or var, no cell or metacluster, "
            "and no gene set or motif of `som.tl.enrich_gene_sets` or `som.tl.scan_motifs`. "
            "To point out a feature, use `mark=`."
        )
    return [(maps[mod], layer) for (mod, _), layer in found.items() if layer]


def _marks(maps: dict[str, StoredMap], names: list[str], gene_symbols: str | None) -> dict[str, dict[int, str]]:
    """Return each map's marked units, with the names of the features in them."""
    marks: dict[str, dict[int, str]] = {mod: {} for mod in maps}
    placed = np.zeros(len(names), dtype=bool)
    if not names:
        return marks
    for mod, stored in maps.items():
        positions = find_features(stored.adata, names, gene_symbols)
        here = (positions >= 0) & (stored.units[positions] >= 0)
        labels = feature_labels(stored.adata, gene_symbols)[positions[here]]
        marked_units = stored.units[positions[here]]
        marks[mod] = labels.to_series().groupby(marked_units).agg(", ".join).to_dict()
        placed |= here
    if not placed.all():
        raise KeyError(f"Cannot mark features that are not on the map: {examples(np.array(names)[~placed])}.")
    return marks


def _key(data: Data, stored: StoredMap, layer: Layer, gene_symbols: str | None) -> dict[str, str]:
    """Return the colours of the layer's metaclusters by caption, without noise."""
    shown = captions(data, stored.key, stored.mod, gene_symbols=gene_symbols)
    return {shorten(shown.of(name)): color for name, color in layer.colors.items() if color != _colors.FAINT}


def _grid(
    ax: Panels, layers: list[tuple[StoredMap, Layer]], ncols: int | None, keys: list[dict[str, str]]
) -> list[Axes]:
    """Return a panel for each map of each layer, in order."""
    n_panels = [len(layer.values) for _, layer in layers]
    aspect = max(_aspect(stored.lattice) for stored, _ in layers)
    width = (2.1 if max(n_panels) > 2 else 4.2) / max(1, np.sqrt(aspect))
    height = max(1, width * min(aspect, 3)) + 0.35
    if keys:
        key_width = max(_key_width(entries) for entries in keys)
        key_height = LINE * min(max(len(entries) for entries in keys), LEGEND_ROWS)
        return panels(ax, len(layers), (width + key_width + 0.3, max(height, key_height + 0.3)), ncols=1)
    if max(n_panels) == 1:
        ncols = ncols or (2 if len(layers) == 4 else 3)
        return panels(ax, len(layers), (width + 0.9, height), ncols=ncols)

    if ncols is None:  # rows of equal length
        n_rows = math.ceil(max(n_panels) / _MAX_GRID_COLUMNS)
        ncols = math.ceil(max(n_panels) / n_rows)
    # A layer has rows to itself, so that its colour bar stands beside it.
    slots: list[int] = []
    first = 0
    for n in n_panels:
        slots.extend(range(first, first + n))
        first += ncols * math.ceil(n / ncols)
    return panels(ax, slots, (width + 0.2, height), ncols=ncols)


def _aspect(lattice: Lattice) -> float:
    """Return a map's height over its width."""
    return (lattice.rows * ROW_HEIGHT + 0.3) / (lattice.cols + 0.5)


def _key_width(entries: dict[str, str]) -> float:
    longest = max((len(text) for text in entries), default=0)
    return legend_columns(len(entries)) * CHARACTER * longest


def _style(
    layer: Layer, cmap: str | Colormap | None, vmin: float | None, vmax: float | None
) -> tuple[Colormap, Normalize]:
    if layer.colors:
        return ListedColormap(list(layer.colors.values())), Normalize(-0.5, len(layer.colors) - 0.5)
    norm = _colors.scale(layer.all_values, centred=layer.centred, vmin=vmin, vmax=vmax)
    return mpl.colormaps.get_cmap(cmap or (_colors.DIVERGING if layer.centred else _colors.SEQUENTIAL)), norm


def _draw_units(ax: Axes, lattice: Lattice, values: np.ndarray, cmap: Colormap, norm: Normalize) -> PolyCollection:
    corners = hexagons.hexagons(lattice)
    cmap = cmap.with_extremes(bad=_colors.FAINT)
    tiles = PolyCollection(list(corners), array=values, cmap=cmap, norm=norm, edgecolors="face", linewidths=0.3)
    ax.add_collection(tiles)
    low = corners.min(axis=(0, 1)) - 0.1
    high = corners.max(axis=(0, 1)) + 0.1
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    return tiles


def _draw_borders(ax: Axes, clusters: StoredMetaclusters, color: str, width: float) -> None:
    segments = hexagons.borders(clusters.map.lattice, clusters.of_unit)
    ax.add_collection(LineCollection(list(segments), colors=color, linewidths=width, capstyle="round"))


def _draw_numbers(ax: Axes, clusters: StoredMetaclusters, marked: list[int]) -> None:
    lattice = clusters.map.lattice
    size = NORMAL if len(clusters.names) <= 40 and not marked else SMALL - 2
    centres = lattice.positions[hexagons.central_units(lattice, clusters.of_unit, marked)]
    for (x, y), text in zip(centres, short_names(clusters), strict=True):
        ax.text(x, y, text, ha="center", va="center_baseline", fontsize=size, color=_colors.INK)


def _draw_marks(ax: Axes, lattice: Lattice, names_by_unit: dict[int, str]) -> NamedPoints:
    points = lattice.positions[list(names_by_unit)]
    if len(points):
        ax.plot(*points.T, "o", color="white", markeredgecolor=_colors.INK, markersize=4)
    return NamedPoints(ax, points, list(names_by_unit.values()))
