from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._resolve.arguments import Seed
from somics.datasets._planted.assays import atac_counts, methylation_calls, rna_counts
from somics.datasets._planted.circuit import Circuit, activities, plant_circuit
from somics.datasets._planted.files import write_inputs
from somics.datasets._planted.genome import PlantedGenome, build_genome

HOURS_PER_STEP = 4
METHYLATION_COVERAGE = 0.07


def simulate(
    *,
    n_cells: int = 1_200,
    n_genes: int = 1_000,
    n_regions: int = 4_000,
    n_tfs: int = 8,
    n_twins: int = 2,
    n_decoys: int = 20,
    n_times: int = 6,
    n_replicates: int = 3,
    rna_mean: float = 0.4,
    atac_mean: float = 0.08,
    paired: bool = True,
    methylation: bool = False,
    directory: str | PathLike[str] | None = None,
    rng: Seed = 0,
) -> MuData:
    """Simulate RNA and ATAC counts over a time course, with a planted TF → region → gene network.

    Each driver TF moves one program of genes and regions. ``"Ikzf1"`` is switched on as a protein while its mRNA
    stays constant, and starts a cascade of activators and repressors; every fourth driver varies between cells but
    not with time. As in real data, some genes follow a program without being targets, some have two regulators, some
    bound regions regulate nothing, some sites are too weak to be found, and programs differ in GC content.

    Parameters
    ----------
    n_cells
        Cells in each modality.
    n_genes, n_regions
        Features of ``"rna"`` and ``"atac"``. Regions are about 500 bp long.
    n_tfs
        Drivers.
    n_twins
        TFs that regulate nothing but share a driver's motif. Every second one is not expressed.
    n_decoys
        Expressed TFs whose motifs occur only by chance. Many follow a program.
    n_times, n_replicates
        Time points, and samples at each.
    rna_mean, atac_mean
        About the mean count of a feature in a cell.
    paired
        Whether the modalities measure the same cells. If not, they share only the samples.
    methylation
        Add ``"met"``: one CpG per region, +1 methylated, -1 unmethylated, and 0 for the over 90 % unobserved.
    directory
        Also write ``genes.gtf``, ``genome.fa`` and ``motifs.meme`` there.
    rng
        Seed.

    Returns
    -------
    Sparse raw counts, with:

    ``obs["time"]``, ``obs["hours"]``, ``obs["sample"]``
        The time point as an ordered category and as a number, and the replicate; also in each modality.
    modality ``var["program"]``
        The driver that regulates the feature, or missing.
    ``uns["simulation"]["genes"]``
        ``gene_id``, ``gene_name``, ``chrom``, ``start``, ``end``, ``strand``, ``tss``, for :func:`somics.tl.link`.
    ``uns["simulation"]["genome"]``, ``["motifs"]``
        Sequences by contig and width × 4 counts by TF, for :func:`somics.tl.scan_motifs`.
    ``uns["simulation"]["network"]``
        The planted edges: ``source``, ``cre``, ``target``, ``sign``.
    ``uns["simulation"]["tfs"]``
        ``name``, ``role`` (driver, twin, silent twin or decoy), ``sign``, and ``dynamic`` (changes with time).

    Examples
    --------
    >>> import somics as som
    >>> mdata = som.datasets.simulate(paired=False)
    >>> som.tl.scan_motifs(mdata, mdata.uns["simulation"]["genome"], mdata.uns["simulation"]["motifs"])
    """
    _check_at_least(n_tfs=(n_tfs, max(1, n_twins)), n_twins=(n_twins, 0), n_decoys=(n_decoys, 0))
    _check_at_least(n_times=(n_times, 2), n_replicates=(n_replicates, 1), n_cells=(n_cells, n_times * n_replicates))
    _check_at_least(n_genes=(n_genes, n_tfs + n_twins + n_decoys), n_regions=(n_regions, 2 * (n_tfs + n_twins)))
    _check_at_least(rna_mean=(rna_mean, 0), atac_mean=(atac_mean, 0))
    # A stream for each part, so that the truth is the same whatever is measured.
    truth_rng, cell_rng, *assay_rngs = np.random.default_rng(rng).spawn(5)
    circuit = plant_circuit(n_genes, n_regions, n_tfs, n_twins, n_decoys, truth_rng)
    genome = build_genome(circuit, truth_rng)
    design = _cells(n_cells, n_times, n_replicates)
    sample_seed = int(truth_rng.integers(2**63))
    shared_activity = activities(circuit.drivers, design, sample_seed, cell_rng)

    mods = {}
    for mod, assay_rng in zip(["rna", "atac", "met"] if methylation else ["rna", "atac"], assay_rngs, strict=False):
        activity = shared_activity if paired else activities(circuit.drivers, design, sample_seed, assay_rng)
        depth = _relative_depth(design["sample"], assay_rng)
        if mod == "rna":
            matrix = rna_counts(circuit, activity, depth * rna_mean * n_genes, assay_rng)
        elif mod == "atac":
            matrix = atac_counts(circuit, genome.regions, activity, depth * atac_mean * n_regions, assay_rng)
        else:
            matrix = methylation_calls(circuit, activity, depth * METHYLATION_COVERAGE, assay_rng)
        names = [f"{'cell' if paired else mod}{number + 1}" for number in range(n_cells)]
        mods[mod] = AnnData(matrix, obs=design.set_axis(names), var=_features(mod, circuit, genome))

    mdata = MuData(mods)
    cells = mods["rna"].obs if paired else pd.concat([adata.obs for adata in mods.values()])
    for column in design:
        mdata.obs[column] = cells[column]
    mdata.uns["simulation"] = {
        "genes": genome.genes,
        "genome": genome.contigs,
        "motifs": genome.motifs,
        "network": _edges(circuit, genome),
        "tfs": circuit.tfs[["name", "role", "sign", "dynamic"]],
    }
    if directory is not None:
        write_inputs(genome, Path(directory).expanduser())
    return mdata


