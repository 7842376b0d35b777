"""Sums of sites in windows."""

import numpy as np
import scipy.sparse as sp
from anndata import AnnData

from somics._core.genome.names import format_regions
from somics._core.genome.windows import sum_in_windows
from somics._core.matrix import Matrix
from somics._core.messages import examples
from somics._resolve.arguments import values
from somics._resolve.features import region_coordinates


def bin_sites(adata: AnnData, *, size: int = 200, layer: str | None = None) -> AnnData:
    """Sum the values of single sites in windows along the genome.

    Windows start at multiples of `size`, and a site belongs to the window that holds its first base. On the signed
    scale, a sum is the number of methylated calls less the number of unmethylated ones.

    Parameters
    ----------
    adata
        Cells × sites, as from :func:`somics.io.read_methylation` or :func:`somics.pp.signed_methylation`.
    size
        The width of a window, in bases.
    layer
        Sum this layer instead of `X`.

    Returns
    -------
    A new object, cells × windows that hold a site, with the `obs` of `adata`.

    `X`
        Sparse sums. Nothing is stored where no site was observed.
    `var["chrom"]`, `var["start"]`, `var["end"]`, `var["n_sites"]`
        Each window, 0-based and half-open as in its name, and the number of sites in it.

    Examples
    --------
    >>> met = som.datasets.simulate(methylation=True)["met"]
    >>> binned = som.pp.bin_sites(met, size=5_000)
    >>> binned.n_vars < met.n_vars
    True
    """
    if not isinstance(adata, AnnData):
        raise TypeError(f"Expected an AnnData, such as mdata['met'], not {type(adata).__name__}.")
    if not isinstance(size, int | np.integer) or size < 1:
        raise ValueError(f"size must be a whole number of bases, at least 1, not {size!r}.")
    source = values(adata, layer)
    matrix = source.tocsr() if sp.issparse(source) else Matrix(source).to_csr()  # the first keeps observed zeros
    if len(unusable := np.unique(matrix.indices[~np.isfinite(matrix.data)])):
        raise ValueError(
            f"These sites hold NaN or infinite values: {examples(adata.var_names[unusable])}. "
            "If NaN means unobserved, run `som.pp.signed_methylation` first."
        )
    sums, windows = sum_in_windows(matrix, region_coordinates(adata), size)
    return AnnData(sums, obs=adata.obs.copy(), var=windows.set_axis(format_regions(windows)))
