"""The files of a large multiome study: real sequence, motifs and gene names, with counts of planted programs.

Each of the first programs holds a TF and the regions with its strongest sites, so there are regulators to find.
"""

import anndata as ad
import h5py
import mudata as md
import numpy as np
import pandas as pd
import pyfaidx
import scipy.sparse as sp

import somics as som
from benchmarks.workloads import GENOME, JASPAR, SHARED

N_PROGRAMS, N_TYPES, N_MOTIFS = 30, 12, 2_000
PLANTED_TFS = ["GATA1", "SPI1", "CEBPA", "HNF4A", "TEAD1", "EBF1", "NR3C1", "SOX2", "MEF2C", "RUNX3", "FOXA1", "TP63"]
_WIDTH = 500
_CELLS_AT_A_TIME = 10_000
_TRANSCRIPTS, _EXONS = 4, 11  # 2.8 million lines in all, about as in GENCODE
_LIBRARIES = [
    JASPAR,
    SHARED / "data/motifs/HOCOMOCOv11_core_HUMAN_mono_meme_format.meme",
    SHARED / "data/motifs/HOCOMOCOv11_full_MOUSE.transfac",
    SHARED / "data/motifs/Homer_motifs.homer",
]


def write_study(folder, n_cells, n_genes, n_regions, genes_per_cell, regions_per_cell):
    """Write `study.h5mu`, `genes.gtf` and `motifs.meme`. The genome is `GENOME`."""
    rng = np.random.default_rng(0)
    regions = _regions(n_regions, rng)
    genes = _genes(n_genes, regions, rng)
    _write_gtf(genes, folder / "genes.gtf")
    _write_motifs(folder / "motifs.meme")

    measured = genes.head(n_genes)
    rna = pd.DataFrame({"gene_ids": measured["gene_id"].to_numpy()}, measured["gene_name"].to_numpy())
    rna["program"] = np.arange(n_genes) % N_PROGRAMS  # the planted TFs come first
    atac = pd.DataFrame(index=regions.apply(lambda region: "{}:{}-{}".format(*region), axis=1).to_numpy())
    atac["program"] = _region_programs(atac, rng)

    cell_type = rng.integers(N_TYPES, size=n_cells)
    by_type = rng.normal(0, 0.5, (N_TYPES, N_PROGRAMS)) + 1.5 * np.eye(N_TYPES, N_PROGRAMS)
    activity = np.exp(by_type[cell_type] + rng.normal(0, 0.4, (n_cells, N_PROGRAMS)))
    names = pd.Categorical.from_codes(cell_type, [f"{tf} cells" for tf in PLANTED_TFS])
    cells = pd.DataFrame({"cell_type": names}, index=np.arange(n_cells).astype(str))
    modalities = {"rna": ad.AnnData(obs=cells, var=rna), "atac": ad.AnnData(obs=cells, var=atac)}
    md.MuData(modalities).write(folder / "study.h5mu")
    with h5py.File(folder / "study.h5mu", "a") as file:
        _write_counts(file["mod/rna"], activity, rna["program"].to_numpy(), genes_per_cell, rng)
        _write_counts(file["mod/atac"], activity, atac["program"].to_numpy(), regions_per_cell, rng)


def _write_gtf(genes, path):
    """Write each gene with its transcripts and exons, and with attributes as long as GENCODE's."""
    with path.open("w") as file:
        for gene in genes.itertuples():
            place = f"{gene.start}\t{gene.end}\t.\t{gene.strand}\t.\t"
            names = f'gene_id "{gene.gene_id}"; gene_type "protein_coding"; gene_name "{gene.gene_name}"; level 2;'
            file.write(f"{gene.chrom}\tplanted\tgene\t{place}{names}\n")
            for number in range(_TRANSCRIPTS):
                more = f' transcript_id "{gene.gene_id}.{number}"; transcript_name "{gene.gene_name}-20{number}";'
                more += ' transcript_type "protein_coding"; transcript_support_level "1"; tag "basic"; tag "CCDS";'
                file.write(f"{gene.chrom}\tplanted\ttranscript\t{place}{names}{more}\n")
                for exon in range(_EXONS):
                    file.write(f"{gene.chrom}\tplanted\texon\t{place}{names}{more} exon_number {exon + 1};\n")


