"""Downloading a file once, into the folder that `SOMICS_DATA` names or else the user's cache folder."""

import os
from contextlib import closing
from pathlib import Path

import pooch

from somics._core.messages import warn
from somics._core.parallel import progress_bar

_CHUNK_BYTES = 2**20
_NOT_FOUND = 404


def cache_folder() -> Path:
    """Return the folder of downloads, which need not exist yet."""
    return Path(os.environ.get("SOMICS_DATA") or pooch.os_cache("somics")).expanduser()


def fetch(url: str, *, sha256: str | None = None, checksums: str | None = None) -> Path:
    """Return the path of a file, which is downloaded unless it is there. One that fails its check is not kept.

    `checksums` names the publisher's list in the same remote folder. It is asked for only with a download, so a file
    that is there needs no network.
    """
    base_url, _, name = url.rpartition("/")

    def download(url: str, path: str, cache: pooch.Pooch) -> None:
        expected = _published_checksum(f"{base_url}/{checksums}", name) if checksums else None
        # pooch sets the total itself, but it takes a bar without one for no bar.
        with closing(progress_bar(name, total=1, unit="B", unit_scale=True)) as bar:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=_CHUNK_BYTES)(url, path, cache)
        if expected and not _has_checksum(Path(path), expected):
            raise ValueError(f"The download of {url} does not have the checksum that {checksums} lists. Try again.")

    cache = pooch.create(cache_folder(), f"{base_url}/", registry={name: sha256})
    try:
        return Path(cache.fetch(name, downloader=download))
    except OSError as error:
        raise OSError(
            f"Could not download {url} ({_cause(error)}). Without a network, put that file in {cache.abspath}, "
            "or name another folder in the environment variable SOMICS_DATA."
        ) from error


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or "no connection, or it broke"


def _published_checksum(url: str, name: str) -> str | None:
    """Return the first field of a file's line in a list of checksums."""
    import requests

    response = requests.get(url, timeout=30)
    if response.status_code != _NOT_FOUND:
        response.raise_for_status()
        for fields in map(str.split, response.text.splitlines()):
            if len(fields) > 1 and fields[-1].removeprefix("*").removeprefix("./") == name:
                return fields[0]
    warn(f"{url} lists no checksum of {name}, so the download cannot be checked.")
    return None


def _has_checksum(path: Path, expected: str) -> bool:
    if len(expected) == 32:
        return pooch.file_hash(str(path), alg="md5") == expected.lower()
    return str(_bsd_sum(path)).zfill(5) == expected.zfill(5)


def _bsd_sum(path: Path) -> int:
    """Return the checksum of the Unix command `sum`, which Ensembl lists: 16 bits, rotated before each byte."""
    checksum = 0
    for byte in path.read_bytes():
        checksum = ((checksum >> 1) + ((checksum & 1) << 15) + byte) & 0xFFFF
    return checksum
