import subprocess
import sys


def test_intervals_leave_the_users_logging_alone():
    program = """
import logging
import pandas as pd
from somics._core.genome.overlap import as_pyranges
intervals = as_pyranges(pd.DataFrame({"chrom": ["1"], "start": [0], "end": [9]}))
intervals.join_overlaps(intervals)
assert not logging.root.handlers and logging.root.level == logging.WARNING
"""
    subprocess.run([sys.executable, "-c", program], check=True)
