"""Features that follow a trait, through the tensor's cell factors."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from somics._core.messages import check_alpha, check_choice, warn
from somics._core.parallel import threads
from somics._core.stats.design import Design
from somics._core.tensor.comparable import Comparable
from somics._core.tensor.core_scores import CoreNorm, core_scores, leading_component_factor
from somics._core.tensor.factor_tests import factor_tests
from somics._core.tensor.feature_scores import FeatureScores
from somics._core.tensor.trait_scores import trait_scores
from somics._resolve.arguments import (
    Data,
    Mods,
    PerMod,
    Seed,
    cell_positions,
    copied,
    describe,
    for_modality,
    obs_column,
    seed,
)
from somics._resolve.docs import shared_docs
from somics._resolve.traits import Covariates, SampleKey, Trend, trait_design, trait_model
from somics._resolve.values import AUTO
from somics._results.tensor import StoredTensor, selection_drafts, stored_tensor
from somics._store.calls import recorded
from somics._store.results import find, store

DEFAULT_ALPHA = {"trait": 0.05, "core": 0.01}


@recorded
@shared_docs
def tensor_select[D: Data](
    mdata: D,
    trait: str,
    *,
    method: Literal["trait", "core"] = "trait",
    alpha: float | None = None,
    factor_alpha: float = 0.05,
    core_norm: CoreNorm | None = None,
    covariates: Covariates = None,
    sample_key: SampleKey = None,
    trend: Trend = None,
    values: PerMod[str] = AUTO,
    mod: Mods = None,
    key: str = "tensor",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> D | None:
    r"""Test the cell factors against a trait, and select the features of each modality that follow it.

    Each factor gets an F-test. If none follows the trait, no feature is selected. Otherwise a feature :math:`a` (its
    counts beside those of the features that the trait leaves alone, or its centred signed values) is scored by its
    covariance with the projection :math:`Pd` of the trait's design on the cell factors,

    .. math:: z^2 = \frac{n \, (a \cdot Pd)^2}{|Pa|^2 + \rho \, |a - Pa|^2},

    where :math:`\rho` is the share of the trait that the factors explain. A score is capped at that of the plain
    covariance :math:`a \cdot d`.

    Parameters
    ----------
    mdata
        The object that :func:`somics.tl.tensor` decomposed. Its values are read again, in blocks.
    trait
        A column of `obs`: groups (categories, text, booleans, integer codes) or numbers. Cells without it are
        left out.
    method
        `"trait"`: as above; the factors must also pass a permutation test of the labels.
        `"core"`: as published. It selects the outlying loadings of the component factor that has the largest part of
        the core among the factors that follow the trait. These are mostly the same features, whatever the trait.
    alpha
        The false discovery rate among each modality's features: by default 0.05, and the published 0.01 for `"core"`.
    factor_alpha
        The false discovery rate among the factors.
    core_norm
        With `method="core"`, whether the core's entries are summed by their size (`"abs"`, the default) or `"square"`.
    covariates
        Columns of `obs` to adjust for.
    sample_key, trend
        The column of replicates, and how numbers are fitted, as in :func:`somics.tl.associate`. With `method="core"`,
        as published, cells are tested unless a column is named.
    values
        The kind of the values, as in :func:`somics.tl.tensor`. By default what was declared there, or is detected.
    mod
        The modalities whose features are scored. By default, all in the tensor.
    key
        $tensor_key
    rng
        Seeds the permutations.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. The results of each trait are kept; read them with :func:`somics.get.tensor_factors` and
    :func:`somics.get.tensor_features`.

    modality `var["tensor_selected"]`, `var["tensor_padj"]`
        The latest selection, for `groupby` and `mask_var` of other steps, and its adjusted p-values.
    modality `var["tensor_direction"]`
        For `groupby`: whether each selected feature is `"up"` or `"down"`; with more than two groups, also in which, as
        in `"late up"`. Not with `method="core"`, whose scores do not depend on the trait.

    See Also
    --------
    somics.get.tensor_features, somics.pl.tensor_features

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.tensor_select(mdata, "time", sample_key="sample")
    >>> som.tl.enrich_motifs(mdata, groupby="tensor_direction")
    """
    check_choice("method", method, DEFAULT_ALPHA)
    alpha = DEFAULT_ALPHA[method] if alpha is None else alpha
    check_choice("core_norm", core_norm, (None, "abs", "square"))
    if method == "trait" and core_norm is not None:
        warn("`core_norm` has no effect, as it goes with method='core'.")
    if method == "core" and values != AUTO:
        warn("`values` has no effect, as method='core' reads only the loadings.")
    if method == "core" and sample_key is None:
        sample_key = False
    core_norm = core_norm or "abs"
    check_alpha(alpha)
    check_alpha(factor_alpha, "factor_alpha")
    mdata = copied(mdata) if copy else mdata
    rng = seed(rng)
    tensor = stored_tensor(mdata, key)
    chosen = tensor.chosen_reductions(mod)
    if any(part.result.params["selected_for"] == trait for part in tensor.reductions.values()):
        warn(f"This tensor is made of features that were selected for {trait!r}, so testing it again is circular.")
    options: dict[str, Any] = {"covariates": covariates, "trend": trend}
    model = trait_model(mdata, mdata, trait, sample_key=sample_key, usable=tensor.factors.any(axis=1), **options)
    design_for = partial(trait_design, mdata, trait=trait, sample_key=model.params["sample_key"] or False, **options)

    component_factor = None
    scores = {}
    with threads(n_jobs):
        tests = factor_tests(model.designs[0], tensor.factors, factor_alpha, permute=method == "trait", seed=rng)
        if not tests["selected"].any():
            warn(f"No cell factor follows {trait!r}, so no feature is selected.")
            scores = {name: FeatureScores.untested(part.adata.n_vars) for name, part in chosen.items()}
        elif method == "core":
            component_factor = leading_component_factor(tensor.core, tests["selected"], core_norm)
            weights = tensor.component_factors[:, component_factor]
            scores = {name: core_scores(part.require_loadings(), part.mask, weights) for name, part in chosen.items()}
        else:
            for name in chosen:
                scores[name] = _trait_scores(tensor, name, trait, design_for, for_modality(mdata, values, name, AUTO))

    params = {"trait": trait, "method": method, "alpha": alpha, "factor_alpha": factor_alpha, "core_norm": core_norm}
    params |= {name: model.params[name] for name in ("covariates", "sample_key", "trend")}
    params["rng"] = rng
    drafts = selection_drafts(tensor, params, tests, component_factor, scores)
    store(mdata, drafts, drop=find(mdata, "tensor_select", key, trait=trait))
    return mdata if copy else None


def _trait_scores(
    tensor: StoredTensor, name: str, trait: str, design_for: Callable[..., Design], values: str
) -> FeatureScores:
    """Score one modality, over those of its cells that have values and factors."""
    part = tensor.reductions[name]
    part.warn_if_changed()
    features = Comparable.of(part.linear_values(values), part.mask)
    position = cell_positions(part.adata.obs_names, tensor.data.obs_names)
    usable = (features.scaled.cell_scale > 0) & (position >= 0)
    if obs_column(tensor.data, part.adata, trait)[usable].nunique() < 2:
        warn(f"The trait {trait!r} is constant in the cells of {describe(name)}, so none of its features is selected.")
        return FeatureScores.untested(part.adata.n_vars)
    return trait_scores(features, tensor.factors[position], design_for(cells_of=part.adata, usable=usable))
