import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import somics as som
from support.linked import clustered, features, give_metaclusters


def test_basal_rule_reproduces_great(data_dir):
    genes = som.io.read_genes(data_dir / "annotation/GREATv4.genes.hg19.tsv.gz")
    great = pd.read_csv(data_dir / "great/great4_hg19_region_gene_associations.tsv.gz", sep="\t")
    great["source"] = great["chr"] + ":" + great["start"].astype(str) + "-" + great["end"].astype(str)
    mdata = clustered(rna=genes["gene_name"].unique(), atac=great["source"].unique())
    with pytest.warns(UserWarning, match="assembly"):  # the regions are not peaks
        som.tl.link(mdata, genes, rule="basal", max_distance=1_000_000)
    links, great = som.get.links(mdata), great.dropna().rename(columns={"gene": "target"})
    both = great.merge(links, on=["source", "target"])
    error = (both["distance"] - both["distTSS"]).abs().max()
    print(f"\n{len(both)} of GREAT's {len(great)} pairs, {len(links) - len(both)} extra; distances within {error} bp")
    assert len(both) >= 0.99 * len(great)
    assert len(links) - len(both) <= 0.01 * len(great)
    assert error <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("scicar_a549/scicar_a549_hg19.h5mu", "hg19", "hg38"),
        ("multiome_pbmc40/pbmc40_hg38.h5mu", "hg38", "hg19"),
        ("snare_hesc/snare_hesc_hg38.h5mu", "hg38", "hg19"),
        ("snare_cortex/snare_cortex_mm10.h5mu", "mm10", "hg38"),
    ],
)
def test_only_the_wrong_assembly_is_reported(data_dir, recwarn, name, right, wrong):
    mdata = clustered(**mudata.read_h5mu(data_dir / name).mod)
    som.tl.link(mdata, data_dir / f"annotation/GREATv4.genes.{right}.tsv.gz")
    assert not [warning for warning in recwarn if "assembly" in str(warning.message)]
    with pytest.warns(UserWarning, match="wrong genome assembly"):
        som.tl.link(mdata, data_dir / f"annotation/GREATv4.genes.{wrong}.tsv.gz")


@pytest.mark.slow
def test_go_pvalues_equal_fisher_and_random_groups_give_no_calls(data_dir):
    go = som.io.read_gene_sets(data_dir / "genesets/GO_BP_mouse.gmt.gz")
    adata, rng, n_calling = features(go["target"].unique()), np.random.default_rng(0), 0
    for _ in range(20):
        som.tl.enrich_gene_sets(give_metaclusters(adata, "", rng.integers(30, size=adata.n_vars)), go)
        n_calling += len(som.get.gene_set_enrichment(adata, alpha=0.05)) > 0
    table, sets = som.get.gene_set_enrichment(adata), go.groupby("source")["target"].agg(set)
    errors = []
    for row in pd.concat([table[:100], table.sample(200, random_state=0)]).itertuples():
        in_group, in_set = adata.varm["som"]["unit"] == int(row.group), adata.var_names.isin(sets[row.term])
        cells = np.bincount(2 * in_group + in_set, minlength=4).reshape(2, 2)
        errors.append(abs(row.pval / fisher_exact(cells, alternative="greater").pvalue - 1))
    print(f"\n{len(table):,} tests; within {max(errors):.0e} of Fisher; {n_calling} of 20 shuffles make a call")
    assert max(errors) < 1e-9
    assert n_calling <= 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* genes are not in the annotation")
def test_random_groups_of_regions_give_no_calls_but_a_planted_set_does(data_dir):
    mdata = clustered(**mudata.read_h5mu(data_dir / "multiome_pbmc40/pbmc40_hg38.h5mu").mod)
    som.tl.link(mdata, data_dir / "annotation/GREATv4.genes.hg38.tsv.gz")
    go = som.io.read_gene_sets(data_dir / "genesets/GO_BP_human.gmt.gz")
    var, rng = mdata["atac"].var, np.random.default_rng(0)

    def calls(groups, **options):
        var["group"] = groups
        som.tl.enrich_gene_sets(mdata, go, groupby="group", **options)
        return som.get.gene_set_enrichment(mdata, alpha=0.05)

    matched = [
        len(calls(rng.integers(n_groups, size=len(var)))) for n_groups in (3, 10, 30, 100, 300) for _ in range(2)
    ]
    plain = len(calls(rng.integers(30, size=len(var)), match_links=False))
    print(f"\nCalls in random groups of regions: {matched}; with Fisher's test alone, in 30 groups: {plain}")
    assert np.count_nonzero(matched) <= 1
    assert plain > 100

    term, links = "T cell activation (GO:0042110)", som.get.links(mdata, linked_only=True, correlation=False)
    of_term = var.index.isin(links["source"][links["target"].isin(go["target"][go["source"] == term])])
    assert calls(rng.random(len(var)) < np.where(of_term, 0.1, 1 / 30))["term"][0] == term
