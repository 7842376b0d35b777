"""Marking the features that are seen often enough to be mapped."""

import numpy as np

from somics._core.matrix import Block, Matrix
from somics._core.matrix.matrix import Parts
from somics._core.parallel import threads
from somics._resolve.arguments import DETECTED, Data, Mods, PerMod, copied, modalities, picker, values, writable


def detected_features(
    data: Data,
    *,
    min_value: PerMod[float] = 0.0,
    min_fraction: PerMod[float] = 0.01,
    layer: PerMod[str | None] = None,
    mod: Mods = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    """Mark the features that are above a value in a share of the cells. Later steps use only those by default.

    Jansen et al. kept genes above 1 FPKM in 5 % of cells, and peaks seen in 2 %.

    Parameters
    ----------
    data
        Dense, sparse, backed or Dask values. NaN is never above.
    min_value
        The value that must be exceeded.
    min_fraction
        The least share of cells, from 0 to 1.
    layer
        The layer to use instead of `X`.
    mod
        The modalities; by default all. The three arguments above also take a dict by modality.
    n_jobs
        The number of threads; by default all usable cores.
    copy
        Whether to return a copy instead of writing to `data`.

    Returns
    -------
    The copy if `copy`, else None. Each modality gets ``var["detected"]``.
    """
    detected = {}
    with threads(n_jobs):
        for name, adata in modalities(data, mod).items():
            pick = picker(data, name)
            if not 0 <= (fraction := pick(min_fraction, 0.01)) <= 1:
                raise ValueError(f"min_fraction is a share of cells from 0 to 1, not {fraction}.")
            _, (n_above,) = Matrix(values(adata, pick(layer))).scan(_count_above, shared=[pick(min_value, 0.0)])
            detected[name] = n_above / adata.n_obs >= fraction
    data = writable(copied(data) if copy else data)
    for name, mask in detected.items():
        writable(modalities(data)[name]).var[DETECTED] = mask
    return data if copy else None


def _count_above(block: Block, limit: float) -> Parts:
    above = np.bincount(block.indices[block.data > limit], minlength=block.shape[1])
    if limit < 0:  # the zeros, which are not stored, count too
        above += block.shape[0] - np.bincount(block.indices, minlength=block.shape[1])
    return [], [above]
