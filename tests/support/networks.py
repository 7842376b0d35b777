"""Planted networks, and how well they are found."""

from functools import cache

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData

import somics as som
from support.linked import give_metaclusters


def with_true_metaclusters(mdata):
    """Make each program a metacluster, and the remaining features one more, so that no map is needed."""
    for mod, adata in mdata.mod.items():
        programs = adata.var["program"].cat
        give_metaclusters(mdata, mod, programs.codes.to_numpy() % (len(programs.categories) + 1))
    return mdata


def enrich(mdata, **options):
    truth = mdata.uns["simulation"]
    som.tl.link(mdata, truth["genes"], source_mod="atac")
    som.tl.scan_motifs(mdata, truth["genome"], truth["motifs"], mod="atac")
    som.tl.enrich_motifs(mdata, **options)
    return mdata


def pairs(edges):
    return set(zip(edges["source"], edges["target"], strict=True))


def accuracy(edges, truth):
    """Planted edges that are not returned count as never found, and tied scores as one step."""
    planted = pairs(truth)
    hits = pd.Series([pair in planted for pair in zip(edges["source"], edges["target"], strict=True)], dtype=float)
    steps = hits.groupby(-edges["score"].to_numpy()).agg(["sum", "size"])
    average = (steps["sum"] * steps["sum"].cumsum() / steps["size"].cumsum()).sum() / len(planted)
    return {"precision": hits.mean(), "recall": hits.sum() / len(planted), "ap": average}


def likeness(one, other):
    """The cosine of two motifs' departures from uniform, at their best offset and strand."""
    one, other = one.probabilities - 0.25, other.probabilities - 0.25
    overlaps = [sum(map(np.convolve, one.T, strand.T)).max() for strand in (other[::-1], other[:, ::-1])]
    return max(overlaps) / np.linalg.norm(one) / np.linalg.norm(other)


def with_real_motifs(
    library, *, seed, paired=True, max_likeness=1, n_cells=900, n_tfs=10, n_targets=45, n_decoys=60, n_genes=1600
):
    """A second simulator that shares nothing with `datasets.simulate`.

    Cell types instead of time, log-linear overdispersed counts, and sites drawn from motifs of `library`, all of which
    is scanned for. The drivers and `n_decoys` more of its factors are expressed genes; the first driver is constant.
    No expressed factor has a motif that is more like a driver's than `max_likeness`.
    """
    rng = np.random.default_rng(seed)
    by_tf = {motif.tfs[0].upper(): motif for motif in library if len(motif.tfs) == 1}
    drivers, decoys = [], []
    for chosen, wanted, min_bits in [(drivers, n_tfs, 14), (decoys, n_decoys, 0)]:
        for tf in rng.permutation(sorted(by_tf.keys() - set(drivers))):
            bits = (by_tf[tf].probabilities * np.log2(4 * by_tf[tf].probabilities + 1e-9)).sum()
            if len(chosen) < wanted and bits >= min_bits:
                own = [motif for motif in library if tf in map(str.upper, motif.tfs)]
                if max_likeness == 1 or all(likeness(m, by_tf[name]) <= max_likeness for m in own for name in drivers):
                    chosen.append(str(tf))
    names = np.array([*drivers, *decoys, *(f"G{number}" for number in range(n_genes - n_tfs - len(decoys)))])
    program = np.full(n_genes, -1)
    program[rng.choice(np.arange(n_tfs, n_genes), n_tfs * n_targets, replace=False)] = np.repeat(
        range(n_tfs), n_targets
    )
    sign = rng.choice([1, -1], n_tfs, p=[0.7, 0.3])

    gene = np.repeat(np.arange(n_genes), 4)
    region_program = np.where(rng.random(len(gene)) < 0.5, program[gene], -1)
    gc = rng.beta(20, 24, len(gene))[:, None]
    bases = np.where(rng.random((len(gene), 600)) < gc, 1, 0)
    bases = np.where(rng.random(bases.shape) < 0.5, bases, 3 - bases)
    length = rng.integers(250, 600, len(gene))
    bound = np.flatnonzero((region_program >= 0) & (rng.random(len(gene)) < 0.85))
    for region in bound:
        site = np.array([rng.choice(4, p=row) for row in by_tf[drivers[region_program[region]]].probabilities])
        start = rng.integers(length[region] - len(site))
        bases[region, start : start + len(site)] = site if rng.random() < 0.5 else 3 - site[::-1]
    regions = [f"chr1-{600 * number}-{600 * number + size}" for number, size in enumerate(length)]

    type_means = rng.normal(0, 0.8, (7, n_tfs))
    activity = [type_means[np.arange(n_cells) % 7] + rng.normal(0, 0.4, (n_cells, n_tfs)) for _ in range(2)]
    follows = np.r_[-1, 1:n_tfs, program[n_tfs:]]
    slopes = np.r_[np.ones(n_tfs), sign[program[n_tfs:]]], np.ones(len(gene))
    mods = {}
    for mod, features, codes, slope, mean in zip(
        ["rna", "atac"], [names, regions], [follows, region_program], slopes, [0.5, 0.1], strict=True
    ):
        own = activity[mod == "atac" and not paired]
        log_rate = own[:, codes] * slope * (codes >= 0) * rng.uniform(0.6, 1.2, len(codes))
        rate = mean * np.exp(log_rate + rng.normal(0, 0.7, len(codes)) + rng.normal(0, 0.35, (n_cells, 1)))
        counts = sp.csr_matrix(rng.poisson(rate * rng.gamma(5, 0.2, rate.shape)).astype(np.float32))
        cells = [f"{'cell' if paired else mod}{number}" for number in range(n_cells)]
        obs = pd.DataFrame({"time": pd.Categorical(np.arange(n_cells) % 7)}, index=cells)
        mods[mod] = AnnData(counts, obs=obs, var=pd.DataFrame(index=features))
        mods[mod].var["program"] = pd.Categorical.from_codes(codes, drivers)
    mdata = MuData(mods)
    tss = {"gene_name": names, "chrom": "chr1", "tss": 2400 * np.arange(n_genes) + 1100, "strand": "+"}
    edges = {"source": names[region_program[bound]], "target": names[gene[bound]], "sign": sign[region_program[bound]]}
    mdata.uns["simulation"] = {
        "genes": pd.DataFrame(tss),
        "genome": {"chr1": np.array(list("ACGT"), dtype="S1")[bases].tobytes().decode()},
        "motifs": library,
        "network": pd.DataFrame(edges),
    }
    return mdata


@cache
def _small(paired):
    sizes = {"n_cells": 600, "n_genes": 400, "n_regions": 1600, "n_tfs": 5, "n_decoys": 5}
    return enrich(with_true_metaclusters(som.datasets.simulate(**sizes, rna_mean=2, atac_mean=0.3, paired=paired)))


def enriched(paired=True):
    """A small simulation, ready for `tl.network`. Tf4b is expressed and shares Tf4's motif; Tf3b is silent."""
    return _small(paired).copy()