def _regions(n_regions, rng):
    """Return regions without an N. There is too little sequence for them not to overlap."""
    genome = pyfaidx.Fasta(GENOME, build_index=False, rebuild=False)
    tiles = []
    for contig in genome.keys():  # noqa: SIM118  # pyfaidx iterates values
        letters = str(genome[contig][:])
        starts = range(0, len(letters) - _WIDTH, _WIDTH * 4 // 5)
        tiles += [(contig, start, start + _WIDTH) for start in starts if "N" not in letters[start : start + _WIDTH]]
    tiles = pd.DataFrame(tiles, columns=["chrom", "start", "end"])
    return tiles.iloc[np.sort(rng.choice(len(tiles), n_regions, replace=False))]


def _genes(n_measured, regions, rng):
    """Return all human genes. The first are the measured ones, which are moved to where the regions are."""
    genes = pd.read_csv(SHARED / "data/annotation/ensembl_genes.GRCh37.tsv.gz", sep="\t", dtype={"chrom": str})
    genes = genes.drop_duplicates("gene_name").sample(frac=1, random_state=0)
    coding = pd.read_csv(SHARED / "data/annotation/GREATv4.genes.hg19.tsv.gz", sep="\t", header=None)[4]
    priority = genes["gene_name"].isin(coding).astype(int) + genes["gene_name"].isin(PLANTED_TFS)
    genes = genes.loc[priority.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)
    genes.loc[: len(PLANTED_TFS) - 1, "gene_name"] = PLANTED_TFS
    promoters = regions.iloc[rng.choice(len(regions), n_measured, replace=False)]
    places = promoters.assign(start=promoters["start"] + 250, end=promoters["start"] + 750)
    for column in places:
        genes.loc[: n_measured - 1, column] = places[column].to_numpy()
    return genes


def _write_motifs(path):
    motifs = [motif for library in _LIBRARIES for motif in som.io.read_motifs(library)][:N_MOTIFS]
    with path.open("w") as file:
        file.write("MEME version 4\n\nALPHABET= ACGT\n\n")
        for number, motif in enumerate(motifs):
            file.write(f"MOTIF M{number} {'::'.join(motif.tfs) or motif.name}\n")
            file.write(f"letter-probability matrix: alength= 4 w= {motif.width} nsites= {motif.n_sites:.0f}\n")
            np.savetxt(file, motif.probabilities, fmt="%.6f")


def _region_programs(var, rng):
    motifs = {motif.name.upper(): motif for motif in som.io.read_motifs(JASPAR)}
    regions = ad.AnnData(var=var.copy())
    som.tl.scan_motifs(regions, GENOME, [motifs[tf] for tf in PLANTED_TFS])
    best = regions.varm["motifs"].toarray()
    program = rng.integers(N_PROGRAMS, size=len(var))
    for tf, strength in enumerate(best.T):
        program[np.argsort(-strength)[: len(var) // 100]] = tf
    return program


def _write_counts(group, activity, program, counts_per_cell, rng):
    """Each cell shares its counts among the programs, and each program among its features."""
    level = rng.lognormal(0, 1, len(program))
    members = [np.flatnonzero(program == one) for one in range(N_PROGRAMS)]
    urns = np.array([rng.choice(one, 2**17, p=level[one] / level[one].sum()) for one in members], dtype=np.int32)
    for first in range(0, len(activity), _CELLS_AT_A_TIME):
        shares = activity[first : first + _CELLS_AT_A_TIME]
        depth = counts_per_cell * rng.lognormal(-0.08, 0.4, (len(shares), 1))
        counts = rng.poisson(depth * shares / shares.sum(axis=1, keepdims=True))
        programs = np.repeat(np.tile(np.arange(N_PROGRAMS, dtype=np.int32), len(shares)), counts.ravel())
        features = urns[programs, rng.integers(urns.shape[1], size=len(programs), dtype=np.int32)]
        indptr = np.concatenate([[0], counts.sum(axis=1).cumsum()])
        for reads in np.split(features, indptr[1:-1]):
            reads.sort()
        block = sp.csr_matrix((np.ones(len(features), np.float32), features, indptr), (len(shares), len(program)))
        block.sum_duplicates()
        if first:
            ad.io.sparse_dataset(group["X"]).append(block)
        else:
            ad.io.write_elem(group, "X", block, dataset_kwargs={"chunks": (2**18,), "indptr_dtype": np.int64})
