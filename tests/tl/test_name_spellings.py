import mudata as md
import pandas as pd
import pytest

import somics as som
from support.analysis import simulation, steps

pytestmark = pytest.mark.filterwarnings("ignore:There is little structure")


def linked_and_scanned(mdata, truth):
    for name in "train", "metacluster", "link", "scan_motifs":
        steps(truth)[name](mdata)
    return som.get.links(mdata)["distance"].tolist(), som.get.motif_sites(mdata)["start"].tolist()


@pytest.mark.filterwarnings("ignore:In modality")
def test_any_modality_name_can_be_a_prefix():
    mdata = simulation()
    mods = {"gene activity": mdata["rna"].copy(), "sc-atac 2": mdata["atac"].copy()}
    for mod, adata in mods.items():
        adata.var_names = f"{mod}:" + adata.var_names
    truth = mdata.uns["simulation"]
    assert linked_and_scanned(md.MuData(mods), truth) == linked_and_scanned(mdata, truth)


def test_sites_of_a_region_in_another_spelling():
    mdata = simulation()
    steps(mdata.uns["simulation"])["scan_motifs"](mdata)
    name = som.get.motif_sites(mdata)["region"].iloc[0]
    respelled = name.removeprefix("chr").replace("-", ":", 1)
    assert som.get.motif_sites(mdata, region=respelled).equals(som.get.motif_sites(mdata, region=name))
    with pytest.raises(KeyError, match="No such region: 'chr99:1-5', 'peak'"):
        som.get.motif_sites(mdata, region=[respelled, "chr99:1-5", "peak"])


@pytest.mark.parametrize("source", ["chr1:0-500", "1:0-500", "atac:chr1:0-500"])
def test_a_pair_keeps_to_its_contig_among_bins(source):
    mdata = simulation()
    bins = [f"chr{row % 5 + 1}:{row // 5 * 500}-{row // 5 * 500 + 500}" for row in range(mdata["atac"].n_vars)]
    mdata["atac"].var_names = bins
    mdata = md.MuData(dict(mdata.mod))
    som.tl.train(mdata)
    som.tl.metacluster(mdata, n_clusters=3)
    som.tl.link(mdata, pairs=pd.DataFrame({"source": [source, "chr9:500-1000"], "target": "Gene1"}))
    assert som.get.links(mdata)["source"].tolist() == ["chr1:0-500"]
