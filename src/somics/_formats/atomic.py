"""Writing a file so that a failure leaves the old one whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same file name, and move it to `path` once the block has succeeded."""
    with temporary_beside(path) as (temporary, final):
        yield temporary
        temporary.replace(final)


@contextmanager
def temporary_beside(path: str | PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary path from which a file can be moved to `path` in one step, and `path` in full."""
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: the folder {path.parent} does not exist.")
    with TemporaryDirectory(dir=path.parent, prefix=".somics-") as folder:
        yield Path(folder, path.name), path
