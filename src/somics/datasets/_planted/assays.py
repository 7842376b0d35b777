"""Sparse measurements of a planted circuit.

A feature's rate in a cell is a non-negative mix of profiles, each with a mean of 1. Reads are drawn profile by
profile, so the work grows with the number of reads, not with cells × features.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit

from somics._core.parallel import slices
from somics.datasets._planted.circuit import NONE, ROOT, Circuit

CELLS_PER_BLOCK = 500
_BURST = 0.2  # the extra transcripts that each one brings


def rna_counts(circuit: Circuit, activity: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> sp.csr_matrix:
    """Draw transcripts, in bursts. A driver's mRNA follows its activity, except the root's."""
    tfs = circuit.tfs
    drivers = circuit.drivers
    level = rng.lognormal(0, 1.1, len(circuit.gene_program))
    tf_level = rng.lognormal(0.2, 0.5, len(tfs))
    level[tfs["gene"]] = np.where(tfs["role"] == "silent twin", 0, tf_level)
    program = circuit.gene_program.copy()
    own_program = len(drivers) + np.arange(len(drivers))
    program[drivers["gene"]] = np.where(drivers["name"] == ROOT, NONE, own_program)

    second_share = np.where(circuit.gene_second_program == NONE, 0, 0.4)
    profiles = _profiles(np.hstack([activity * drivers["sign"].to_numpy(), activity]))
    loadings = _loadings(program, level * (1 - second_share), profiles.shape[1], rng)
    loadings += _loadings(circuit.gene_second_program, level * second_share, profiles.shape[1], rng)
    counts = _reads(profiles, loadings, depth / (1 + _BURST), rng)
    counts.data += rng.poisson(_BURST * counts.data)
    return counts


def atac_counts(
    circuit: Circuit, regions: pd.DataFrame, activity: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> sp.csr_matrix:
    """Draw fragments, more of them in long and GC-rich regions. A TF opens the regions that it binds."""
    length = (regions["end"] - regions["start"]).to_numpy()
    level = length * rng.lognormal(4 * regions["gc"].to_numpy(), 0.6)
    profiles = _profiles(activity)
    loadings = _loadings(circuit.regions["program"].to_numpy(), level, profiles.shape[1], rng)
    return _reads(profiles, loadings, depth, rng)


def methylation_calls(
    circuit: Circuit, activity: np.ndarray, coverage: np.ndarray, rng: np.random.Generator
) -> sp.csr_matrix:
    """Call one CpG of each region as +1 or -1 where a read covers it. Methylation falls as a region opens."""
    program = circuit.regions["program"].to_numpy()
    flat_profile = np.ones((len(activity), 1))
    site_coverage = rng.gamma(5, size=(1, len(program)))
    calls = _reads(flat_profile, site_coverage, coverage * len(program), rng)
    opening = activity - activity.mean(axis=0)
    baseline = rng.normal(0.5, np.where(program == NONE, 2, 0.7))
    slope = np.where(program == NONE, 0, rng.uniform(1, 2.5, len(program)))
    for block in slices(len(activity), CELLS_PER_BLOCK):
        observed = calls[block].tocoo()
        site = observed.col
        openness = opening[block][observed.row, program[site]]
        rate = expit(baseline[site] - slope[site] * openness)
        entries = slice(calls.indptr[block.start], calls.indptr[block.stop])
        calls.data[entries] = np.where(rng.random(len(site)) < rate, 1, -1)
    return calls


def _profiles(log_activity: np.ndarray) -> np.ndarray:
    """Return cells × profiles. The last is flat, so it is the one that `NONE` points to."""
    profiles = np.exp(log_activity)
    return np.column_stack([profiles / profiles.mean(axis=0), np.ones(len(profiles))])


def _loadings(program: np.ndarray, level: np.ndarray, n_profiles: int, rng: np.random.Generator) -> np.ndarray:
    """Split each feature's level between its program, to a varying degree, and the flat profile."""
    regulated = rng.uniform(0.4, 1, len(program))
    loadings = np.zeros((n_profiles, len(program)))
    loadings[program, np.arange(len(program))] = level * regulated
    loadings[NONE] += level * (1 - regulated)
    return loadings


def _reads(profiles: np.ndarray, loadings: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> sp.csr_matrix:
    """Draw Poisson counts with rates proportional to `profiles @ loadings`, and `depth` expected in each cell."""
    totals = loadings.sum(axis=1)
    expected = profiles * totals
    n_reads = rng.poisson(expected * (depth / expected.sum(axis=1))[:, None])
    all_features = np.arange(loadings.shape[1], dtype=np.int32)
    blocks = []
    for block in slices(len(depth), CELLS_PER_BLOCK):
        all_cells = np.arange(block.stop - block.start, dtype=np.int32)
        cells = []
        features = []
        for profile in np.flatnonzero(totals):
            per_cell = n_reads[block, profile]
            cells.append(rng.permutation(np.repeat(all_cells, per_cell)))
            per_feature = rng.multinomial(per_cell.sum(), loadings[profile] / totals[profile])
            features.append(np.repeat(all_features, per_feature))
        index = np.concatenate(cells), np.concatenate(features)
        ones = np.ones(len(index[0]), dtype=np.float32)
        blocks.append(sp.csc_matrix((ones, index), shape=(len(all_cells), len(all_features))).tocsr())
    return sp.vstack(blocks, format="csr")
