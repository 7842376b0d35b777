"""Analysed data for the report's tests, and a plain reader of what a report carries."""

import base64
import gzip
import json
import re
import warnings

import numpy as np
import pandas as pd
from mudata import MuData

import somics as som

MARKUP = "</script><img src=x onerror=alert(1)>"
HOSTILE = [MARKUP, "__proto__", "=1+1", "@\"a\", 'b'", "constructor", "é $title ${x} &amp; <!--"]


def small(**options):
    return som.datasets.simulate(n_cells=360, n_genes=300, n_regions=1_200, n_tfs=4, n_decoys=4, **options)


def analyse(mdata, *, truth=None, trait="time", genes="rna", regions="atac"):
    """Run every step."""
    truth = truth or mdata.uns["simulation"]
    programs = mdata[genes].var.groupby("program", observed=True).groups
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # advice on such small maps
        som.tl.train(mdata, shape=dict.fromkeys(mdata.mod, (6, 10)) | {regions: (8, 12)})
        som.tl.metacluster(mdata, n_clusters=6)
        som.tl.stability(mdata, n_runs=1)
        som.tl.associate(mdata, trait)
        som.tl.link(mdata, truth["genes"])
        som.tl.scan_motifs(mdata, truth["genome"], truth["motifs"], mod=regions)
        som.tl.enrich_motifs(mdata)
        som.tl.enrich_gene_sets(mdata, {f"{tf} targets": list(members) for tf, members in programs.items()})
        som.tl.enrich_regions(mdata, {"bound": peaks(truth["network"]["cre"][:80])}, mod=regions)
        som.tl.network(mdata, motif_to_tf={name: name for name in truth["motifs"]})
        som.tl.regulators(mdata, trait, mod=regions)
        som.tl.validate_network(mdata, known=truth["network"])
        if mdata.n_obs == mdata[genes].n_obs:
            som.tl.tensor(mdata, n_comps=5)
            som.tl.tensor_select(mdata, trait)
    return mdata


def hostile():
    """An analysis whose modalities, trait, groups, factors, motifs and gene sets have names that could run."""
    plain = small()
    truth, rna, atac = dict(plain.uns["simulation"]), plain["rna"].copy(), plain["atac"].copy()
    names = dict(zip(truth["tfs"]["name"], HOSTILE, strict=False))
    rna.var = rna.var.rename(index=names).assign(program=lambda var: var["program"].cat.rename_categories(names))
    truth["genes"] = truth["genes"].replace({"gene_name": names})
    truth["network"] = truth["network"].replace({"source": names, "target": names})
    truth["motifs"] = {names.get(name, name): counts for name, counts in truth["motifs"].items()}
    for adata in (rna, atac):
        adata.obs = pd.DataFrame({"__proto__": adata.obs["time"].cat.rename_categories(HOSTILE)})
        adata.uns["__proto___colors"] = ["url(x.png)"] * len(HOSTILE)
    mdata = MuData({"__proto__": rna, "=<i>atac": atac})
    return analyse(mdata, truth=truth, trait="__proto__", genes="__proto__", regions="=<i>atac")


def group_means(adata, trait):
    """Return groups × features of counts at the median depth, by a plain calculation."""
    counts = adata.to_df()
    depth = counts.sum(axis=1)
    return counts.mul(depth.median() / depth, axis=0).groupby(adata.obs[trait].array, observed=True).mean()


def written(data, **options):
    return som.io.write_report(data, None, **options).html


def content(html):
    packed = gzip.decompress(base64.b64decode(re.search(r'id="content"[^>]*>([^<]*)<', html)[1]))
    end = 4 + int.from_bytes(packed[:4], "little")
    structure, texts = json.loads(packed[4:end])

    def restore(value):
        if "dtype" in value:
            stored = np.frombuffer(packed[end + value["start"] : end + value["end"]], np.uint8)
            planes = np.zeros(np.dtype(value["dtype"]).itemsize * value["length"], np.uint8)
            planes[len(planes) - len(stored) :] = stored
            by_number = planes.reshape(np.dtype(value["dtype"]).itemsize, -1).T
            return by_number.copy().view(value["dtype"]).ravel()
        return [texts[code] for code in value["textCodes"]] if "textCodes" in value else value

    return json.loads(json.dumps(structure), object_hook=restore)


def tables(html):
    def values(column):
        return [column["levels"][code] for code in column["values"]] if "levels" in column else column["values"]

    return {
        table["name"]: pd.DataFrame({column["name"]: values(column) for column in table["columns"]})
        for table in content(html)["tables"]
    }


def feature_means(html, mod):
    """Return groups × features of a modality, in the report's first grouping."""
    features = tables(html)["features"].query("mod == @mod")["feature"]
    modality = next(one for one in content(html)["modalities"] if one["name"] == mod)
    grouping = modality["profiles"]["groupings"][0]
    means = grouping["means"].reshape(-1, len(grouping["groups"]))
    return pd.DataFrame(means.T, grouping["groups"], features[: len(means)])


def peaks(names):
    return (
        names.str.split("-", expand=True).set_axis(["chrom", "start", "end"], axis=1).astype({"start": int, "end": int})
    )
