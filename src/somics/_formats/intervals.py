"""The columns of a table that hold genomic intervals."""

import numpy as np
import pandas as pd

from somics._formats.headers import Only
from somics._formats.tables import refuse_rows, to_integers

CHROM = ("chromosome", "chr", "seqnames", "seqname", "contig", "chromosome name", "chromosome/scaffold name")
START = ("chromStart",)
END = ("chromEnd", "stop")
INTERVAL = {"chrom": CHROM, "start": START, "end": END}
# Only whether one of these is there counts: R's GRanges, BioMart and MACS's own table count from 1.
FROM_ONE = {
    "from_one": Only(
        ["seqnames", "seqname", "gene start (bp)", "start position", "transcription start site (TSS)", "abs_summit"]
    )
}


def to_intervals(table: pd.DataFrame, *, zero_based: bool | None = None) -> pd.DataFrame:
    """Return `chrom`, `start` and `end`, 0-based and half-open, of a table that was read with `FROM_ONE`."""
    if zero_based is None:
        zero_based = "from_one" not in table
    start = to_integers(table["start"]) - (0 if zero_based else 1)
    end = to_integers(table["end"])
    refuse_rows(table["start"][start < 0], "is before the start of the contig")
    refuse_rows(table["end"][end < start], "is an end before its start")
    return pd.DataFrame({"chrom": table["chrom"].astype(str), "start": start, "end": np.maximum(end, start + 1)})
