from ._download import snare_cortex as snare_cortex
from ._download import tss as tss
from ._simulate import simulate as simulate
