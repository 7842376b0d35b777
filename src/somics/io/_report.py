from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from somics._core.matrix.memo import unchanged
from somics._core.parallel import threads
from somics._formats.atomic import atomic_path
from somics._report.content.analysis import Analysis
from somics._report.content.whole import default_title, describe_analysis
from somics._report.page import Report, render
from somics._resolve.arguments import Data, matrices
from somics._resolve.docs import shared_docs

__all__ = ["Report", "write_report"]

MAX_BYTES = 15_000_000  # what can still be sent by mail
_LEAST_SHARE = 0.3  # of the limits
_STEP = 0.9


@shared_docs
def write_report(
    data: Data,
    path: str | PathLike[str] | None,
    *,
    title: str | None = None,
    groupby: str | Sequence[str] | None = None,
    gene_symbols: str | None = None,
    data_path: str | PathLike[str] | None = None,
    key: str = "som",
    tensor_key: str = "tensor",
    n_jobs: int | None = None,
) -> Report:
    """Write what the steps have found as one interactive HTML file, which needs no network and no server.

    Parameters
    ----------
    data
        An AnnData or MuData with results. It is not changed.
    path
        The file to write, or None to only show the report in a notebook.
    title
        The page's heading. By default it names the modalities and counts the cells.
    groupby
        The ``obs`` columns whose groups can be shown and compared. A number with many values is cut into quintiles. By
        default, the tested traits and then other columns of 2 to 50 groups, 8 in all. The report opens on the first.
    gene_symbols
        $gene_symbols
    data_path
        The file that holds `data`, for the report's script to read. By default that of a backed object.
    key, tensor_key
        The keys of the maps and of the tensor.
    n_jobs
        $n_jobs

    Returns
    -------
    An object with the file's ``path`` and its text as ``html``. As the last value of a notebook's cell it is shown
    there, and saved with the notebook; end the line with ``;`` to only write the file.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> report = som.io.write_report(mdata, "report.html", title="A simulated time course")
    """
    analysis = Analysis(data, key, tensor_key, gene_symbols, n_jobs)
    analysis.check()
    title = title or default_title(analysis)
    share = 1.0
    with threads(n_jobs), unchanged(matrices(data)):
        while True:
            page = render(title, describe_analysis(replace(analysis, share_of_limits=share), groupby, data_path))
            room = MAX_BYTES / len(page.encode())
            if room >= 1 or share == _LEAST_SHARE:
                break
            # Not all of a page is under the limits, so it shrinks about as their root.
            share = max(share * _STEP * room**2, _LEAST_SHARE)
    report = Report(None if path is None else Path(path), page)
    if path is not None:
        with atomic_path(path) as temporary:
            temporary.write_text(report.html, encoding="utf-8", newline="\n")
    return report
