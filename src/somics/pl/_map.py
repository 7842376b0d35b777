"""Maps as hexagons."""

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
from somics._resolve.features import feature_labels
from somics._results.maps import StoredMap, StoredMetaclusters, stored_maps, stored_metaclusters
from somics._store.results import find
from somics.pl import _colors
from somics.pl._canvas import (
    CHARACTER,
    LINE,
    NORMAL,
    SMALL,
    Drawn,
    Target,
    colorbar,
    dots,
    finish,
    keep_as_text,
    label,
    legend,
    panels,
    titled,
)
from somics.pl._captions import captions
from somics.pl._labels import name_points, shorten
from somics.pl._map_layers import BUILT_IN, SUMMARY, Comparison, Layer, map_layer
from somics.pl._names import Names, as_names, find_features

_KEY_ROWS = 20
_NAME_LENGTH = 24  # on the map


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
    ax: Target = None,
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
        - a scanned motif, by id, name or factor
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
        The ``var`` column of symbols.
    key
        The key of the maps.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    Examples
    --------
    >>> som.pl.map(mdata, "metacluster", mark=["Ikzf1"])  # doctest: +SKIP
    >>> som.pl.map(mdata, "time", groups="20h", reference="0h")  # doctest: +SKIP
    """
    maps = stored_maps(data, key, mod)
    comparison = Comparison(as_names(groups), None if reference is None else str(reference), zscore)
    layers = _layers(data, maps, as_names(color) or [SUMMARY], comparison)
    marks = _marks(maps, as_names(mark), gene_symbols)
    clustered = stored_metaclusters(data, key) if find(data, "metacluster", key) else {}

    # A key to the metaclusters is wider than a map, so it needs a figure with nothing else in it.
    has_keys = ax is None and ncols is None and all(layer.numbered for _, layer in layers)
    keys = [_key(data, clustered[stored.mod], layer, gene_symbols) for stored, layer in layers] if has_keys else []
    axes = _grid(ax, layers, ncols, keys)
    free, named = iter(axes), []
    for stored, layer in layers:
        own, clusters = [next(free) for _ in layer.values], clustered.get(stored.mod)
        style = _style(layer, cmap, vmin, vmax)
        for panel, (title, values) in zip(own, layer.values.items(), strict=True):
            tiles = _draw_units(panel, stored.lattice, values, *style)
            label(panel, titled(stored.mod, shorten(title)))
            if clusters and borders:
                on_dark = not (layer.colors or layer.centred or cmap)
                _draw_borders(panel, clusters, "white" if on_dark else _colors.INK, 0.4 if len(own) > 2 else 0.7)
            if clusters and layer.numbered:
                _draw_numbers(panel, clusters, list(marks[stored.mod]))
            points = stored.lattice.positions[list(marks[stored.mod])]
            if len(points):
                panel.plot(*points.T, "o", color="white", markeredgecolor=_colors.INK, markersize=4)
            named.append((panel, points, marks[stored.mod].values()))
        if not layer.colors:
            colorbar(tiles, own, layer.meaning, values=np.array(list(layer.values.values())))
        elif not layer.numbered:
            legend(own[0], dots(layer.colors), layer.meaning)
    for panel, entries in zip(axes, keys, strict=False):
        legend(panel, dots(entries), ncols=_key_columns(entries), labelspacing=0.25, handletextpad=0, columnspacing=0.5)
    for panel in axes:
        keep_as_text(panel)  # before the names on it are measured
    name_points(named)
    return finish(axes, show)


def _layers(
    data: Data, maps: dict[str, StoredMap], colors: list[str], comparison: Comparison
) -> list[tuple[StoredMap, Layer]]:
    if any(vars(comparison).values()) and not any(has_obs_column(data, data, color) for color in colors):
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
    for mod, stored in maps.items() if names else ():
        positions = find_features(stored.adata, names, gene_symbols)
        here = (positions >= 0) & (stored.units[positions] >= 0)
        labels = feature_labels(stored.adata, gene_symbols)[positions[here]]
        marks[mod] = labels.to_series().groupby(stored.units[positions[here]]).agg(", ".join).to_dict()
        placed |= here
    if not placed.all():
        raise KeyError(f"Not on the map, so not to be marked: {examples(np.array(names)[~placed])}.")
    return marks


def _key(data: Data, clusters: StoredMetaclusters, layer: Layer, gene_symbols: str | None) -> dict[str, str]:
    """Return the colours of the layer's metaclusters by caption, without noise."""
    symbols = gene_symbols if gene_symbols in clusters.map.adata.var else None
    shown = captions(data, clusters.map.key, clusters.map.mod, gene_symbols=symbols)
    return {shorten(shown.of(name)): color for name, color in layer.colors.items() if color != _colors.FAINT}


