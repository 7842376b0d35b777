"""Pando and SCENIC on the four cell lines, with the genes that are seen in 10 cells."""

import gzip

import muon
import pyfaidx
import scanpy as sc
from Bio import SeqIO

from benchmarks.workloads import CELLMIX


class _PeakGenome(pyfaidx.Fasta):
    """The sequenced peaks, served as a genome that is N elsewhere."""

    def __init__(self, sequences):
        self._contigs = {}
        for name, sequence in sequences.items():
            contig, _, interval = name.partition(":")
            self._contigs.setdefault(contig, _Contig())[tuple(map(int, interval.split("-")))] = sequence

    def keys(self):
        return self._contigs.keys()

    def __getitem__(self, contig):
        return self._contigs[contig]


class _Contig(dict):
    def __getitem__(self, bases):
        return self.get((bases.start, bases.stop), "N" * (bases.stop - bases.start))


def _log_normalized_genes(mdata):
    rna = mdata["rna"][:, mdata["rna"].X.getnnz(axis=0) >= 10].copy()
    sc.pp.normalize_total(rna, target_sum=10_000)
    sc.pp.log1p(rna)
    return rna


def with_pando(mdata):
    """Return the significant pairs of TF and region, from its own motifs and annotation."""
    import pypando

    with gzip.open(CELLMIX / "peaks.fa.gz", "rt") as lines:
        sequences = {record.id: str(record.seq) for record in SeqIO.parse(lines, "fasta")}
    rna = _log_normalized_genes(mdata)
    atac = mdata["atac"][:, list(sequences)].copy()
    muon.atac.pp.tfidf(atac)
    places = atac.var_names.str.extract(r"(.+):(\d+)-(\d+)")
    from_one = places[0] + "-" + (places[1].astype(int) + 1).astype(str) + "-" + places[2]
    original = dict(zip(from_one, atac.var_names, strict=True))
    atac.var_names = from_one

    grn = pypando.initiate_grn(rna, atac, pypando.data.ensdb_v93_hg38(), exclude_exons=False)
    grn = pypando.find_motifs(grn, genome=_PeakGenome(sequences), verbose=False)
    grn = pypando.infer_grn(grn, genes=list(rna.var_names), verbose=False)
    terms = pypando.coef(grn).query("padj < 0.05")
    return terms.assign(source=terms["tf"], region=terms["region"].map(original))


def with_scenic(mdata):
    """Return the edges of GRNBoost, which knows no regions."""
    import rustscenic

    rna = _log_normalized_genes(mdata)
    return rustscenic.grn.infer(rna, rustscenic.data.tfs("hs"), n_estimators=500, top_targets_per_tf=50, verbose=False)
