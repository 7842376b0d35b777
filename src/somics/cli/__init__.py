"""`somics demo` and `somics run`. `run` checks all inputs first, and both then make the public calls."""

import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from somics.cli._arguments import parser
from somics.cli._signals import Terminated, sigterm_as_exception

_KILLED_BY = 128  # shells add the signal's number to this


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Bad input gives one line on standard error."""
    arguments = parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), sigterm_as_exception():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            warnings.filterwarnings("ignore", module="anndata|mudata|muon|scanpy|pandas")
            # Imported only now, so that --help is quick.
            import_module(f"somics.cli._{arguments.command}").main(arguments)
    except (ValueError, KeyError, OSError, ImportError, MemoryError) as error:
        message = error.args[0] if isinstance(error, KeyError) else error
        print("somics: error:", *str(message).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt as interruption:
        print("somics: interrupted. Each file that was written is whole.", file=sys.stderr)
        return _KILLED_BY + (signal.SIGTERM if isinstance(interruption, Terminated) else signal.SIGINT)
    return 0