def _key_columns(entries: dict[str, str]) -> int:
    return max(1, -(-len(entries) // _KEY_ROWS))


def _grid(
    ax: Target, layers: list[tuple[StoredMap, Layer]], ncols: int | None, keys: list[dict[str, str]]
) -> list[Axes]:
    sizes = [len(layer.values) for _, layer in layers]
    is_grid = max(sizes) > 1
    tallest = max((stored.lattice.rows * ROW_HEIGHT + 0.3) / (stored.lattice.cols + 0.5) for stored, _ in layers)
    width = (2.1 if max(sizes) > 2 else 4.2) / max(1, np.sqrt(tallest))
    size = (width + (0.2 if is_grid else 0.9), max(1, width * min(tallest, 3)) + 0.35)
    if keys:
        key_width = max(
            _key_columns(entries) * CHARACTER * max((len(text) for text in entries), default=0) for entries in keys
        )
        key_height = LINE * min(max(len(entries) for entries in keys), _KEY_ROWS)
        return panels(ax, len(layers), (width + key_width + 0.3, max(size[1], key_height + 0.3)), ncols=1)
    if ncols is None:
        n_rows = -(-max(sizes) // 6)
        ncols = -(-max(sizes) // n_rows) if is_grid else 2 if len(sizes) == 4 else 3
    # A grid of groups has rows to itself, so that its colour bar stands beside it.
    starts = np.cumsum([0, *(-(-n // ncols) * ncols if is_grid else n for n in sizes)])
    return panels(ax, [start + i for start, n in zip(starts, sizes, strict=False) for i in range(n)], size, ncols)


def _style(
    layer: Layer, cmap: str | Colormap | None, vmin: float | None, vmax: float | None
) -> tuple[Colormap, Normalize]:
    if layer.colors:
        return ListedColormap(list(layer.colors.values())), Normalize(-0.5, len(layer.colors) - 0.5)
    norm = _colors.scale(np.array(list(layer.values.values())), centred=layer.centred, vmin=vmin, vmax=vmax)
    return mpl.colormaps.get_cmap(cmap or (_colors.DIVERGING if layer.centred else _colors.SEQUENTIAL)), norm


def _draw_units(ax: Axes, lattice: Lattice, values: np.ndarray, cmap: Colormap, norm: Normalize) -> PolyCollection:
    corners = hexagons.hexagons(lattice)
    cmap = cmap.with_extremes(bad=_colors.FAINT)
    tiles = PolyCollection(list(corners), array=values, cmap=cmap, norm=norm, edgecolors="face", linewidths=0.3)
    ax.add_collection(tiles)
    low, high = corners.min(axis=(0, 1)) - 0.1, corners.max(axis=(0, 1)) + 0.1
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    return tiles


def _draw_borders(ax: Axes, clusters: StoredMetaclusters, color: str, width: float) -> None:
    segments = hexagons.borders(clusters.map.lattice, clusters.of_unit)
    ax.add_collection(LineCollection(list(segments), colors=color, linewidths=width, capstyle="round"))


def _draw_numbers(ax: Axes, clusters: StoredMetaclusters, marked: list[int]) -> None:
    lattice = clusters.map.lattice
    size = NORMAL if len(clusters.names) <= 40 and not marked else SMALL - 2
    for number, (x, y) in enumerate(lattice.positions[hexagons.central_units(lattice, clusters.of_unit, marked)]):
        text = shorten(clusters.given_names[number], _NAME_LENGTH) if clusters.is_renamed[number] else str(number)
        ax.text(x, y, text, ha="center", va="center_baseline", fontsize=size, color=_colors.INK)
