"""The inputs. Planted matrices and public data come from the folder `shared` beside the checkout."""

import runpy
from pathlib import Path

import anndata as ad
import mudata as md
import scanpy as sc

import somics as som

SHARED = Path(__file__).resolve().parents[2] / "shared"
JASPAR = SHARED / "data/motifs/JASPAR2024_CORE_vertebrates.jaspar"
GENOME = SHARED / "data/genome_hg19/GRCh37_chr20_chrXpart.fa.gz"
CELLMIX = SHARED / "data/snare_cellmix"
# name: the arguments of `planted`, the shape of the map, and the peers' epochs
PLANTED = {
    "paper RNA": ((11_702, 127, 30, 0.6), (40, 60), 20),
    "paper ATAC": ((20_103, 227, 20, 0.06), (20, 30), 20),
    "droplet": ((15_000, 3_000, 30, 0.06), (40, 60), 10),
    "multiome": ((100_000, 10_000, 30, 0.02), (40, 60), 10),
}
MAPS = {name: recipe[1:] for name, recipe in PLANTED.items()} | {"cortex RNA": ((20, 30), 10)}


def matrix(name, scratch):
    """Return a log-normalised workload of `MAPS`."""
    if name == "cortex RNA":
        return log_normalized(cortex())["rna"]
    path = scratch / f"{name}.h5ad"
    if not path.exists():
        runpy.run_path(SHARED / "planted.py")["planted"](*PLANTED[name][0]).write(path)
    return ad.read_h5ad(path)


def cortex():
    return md.read_h5mu(SHARED / "data/snare_cortex/snare_cortex_mm10.h5mu")


def log_normalized(mdata):
    for adata in mdata.mod.values():
        sc.pp.normalize_total(adata)
        sc.pp.log1p(adata)
    return mdata


def simulated(n_cells, n_genes, n_regions, n_motifs=879, **options):
    """Return a simulation, and its motifs with as many of JASPAR's as make up the number."""
    mdata = som.datasets.simulate(n_cells=n_cells, n_genes=n_genes, n_regions=n_regions, rng=101, **options)
    planted = som.io.read_motifs(mdata.uns["simulation"]["motifs"])
    return mdata, [*planted, *som.io.read_motifs(JASPAR)][:n_motifs]


def cellmix():
    """Return the raw counts of four human cell lines."""
    return md.read_h5mu(CELLMIX / "snare_cellmix_hg38.h5mu")
