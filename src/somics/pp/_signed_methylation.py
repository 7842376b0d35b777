"""Methylation rates to a sparse signed matrix."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.messages import check_choice, examples, logger
from somics._core.methylation import RANGES, Scale, describe_range, infer_scale, outside_range, to_signed
from somics._core.parallel import slices
from somics._slots.resolve import LONE, Data, Mods, PerMod, describe, for_modality, modalities, values

type Zeros = Literal["unobserved", "unmethylated"]

_METHYLATION_NAME = re.compile(r"(?<![a-z])(met|meth|methyl[a-z]*|dnam|cpg|gpc)(?![a-z])", re.IGNORECASE)
_ENTRIES_AT_A_TIME = 2**24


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
    >>> som.pp.signed_methylation(mdata, mod="met", scale="percent")  # doctest: +SKIP
    """
    data = data.copy() if copy else data
    chosen = modalities(data, mod)
    if mod is None and LONE not in chosen:
        with_layer = {name: adata for name, adata in chosen.items() if layer is None or layer in adata.layers}
        chosen = {name: adata for name, adata in with_layer.items() if _is_methylation(name, values(adata, layer))}
        if not chosen:
            raise ValueError(f"Say which of {examples(data.mod)} hold methylation, with `mod=`.")
    signed = {}
    for name, adata in chosen.items():
        arguments = for_modality(data, scale, name), for_modality(data, zeros, name)
        signed[name] = _convert(values(adata, layer), adata.var_names, describe(name), *arguments)
    for name, adata in chosen.items():
        if adata.is_view:
            adata.uns = dict(adata.uns)  # makes it an object of its own, so that nothing reaches the parent
        if layer is None:
            adata.X = signed[name]
        else:
            adata.layers[layer] = signed[name]
    return data if copy else None


def _is_methylation(name: str, matrix: Any) -> bool:
    if _METHYLATION_NAME.search(name):
        return True
    if not _in_memory(matrix) or not np.isnan(stored := _stored(matrix)).any():
        return False
    lowest, highest = _range(stored)
    return lowest >= 0 and (highest <= 1 or highest == 100)


def _convert(matrix: Any, names: pd.Index, what: str, scale: Scale | None, zeros: Zeros | None) -> sp.csr_matrix:
    check_choice("scale", scale, (None, *RANGES))
    check_choice("zeros", zeros, (None, "unobserved", "unmethylated"))
    if not _in_memory(matrix):
        raise ValueError(f"The values of {what} are replaced, so they must be in memory. Call `.to_memory()` first.")
    matrix = matrix.tocsr() if sp.issparse(matrix) else np.asarray(matrix)
    stored = _stored(matrix)
    found_scale = scale or infer_scale(*_range(stored))
    if (wrong := outside_range(stored, found_scale)).any():
        columns = np.unique(matrix.indices[wrong]) if sp.issparse(matrix) else wrong.any(axis=0)
        raise ValueError(
            f"In {what}, these features are not on {describe_range(found_scale)}: {examples(names[columns])}."
        )
    zeros = zeros or _meaning_of_zeros(matrix, scale, found_scale, what)
    logger.info("Reading %s on %s.", what, describe_range(found_scale))
    blocks = slices(matrix.shape[0], max(1, _ENTRIES_AT_A_TIME // matrix.shape[1]))
    signed = sp.vstack([_observed(matrix[rows], zeros) for rows in blocks], format="csr")
    signed.data = to_signed(signed.data, found_scale)
    return signed


def _meaning_of_zeros(matrix: Any, given_scale: Scale | None, scale: Scale, what: str) -> Zeros:
    stored = _stored(matrix)
    if np.isnan(stored).any() or (sp.issparse(matrix) and matrix.nnz == np.prod(matrix.shape)):
        return "unmethylated"  # that is, observed: something else marks what was not
    if scale == "signed" or (sp.issparse(matrix) and not stored.all()):
        return "unobserved"
    if not sp.issparse(matrix) and (given_scale or stored.all() or not np.isin(stored, (0, 1)).all()):
        return "unmethylated"
    raise ValueError(
        f"The zeros of {what} are ambiguous: on this scale they are 0 %, but nothing else marks what was not observed. "
        "Pass `zeros='unmethylated'` or `zeros='unobserved'`, or `scale='signed'` if 1 is the only call."
    )


def _observed(block: Any, zeros: Zeros) -> sp.csr_matrix:
    if zeros == "unobserved":
        entries = sp.coo_matrix(block if sp.issparse(block) else block.astype(np.float32))
        rows, columns, rates = entries.row, entries.col, entries.data
    else:
        rates = (block.toarray() if sp.issparse(block) else block).ravel()
        rows, columns = np.divmod(np.arange(rates.size, dtype=np.int32), block.shape[1])
    seen = ~np.isnan(rates)
    return sp.csr_matrix((rates[seen].astype(np.float32), (rows[seen], columns[seen])), shape=block.shape)


def _in_memory(matrix: Any) -> bool:
    return sp.issparse(matrix) or isinstance(matrix, np.ndarray)


def _stored(matrix: Any) -> np.ndarray:
    return matrix.data if sp.issparse(matrix) else np.asarray(matrix)


def _range(stored: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest of 0 and the values other than NaN."""
    return float(np.fmin.reduce(stored, axis=None, initial=0)), float(np.fmax.reduce(stored, axis=None, initial=0))
