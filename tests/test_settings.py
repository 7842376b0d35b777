import io
import os
import subprocess
import sys

import pytest

import somics as som
from somics._core.parallel import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("setting", "stream", "is_shown"),
    [(None, Terminal, True), (None, io.StringIO, False), (False, Terminal, False), (True, io.StringIO, True)],
)
def test_bars_show_in_a_terminal_and_not_in_a_log(monkeypatch, setting, stream, is_shown):
    monkeypatch.setattr(som.settings, "progress", setting)
    monkeypatch.setattr(sys, "stderr", stream())
    with progress_bar("Work", total=1) as bar:
        bar.refresh()
    assert ("Work" in sys.stderr.getvalue()) == is_shown


def test_a_misspelt_setting_is_an_error():
    with pytest.raises(AttributeError):
        som.settings.progres = False


READ_ONLY = """
import os, tempfile
import numba

make = tempfile.TemporaryFile
def only_in_the_temporary_folder(dir):
    if not str(dir).startswith(os.environ["TMPDIR"]):
        raise PermissionError(dir)
    return make(dir=dir)
tempfile.TemporaryFile = only_in_the_temporary_folder  # how numba tries a folder; modes would not stop root

import somics._core.motifs.scores
print(numba.config.CACHE_DIR)
"""


def test_kernels_load_where_only_the_temporary_folder_is_writable(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", READ_ONLY], env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)), done.stderr
    assert not list(tmp_path.iterdir())
