"""Writing an .h5mu file so that a full disk is an error and not a crash."""

import multiprocessing
import os
import shutil
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

from mudata import MuData

from somics._formats.atomic import atomic_path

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
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the other threads are idle
                child.start()
            try:
                child.join()
            finally:
                child.kill()
                child.join()
            if child.exitcode != 0:
                cause = receiver.recv() if receiver.poll() else "HDF5 crashed, as it does when the disk is full"
                free = shutil.disk_usage(temporary.parent).free
                raise OSError(f"Could not write {path}: {cause} ({free / 1e6:,.0f} MB are free).")


def _write_and_exit(mdata: MuData, path: Path, sender: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # h5py prints a traceback for each object that it cannot close
    try:
        mdata.write(path)
    except Exception as error:  # noqa: BLE001  # the parent reports it
        is_full = "No space left on device" in str(error)
        sender.send("the disk is full" if is_full else str(error)[:_LONGEST_MESSAGE])
        os._exit(1)  # at once, before HDF5 tries to close the file
