"""memelite's FIMO, the fastest other scanner that gives p-values."""

import numpy as np


def scan_with_memelite(sequences, motifs, threshold=1e-4):
    """Return the number of sites on both strands, against a uniform background.

    `sequences` are strings of one length, and `motifs` maps ids to width × 4 probabilities. The threads are numba's.
    The first call compiles, so make one before timing.
    """
    from memelite import fimo

    letters = np.frombuffer("".join(sequences).upper().encode(), dtype=np.uint8).reshape(len(sequences), 1, -1)
    onehot = (letters == np.frombuffer(b"ACGT", dtype=np.uint8)[:, None]).view(np.int8)
    pwms = {name: np.ascontiguousarray(probabilities.T) for name, probabilities in motifs.items()}
    return sum(map(len, fimo(pwms, onehot, eps=0.0, threshold=threshold)))
