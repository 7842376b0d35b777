"""The descriptions of arguments that many public functions share."""

from collections.abc import Callable
from string import Template

_SHARED = {
    "ax": "Axes to draw on, one for each panel.",
    "contig_aliases": (
        'Contig names that mean the same, such as ``{"NC_000001.11": "chr1"}``. ``1`` and ``chr1`` need no alias.'
    ),
    "copy": "Whether to return a copy instead of writing to the object.",
    "gene_symbols": "The ``var`` column of gene symbols, if it has an unusual name.",
    "include_noise": "Whether to test metaclusters that are flagged as noise. They are in the background either way.",
    "layer": "The layer to read instead of ``X``.",
    "map_key": "The key of the maps: ``key_added`` of :func:`somics.tl.train`.",
    "n_jobs": "The number of threads; by default all usable cores.",
    "region_groups": (
        '``"linked"``, ``"metacluster"``, ``"unit"`` or a ``var`` column, which needs no map. By default ``"linked"`` '
        'where there are links, else ``"metacluster"``. ``"tensor_direction"`` tests the up and the down features of a '
        'tensor selection apart, and ``"tensor_loadings"`` :ref:`both ends of each factor <factor-enrichment>`.'
    ),
    "show": "Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.",
    "tensor_key": "The key of the tensor: ``key_added`` of :func:`somics.tl.tensor`.",
    "values": (
        'What the values are: ``"counts"``, ``"linear"`` (such as CPM), ``"log"``, ``"log2"`` or ``"log10"`` (of '
        'linear values and a pseudocount), ``"rates"`` or ``"signed"``. By default it is '
        ":doc:`detected </inputs/matrices>`."
    ),
}


def shared_docs[F: Callable[..., object]](function: F) -> F:
    """Fill in the `$names` of a docstring."""
    function.__doc__ = Template(function.__doc__ or "").substitute(_SHARED)
    return function
