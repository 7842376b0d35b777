"""Time and peak memory, each case in a process of its own."""

import logging
import platform
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import psutil


@dataclass
class Cost:
    seconds: float
    gigabytes: float  # the peak above what the process held at the start

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.gigabytes:.2f} GB"


def measure(call, *, budget=3.0):
    """Return the cost of `call` and its result. It is repeated up to five times within `budget`; the median counts."""
    process, done, times = psutil.Process(), threading.Event(), []
    peak = before = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    while not times or (sum(times) < budget and len(times) < 5):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        done.set()
    return Cost(sorted(times)[(len(times) - 1) // 2], (peak - before) / 1e9), result


def isolated(case, *arguments):
    """Run a module-level function in a new process."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn"), initializer=_be_quiet) as pool:
        return pool.submit(case, *arguments).result()


def _be_quiet():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


def table(title, *columns):
    """Start a Markdown table."""
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ratio(slow, fast):
    return f"{slow.seconds / fast.seconds:.3g}×"


def describe_machine():
    import numpy  # noqa: F401  # loads the BLAS that is asked about
    from threadpoolctl import threadpool_info

    blas = threadpool_info()[0]
    memory = psutil.virtual_memory().total / 2**30
    kernel = f"{blas['internal_api']} ({blas.get('architecture')})"
    return f"{platform.machine()}, {psutil.cpu_count()} cores, {memory:.0f} GiB, {kernel}"
