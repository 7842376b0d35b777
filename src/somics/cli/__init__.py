"""`somics demo` and `somics run`. Both are made of the public calls."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from somics.cli._arguments import parser

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Bad input gives one line on standard error."""
    arguments = parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            warnings.filterwarnings("ignore", module="anndata|mudata|muon|scanpy|pandas")
            # Imported only now, so that --help is quick.
            import_module(f"somics.cli._{arguments.command}").main(arguments)
    except (ValueError, KeyError, OSError, ImportError, MemoryError) as error:
        message = error.args[0] if isinstance(error, KeyError) else error
        print("somics: error:", *str(message).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("somics: interrupted; no result was written.", file=sys.stderr)
        return _INTERRUPTED
    return 0
