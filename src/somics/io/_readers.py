"""The parsers that are public as they stand, and what `read_motifs` returns."""

from somics._core.motifs.motif import Motif
from somics._formats.gene_sets import read_gene_sets
from somics._formats.genes import read_genes
from somics._formats.motifs import read_motifs

__all__ = ["Motif", "read_gene_sets", "read_genes", "read_motifs"]
