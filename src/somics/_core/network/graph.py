"""Views of a table of edges."""

import numpy as np
import pandas as pd


def steps_from(roots: np.ndarray, tf: np.ndarray, gene: np.ndarray, max_steps: int | None) -> np.ndarray:
    """Return for each edge the fewest steps from a root to its far end, or 0 if it is out of reach."""
    steps = np.zeros(len(tf), dtype=int)
    frontier = roots
    step = 0
    while len(frontier) and step != max_steps:
        step += 1
        reached = (steps == 0) & np.isin(tf, frontier)
        steps[reached] = step
        frontier = np.unique(gene[reached])
    return steps


def merge_regions(edges: pd.DataFrame, ends: list[str]) -> pd.DataFrame:
    """Keep the first row of each pair of `ends`, with `n_cres` and the chance that any of its rows is real."""
    pairs = edges.assign(doubt=1 - edges["score"]).groupby(ends, sort=False)["doubt"]
    merged = edges.drop_duplicates(ends)
    return merged.assign(score=1 - pairs.prod().to_numpy(), n_cres=pairs.size().to_numpy())


def signed_scores(edges: pd.DataFrame) -> pd.Series:
    """Return the scores, negative where a gene falls. An edge without a sign counts as activating."""
    return edges["score"].where(edges["sign"] >= 0, -edges["score"])
