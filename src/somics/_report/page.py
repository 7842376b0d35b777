"""Putting the page together."""

import base64
import hashlib
import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from somics._report.bundle import bundle
from somics._report.packing import pack


@dataclass(frozen=True)
class Report:
    """A finished report. As the last value of a notebook's cell, it is shown there."""

    path: Path | None
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        # Without allow-same-origin, the page cannot reach the notebook.
        return (
            '<iframe title="somics report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 850px; border: 1px solid #ddd" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def render(title: str, content: Mapping[str, Any]) -> str:
    """Return the page. Its policy lets only its own script and styles run, and allows no request."""
    script = bundle("scripts/main.js", _read)
    styles = _read("styles.css")
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(styles)}; "
        "img-src data:; "  # a picture becomes a PNG by way of a data URL
        "base-uri 'none'; form-action 'none'"
    )
    return Template(_read("template.html")).substitute(
        title=html.escape(title), policy=policy, styles=styles, script=script, content=pack(content)
    )


def _read(name: str) -> str:
    return files("somics._report").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
