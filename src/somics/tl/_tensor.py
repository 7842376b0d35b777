"""Joint cell factors of several modalities."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.messages import check_choice, examples, explain_other_names, logger, warn
from somics._core.parallel import threads
from somics._core.tensor.joint import joint_factors
from somics._core.tensor.missing import joining_order
from somics._core.tensor.reduction import SCALINGS, Reduction, Scaling, reduce_modality
from somics._resolve.arguments import (
    Data,
    Mask,
    Mods,
    PerMod,
    Seed,
    cell_positions,
    copied,
    describe,
    feature_mask,
    for_modality,
    seed,
)
from somics._resolve.features import feature_modalities
from somics._resolve.values import AUTO, check_values_argument, layer_values
from somics._results import tensor as slots
from somics._results.inputs import input_content
from somics._store.calls import recorded
from somics._store.results import find, store

MAX_COMPS = 500
FEW_SHARED_CELLS = 20


@recorded
def tensor[D: Data](
    mdata: D,
    *,
    n_comps: PerMod[int | None] = None,
    scaling: PerMod[Scaling] = "denoised",
    missing: Literal["impute", "zero"] | None = None,
    loadings: bool = True,
    mod: Mods = None,
    layer: PerMod[str | None] = None,
    values: PerMod[str] = AUTO,
    mask_var: PerMod[Mask] = None,
    key_added: str = "tensor",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> D | None:
    r"""Find cell factors that modalities of the same cells have in common, or alone (Taguchi and Turki 2021).

    Each modality :math:`k` is scaled and reduced by SVD to :math:`x_{ljk} = \sum_i u_{lik} x_{ijk}`, for components
    :math:`l`, cells :math:`j` and features :math:`i`. Higher-order SVD then gives

    .. math:: x_{ljk} = \sum_{l_1 l_2 l_3} G_{l_1 l_2 l_3} \, u_{l_1 l} \, u_{l_2 j} \, u_{l_3 k}.

    Parameters
    ----------
    mdata
        Modalities that share cells, in any order; or one AnnData. Values may be raw or normalised, and dense, sparse,
        backed or Dask. NaN is unobserved.
    n_comps
        Components of each modality. There are as many cell factors as components in all. By default a denoised
        modality gives those that stand above its noise, from 3 to 50, and any other gives 20.
    scaling
        `"denoised"` evens out the noise as :func:`somics.tl.train` does, so that each modality weighs in by its
        signal. The published scalings work on each cell and read NaN as 0: `"standardize"`, and `"l1"`, which divides
        by the sum of absolute values. `"none"` takes the values as they are.
    missing
        What stands in for a modality that a cell lacks: the scores of a cell that is similar in the others
        (`"impute"`), or `"zero"`, as published. By default it is imputed if any modality is denoised.
    loadings
        Whether to store the loadings, which take 4 bytes per feature for each component and each factor.
        :func:`somics.get.tensor_loadings`, enrichment by factor and `method="core"` need them.
    mod
        The modalities to use. By default, all.
    layer
        Use this layer instead of `X`.
    values
        What the values are: ``"counts"``, ``"linear"`` (such as CPM), ``"log"``, ``"log2"`` or ``"log10"`` (of 1 +
        linear values), ``"rates"`` or ``"signed"``. By default it is :doc:`detected </inputs/matrices>`.
    mask_var
        The features to use. By default `var["detected"]` where that exists, else all.
    key_added
        Where to store the result.
    rng
        Picks the cells to impute from, if there are many thousands.
    n_jobs
        Threads. By default, all cores.
    copy
        Return a copy instead of writing to `mdata`.

    Returns
    -------
    The copy, or None. Read the factors' sizes and shares with :func:`somics.get.tensor_factors`.

    `obsm["X_tensor"]`
        Cell factors for neighbour search: weighted by their singular values, with each modality's depth evened out.
        If no modality is denoised they are left orthonormal, as published.
    `obsm["tensor_factors"]`
        The orthonormal cell factors.
    `uns["tensor"]`
        `core`, `component_factors`, `modality_factors`, `singular_values`, `shares`, `r2` and `modalities`.
    modality `varm["tensor"]`
        Loadings on the modality's own components; zeros for features that took no part.
    modality `varm["tensor_loadings"]`
        Loadings on the cell factors, as :func:`somics.get.tensor_loadings` returns them.

    Examples
    --------
    >>> som.tl.tensor(mdata)  # doctest: +SKIP
    >>> sc.pp.neighbors(mdata, use_rep="X_tensor")  # doctest: +SKIP
    >>> sc.tl.umap(mdata)  # doctest: +SKIP
    """
    check_choice("missing", missing, (None, "impute", "zero"))
    mdata = copied(mdata) if copy else mdata
    chosen = feature_modalities(mdata, mod)
    params = {
        name: _checked(
            n_comps=for_modality(mdata, n_comps, name),
            scaling=for_modality(mdata, scaling, name, "denoised"),
            layer=for_modality(mdata, layer, name),
            values=for_modality(mdata, values, name, AUTO),
        )
        for name in chosen
    }
    masks = {}
    for name, adata in chosen.items():
        own_mask = for_modality(mdata, mask_var, name)
        masks[name] = feature_mask(adata, own_mask)
        params[name]["selected_for"] = slots.selected_for(adata, own_mask)
    positions = {name: _positions(mdata, adata, name) for name, adata in chosen.items()}
    _presence(mdata.obs_names, positions)  # refuses unpaired data before the long work
    denoised = any(one["scaling"] == "denoised" for one in params.values())
    missing = missing or ("impute" if denoised else "zero")
    rng = seed(rng)

    with threads(n_jobs):
        reductions = {}
        inputs = {}
        for name, adata in chosen.items():
            reductions[name], inputs[name] = _reduce(adata, name, masks[name], params[name], loadings=loadings)
        measured = {name: positions[name][one.has_values] for name, one in reductions.items()}
        present = _presence(mdata.obs_names, measured)
        if missing == "impute":
            _warn_about_few_shared_cells(present, list(chosen))
        joint = joint_factors(
            list(reductions.values()),
            list(positions.values()),
            present,
            impute=missing == "impute",
            rng=np.random.default_rng(rng),
        )
        fits = {name: one.fit(joint.decomposition.cell_factors[positions[name]]) for name, one in reductions.items()}

    if len(empty := mdata.obs_names[~present.any(axis=1)]):
        warn(f"These cells have no values in the chosen modalities, so their factors are 0: {examples(empty)}.")
    parts = [
        slots.reduction_draft(key_added, name, params[name], reductions[name], fits[name], masks[name], inputs[name])
        for name in chosen
    ]
    drafts = slots.decomposition_drafts(parts, {"missing": missing, "rng": rng}, joint, list(fits.values()))
    enrichments = find(mdata, groupby=slots.loadings_key(key_added))  # of the factors that are replaced
    store(mdata, drafts, drop=[*find(mdata, "tensor", key_added), *enrichments])
    return mdata if copy else None


def _checked(n_comps: int | None, scaling: Scaling, layer: str | None, values: str) -> dict:
    check_values_argument(values)
    check_choice("scaling", scaling, SCALINGS)
    if n_comps is not None and not (isinstance(n_comps, int | np.integer) and 1 <= n_comps <= MAX_COMPS):
        raise ValueError(f"n_comps must be a whole number from 1 to {MAX_COMPS}, not {n_comps!r}.")
    return {"n_comps": n_comps, "scaling": scaling, "layer": layer, "values": values}


def _positions(mdata: Data, adata: AnnData, name: str) -> np.ndarray:
    positions = cell_positions(adata.obs_names, mdata.obs_names)
    if (positions < 0).any():
        unknown = examples(adata.obs_names[positions < 0])
        raise ValueError(f"The MuData does not list these cells of {describe(name)}: {unknown}. Call `mdata.update()`.")
    return positions


def _presence(cells: pd.Index, positions: Mapping[str, np.ndarray]) -> np.ndarray:
    """Mark cells × modalities, and refuse modalities that no shared cells join."""
    present = np.zeros((len(cells), len(positions)), dtype=bool)
    for column, rows in zip(present.T, positions.values(), strict=True):
        column[rows] = True
    names = list(positions)
    joined = [names[index] for index in joining_order(present)]
    if apart := [name for name in names if name not in joined]:
        hint = explain_other_names(cells[positions[apart[0]]], cells[positions[joined[0]]])
        raise ValueError(
            f"The modalities {examples(apart)} and {examples(joined)} have no cell in common, and a tensor needs the "
            "same cells. If they are the same, give them the same obs_names. For unpaired data use linked maps: "
            f"`som.tl.train`, `som.tl.metacluster` and `som.tl.link`. {hint}".rstrip()
        )
    return present


def _warn_about_few_shared_cells(present: np.ndarray, names: list[str]) -> None:
    for column, name in zip(present.T, names, strict=True):
        shared = np.count_nonzero(present[column].sum(axis=1) > 1)
        if len(names) > 1 and shared < min(FEW_SHARED_CELLS, column.sum() / 2):
            warn(f"Only {shared} cells of {describe(name)} are in another modality, which is too few to impute from.")


def _reduce(
    adata: AnnData, name: str, mask: np.ndarray, params: Mapping[str, Any], *, loadings: bool
) -> tuple[Reduction, dict[str, Any]]:
    """Return a modality's components, and what is kept of its input."""
    if not mask.any():
        raise ValueError(f"mask_var leaves no feature of {describe(name)}. Leave it out with `mod=`.")
    layer = layer_values(adata, params["layer"], params["values"])
    logger.info("The values of %s are read as %s.", describe(name), layer.encoding)
    chosen = layer.columns(mask)
    matrix, summary = chosen.matrix, chosen.summary
    if params["scaling"] != "denoised":  # the published scalings read NaN as 0
        matrix, summary = chosen.with_gaps, chosen.stored
    try:
        summary.check_finite(adata.var_names if mask.all() else adata.var_names[mask])
        reduction = reduce_modality(matrix, summary, params["scaling"], params["n_comps"], loadings=loadings)
    except ValueError as error:
        raise ValueError(f"Cannot decompose {describe(name)}. {error}") from None
    return reduction, input_content(layer)
