"""Marking the features that are seen often enough to be mapped."""

from somics._core.matrix import Matrix
from somics._core.matrix.groups import count_above
from somics._core.parallel import threads
from somics._resolve.arguments import (
    DETECTED,
    Data,
    Mods,
    PerMod,
    copied,
    modalities,
    modality_options,
    values,
    writable,
)
from somics._resolve.docs import shared_docs


@shared_docs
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
        $layer
    mod
        The modalities; by default all. The three arguments above also take a dict by modality.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy`, else None. Each modality gets ``var["detected"]``.

    Examples
    --------
    >>> mdata = som.datasets.simulate()
    >>> som.pp.detected_features(mdata, min_fraction={"rna": 0.05, "atac": 0.02})
    >>> som.tl.train(mdata)  # maps only those features
    """
    data = copied(data) if copy else data
    given = {"min_value": min_value, "min_fraction": min_fraction, "layer": layer}
    detected = {}
    for name, adata in modalities(data, mod).items():
        options = modality_options(data, name, detected_features, **given)
        if not 0 <= options.min_fraction <= 1:
            raise ValueError(f"min_fraction is a share of cells from 0 to 1, not {options.min_fraction}.")
        with threads(n_jobs):
            n_above = count_above(Matrix(values(adata, options.layer)), options.min_value)
        detected[name] = n_above / adata.n_obs >= options.min_fraction
    writable(data)
    for name, mask in detected.items():
        writable(modalities(data)[name]).var[DETECTED] = mask
    return data if copy else None
