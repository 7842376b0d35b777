from collections import Counter
from itertools import pairwise

import numpy as np

from somics._core.motifs.sequences import Sequences
from somics._core.motifs.shuffle import count_dinucleotides, shuffled_sequences
from support.motifs import random_dna


def test_dinucleotides_are_counted_within_regions_and_known_bases():
    letters = ["ACGNNCGt", "", "GGG"]
    counts = count_dinucleotides(Sequences.from_letters([text.encode() for text in letters]))
    for text, row in zip(letters, counts, strict=True):
        expected = Counter(pairwise(text.upper()))
        assert row.tolist() == [expected[first, second] for first in "ACGT" for second in "ACGT"]


def test_a_shuffle_keeps_the_dinucleotides_and_loses_the_words():
    rng = np.random.default_rng(0)
    word = "GATTACAGCT"
    letters = [
        (random_dna(rng, 100, gc) + word + "CG" * 10 + random_dna(rng, 100, gc)).encode() for gc in rng.random(300)
    ]
    counts = count_dinucleotides(Sequences.from_letters(letters))
    shuffled = shuffled_sequences(counts, rng)
    assert (shuffled.lengths == 230).all()
    # Only the few new starts at dead ends add a dinucleotide that was not there.
    assert np.abs(count_dinucleotides(shuffled) - counts).sum() < 0.03 * counts.sum()
    assert np.frombuffer(b"ACGTN", np.uint8)[shuffled.codes].tobytes().count(word.encode()) <= 2
