"""Small motif problems, and a scan by brute force."""

import itertools

import numpy as np
import pandas as pd
from anndata import AnnData

WORDS = {"Alpha": "GATTACAGCT", "Beta": "CCATGTTGAC"}


def regions(names, **var):
    return AnnData(np.zeros((1, len(names)), dtype=np.float32), var=pd.DataFrame(var, index=list(names)))


def counts(word, n_sites=100):
    return np.array([[n_sites * (base == letter) for base in "ACGT"] for letter in word], dtype=float)


def library():
    return {name: counts(word) for name, word in WORDS.items()}


def random_dna(rng, length, gc=0.5):
    return "".join(rng.choice(list("ACGT"), length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2))


def records(rng, planted, length=100):
    """One random sequence per item, holding that word of `WORDS` unless the item is None."""
    return {
        f"chr1:{1000 * i}-{1000 * i + length}": (random_dna(rng, 20) + WORDS.get(name, "") + random_dna(rng, length))[
            :length
        ]
        for i, name in enumerate(planted)
    }


def read_fasta(path):
    entries = (entry.split("\n", 1) for entry in path.read_text().split(">")[1:])
    return {header.split()[0]: sequence.replace("\n", "") for header, sequence in entries}


def brute_force(sequences, matrix, background, threshold):
    """Score every window, taking p-values from a list of all words. Return the sites and the number of windows."""
    n_sites = matrix.sum(axis=1).mean()
    probabilities = matrix / matrix.sum(axis=1, keepdims=True)
    bits = np.log2((probabilities * n_sites + 0.1 * background) / (n_sites + 0.1) / background)
    offset = np.floor(bits.min())
    scale = np.floor(1000 / (bits.max() - offset))
    weights, width = np.floor((bits - offset) * scale + 0.5), len(matrix)
    words = np.array(list(itertools.product(range(4), repeat=width)))
    scores, chances = weights[np.arange(width), words].sum(axis=1), background[words].prod(axis=1)

    rows, n_windows = [], 0
    for name, sequence in sequences.items():
        for start in range(len(sequence) - width + 1):
            codes = ["ACGT".find(letter) for letter in sequence[start : start + width].upper()]
            if -1 in codes:
                continue
            for strand, word in (("+", codes), ("-", [3 - code for code in reversed(codes)])):
                n_windows += 1
                score = weights[np.arange(width), word].sum()
                if (pvalue := chances[scores >= score].sum()) < threshold:
                    rows.append((name, start, strand, score / scale + width * offset, pvalue))
    return pd.DataFrame(rows, columns=["region", "start", "strand", "score", "pval"]), n_windows
