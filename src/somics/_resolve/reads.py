"""The reads of a modality, for the steps that count them in sets of features."""

from anndata import AnnData

from somics._core.matrix import Block, Encoding, ValueKind, Values, with_data
from somics._resolve.arguments import describe
from somics._resolve.values import layer_values, linear_values_for

_SPARSE = 0.5  # with fewer values than this above 0, most of those stand for one or two reads


def region_reads(adata: AnnData, layer: str | None, values: str, mod: str) -> Values:
    """Return counts if the object has them. Else, of sparse values, only which are above 0: TF-IDF keeps that."""
    own = layer_values(adata, layer, values)
    is_transformed = own.encoding is not Encoding.COUNTS and own.summary.kind is not ValueKind.SIGNED
    if is_transformed and own.summary.observed_share < _SPARSE:
        own.summary.check_finite(adata.var_names)
        binary = own.matrix.transform(_binary)
        own = Values.of(binary, binary.summary(), Encoding.COUNTS)
    return linear_values_for(adata, own, layer, declared=values, mod=mod)


def require_reads(reads: Values, mod: str) -> Values:
    """Refuse values that are not amounts."""
    if reads.summary.kind is ValueKind.SIGNED:
        raise ValueError(f"Activity is a share of reads, but {describe(mod)} holds signed values or rates.")
    return reads


def _binary(block: Block) -> Block:
    return with_data(block, block.data > 0)
