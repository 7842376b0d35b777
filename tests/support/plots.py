"""Analysed data to draw, and ways to read a picture back."""

import warnings
from itertools import combinations

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text

import somics as som
from somics.pl._captions import SEPARATOR

SHAPES = {"rna": (6, 9), "atac": (8, 5), "met": (4, 5)}


def small_simulation(**options):
    return som.datasets.simulate(n_cells=450, n_genes=400, n_regions=1500, n_tfs=4, n_decoys=4, **options)


def analyse(mdata, trait="time"):
    truth, programs = mdata.uns["simulation"], mdata["rna"].var["program"]
    gene_sets = {f"{name} targets": list(programs.index[programs == name]) for name in programs.dropna().unique()}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # advice on maps this small
        som.tl.train(mdata, shape={mod: SHAPES[mod] for mod in mdata.mod})
        som.tl.metacluster(mdata, n_clusters=range(6, 10))
        som.tl.associate(mdata, trait)
        som.tl.link(mdata, truth["genes"])
        som.tl.scan_motifs(mdata, truth["genome"], truth["motifs"])
        som.tl.enrich_motifs(mdata)
        som.tl.enrich_gene_sets(mdata, gene_sets, groupby="metacluster", mod="rna")
        som.tl.network(mdata)
        som.tl.regulators(mdata, trait)
        if mdata.n_obs == mdata["rna"].n_obs:
            som.tl.tensor(mdata, n_comps=5)
            som.tl.tensor_select(mdata, trait)
    return mdata


def tiles(ax):
    (collection,) = (one for one in ax.collections if isinstance(one, PolyCollection))
    return collection


def tile_values(ax):
    return np.ma.filled(tiles(ax).get_array().astype(float), np.nan)


def border_segments(ax):
    return np.array(
        [segment for one in ax.collections if isinstance(one, LineCollection) for segment in one.get_segments()]
    )


def tick_names(axis):
    """The names on an axis, without the labels of metaclusters."""
    return [text.get_text().partition(SEPARATOR)[0] for text in axis.get_ticklabels()]


def marked_cells(ax):
    """The (row, column) names of the dots on a table."""
    rows, columns = tick_names(ax.yaxis), tick_names(ax.xaxis)
    return [(rows[int(y)], columns[int(x)]) for x, y in ax.collections[0].get_offsets()]


def overlapping(texts):
    """The pairs of level texts that collide once the figure is laid out."""
    texts[0].figure.draw_without_rendering()
    boxes = [(text.get_text(), Text.get_window_extent(text)) for text in texts]
    return [(one, other) for (one, box), (other, other_box) in combinations(boxes, 2) if box.overlaps(other_box)]
