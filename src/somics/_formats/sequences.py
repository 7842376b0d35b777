"""The sequences of regions, from a genome or from one record per region."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from somics._core.genome.contigs import match_contigs
from somics._core.genome.names import look_like_regions, parse_regions
from somics._core.messages import examples, warn
from somics._core.motifs.sequences import Sequences
from somics._formats.genome_files import Genome, Record, record_batches

_READ_BASES, _READ_GAP = 2**20, 2**13  # regions that start in one such window, this close, are read together
_WRONG_ASSEMBLY_SHARE = 0.002
_SIDES = ("the regions", "the genome")

type Aliases = Mapping[str, str] | None


def read_sequences(genome: Genome, names: pd.Index, regions: pd.DataFrame | None, aliases: Aliases = None) -> Sequences:
    """Return each region's sequence, empty where the genome lacks it, and warn once of those.

    `regions` holds `chrom`, `start` and `end`. Without it, only records that have the regions' `names` can be found.
    """
    rows_of = {} if regions is None else regions.groupby("chrom").indices
    lengths: dict[str, int] = {}
    cut: dict[tuple[str, str], list[bytes]] = {}
    whole: dict[str, bytes] = {}
    for batch in record_batches(genome):
        lengths |= {name: record.length for name, record in batch.items()}
        # The best match is known only at the end of the file, so each candidate is cut as it passes.
        candidates = _candidates(rows_of, batch, aliases)
        if regions is not None and candidates:
            cut |= {pair: _cut(batch[pair[1]], regions.iloc[rows_of[pair[0]]]) for pair in candidates.items()}
        elif names.isin(batch.keys()).any() or look_like_regions(pd.Index(batch.keys())):
            whole |= {name: record.read(0, record.length) for name, record in batch.items() if record.length}

    past_end: dict[str, np.ndarray] = {}
    if regions is None or (whole and not cut):
        letters = _by_name(whole, names, regions, aliases)
        if not any(letters):
            raise ValueError(
                f"No record of the genome ({examples(lengths, 3)}) is named like a feature ({examples(names, 3)}). "
                "To cut regions from contigs, name them like 'chr1:100-600', or add the var columns 'chrom', 'start' "
                "and 'end'."
            )
    else:
        letters = [b""] * len(names)
        for contig, record in match_contigs(map(str, rows_of), lengths, aliases, sides=_SIDES).items():
            rows = rows_of[contig]
            for row, sequence in zip(rows, cut[contig, record], strict=True):
                letters[row] = sequence
            past_end[contig] = regions["end"].to_numpy()[rows] > lengths[record]
    sequences = Sequences.from_letters(letters)
    _report_gaps(names[sequences.lengths == 0], len(names), past_end)
    return sequences


def _candidates(contigs: Mapping, records: Mapping[str, Record], aliases: Aliases) -> dict[str, str]:
    try:
        return match_contigs(contigs, records, aliases)
    except ValueError:
        return {}


def _cut(record: Record, regions: pd.DataFrame) -> list[bytes]:
    starts, ends = (np.minimum(regions[side].to_numpy(), record.length) for side in ("start", "end"))
    letters = [b""] * len(regions)
    order = np.argsort(starts)
    apart = (np.diff(starts[order]) > _READ_GAP) | (np.diff(starts[order] // _READ_BASES) > 0)
    for rows in np.split(order, np.flatnonzero(apart) + 1):
        first, last = int(starts[rows[0]]), int(ends[rows].max())
        text = record.read(first, last) if first < last else b""
        for row, start, end in zip(rows.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True):
            letters[row] = text[start - first : end - first]
    return letters


def _by_name(records: dict[str, bytes], names: pd.Index, regions: pd.DataFrame | None, aliases: Aliases) -> list[bytes]:
    """Find each region's record by its name, or else by the coordinates in the record's name."""
    letters = [records.get(name, b"") for name in names]
    if regions is None or all(letters) or not look_like_regions(pd.Index(list(records))):
        return letters
    places = parse_regions(name.rpartition("::")[2] for name in records)  # bedtools writes name::chr1:100-600
    by_place = dict(zip(places.itertuples(index=False, name=None), records, strict=True))
    contigs = match_contigs(regions["chrom"], places["chrom"], aliases, sides=_SIDES)
    wanted = zip(regions["chrom"].map(contigs), regions["start"], regions["end"], strict=True)
    return [found or records.get(by_place.get(place, ""), b"") for found, place in zip(letters, wanted, strict=True)]


def _explain_overrun(past_end: Mapping[str, np.ndarray]) -> str | None:
    """Tell a file with one contig cut short from another assembly, which changes the length of many."""
    counts = {contig: int(past.sum()) for contig, past in past_end.items() if past.any()}
    n_past_end, n_regions = sum(counts.values()), sum(map(len, past_end.values()))
    if n_past_end <= max(1, _WRONG_ASSEMBLY_SHARE * n_regions):
        return None
    if len(counts) == 1 and 2 * n_past_end < n_regions and len(past_end) > 1:
        return f"{n_past_end:,} regions run past the end of {examples(counts)}; that contig may be cut short."
    return f"{n_past_end:,} regions run past the end of their contig, so the assembly is probably wrong."


def _report_gaps(skipped: pd.Index, n_regions: int, past_end: Mapping[str, np.ndarray]) -> None:
    notes = []
    if len(skipped):
        notes.append(
            f"{len(skipped):,} of {n_regions:,} regions are not in the genome or are all N, and are skipped: "
            f"{examples(skipped, 3)}."
        )
    if overrun := _explain_overrun(past_end):
        notes.append(overrun)
    if len(skipped) == n_regions:
        raise ValueError(" ".join(notes))
    if notes:
        warn(" ".join(notes))
