from ._analysed import analysed as analysed
from ._download import snare_cortex as snare_cortex
from ._download import tss as tss
from ._references import annotation as annotation
from ._references import gene_sets as gene_sets
from ._references import genome as genome
from ._simulate import simulate as simulate
