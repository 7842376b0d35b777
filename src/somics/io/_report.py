from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from somics._core.parallel import threads
from somics._formats.atomic import atomic_path
from somics._report.content.groupings import choose_columns
from somics._report.content.maps import describe_maps
from somics._report.content.run import describe_run, reported_results
from somics._report.content.tables import describe_tables
from somics._report.content.tensor import describe_tensor
from somics._report.page import Report, render
from somics._resolve.arguments import Data


def write_report(
    data: Data,
    path: str | PathLike[str] | None,
    *,
    title: str = "somics report",
    groupby: str | Sequence[str] | None = None,
    gene_symbols: str | None = None,
    key: str = "som",
    tensor_key: str = "tensor",
    n_jobs: int | None = None,
) -> Report:
    """Write whatever steps have run as one interactive HTML file, which needs no network and no server.

    Parameters
    ----------
    data
        An AnnData or MuData with results. It is not changed.
    path
        The file to write, or None to only show the report in a notebook.
    title
        The page's heading.
    groupby
        The ``obs`` columns whose groups can be shown and compared. A number with many values is cut into quintiles. By
        default, the tested traits and then other columns of 2 to 50 groups, 8 in all.
    gene_symbols
        The ``var`` column of symbols, if it has an unusual name.
    key, tensor_key
        The keys of the maps and of the tensor.
    n_jobs
        Threads; all usable cores by default.

    Returns
    -------
    An object with the file's ``path`` and its text as ``html``. As the last value of a notebook's cell it is shown
    there, and saved with the notebook; end the line with ``;`` to only write the file.

    Examples
    --------
    >>> som.io.write_report(mdata, "report.html", groupby=["time", "cell_type"])  # doctest: +SKIP
    """
    results = reported_results(data, key, tensor_key)
    columns, columns_note = choose_columns(data, results, groupby)
    with threads(n_jobs):
        content = {
            "tables": describe_tables(data, key, tensor_key, gene_symbols, n_jobs),
            "maps": describe_maps(data, key, columns),
            "tensor": describe_tensor(data, tensor_key, columns),
            "groupingsNote": columns_note,
            "run": describe_run(data, results),
        }
    report = Report(None if path is None else Path(path), render(title, content))
    if path is not None:
        with atomic_path(path) as temporary:
            temporary.write_text(report.html, encoding="utf-8", newline="\n")
    return report
