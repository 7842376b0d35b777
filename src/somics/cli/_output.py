"""What the commands print and write."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from mudata import MuData

from somics import get, io
from somics._slots.results import find
from somics.io._atomic import atomic_path
from somics.io._tables import write_table

_ALPHA = 0.05
# file: the step that it needs, and its accessor
_TABLES: dict[str, tuple[str, Callable[[MuData], pd.DataFrame]]] = {
    "features": ("metacluster", get.features),
    "associations": ("associate", get.associations),
    "links": ("link", get.links),
    "linked_metaclusters": ("link", get.linked_metaclusters),
    "motif_enrichment": ("enrich_motifs", partial(get.motif_enrichment, alpha=_ALPHA)),
    "gene_set_enrichment": ("enrich_gene_sets", partial(get.gene_set_enrichment, alpha=_ALPHA)),
    "network": ("network", get.network),
    "network_regions": ("network", partial(get.network, level="cre")),
    "tensor_factors": ("tensor", get.tensor_factors),
    "tensor_features": ("tensor_select", get.tensor_features),
}


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Say what starts, and how long it took."""
    print(f"{name} ...", file=sys.stderr, flush=True)
    start = time.perf_counter()
    yield
    print(f"  {time.perf_counter() - start:.1f} s", file=sys.stderr, flush=True)


def write_results(mdata: MuData, folder: Path) -> None:
    """Write the object, the report and a table for each step that has run."""
    with atomic_path(folder / "result.h5mu") as path:
        mdata.write(path)
    io.write_report(mdata, folder / "report.html")
    for name, (step, accessor) in _TABLES.items():
        if find(mdata, step, "tensor" if step.startswith("tensor") else "som"):
            write_table(accessor(mdata), folder / f"{name}.tsv")
