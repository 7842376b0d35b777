"""The parsers that are public as they stand."""

from somics._formats.gene_sets import read_gene_sets
from somics._formats.genes import read_genes
from somics._formats.motifs import read_motifs

__all__ = ["read_gene_sets", "read_genes", "read_motifs"]