def _check_at_least(**arguments: tuple[float, float]) -> None:
    for name, (value, least) in arguments.items():
        if value < least:
            raise ValueError(f"{name} must be at least {least} with these arguments, not {value}.")


def _cells(n_cells: int, n_times: int, n_replicates: int) -> pd.DataFrame:
    sample = np.arange(n_cells) % (n_times * n_replicates)
    times = [f"{step * HOURS_PER_STEP}h" for step in range(n_times)]
    samples = [f"{time}_rep{replicate + 1}" for time in times for replicate in range(n_replicates)]
    time_point = sample // n_replicates
    return pd.DataFrame(
        {
            "time": pd.Categorical.from_codes(time_point, pd.Index(times), ordered=True),
            "hours": time_point * HOURS_PER_STEP,
            "sample": pd.Categorical.from_codes(sample, pd.Index(samples)),
        }
    )


def _relative_depth(sample: pd.Series, rng: np.random.Generator) -> np.ndarray:
    log_depth_of_sample = rng.normal(0, 0.15, len(sample.cat.categories))
    depth = rng.lognormal(log_depth_of_sample[sample.cat.codes], 0.45)
    return depth / depth.mean()


def _features(mod: str, circuit: Circuit, genome: PlantedGenome) -> pd.DataFrame:
    drivers = pd.Index(circuit.drivers["name"].to_numpy())
    regions = genome.regions
    if mod == "rna":
        program = pd.Categorical.from_codes(circuit.gene_program, drivers)
        columns = {"gene_ids": genome.genes["gene_id"].to_numpy(), "program": program}
        return pd.DataFrame(columns, index=genome.genes["gene_name"].to_numpy())
    middles = (regions["start"] + regions["end"]) // 2
    sites = regions["chrom"] + "_" + middles.astype(str)
    program = pd.Categorical.from_codes(circuit.regions["program"], drivers)
    return pd.DataFrame({"program": program}, index=regions.index if mod == "atac" else sites.to_numpy())


def _edges(circuit: Circuit, genome: PlantedGenome) -> pd.DataFrame:
    regions = circuit.regulating
    sources = circuit.tfs.iloc[regions["program"]]
    return pd.DataFrame(
        {
            "source": sources["name"].to_numpy(),
            "cre": genome.regions.index[regions.index],
            "target": genome.genes["gene_name"].to_numpy()[regions["gene"]],
            "sign": sources["sign"].to_numpy(),
        }
    )
