"""Methylation rates to a sparse signed matrix."""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from somics._core.messages import examples
from somics._core.methylation import Scale, Zeros, holds_rates_and_nan, signed_matrix
from somics._resolve.arguments import (
    LONE,
    Data,
    Mods,
    PerMod,
    copied,
    describe,
    modalities,
    modality_options,
    values,
    writable,
)

_METHYLATION_NAME = re.compile(r"(?<![a-z])(met|meth|methyl[a-z]*|dnam|cpg|gpc)(?![a-z])", re.IGNORECASE)


def signed_methylation(
    data: Data,
    *,
    scale: PerMod[Scale | None] = None,
    zeros: PerMod[Zeros | None] = None,
    mod: Mods = None,
    layer: str | None = None,
    copy: bool = False,
) -> Data | None:
    """Turn methylation rates into 2 · rate − 1, so that a sparse matrix can leave out what was not observed.

    NaN is unobserved. An observed 0 % becomes −1, and 100 % becomes +1. Signed values stay as they are.

    Parameters
    ----------
    data
        Cells × sites or regions, dense or sparse, in memory.
    scale
        `"fraction"` (0–1), `"percent"` (0–100) or `"signed"` (−1…+1). By default it is told from their range.
    zeros
        What the zeros of a dense matrix mean, or the entries that a sparse one leaves out: `"unobserved"` or
        `"unmethylated"`. It is asked for where neither NaN nor stored zeros tell.
    mod
        The modalities to convert. By default, those named like `met`, `methylation`, `cpg` or `gpc`, and those that
        hold NaN among rates.
    layer
        Convert this layer instead of `X`.
    copy
        Return a converted copy.

    Returns
    -------
    The copy if `copy=True`, else None.

    `X` or `layers[layer]`
        Sparse float32. Only observed entries are stored; 50 % is a stored 0.

    Examples
    --------
    >>> import numpy as np
    >>> met = sc.AnnData(np.array([[0, 100, np.nan], [25, np.nan, 100]]))
    >>> som.pp.signed_methylation(met, scale="percent")
    >>> met.to_df().to_numpy().tolist()
    [[-1.0, 1.0, 0.0], [-0.5, 0.0, 1.0]]
    """
    data = copied(data) if copy else data
    chosen = modalities(data, mod)
    if mod is None and LONE not in chosen:
        with_layer = {name: adata for name, adata in chosen.items() if layer is None or layer in adata.layers}
        chosen = {name: adata for name, adata in with_layer.items() if _is_methylation(name, values(adata, layer))}
        if not chosen:
            raise ValueError(f"Say which of {examples(modalities(data))} hold methylation, with `mod=`.")
    signed = {}
    for name, adata in chosen.items():
        if not _in_memory(values(adata, layer)):
            raise ValueError(f"The values of {describe(name)} are replaced, so they must be in memory: `.to_memory()`.")
        options = modality_options(data, name, signed_methylation, scale=scale, zeros=zeros)
        signed[name] = signed_matrix(
            values(adata, layer), adata.var_names, describe(name), options.scale, options.zeros
        )
    for name, adata in chosen.items():
        writable(adata)
        if layer is None:
            adata.X = signed[name]
        else:
            adata.layers[layer] = signed[name]
    return data if copy else None


def _is_methylation(name: str, matrix: Any) -> bool:
    return bool(_METHYLATION_NAME.search(name)) or (_in_memory(matrix) and holds_rates_and_nan(matrix))


def _in_memory(matrix: Any) -> bool:
    return sp.issparse(matrix) or isinstance(matrix, np.ndarray)
