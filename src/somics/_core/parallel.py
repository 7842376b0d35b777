"""Threads and progress bars.

Work is cut into tasks by the size of the input, never by the number of threads, and results come back in order.
That is why `n_jobs` cannot change a result. BLAS runs single-threaded inside the tasks: its own threads spin, which
makes it many times slower as soon as another process holds a core.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any
from warnings import catch_warnings

from joblib import cpu_count
from threadpoolctl import ThreadpoolController
from tqdm import TqdmWarning

from somics._core.settings import settings

with catch_warnings(action="ignore", category=TqdmWarning):  # without ipywidgets, a notebook gets a bar of text
    from tqdm.auto import tqdm

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # loads scipy's own BLAS, so that it is found too

    return ThreadpoolController()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Let `thread_map` use `n_jobs` threads inside the block. None or -1 is all usable cores, -2 all but one."""
    if n_jobs == 0:
        raise ValueError("n_jobs must be a positive number of threads, or None for all cores.")
    n_threads = -1 if n_jobs is None else n_jobs
    if n_threads < 0:
        n_threads = max(1, cpu_count() + 1 + n_threads)
    executor = ThreadPoolExecutor(n_threads)
    token = _pool.set((executor, n_threads) if n_threads > 1 else None)
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _pool.reset(token)
        executor.shutdown(cancel_futures=True)


def thread_map[T, R](task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `task(item)` in order, with few results waiting at a time.

    Outside `threads`, and inside another task, it runs on the calling thread. A task should release the GIL and end
    within about a second, so that Ctrl-C is felt.
    """
    pool = _pool.get()
    if pool is None or (isinstance(items, Sized) and len(items) == 1):  # a lone task may use the threads itself
        yield from map(task, items)
        return
    executor, n_threads = pool
    running: deque[Future[R]] = deque()
    for item in items:
        running.append(executor.submit(task, item))
        if len(running) > n_threads:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def side_by_side[R](jobs: Sequence[Callable[[], R]]) -> list[R]:
    """Run jobs that each leave the threads idle part of the time. Unlike tasks, they may use `thread_map` too."""
    if _pool.get() is None or len(jobs) < 2:
        return [job() for job in jobs]
    # No waiting at the end: after Ctrl-C, a job stops as soon as it finds the threads gone.
    executor = ThreadPoolExecutor(len(jobs) - 1)
    try:
        others = [executor.submit(copy_context().run, job) for job in jobs[1:]]
        return [jobs[0](), *(future.result() for future in others)]
    finally:
        executor.shutdown(wait=False)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate with a bar that appears only once the work has taken a second."""
    with progress_bar(description, total=len(items) if isinstance(items, Sized) else total) as bar:
        try:
            for item in items:
                yield item
                bar.update()
        finally:
            bar.total = bar.n  # or a notebook would keep a red bar for a loop that ends early


def progress_bar(description: str, **options: Any) -> tqdm:
    """Make a bar. Unless `settings.progress` says otherwise, it shows in a terminal or notebook and not in a log."""
    is_shown = settings.progress
    if is_shown is None:
        is_shown = _is_watched(sys.stderr)
    if not is_shown:
        options["disable"] = True  # never False, which would overrule the variable TQDM_DISABLE
    return tqdm(desc=description, delay=1, leave=False, **options)


def _is_watched(stream: Any) -> bool:
    is_notebook = type(stream).__module__.startswith("ipykernel")
    return is_notebook or (stream is not None and stream.isatty())
