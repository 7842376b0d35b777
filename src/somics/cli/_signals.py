"""Ctrl-C, and the SIGTERM with which a scheduler ends a job."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """SIGTERM was received."""


def sigterm_as_exception() -> AbstractContextManager[None]:
    """Let SIGTERM unwind as Ctrl-C does, so that files that are half written are removed."""

    def terminate(_: int) -> None:
        raise Terminated

    return _handled([signal.SIGTERM], terminate)


@contextmanager
def signals_held() -> Iterator[None]:
    """Put off the ending signals until the block ends. Python discards what a handler raises during a fork."""
    held: list[int] = []
    with _handled(ENDING_SIGNALS, held.append):
        yield
    for received in held:
        signal.raise_signal(received)


@contextmanager
def _handled(numbers: Sequence[int], handler: Callable[[int], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one can handle signals
        numbers = []
    previous = {number: signal.signal(number, lambda number, _: handler(number)) for number in numbers}
    try:
        yield
    finally:
        for number, former in previous.items():
            signal.signal(number, former)
