"""Make cortex.png: SNARE-seq of the mouse cortex (Chen, Lake and Zhang 2019; GEO GSE126074)."""

from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import somics as som

CELL_TYPES = ["L6", "Pvalb", "Astro", "Oligo"]
MARKERS = ["Foxp2", "Gad1", "Slc1a3", "Plp1"]

mdata = som.datasets.snare_cortex()
som.tl.train(mdata)
som.tl.metacluster(mdata)

figure, axes = plt.subplots(2, 5, figsize=(14, 4.4), layout="compressed")
som.pl.map(mdata, "cell_type", groups=CELL_TYPES, zscore=True, mark=MARKERS, ax=axes[:, 1:], show=False)
som.pl.map(mdata, "metacluster", ax=axes[:, 0], show=False)
path = Path(__file__).with_suffix(".png")
figure.savefig(path, dpi=140, bbox_inches="tight")
Image.open(path).convert("RGB").quantize(256, kmeans=1).save(path, optimize=True)
