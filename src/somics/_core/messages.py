"""How the package speaks to its user."""

import logging
import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType

logger = logging.getLogger("somics")


def warn(message: str) -> None:
    """Warn at the user's own line of code."""
    warnings.warn(message, UserWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),), stacklevel=2)


def examples(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:limit]) or "none"
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def check_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'This needs {module}. Install it with `pip install {module}`, or `pip install ".[{extra}]"` in a clone.'
        ) from error
