"""What the commands print and write."""

import ctypes
import platform
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mudata import MuData

from somics import get, io
from somics._formats.table_writer import write_table
from somics._results.links import link_rules
from somics._results.network import has_network
from somics._store.results import find
from somics._store.steps import STEPS
from somics.cli._h5mu import write_h5mu

RESULT = "result.h5mu"
_ALPHA = 0.05
# The arguments of the accessors that are not called with their defaults.
_OPTIONS: dict[str, dict[str, object]] = {
    "links": {"linked_only": True},
    "motif_enrichment": {"alpha": _ALPHA},
    "gene_set_enrichment": {"alpha": _ALPHA},
}
_N_REGULATORS = 5


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Say what starts, and how long it took."""
    print(f"{name} ...", file=sys.stderr, flush=True)
    start = time.perf_counter()
    yield
    _return_free_memory()
    print(f"  {time.perf_counter() - start:.1f} s", file=sys.stderr, flush=True)


def _return_free_memory() -> None:
    """Keep the next stage's peak from standing on top of the last one's. glibc holds on to what threads have freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def output_folder(folder: Path) -> Iterator[None]:
    """Make sure before the work that a folder is empty and writable. One that was made in vain is removed again.

    An existing folder is never replaced: it can be a mount point, or the working directory of a shell.
    """
    is_new = not folder.exists()
    # The root of a file system always holds lost+found.
    if not is_new and (not folder.is_dir() or any(path.name != "lost+found" for path in folder.iterdir())):
        raise FileExistsError(f"{folder} is already there and is not an empty folder. Choose another --output.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"Cannot write to {folder}: {error.strerror}. Choose another --output.") from None
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):  # it holds results
                folder.rmdir()


def save_analysis(mdata: MuData, folder: Path, title: str) -> None:
    """Write the results of a run. If the folder no longer takes them, keep the object in a temporary folder."""
    result = folder / RESULT
    if result.exists():
        raise FileExistsError(f"Another run has written {result}. {_rescue(mdata)}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_results(mdata, folder, title)
    except (OSError, ValueError, MemoryError) as error:
        if result.exists():
            raise OSError(f"The analysis is in {result}, but not all other files were written: {error}") from None
        raise OSError(f"{error} {_rescue(mdata)}") from None


def write_results(mdata: MuData, folder: Path, title: str) -> None:
    """Write the object, the report and a table for each step that has run. Without the object, none stays."""
    before = set(folder.iterdir())
    try:
        write_h5mu(mdata, folder / RESULT, meanwhile=lambda: _write_report_and_tables(mdata, folder, title))
    finally:
        if not (folder / RESULT).exists():
            for path in filter(Path.is_file, set(folder.glob("*")) - before):
                path.unlink()


def best_regulators(mdata: MuData) -> list[str]:
    """Return lines that name each group's best significant regulators."""
    table = get.regulators(mdata)
    table["name"] = table.get("symbol", table["tf"])
    lines = []
    for trait, of_trait in table.groupby("trait", sort=False):
        lines.append(f"Regulators of {trait}, best first")
        for group, rows in of_trait.groupby("group", sort=False):
            rising = rows[(rows["score"] > 0) & (rows["padj"] < _ALPHA)]
            names = rising["name"].unique()[:_N_REGULATORS]
            lines.append(f"  {group}: {', '.join(names) or 'none is significant'}")
    return lines


def _rescue(mdata: MuData) -> str:
    """Write the object somewhere else, and say where."""
    for parent in (tempfile.gettempdir(), Path.cwd(), Path.home()):
        with suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="somics-result-", dir=parent))
            try:
                write_h5mu(mdata, folder / RESULT)
            except BaseException:
                folder.rmdir()
                raise
            return f"The analysis was saved as {folder / RESULT} instead."
    return "There was no room for it in the temporary, working or home folder either."


def _write_report_and_tables(mdata: MuData, folder: Path, title: str) -> None:
    """Write the tables first: they take one core, while the object is written on another."""
    for step in STEPS:
        if find(mdata, step.name, step.key):
            for name in step.tables:
                accessor = getattr(get, name)
                write_table(accessor(mdata, **_OPTIONS.get(name, {})), folder / f"{name}.tsv")
    rules = link_rules(mdata)
    if rules and "pairs" not in rules:
        io.write_links(mdata, folder / "links.bedpe")
    if has_network(mdata):
        write_table(get.network(mdata, level="cre"), folder / "network_regions.tsv")
    _return_free_memory()
    io.write_report(mdata, folder / "report.html", title=title, data_path=folder / RESULT)
