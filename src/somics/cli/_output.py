"""What the commands print and write."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mudata import MuData

from somics import get, io
from somics._formats.atomic import atomic_path
from somics._formats.tables import write_table
from somics._store.results import find
from somics._store.steps import STEPS

_ALPHA = 0.05
# The arguments of the accessors that are not called with their defaults.
_OPTIONS = {"motif_enrichment": {"alpha": _ALPHA}, "gene_set_enrichment": {"alpha": _ALPHA}}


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
    for step in STEPS:
        if find(mdata, step.name, step.key):
            for name in step.tables:
                table = getattr(get, name)(mdata, **_OPTIONS.get(name, {}))
                write_table(table, folder / f"{name}.tsv")
    if find(mdata, "network"):
        write_table(get.network(mdata, level="cre"), folder / "network_regions.tsv")
