from ._methylation import read_methylation as read_methylation
from ._network import write_network as write_network
from ._readers import read_gene_sets as read_gene_sets
from ._readers import read_genes as read_genes
from ._readers import read_motifs as read_motifs
from ._regions import write_regions as write_regions
from ._report import write_report as write_report
from ._somatic import read_somatic as read_somatic
