"""Who regulates whom, and how active each regulator is in each cell."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

ROOT = "Ikzf1"
NONE = -1
SLOT = 1_000  # bp of genome for each possible region


@dataclass(frozen=True)
class Circuit:
    """The planted truth. A program is the position in `tfs` of the TF that drives it."""

    tfs: pd.DataFrame  # name, role, motif, parent, sign, direction, onset, pulse, dynamic, gene
    gene_program: np.ndarray
    gene_second_program: np.ndarray
    slots_per_gene: int
    regions: pd.DataFrame  # slot, gene, program, bound

    @property
    def drivers(self) -> pd.DataFrame:
        """The TFs that regulate something. They come first in `tfs`."""
        return self.tfs[self.tfs["role"] == "driver"]

    @property
    def regulating(self) -> pd.DataFrame:
        """The regions through which a TF acts on a gene."""
        near = self.regions[self.regions["bound"] & (self.regions["gene"] != NONE)]
        program = near["program"]
        gene = near["gene"]
        return near[(program == self.gene_program[gene]) | (program == self.gene_second_program[gene])]


def plant_circuit(
    n_genes: int, n_regions: int, n_tfs: int, n_twins: int, n_decoys: int, rng: np.random.Generator
) -> Circuit:
    """Draw a cascade of TFs, the genes that follow each, and the regions that they act through."""
    tfs = _tfs(n_tfs, n_twins, n_decoys, rng)
    tfs["gene"] = rng.choice(n_genes, len(tfs), replace=False)
    # The first TF has three times as many genes as the last.
    share = np.linspace(3, 1, n_tfs) / (2 * n_tfs) if n_tfs > 1 else np.ones(1)

    is_regulated = rng.random(n_genes) < 0.6
    program = np.where(is_regulated, rng.choice(n_tfs, n_genes, p=share), NONE)
    second = rng.choice(n_tfs, n_genes, p=share)
    has_one_tf = rng.random(n_genes) > 0.1
    second[has_one_tf | ~is_regulated | (second == program)] = NONE
    direct = rng.random(n_genes) < 0.8  # the others follow their program without a site of its TF
    planted = tfs[tfs["role"] != "decoy"]
    program[planted["gene"]] = planted["parent"]
    second[planted["gene"]] = NONE
    direct[planted["gene"]] = True

    slots_per_gene = 2 * int(np.ceil(0.7 * n_regions / n_genes)) + 1
    regions = _region_slots(n_genes, n_regions, slots_per_gene, planted["gene"].to_numpy(), rng)
    gene = regions["gene"].to_numpy()
    luck = rng.random(n_regions)
    near = gene != NONE
    # A region follows its gene's second TF, or its first, or, in 40 % of cases, none.
    follows_second = (second[gene] != NONE) & (luck < 0.25)
    follows = np.where(follows_second, second[gene], program[gene])
    follows[~near | ((luck > 0.6) & ~regions["promoter_of_tf"])] = NONE
    # Bystanders open with some program whatever their gene does, and few of those near a gene are bound.
    bystander = (follows == NONE) & (rng.random(n_regions) < np.where(near, 0.05, 0.4))
    regions["program"] = np.where(bystander, rng.choice(n_tfs, n_regions, p=share), follows)
    is_direct = (follows != NONE) & direct[gene]
    chance_bound = np.select([bystander & near, bystander, is_direct], [0.1, 0.6, 0.85], default=0)
    carries_cascade = regions.pop("promoter_of_tf") & (follows != NONE)
    regions["bound"] = (rng.random(n_regions) < chance_bound) | carries_cascade
    return Circuit(tfs, program, second, slots_per_gene, regions)


def activities(drivers: pd.DataFrame, cells: pd.DataFrame, sample_seed: int, rng: np.random.Generator) -> np.ndarray:
    """Return cells × drivers on a log scale: a course in time, a sample's offset and each cell's own fluctuation."""
    n_samples = len(cells["sample"].cat.categories)
    hours = cells["hours"].to_numpy()
    progress = hours / hours.max() + rng.normal(0, 0.07, len(cells))
    since_onset = progress[:, None] - drivers["onset"].to_numpy()
    pulse = np.exp(-((since_onset / 0.22) ** 2))
    switch = expit(since_onset / 0.08)
    course = np.where(drivers["pulse"], pulse, switch)
    fluctuation = rng.normal(0, np.where(drivers["dynamic"], 0.5, 0.8), course.shape)
    for child, parent in enumerate(drivers["parent"]):
        if parent != NONE:
            fluctuation[:, child] += 0.3 * drivers["sign"].iloc[parent] * fluctuation[:, parent]
    offsets = np.random.default_rng(sample_seed).normal(0, 0.1, (n_samples, len(drivers)))
    trend = 1.8 * drivers["direction"].to_numpy() * course
    return trend + offsets[cells["sample"].cat.codes] + fluctuation


def _tfs(n_tfs: int, n_twins: int, n_decoys: int, rng: np.random.Generator) -> pd.DataFrame:
    order = np.arange(n_tfs)
    names = [ROOT, *(f"Tf{number}" for number in order[1:])]
    dynamic = order % 4 != 3
    sign = np.where(order % 3 == 2, -1, 1)
    cascade = order[dynamic]
    parent = np.full(n_tfs, NONE)
    direction = dynamic.astype(int)
    onset = np.zeros(n_tfs)
    parent[cascade[1:]] = np.repeat(cascade, 2)[: len(cascade) - 1]  # a binary tree
    onset[cascade] = np.linspace(0.15, 0.8, len(cascade)) + rng.normal(0, 0.02, len(cascade))
    for child in cascade[1:]:
        direction[child] = direction[parent[child]] * sign[parent[child]]
    drivers = pd.DataFrame(
        {"name": names, "role": "driver", "motif": order, "parent": parent, "sign": sign, "direction": direction}
    ).assign(onset=onset, pulse=order % 3 == 1, dynamic=dynamic)

    shared = order[::-1][:n_twins]
    twin_names = [f"{names[tf]}b" for tf in shared]
    twin_roles = ["silent twin" if number % 2 else "twin" for number in range(n_twins)]
    decoy_names = [f"Decoy{number + 1}" for number in range(n_decoys)]
    decoy_motifs = n_tfs + np.arange(n_decoys)
    idle = pd.DataFrame(
        {
            "name": twin_names + decoy_names,
            "role": twin_roles + ["decoy"] * n_decoys,
            "motif": np.concatenate([shared, decoy_motifs]),
        }
    )
    idle = idle.assign(parent=NONE, sign=0, direction=0, onset=0.0, pulse=False, dynamic=False)
    return pd.concat([drivers, idle], ignore_index=True).astype({"name": str, "role": str})


def _region_slots(
    n_genes: int, n_regions: int, slots_per_gene: int, tf_genes: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Place regions around the genes, most often on the promoter, and a tenth of them far from any gene."""
    n_far = n_regions // 10
    weight = np.repeat(rng.gamma(4, size=(n_genes, 1)), slots_per_gene, axis=1)
    weight[:, slots_per_gene // 2] *= 3
    weight[tf_genes, slots_per_gene // 2] = np.inf
    # A weighted draw without replacement: the slots whose exponential clocks ring first.
    waiting_time = rng.exponential(size=weight.size) / weight.ravel()
    near = np.sort(np.argsort(waiting_time)[: n_regions - n_far])
    far = weight.size + np.arange(n_far)
    slot = np.concatenate([near, far])
    gene = np.concatenate([near // slots_per_gene, np.full(n_far, NONE)])
    tf_promoters = tf_genes * slots_per_gene + slots_per_gene // 2
    return pd.DataFrame({"slot": slot, "gene": gene, "promoter_of_tf": np.isin(slot, tf_promoters)})
