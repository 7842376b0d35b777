"""Joins the page's ES modules into one script, as a file that makes no requests cannot import any.

Each module becomes a function that returns its exports, so it keeps a scope of its own. The modules use two forms only:
`import { a, b } from "./relative.js";`, and `export` in front of a declaration.
"""

import posixpath
import re
from collections.abc import Callable
from graphlib import TopologicalSorter

_IMPORT = re.compile(r'^import (?P<names>\{[^}]*\}) from "(?P<path>[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)


def bundle(entry: str, read: Callable[[str], str]) -> str:
    """Return a script that runs the module `entry`. `read` gives a module's source by its path."""
    imports: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        path = waiting.pop()
        if path not in imports:
            imports[path] = [_imported_path(path, found) for found in _IMPORT.finditer(read(path))]
            waiting.extend(imports[path])
    in_order = TopologicalSorter(imports).static_order()
    return "\n".join(["const modules = {};", *(_as_function(path, read(path)) for path in in_order)])


def _imported_path(importer: str, statement: re.Match[str]) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), statement["path"]))


def _as_function(path: str, source: str) -> str:
    def look_up(statement: re.Match[str]) -> str:
        return f'const {statement["names"]} = modules["{_imported_path(path, statement)}"];'

    exports = ", ".join(_EXPORT.findall(source))
    body = _EXPORT.sub("", _IMPORT.sub(look_up, source))
    return f'modules["{path}"] = (() => {{\n{body}return {{ {exports} }};\n}})();'
