"""A place for numba's compiled kernels where neither the package nor the home folder can be written to."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def ensure_compile_cache() -> None:
    """Give numba a temporary folder if it has no other, as `@njit(cache=True)` raises without one."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if (chosen and _is_writable(Path(chosen))) or _is_writable(Path(__file__).parent / "__pycache__"):
        return
    from platformdirs import user_cache_path

    if _is_writable(user_cache_path("numba", appauthor=False)):
        return
    # A new private folder: numba runs what it finds there, so one with a known name would not be safe.
    folder = tempfile.mkdtemp(prefix="somics-numba-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = folder
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
