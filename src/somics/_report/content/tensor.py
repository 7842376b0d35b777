"""The cells in the tensor's factors."""

from typing import Any

import numpy as np

from somics._report.content.groupings import groupings
from somics._resolve.arguments import LONE, Data
from somics._results.tensor import stored_tensor
from somics._store.results import find

MAX_CELLS = 20_000
MAX_FACTORS = 20


def has_tensor(data: Data, key: str) -> bool:
    """Whether the whole decomposition is here. A modality that was taken out of its MuData holds only a part."""
    return any(result.holder == LONE and "core" in result.content for result in find(data, "tensor", key))


def describe_tensor(data: Data, key: str, columns: list[str]) -> dict[str, Any] | None:
    """Return the embedding and the cells' groups, in a random order so that no group is drawn over the others."""
    if not has_tensor(data, key):
        return None
    tensor = stored_tensor(data, key)
    n_cells, n_factors = tensor.embedding.shape
    cells = np.random.default_rng(0).permutation(n_cells)[:MAX_CELLS]
    notes = [
        f"A random {MAX_CELLS:,} of {n_cells:,} cells are drawn." if n_cells > MAX_CELLS else "",
        f"The first {MAX_FACTORS} of {n_factors} factors can be drawn." if n_factors > MAX_FACTORS else "",
    ]
    return {
        "axes": [
            {"name": f"Factor {factor} ({ratio:.0%} of the tensor)", "values": tensor.embedding[cells, factor]}
            for factor, ratio in enumerate(tensor.variance_ratio[:MAX_FACTORS])
        ],
        "groupings": [
            {"name": by.name, "groups": by.groups, "colors": by.colors, "codes": by.codes[cells]}
            for by in groupings(data, data, columns)
        ],
        "note": " ".join(filter(None, notes)),
    }
