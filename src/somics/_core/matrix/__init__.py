"""Dense, sparse, backed and Dask input behind one interface; scaling; truncated SVD."""

from somics._core.matrix.biwhiten import biwhiten
from somics._core.matrix.blocks import Block, Parts, row_squares, with_data
from somics._core.matrix.denoise import Denoised, denoise
from somics._core.matrix.encoding import Encoding, Values
from somics._core.matrix.groups import group_means, indicators
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.normalize import normalize
from somics._core.matrix.scaled import ScaledMatrix
from somics._core.matrix.summary import Summary, ValueKind
from somics._core.matrix.svd import SVD, truncated_svd

__all__ = [
    "SVD",
    "Block",
    "Denoised",
    "Encoding",
    "Matrix",
    "Parts",
    "ScaledMatrix",
    "Summary",
    "ValueKind",
    "Values",
    "biwhiten",
    "denoise",
    "group_means",
    "indicators",
    "normalize",
    "row_squares",
    "truncated_svd",
    "with_data",
]
