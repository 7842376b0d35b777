"""Training maps."""

from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.matrix import Matrix, Summary
from somics._core.messages import check_choice, examples, logger, warn
from somics._core.parallel import threads
from somics._core.som import training
from somics._core.som.lattice import Lattice
from somics._core.som.space import METRICS, Space, feature_space
from somics._core.som.unit_values import check_weights_fit
from somics._resolve import arguments
from somics._resolve.arguments import (
    Data,
    Mask,
    Mods,
    PerMod,
    Seed,
    copied,
    describe,
    feature_mask,
    for_cells,
    modality_options,
    representation,
)
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_modalities
from somics._resolve.values import AUTO, before_scaling, check_values_argument, decide_values
from somics._results.map_drafts import map_draft
from somics._results.maps import basis_key
from somics._results.tensor import selected_for
from somics._store.calls import recorded
from somics._store.results import Draft, store


@dataclass(frozen=True)
class _Job:
    """One modality's checked arguments."""

    mod: str
    adata: AnnData
    matrix: Matrix  # the whole layer
    mask: np.ndarray
    lattice: Lattice
    free_shape: bool  # whether the shape is to follow the number of features that turn out to be usable
    recipe: training.Recipe
    params: dict[str, Any]

    @classmethod
    def checked(cls, mod: str, adata: AnnData, options: SimpleNamespace, seed: int) -> Self:
        check_choice("algorithm", options.algorithm, training.DEFAULT_EPOCHS)
        n_epochs = training.DEFAULT_EPOCHS[options.algorithm] if options.n_epochs is None else options.n_epochs
        recipe = training.Recipe(options.algorithm, n_epochs, options.n_trials, options.train_fraction)
        mask = feature_mask(adata, options.mask_var)
        lattice = _lattice(options.shape, options.topology, mask, mod)
        check_values_argument(options.values)
        _check_metric(options.metric, options.use_rep, adata.n_obs, lattice)
        params = {
            "metric": options.metric,
            "use_rep": options.use_rep,
            "layer": options.layer,
            "rng": seed,
            "selected_for": selected_for(adata, options.mask_var),
            "values": options.values,
        }
        matrix = Matrix(arguments.values(adata, options.layer))
        return cls(mod, adata, matrix, mask, lattice, free_shape=options.shape is None, recipe=recipe, params=params)

    @property
    def use_rep(self) -> str | None:
        return self.params["use_rep"]


