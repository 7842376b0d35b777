"""Joint cell factors of several modalities."""

from typing import Any, Literal

import numpy as np
from anndata import AnnData

from somics._core.matrix import Values
from somics._core.messages import check_choice, examples, logger, warn
from somics._core.parallel import threads
from somics._core.tensor.joint import joint_factors
from somics._core.tensor.missing import check_joined, presence
from somics._core.tensor.reduction import SCALINGS, Modality, Scaling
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
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_modalities
from somics._resolve.values import AUTO, before_scaling, check_values_argument, layer_values
from somics._results.tensor import TensorInput, decomposition_drafts, selected_for
from somics._store.calls import recorded
from somics._store.results import find, store

MAX_COMPS = 500


@recorded
@shared_docs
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
        $layer
    values
        $values
    mask_var
        The features to use. By default `var["detected"]` where that exists, else all.
    key_added
        Where to store the result.
    rng
        Picks the cells to impute from, if there are many thousands.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. Read the factors' sizes and shares with :func:`somics.get.tensor_factors`.

    `obsm["X_tensor"]`
        Cell factors for neighbour search: weighted by their singular values, with each modality's depth evened out
        and what modalities share counted once. If no modality is denoised they are left orthonormal, as published.
    `obsm["tensor_factors"]`
        The orthonormal cell factors.
    `uns["tensor"]`
        `core`, `component_factors`, `modality_factors`, `singular_values`, `shares`, `r2` and `modalities`.
    modality `varm["tensor"]`
        Loadings on the modality's own components; zeros for features that took no part.
    modality `varm["tensor_loadings"]`
        Loadings on the cell factors, as :func:`somics.get.tensor_loadings` returns them.

    See Also
    --------
    somics.tl.tensor_select, somics.get.tensor_variance, somics.get.tensor_loadings, somics.get.tensor_imputed

    Examples
    --------
    >>> mdata = som.datasets.simulate(methylation=True)
    >>> som.tl.tensor(mdata)
    >>> factors = mdata.obsm["X_tensor"]  # for sc.pp.neighbors(mdata, use_rep="X_tensor")
    """
    check_choice("missing", missing, (None, "impute", "zero"))
    mdata = copied(mdata) if copy else mdata
    chosen = feature_modalities(mdata, mod)
    cells = {name: _cell_positions(mdata, adata, name) for name, adata in chosen.items()}
    check_joined(presence(list(cells.values()), mdata.n_obs), list(chosen), mdata.obs_names)

    params = {}
    masks = {}
    for name, adata in chosen.items():
        own_mask = for_modality(mdata, mask_var, name)
        masks[name] = feature_mask(adata, own_mask)
        if not masks[name].any():
            raise ValueError(f"mask_var leaves no feature of {describe(name)}. Leave it out with `mod=`.")
        params[name] = {
            "n_comps": for_modality(mdata, n_comps, name),
            "scaling": for_modality(mdata, scaling, name, "denoised"),
            "layer": for_modality(mdata, layer, name),
            "values": for_modality(mdata, values, name, AUTO),
            "selected_for": selected_for(adata, own_mask),
        }
        _check(params[name])
    if missing is None:
        missing = "impute" if any(own["scaling"] == "denoised" for own in params.values()) else "zero"
    rng = seed(rng)

    with threads(n_jobs):
        inputs = {}
        modalities = {}
        for name, adata in chosen.items():
            inputs[name] = TensorInput(params[name], masks[name], _read_layer(adata, name, params[name]))
            modalities[name] = _modality(adata, name, inputs[name], cells[name])
        joint = joint_factors(modalities, mdata.n_obs, impute=missing == "impute", loadings=loadings, seed=rng)

    if not joint.has_values.all():
        empty = examples(mdata.obs_names[~joint.has_values])
        warn(f"These cells have no values in the chosen modalities, so their factors are 0: {empty}.")
    drafts = decomposition_drafts(key_added, {"missing": missing, "rng": rng}, inputs, joint)
    store(mdata, drafts, drop=find(mdata, "tensor", key_added))
    return mdata if copy else None


def _check(params: dict[str, Any]) -> None:
    check_values_argument(params["values"])
    check_choice("scaling", params["scaling"], SCALINGS)
    n_comps = params["n_comps"]
    if n_comps is not None and not (isinstance(n_comps, int | np.integer) and 1 <= n_comps <= MAX_COMPS):
        raise ValueError(f"n_comps must be a whole number from 1 to {MAX_COMPS}, not {n_comps!r}.")


def _cell_positions(mdata: Data, adata: AnnData, name: str) -> np.ndarray:
    positions = cell_positions(adata.obs_names, mdata.obs_names)
    if (positions < 0).any():
        unknown = examples(adata.obs_names[positions < 0])
        raise ValueError(f"The MuData does not list these cells of {describe(name)}: {unknown}. Call `mdata.update()`.")
    return positions


def _read_layer(adata: AnnData, name: str, params: dict[str, Any]) -> Values:
    layer = layer_values(adata, params["layer"], params["values"])
    logger.info("The values of %s are read as %s.", describe(name), layer.encoding)
    return layer


def _modality(adata: AnnData, name: str, given: TensorInput, cells: np.ndarray) -> Modality:
    """Return the masked features as the core takes them."""
    layer = given.layer
    is_denoised = given.params["scaling"] == "denoised"
    if is_denoised:
        layer = before_scaling(adata, layer, given.params["layer"], declared=given.params["values"])
    masked = layer.columns(given.mask)
    # The published scalings take the values as they are stored, and read NaN as 0.
    matrix = masked.matrix if is_denoised else masked.with_gaps
    summary = masked.summary if is_denoised else masked.stored
    try:
        summary.check_finite(adata.var_names if given.mask.all() else adata.var_names[given.mask])
    except ValueError as error:
        raise ValueError(f"Cannot decompose {describe(name)}. {error}") from None
    return Modality(describe(name), matrix, summary, cells, given.params["scaling"], given.params["n_comps"])
