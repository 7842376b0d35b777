"""Run somics and its peers side by side: `python3 run.py python -m benchmarks [SUITE ...]`."""

import os
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import describe_machine

SUITES = ["network", "activity", "growth", "study", "disk", "motifs", "maps", "tensor", "overheads"]

if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", choices=SUITES, metavar="SUITE", help=f"of {', '.join(SUITES)}; default all"
    )
    suites = parser.parse_args().suites or SUITES
    os.environ["TQDM_DISABLE"] = "1"
    print(describe_machine())
    with TemporaryDirectory() as scratch:
        for suite in suites:
            import_module(f"benchmarks.{suite}").main(Path(scratch))
