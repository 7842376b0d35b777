"""Writing an .h5mu file so that a full disk is an error and not a crash."""

import multiprocessing
import os
import shutil
import signal
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from mudata import MuData

from somics._formats.atomic import atomic_path, temporary_beside
from somics.cli._signals import ENDING_SIGNALS, signals_held

_POLL_SECONDS = 0.1
_LONGEST_MESSAGE = 1000  # well within what a pipe holds, so the child never waits for the parent


def write_h5mu(mdata: MuData, path: Path, meanwhile: Callable[[], None] = lambda: None) -> None:
    """Write the whole file or none of it, and call `meanwhile`. If that fails, the file is finished all the same.

    After a failed write, HDF5 ends its process with a segmentation fault. So a forked child writes, which shares the
    memory of this process, and the analysis survives it.
    """
    if "fork" not in multiprocessing.get_all_start_methods():
        with atomic_path(path) as temporary:
            mdata.write(temporary)
        meanwhile()
        return
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with temporary_beside(path) as (temporary, final), receiver, sender:
        child = context.Process(target=_write_and_exit, args=(mdata, temporary, final, sender))
        try:
            # The other threads are idle, so the fork is safe.
            with signals_held(), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child.start()
            try:
                meanwhile()
            except Exception:
                _wait_for(child, receiver, final)
                raise
            _wait_for(child, receiver, final)
        finally:
            if child.is_alive():
                child.kill()
                child.join()


def _wait_for(child: BaseProcess, receiver: Connection, path: Path) -> None:
    while child.is_alive():
        child.join(_POLL_SECONDS)  # a signal that another thread received is handled only in between
    if child.exitcode != 0:
        cause = receiver.recv() if receiver.poll() else "HDF5 crashed, as it does when the disk is full"
        free = shutil.disk_usage(path.parent).free
        raise OSError(f"Could not write {path}: {cause} ({free / 1e6:,.0f} MB are free).")


def _write_and_exit(mdata: MuData, temporary: Path, final: Path, sender: Connection) -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # h5py prints a traceback for each object that it cannot close
    try:
        mdata.write(temporary)
        temporary.replace(final)  # here, so that the file stays whatever then happens to the parent
    except Exception as error:  # noqa: BLE001  # the parent reports it
        is_full = "No space left on device" in str(error)
        sender.send("the disk is full" if is_full else str(error)[:_LONGEST_MESSAGE])
        os._exit(1)  # at once, before HDF5 tries to close the file
