"""The cell factors of a tensor."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from somics._core.messages import check_choice
from somics._resolve.arguments import Data, obs_column
from somics._resolve.cell_groups import as_groups
from somics._resolve.docs import shared_docs
from somics._results.default_trait import first_in_obs
from somics._results.tensor import StoredTensor, stored_tensor, tested_selections
from somics.get._tensor import tensor_variance
from somics.pl._canvas import Drawn, Panels, colorbar, dots, finish, label, legend, one_panel, panels
from somics.pl._colors import DIVERGING, INK, category_colors, palette, scale
from somics.pl._heatmap import draw_table, mark_cells, table_size
from somics.pl._values import standardize

_N_BOXES = 4


@shared_docs
def tensor_factors(
    mdata: Data,
    trait: str | None = None,
    *,
    kind: Literal["means", "boxes", "shares", "variance"] | None = None,
    factors: int | Sequence[int] | None = None,
    key: str = "tensor",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the cell factors against a trait, or the modalities' shares in them.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.tensor`.
    trait
        An ``obs`` column; by default one that :func:`somics.tl.tensor_select` tested.
    kind
        - ``"means"``, the default with a trait: each group's mean, with dots on the factors that follow the trait
        - ``"boxes"``: a panel for each factor, with the quartiles of each group's cells
        - ``"shares"``, the default without a trait: each factor's share of the tensor, split by modality
        - ``"variance"``: a heat map of :func:`somics.get.tensor_variance`
    factors
        Only these, numbered from 0; a `range` may run past the last. By default all; for boxes, the four that differ
        most between the groups.
    key
        $tensor_key
    ax
        $ax
    show
        $show

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.get.tensor_factors, somics.get.tensor_variance

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.tensor_factors(mdata)
    """
    tensor = stored_tensor(mdata, key)
    tested = tested_selections(mdata, key)
    trait = trait or first_in_obs(mdata, tested)
    kind = kind or ("means" if trait else "shares")
    check_choice("kind", kind, ["means", "boxes", "shares", "variance"])
    chosen = _chosen_factors(factors, tensor.factors.shape[1])
    if kind == "shares":
        return finish(_shares(ax, tensor, chosen), show)
    if kind == "variance":
        return finish(_variance(ax, tensor_variance(mdata, key=key).loc[chosen]), show)
    if trait is None:
        raise ValueError(f"kind={kind!r} needs a trait. Name one with `trait=`, or run `som.tl.tensor_select` first.")

    groups = pd.CategoricalIndex(as_groups(obs_column(mdata, mdata, trait)), name=trait)
    cells = standardize(pd.DataFrame(tensor.factors[:, chosen], columns=chosen)).set_axis(groups)
    tests = tested[trait].tests.loc[chosen] if trait in tested else None
    if kind == "means":
        return finish(_means(ax, cells, tests), show)
    if factors is None:
        between_groups = cells.groupby(trait, observed=True).transform("mean").var()
        cells = cells[between_groups.nlargest(_N_BOXES).index]
    return finish(_boxes(ax, cells, tests, category_colors(mdata, trait, groups.categories)), show)


def _chosen_factors(factors: int | Sequence[int] | None, n_factors: int) -> np.ndarray:
    every = np.arange(n_factors)
    chosen = every if factors is None else np.atleast_1d(factors)
    if isinstance(factors, range):  # like a slice, since the data decide how many factors there are
        chosen = chosen[chosen < n_factors]
    if not len(chosen) or not np.isin(chosen, every).all():
        raise ValueError(f"The factors are numbered from 0 to {n_factors - 1}, so {factors} cannot be drawn.")
    return chosen


def _shares(ax: Panels, tensor: StoredTensor, factors: np.ndarray) -> list[Axes]:
    ax = one_panel(ax, np.clip(2 + 0.12 * len(factors), 4, 9), 3)
    shares = 100 * tensor.shares.mul(tensor.variance_ratio, axis=0).loc[factors]
    colors = dict(zip(shares, palette(shares.shape[1]), strict=True))
    bottoms = shares.cumsum(axis=1) - shares
    for mod, color in colors.items():
        ax.bar(factors, shares[mod], bottom=bottoms[mod], color=color)
    if len(colors) > 1:
        legend(ax, dots(colors), loc="upper right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.margins(x=0.01)
    label(ax, "Cell factors", "factor", "share of the tensor (%)")
    return [ax]


def _variance(ax: Panels, r2: pd.DataFrame) -> list[Axes]:
    percent = 100 * r2.T
    ax = one_panel(ax, *_wide_table_size(percent))
    image = draw_table(ax, percent, cmap="Blues", vmin=0)
    label(ax, "Variance explained", "factor")
    colorbar(image, ax, "R² (%)")
    return [ax]


def _wide_table_size(table: pd.DataFrame) -> tuple[float, float]:
    """Leave room for the number of each factor."""
    width, height = table_size(table)
    return max(width, 1.8 + 0.18 * min(table.shape[1], 80)), height


def _means(ax: Panels, cells: pd.DataFrame, tests: pd.DataFrame | None) -> list[Axes]:
    means = cells.groupby(level=0, observed=True).mean()
    ax = one_panel(ax, *_wide_table_size(means))
    image = draw_table(ax, means, cmap=DIVERGING, norm=scale(means.to_numpy(), centred=True))
    label(ax, f"Cell factors by {cells.index.name}", "factor")
    if tests is not None:
        is_peak = means.abs() == means.abs().max()
        is_marked = is_peak.to_numpy() & tests["selected"].to_numpy()
        mark_cells(ax, is_marked, "follows the trait (at its most distinct group)")
    colorbar(image, ax, "mean (SD)")
    return [ax]


def _boxes(ax: Panels, cells: pd.DataFrame, tests: pd.DataFrame | None, colors: dict[str, str]) -> list[Axes]:
    groups = dict(list(cells.groupby(level=0, observed=True)))
    axes = panels(ax, cells.shape[1], (max(2.8, 1 + 0.17 * len(groups)), 3))
    rotation = 90 if max(map(len, groups)) > 3 else 0
    for ax, factor in zip(axes, cells, strict=True):
        values = [own[factor] for own in groups.values()]
        drawn = ax.boxplot(values, widths=0.7, showfliers=False, patch_artist=True, medianprops={"color": INK})
        for box, group in zip(drawn["boxes"], groups, strict=True):
            box.set_facecolor(colors[group])
        ax.set_xticks(range(1, len(groups) + 1), list(groups), rotation=rotation)
        fit = "" if tests is None else f" (R² {tests['r2'][factor]:.2f})"
        label(ax, f"factor {factor}{fit}", cells.index.name, "value (SD)")
    return axes
