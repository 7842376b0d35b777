"""A loopback server that stands in for every publisher."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.setenv("SOMICS_DATA", str(folder))
    return folder


@pytest.fixture
def served(tmp_path, monkeypatch, cache):
    """An empty folder on the server, to which all addresses point."""
    from somics.datasets import _download, _references

    folder = tmp_path / "served"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for module in (_download, _references):
            for name, value in vars(module).items():
                if isinstance(value, str) and value.startswith("https://"):
                    monkeypatch.setattr(module, name, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def publish(path, content, checksums=None):
    """Put a file on the server, with a list of MD5 sums beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if checksums:
        lines = [f"{'0' * 32}  other.{path.name}", f"{hashlib.md5(content).hexdigest()}  {path.name}"]
        path.with_name(checksums).write_text("\n".join(lines))
