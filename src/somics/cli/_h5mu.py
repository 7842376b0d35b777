"""Writing an .h5mu file so that a full disk is an error and not a crash."""

import multiprocessing
import os
import shutil
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from mudata import MuData

from somics._formats.atomic import atomic_path

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_POLL_SECONDS = 0.1
_LONGEST_MESSAGE = 1000  # well within what a pipe holds, so the child never waits for the parent


def write_h5mu(mdata: MuData, path: Path) -> None:
    """Write the whole file or none of it.

    After a failed write, HDF5 ends its process with a segmentation fault. So a forked child writes, which shares the
    memory of this process, and the analysis survives it.
    """
    with atomic_path(path) as temporary:
        if "fork" not in multiprocessing.get_all_start_methods():
            mdata.write(temporary)
            return
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_write_and_exit, args=(mdata, temporary, sender))
        with receiver, sender:
            try:
                # The other threads are idle, so the fork is safe.
                with _signals_held(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    child.start()
                while child.is_alive():
                    child.join(_POLL_SECONDS)  # a signal that another thread received is handled only in between
            finally:
                if child.is_alive():
                    child.kill()
                    child.join()
            if child.exitcode != 0:
                cause = receiver.recv() if receiver.poll() else "HDF5 crashed, as it does when the disk is full"
                free = shutil.disk_usage(temporary.parent).free
                raise OSError(f"Could not write {path}: {cause} ({free / 1e6:,.0f} MB are free).")


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off SIGINT and SIGTERM until the block ends. Python discards what a handler raises during a fork."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in _ENDING_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for received in held:
        signal.raise_signal(received)


def _write_and_exit(mdata: MuData, path: Path, sender: Connection) -> None:
    for number in _ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # h5py prints a traceback for each object that it cannot close
    try:
        mdata.write(path)
    except Exception as error:  # noqa: BLE001  # the parent reports it
        is_full = "No space left on device" in str(error)
        sender.send("the disk is full" if is_full else str(error)[:_LONGEST_MESSAGE])
        os._exit(1)  # at once, before HDF5 tries to close the file
