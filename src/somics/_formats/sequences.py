"""The sequences of regions, from a genome or from one record per region."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from somics._core.genome.contigs import common_contigs, match_contigs
from somics._core.genome.names import is_among, look_like_regions, parse_regions
from somics._core.messages import examples, warn
from somics._core.motifs.sequences import Sequences
from somics._formats.genome_files import Genome, Record, read_letters, record_batches

# Regions are read together if they start in one window and this close to each other.
_READ_WINDOW = 2**20
_READ_GAP = 2**13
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
        lengths.update(zip(batch, map(len, batch.values()), strict=True))
        # The best match is known only at the end of the file, so each candidate is cut as it passes.
        candidates = common_contigs(rows_of, batch, aliases)
        if regions is not None and candidates:
            for contig, name in candidates.items():
                cut[contig, name] = _cut(batch[name], regions.iloc[rows_of[contig]])
        elif look_like_regions(pd.Index(batch.keys())) or is_among(names, batch).any():
            whole |= {name: read_letters(record, 0, len(record)) for name, record in batch.items() if len(record)}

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


def check_genome(genome: Genome, names: pd.Index, regions: pd.DataFrame | None) -> None:
    """Refuse a genome that has none of the regions. Reading stops at the first record that fits."""
    contigs = [] if regions is None else regions["chrom"].unique()
    if not any(common_contigs(contigs, batch) or is_among(names, batch).any() for batch in record_batches(genome)):
        read_sequences(genome, names, regions)


def _cut(record: Record, regions: pd.DataFrame) -> list[bytes]:
    starts = np.minimum(regions["start"].to_numpy(), len(record))
    ends = np.minimum(regions["end"].to_numpy(), len(record))
    letters = [b""] * len(regions)
    order = np.argsort(starts)
    is_far = np.diff(starts[order]) > _READ_GAP
    is_in_next_window = np.diff(starts[order] // _READ_WINDOW) > 0
    apart = is_far | is_in_next_window
    for rows in np.split(order, np.flatnonzero(apart) + 1):
        first = int(starts[rows[0]])
        last = int(ends[rows].max())
        text = read_letters(record, first, last) if first < last else b""
        for row, start, end in zip(rows.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True):
            letters[row] = text[start - first : end - first]
    return letters


def _by_name(records: dict[str, bytes], names: pd.Index, regions: pd.DataFrame | None, aliases: Aliases) -> list[bytes]:
    """Find each region's record by its name, or else by the coordinates in the record's name."""
    wanted = names.tolist()
    letters = [records.get(name, b"") for name in wanted]
    named = set(wanted)
    others = [name for name in records if name not in named]
    if regions is None or all(letters) or not look_like_regions(pd.Index(others)):
        return letters

    places = parse_regions([name.rpartition("::")[2] for name in others])  # bedtools writes name::chr1:100-600
    if any(letters):
        contigs = common_contigs(regions["chrom"].unique(), places["chrom"].unique(), aliases)
    else:
        contigs = match_contigs(regions["chrom"].unique(), places["chrom"].unique(), aliases, sides=_SIDES)
    by_place = dict(zip(_places(places), others, strict=True))
    for row, place in enumerate(_places(regions.assign(chrom=regions["chrom"].map(contigs)))):
        if not letters[row] and place in by_place:
            letters[row] = records[by_place[place]]
    return letters


def _places(regions: pd.DataFrame) -> Iterator[tuple[str, int, int]]:
    return zip(regions["chrom"].tolist(), regions["start"].tolist(), regions["end"].tolist(), strict=True)


def _explain_overrun(past_end: Mapping[str, np.ndarray]) -> str | None:
    """Tell a file with one contig cut short from another assembly, which changes the length of many."""
    counts = {contig: int(past.sum()) for contig, past in past_end.items() if past.any()}
    n_past_end = sum(counts.values())
    n_regions = sum(map(len, past_end.values()))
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
            f"{examples(skipped.tolist(), 3)}."
        )
    if overrun := _explain_overrun(past_end):
        notes.append(overrun)
    if len(skipped) == n_regions:
        raise ValueError(" ".join(notes))
    if notes:
        warn(" ".join(notes))
