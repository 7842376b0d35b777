"""Small objects whose metaclusters are given rather than trained, so that answers can be worked out by hand."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._resolve.arguments import modalities
from somics._store.results import Draft, store


def features(names, n_cells=12, seed=0, **columns):
    values = np.random.default_rng(seed).poisson(1, (n_cells, len(names))).astype(np.float32)
    cells = pd.DataFrame(index=[f"cell{number}" for number in range(n_cells)])
    return AnnData(values, obs=cells, var=pd.DataFrame(columns, index=list(names)))


def give_metaclusters(data, mod, codes=None, noise=()):
    """Store a map with one unit for each metacluster; -1 keeps a feature off it."""
    adata = modalities(data)[mod]
    codes = np.zeros(adata.n_vars, dtype=int) if codes is None else np.asarray(codes)
    units = np.arange(codes.max() + 1)
    placed = pd.DataFrame({"id": np.arange(adata.n_vars), "unit": codes}, index=adata.var_names)
    params = {"shape": (1, len(units)), "topology": "plane", "layer": None}
    trained = Draft(step="train", key="som", holder=mod, params=params, varm={"som": placed})
    table = pd.DataFrame(
        {"metacluster": [f"{mod}_{unit}".lstrip("_") for unit in units], "noise": np.isin(units, noise)}
    )
    content = {"table": table, "unit_metacluster": units}
    store(
        data,
        [trained, Draft(step="metacluster", key="som", holder=mod, params={}, content=content, built_on=[trained])],
    )
    return data


def clustered(codes=None, **mods):
    mdata = MuData({mod: adata if isinstance(adata, AnnData) else features(adata) for mod, adata in mods.items()})
    for mod in mods:
        give_metaclusters(mdata, mod, (codes or {}).get(mod))
    return mdata


def tss_table(*rows):
    return pd.DataFrame(rows, columns=["gene_name", "chrom", "tss", "strand"])


GENES = tss_table(("A", "1", 10_000, "+"), ("B", "1", 50_000, "-"), ("C", "1", 90_000, "+"), ("D", "2", 10_000, "+"))
REGIONS = ["chr1:9000-9200", "chr1:12000-12200", "chr1:51000-51200", "chr1:89000-89200", "chr2:10-30", "chr3:10-30"]


def small():
    """With `GENES`: regions 0 and 1 go to A, 2 to B and 4 to D; 3 goes to C, which is off the map."""
    return clustered({"atac": [0, 1, 0, 0, 0, 1], "rna": [0, 1, -1, 0]}, rna="ABCD", atac=REGIONS)
