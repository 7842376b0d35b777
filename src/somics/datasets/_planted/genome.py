"""Coordinates, motifs and sequence for a planted circuit.

The genome is a row of slots that each hold at most one region. Every gene has the same number of slots, with its TSS
in the middle, so a region's gene is the one with the nearest TSS. The last contig has no genes.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from somics.datasets._planted.circuit import NONE, SLOT, Circuit

GENES_PER_CONTIG = 800
_LETTERS = np.frombuffer(b"ACGT", dtype=np.uint8)


@dataclass(frozen=True)
class PlantedGenome:
    """What a user would bring in files, and where the regions lie."""

    genes: pd.DataFrame
    regions: pd.DataFrame  # chrom, start, end, gc; indexed by name
    contigs: dict[str, str]
    motifs: dict[str, np.ndarray]


def build_genome(circuit: Circuit, rng: np.random.Generator) -> PlantedGenome:
    """Lay out genes and regions, draw their sequence, and put a site into each bound region."""
    n_genes = len(circuit.gene_program)
    slots_per_gene = circuit.slots_per_gene
    slot = circuit.regions["slot"].to_numpy()
    program = circuit.regions["program"].to_numpy()
    n_contigs = max(2, math.ceil(n_genes / GENES_PER_CONTIG))
    bounds = np.linspace(0, n_genes, n_contigs + 1).astype(int) * slots_per_gene
    if slot[-1] >= bounds[-1]:  # the regions that are far from any gene
        bounds = np.append(bounds, slot[-1] + 1)
    bounds = np.unique(bounds)
    names = np.array([f"chr{number}" for number in range(1, len(bounds))])

    def locate(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contig = np.searchsorted(bounds, position // SLOT, side="right") - 1
        return names[contig], position - bounds[contig] * SLOT

    # GC content differs between promoters and the rest, and between programs, so GC-rich motifs look enriched.
    gc = rng.normal(0.43, 0.06, bounds[-1])
    gc[slots_per_gene // 2 : n_genes * slots_per_gene : slots_per_gene] += 0.15
    gc[slot] += np.where(program == NONE, 0, rng.normal(0, 0.04, len(circuit.drivers))[program])
    gc = gc.clip(0.2, 0.8)
    sequence = np.concatenate([_random_bases(part, rng) for part in np.split(gc, bounds[1:-1])])

    length = rng.lognormal(np.log(470), 0.35, len(slot)).clip(200, SLOT - 20).astype(int)
    start = slot * SLOT + rng.integers(0, SLOT - length)
    matrices = [_random_motif(rng) for _ in range(circuit.tfs["motif"].max() + 1)]
    for driver in range(len(circuit.drivers)):
        bound = circuit.regions["bound"].to_numpy() & (program == driver)
        _plant_sites(sequence, start[bound], length[bound], matrices[driver], rng)

    chrom, start = locate(start)
    end = start + length
    regions = pd.DataFrame({"chrom": chrom, "start": start, "end": end, "gc": gc[slot]})
    regions.index = pd.Index([f"{c}-{s}-{e}" for c, s, e in zip(chrom, start, end, strict=True)])
    half = slots_per_gene * SLOT // 2
    parts = np.split(sequence, bounds[1:-1] * SLOT)
    gene_contig, tss = locate((2 * np.arange(n_genes) + 1) * half)
    genes = _genes(circuit.tfs, gene_contig, tss, half, rng)
    contigs = {str(name): _LETTERS[part].tobytes().decode() for name, part in zip(names, parts, strict=True)}
    motifs = {tf: matrices[motif].copy() for tf, motif in zip(circuit.tfs["name"], circuit.tfs["motif"], strict=True)}
    return PlantedGenome(genes=genes, regions=regions, contigs=contigs, motifs=motifs)


def _genes(
    tfs: pd.DataFrame, chrom: np.ndarray, tss: np.ndarray, max_length: int, rng: np.random.Generator
) -> pd.DataFrame:
    names = np.array([f"Gene{number + 1}" for number in range(len(tss))], dtype=object)
    names[tfs["gene"]] = tfs["name"]
    forward = rng.random(len(tss)) < 0.5
    length = rng.integers(max_length // 4, max_length, len(tss))
    return pd.DataFrame(
        {
            "gene_id": [f"SIMG{number + 1:08}" for number in range(len(tss))],
            "gene_name": names,
            "chrom": chrom,
            "start": np.where(forward, tss, tss + 1 - length),
            "end": np.where(forward, tss + length, tss + 1),
            "strand": np.where(forward, "+", "-"),
            "tss": tss,
        }
    )


def _random_bases(gc: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the codes 0-3 (ACGT) of consecutive slots."""
    draw = rng.integers(256, size=(len(gc), SLOT), dtype=np.uint8)
    # Seven bits of each draw choose between GC and AT, and the last one between the two bases.
    strong = (draw >> 1) < (128 * gc).astype(np.uint8)[:, None]
    return np.where(strong, 1 + (draw & 1), 3 * (draw & 1)).ravel()


def _random_motif(rng: np.random.Generator) -> np.ndarray:
    """Return counts of 100 sites: a conserved core between looser flanks."""
    width = rng.integers(11, 16)
    conservation = rng.beta(14, 1, width)
    conservation[[0, -1]] = rng.uniform(0.2, 0.6, 2)
    gc = rng.uniform(0.3, 0.75)
    base_frequencies = np.array([1 - gc, gc, gc, 1 - gc]) / 2
    consensus = np.eye(4)[rng.choice(4, width, p=base_frequencies)]
    others = rng.dirichlet([1] * 4, width)
    frequencies = conservation[:, None] * consensus + (1 - conservation[:, None]) * others
    return rng.multinomial(100, frequencies).astype(float)


def _plant_sites(
    sequence: np.ndarray, start: np.ndarray, length: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw each site from the motif, so that some are too weak for a scan to find."""
    width = len(counts)
    cumulative = counts.cumsum(axis=1)[:, :3] / counts.sum(axis=1, keepdims=True)
    sites = (rng.random((len(start), width, 1)) >= cumulative).sum(axis=2)
    reverse = rng.random(len(start)) < 0.5
    sites[reverse] = 3 - sites[reverse, ::-1]  # the reverse complement
    site_start = start + rng.integers(0, length - width)
    sequence[site_start[:, None] + np.arange(width)] = sites
