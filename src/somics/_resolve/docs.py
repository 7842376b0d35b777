"""The descriptions of arguments that many public functions share."""

from collections.abc import Callable
from string import Template

_SHARED = {
    "ax": "Axes to draw on, one for each panel.",
    "copy": "Whether to return a copy instead of writing to the object.",
    "gene_symbols": "The ``var`` column of gene symbols, if it has an unusual name.",
    "layer": "The layer to read instead of ``X``.",
    "map_key": "The key of the maps: ``key_added`` of :func:`somics.tl.train`.",
    "n_jobs": "The number of threads; by default all usable cores.",
    "show": "Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.",
    "tensor_key": "The key of the tensor: ``key_added`` of :func:`somics.tl.tensor`.",
}


def shared_docs[F: Callable[..., object]](function: F) -> F:
    """Fill in the `$names` of a docstring."""
    function.__doc__ = Template(function.__doc__ or "").substitute(_SHARED)
    return function
