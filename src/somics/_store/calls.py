"""The call that made a result, kept with it so that the analysis can be written out as a script."""

import inspect
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import wraps
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

# The first two change no result. A mask is stored by feature, where it survives renaming.
_NOT_RECORDED = ("n_jobs", "copy", "mask_var")
_MAX_SOURCE_LENGTH = 2_000
_MAX_ITEMS = 200

_running: ContextVar[tuple[bool, dict[str, Any]] | None] = ContextVar("running", default=None)
_read_from: ContextVar[tuple[object, PathLike[str]] | None] = ContextVar("read_from", default=None)


@dataclass(frozen=True)
class Call:
    """How a step was called. Only the arguments that were passed are listed."""

    number: int  # higher than that of every call whose results the object held
    on_mudata: bool
    arguments: dict[str, str]  # as Python source
    in_memory: dict[str, str]  # descriptions of the arguments that are too large to write out

    def to_json(self) -> str:
        """Return the form that is stored."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Call":
        """Read what `to_json` wrote."""
        return cls(**json.loads(text))


def recorded[**P, R](step: Callable[P, R]) -> Callable[P, R]:
    """Let `store` keep the arguments of a step, of which the first is the data."""
    names = list(inspect.signature(step).parameters)

    @wraps(step)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        arguments = dict(zip(names, args, strict=False)) | kwargs
        data = arguments.pop(names[0], None)
        token = _running.set((isinstance(data, MuData), arguments))
        try:
            return step(*args, **kwargs)
        finally:
            _running.reset(token)

    return run


@contextmanager
def read_from(table: object, path: PathLike[str]) -> Iterator[None]:
    """Record the file in place of a table that was read from it and not changed since."""
    token = _read_from.set((table, path))
    try:
        yield
    finally:
        _read_from.reset(token)


def running_call(number: int, seed: int | None) -> Call | None:
    """Describe the step that is running, if one is. `seed` is what it made of its `rng`."""
    running = _running.get()
    if running is None:
        return None
    on_mudata, arguments = running
    if "rng" in arguments:
        arguments = arguments | {"rng": seed}
    return describe_call(number, arguments, on_mudata=on_mudata)


def describe_call(number: int, arguments: Mapping[str, Any], *, on_mudata: bool) -> Call:
    """Write each argument as Python source where that is short, and describe the others."""
    sources = {}
    in_memory = {}
    for name, value in arguments.items():
        if name in _NOT_RECORDED:
            continue
        source = _source(value)
        if source is None:
            in_memory[name] = _description(value)
        else:
            sources[name] = source
    return Call(number, on_mudata, sources, in_memory)


def _source(value: Any) -> str | None:
    file = _read_from.get()
    if file is not None and value is file[0]:
        value = file[1]
    try:
        source = repr(_literal(value))
    except TypeError:
        return None
    return source if len(source) <= _MAX_SOURCE_LENGTH else None


def _literal(value: Any) -> Any:
    """Return an equivalent made of built-in types, whose `repr` is its source, or raise a TypeError."""
    match value:
        case np.generic():
            return _literal(value.item())
        case None | bool() | int() | range():
            return value
        case float() if math.isfinite(value):
            return value
        case str() if len(value) <= _MAX_SOURCE_LENGTH:
            return str(value)
        case PathLike():
            return fspath(value)
        case Mapping() if len(value) <= _MAX_ITEMS:
            return {_literal(name): _literal(item) for name, item in value.items()}
        case tuple() if len(value) <= _MAX_ITEMS:
            return tuple(map(_literal, value))
        case list() | pd.Index() | np.ndarray(ndim=1) if len(value) <= _MAX_ITEMS:
            return list(map(_literal, value))
    raise TypeError


def _description(value: Any) -> str:
    kind = type(value).__name__
    return f"{kind} of length {len(value):,}" if isinstance(value, Sized) else kind
