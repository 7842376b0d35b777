"""Results that several steps need of one matrix, such as its summary and its scaling.

Between two calls a user may change values in place, so they are kept only inside `unchanged`, by code that runs
several steps at once.
"""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, is_dataclass
from functools import wraps
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Memo:
    """The arrays that are known not to change, and what was computed from them."""

    sources: dict[int, Any]  # by `id`; holding them keeps that unique
    results: dict[Callable, dict[Hashable, Any]] = field(default_factory=dict)

    def forget(self, function: Callable) -> None:
        """Free the results of a `remembered` function."""
        self.results.pop(function, None)


_current: ContextVar[Memo | None] = ContextVar("memo", default=None)


@contextmanager
def unchanged(sources: Iterable[Any]) -> Iterator[Memo]:
    """Remember results for these arrays inside the block. A block within another one shares its memo."""
    memo = _current.get() or Memo({id(source): source for source in sources})
    token = _current.set(memo)
    try:
        yield memo
    finally:
        _current.reset(token)


def memo_of(source: Any) -> Memo | None:
    """Return the memo that holds an array, if any does."""
    memo = _current.get()
    return memo if memo and id(source) in memo.sources else None


def remembered[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Keep the results of a function of a matrix, if that has a `memo`. Callers must not change them."""

    @wraps(function)
    def remembering(*arguments: P.args, **options: P.kwargs) -> R:
        matrix: Any = arguments[0]
        if matrix.memo is None:
            return function(*arguments, **options)
        results = matrix.memo.results.setdefault(remembering, {})
        call = _key([arguments, sorted(options.items())])
        if call not in results:
            results[call] = function(*arguments, **options)
        return results[call]

    return remembering


def _key(item: Any) -> Hashable:
    """Stand for arrays by their content, and for a matrix by how it was made."""
    if isinstance(item, np.ndarray):
        return item.shape, item.dtype, hashlib.sha1(np.ascontiguousarray(item), usedforsecurity=False).digest()
    if isinstance(item, tuple | list):
        return tuple(map(_key, item))
    if is_dataclass(item):
        return _key(list(vars(item).values()))
    return _key(item.lineage) if hasattr(item, "lineage") else item