@recorded
@shared_docs
def train(
    data: Data,
    *,
    shape: PerMod[tuple[int, int] | None] = None,
    metric: PerMod[Literal["denoised", "euclidean", "cosine", "correlation"]] = "denoised",
    algorithm: PerMod[Literal["batch", "online"]] = "batch",
    topology: PerMod[Literal["torus", "plane"]] = "torus",
    n_epochs: PerMod[int | None] = None,
    n_trials: PerMod[int] = 1,
    train_fraction: PerMod[float] = 1.0,
    use_rep: PerMod[str | None] = None,
    layer: PerMod[str | None] = None,
    values: PerMod[str] = AUTO,
    mask_var: PerMod[Mask] = None,
    mod: Mods = None,
    key_added: str = "som",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    """Train a self-organizing map for each modality. Its points are features, and its dimensions are cells.

    Features that vary together across cells land on the same or nearby units of a hexagonal lattice. The modalities
    need not share any cell. With a MuData, each argument from `shape` to `mask_var` also takes a dict by modality.

    Parameters
    ----------
    data
        Raw counts, log-normalised or signed values; dense, sparse, backed or Dask.
    shape
        Rows and columns of units. A torus needs an even number of rows. By default, about 10·√n units for n features,
        at most 2,400.
    metric
        ``"denoised"`` compares features on the components that stand above the noise, whatever their mean level and
        the cells' depth; NaN counts as unobserved. With 12 samples or fewer it is plain correlation, or cosine for
        signed values. ``"euclidean"`` (as published), ``"cosine"`` and ``"correlation"`` take the values as they are.
    algorithm
        ``"batch"``, or the published ``"online"``, which shows one feature at a time.
    topology
        ``"torus"`` or ``"plane"``.
    n_epochs
        Rounds of training: by default 20 for batch and 10 for online.
    n_trials
        The number of maps to train. The one with the lowest error on all features is kept.
    train_fraction
        The share of features that each trial trains on.
    use_rep
        An `obsm` entry to compare features on, instead of the modality's own components: ``"X_pca"``, a
        batch-corrected embedding, ``"X_tensor"``, or another modality's entry such as ``"rna:X_som_basis"``.
    layer
        $layer
    values
        $values
    mask_var
        The features to map: a boolean `var` column or array. By default ``"detected"`` if that exists, else all.
    mod
        The modalities to train; by default all.
    key_added
        The key to store under, written ``som`` below. A map of that key is replaced, with all that was built on it.
    rng
        The seed. The same seed gives the same map at any `n_jobs`.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy`, else None. Each modality gets

    ``varm["som"]``
        Each feature's `id`, `unit` (−1 if it is not on the map), `distance` to that unit, and `strength`: from 0 to 1,
        how much of it is signal.
    ``obsm["X_som_basis"]``, ``varm["som_coordinates"]``, ``uns["som"]["codebook"]``
        For the denoised metric, with over 12 cells: cells, features and units × components.
    ``obsm["X_som"]``
        Otherwise: the weights, cells × units.
    ``uns["som"]``
        `params`, `quantization_error`, `topographic_error`, `u_matrix`, `density`, `history`, `trial_errors`,
        `value_kind`, `n_signal_components` and `little_structure`.

    See Also
    --------
    somics.tl.metacluster, somics.pl.map, somics.pl.training

    Examples
    --------
    >>> mdata = som.datasets.simulate()
    >>> som.tl.train(mdata, shape={"rna": (20, 30)})
    """
    data = copied(data) if copy else data
    seed = arguments.seed(rng)
    given = {
        "shape": shape,
        "metric": metric,
        "algorithm": algorithm,
        "topology": topology,
        "n_epochs": n_epochs,
        "n_trials": n_trials,
        "train_fraction": train_fraction,
        "use_rep": use_rep,
        "layer": layer,
        "values": values,
        "mask_var": mask_var,
    }
    # All arguments are checked before the long work.
    jobs = [
        _Job.checked(name, adata, modality_options(data, name, train, **given), seed)
        for name, adata in feature_modalities(data, mod).items()
    ]

    # A modality can borrow the basis that another gets in this same call.
    lenders = {f"{job.mod}:{basis_key(key_added)}": job for job in jobs if job.use_rep is None}
    embeddings = {}
    for job in jobs:
        if job.use_rep is not None and job.use_rep not in lenders:
            embeddings[job.mod] = representation(data, job.adata, job.use_rep)

    drafts: dict[str, Draft] = {}
    for job in sorted(jobs, key=lambda job: job.use_rep in lenders):
        if job.use_rep in lenders:
            lender = lenders[job.use_rep]
            embeddings[job.mod] = _borrow(drafts[lender.mod], lender.adata, job.adata)
        with threads(n_jobs):
            drafts[job.mod] = _run(job, embeddings.get(job.mod), key_added)
    store(data, list(drafts.values()))
    return data if copy else None


def _borrow(lent: Draft, lender: AnnData, adata: AnnData) -> np.ndarray:
    if basis_key(lent.key) not in lent.obsm:
        raise ValueError(f"The map of {describe(lent.holder)} has no basis to lend: only the denoised metric has.")
    return for_cells(lent.obsm[basis_key(lent.key)], lender.obs_names, adata.obs_names)


def _run(job: _Job, representation: np.ndarray | None, key: str) -> Draft:
    metric = job.params["metric"]
    matrix = job.matrix.cached()
    layer = decide_values(job.adata, matrix, matrix.summary(), job.params["values"])
    logger.info("The values of %s are read as %s.", describe(job.mod), layer.encoding)
    mapped = layer
    if metric == "denoised":
        mapped = before_scaling(job.adata, layer, job.params["layer"], declared=job.params["values"])
    chosen = mapped.columns(job.mask)
    _check_values(chosen.stored, job.adata.var_names[job.mask], metric, job.mod)
    space = feature_space(chosen.matrix, metric, representation, chosen.summary)
    lattice = job.lattice
    if job.free_shape:
        lattice = Lattice(*training.default_shape(len(space.points)), lattice.topology)
    trained, history, errors = training.train(space.points, lattice, job.recipe, job.params["rng"])
    draft = map_draft(
        job.adata,
        job.mod,
        key,
        trained=trained,
        space=space,
        mask=job.mask,
        values=layer,
        params=job.params | asdict(job.recipe),
        history=history,
        trial_errors=errors,
    )
    _report(space, job.mod, job.params["use_rep"])
    return draft


def _lattice(shape: tuple[int, int] | None, topology: str, mask: np.ndarray, mod: str) -> Lattice:
    if not mask.any():
        raise ValueError(f"mask_var leaves no feature of {describe(mod)}.")
    if shape is None:
        return Lattice(*training.default_shape(int(mask.sum())), topology)
    if np.shape(shape) != (2,) or np.asarray(shape).dtype.kind not in "iu":
        raise ValueError(f"shape must be two integers, (rows, columns), not {shape!r}.")
    return Lattice(int(shape[0]), int(shape[1]), topology)


def _check_metric(metric: str, use_rep: str | None, n_cells: int, lattice: Lattice) -> None:
    check_choice("metric", metric, METRICS)
    if metric != "denoised":
        if use_rep is not None:
            raise ValueError(f"use_rep goes with metric='denoised', not {metric!r}.")
        check_weights_fit(n_cells, lattice.n_units, "Use the default metric, which is low-rank, or a smaller shape.")


def _check_values(summary: Summary, names: pd.Index, metric: str, mod: str) -> None:
    summary.check_finite(names)
    if metric != "denoised" and summary.feature_missing.any():
        raise ValueError(
            f"Features of {describe(mod)} hold NaN, which only the default metric reads as unobserved: "
            f"{examples(names[summary.feature_missing > 0])}."
        )


def _report(space: Space, mod: str, use_rep: str | None) -> None:
    where = describe(mod)
    if n_left_out := np.count_nonzero(~space.on_map):
        logger.warning(
            f"Features of {where} that stay off the map, as constant or seen in too few cells: {n_left_out:,}."
        )
    if use_rep is not None and space.n_signal == 0:
        warn(
            f"The features of {where} follow {use_rep!r} no more than they follow shuffled cells, "
            "so the patterns on the map are noise."
        )
    if space.has_little_structure and use_rep is None:
        warn(
            f"There is little structure in {where}: only {space.n_signal} of the components are "
            "above the noise. Metaclusters will be few, or follow noise. If another modality describes the same cells "
            "better, borrow its components with use_rep='<modality>:X_som_basis'."
        )
