"""Regulators, binding and links on real cells, with default arguments. docs/validation/network.md has the figures."""

import runpy
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import somics as som
from somics._core.genome.domains import assign_regions
from somics._core.genome.link_scores import GROUP_WEIGHT, INTERCEPT, WEIGHTS, link_terms
from somics._core.network import binding
from somics._resolve.features import region_coordinates
from support import shared
from support.networks import pairs
from support.real_cells import chip, genes, jaspar, peak_sequences, redrawn, scanned, with_network

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*not in the genome", "ignore:The network is empty"),
]
MIX, A549 = "snare_cellmix", "scicar_a549"


@pytest.fixture(scope="module")
def real():
    return SimpleNamespace(**runpy.run_path(shared.require("real.py")))


@pytest.fixture(scope="module")
def cell_lines():
    return with_network(scanned(MIX), MIX)


@pytest.fixture(scope="module")
def dexamethasone():
    return with_network(scanned(A549), A549)


def jaccard(one, other):
    return len(pairs(one) & pairs(other)) / len(pairs(one) | pairs(other))


def test_known_regulators_are_among_each_lines_best_ten(cell_lines, real):
    som.tl.regulators(cell_lines, "cell_type")
    ranked = som.get.regulators(cell_lines)
    found = real.regulators_found(ranked)
    baselines = {
        name: real.regulators_found(ranked.sort_values(column, ascending=False)).sum()
        for name, column in {"activity alone": "effect", "mRNA alone": "log2_fold_change"}.items()
    }
    print(f"\n{found.sum()} of 13 families; missed {list(found.index[~found])}; {baselines}")
    print(ranked.groupby("group")["tf"].agg(lambda tfs: " ".join(tfs[:10])).to_string())
    assert found.sum() >= 11


def test_the_glucocorticoid_receptor_is_first_after_dexamethasone(dexamethasone):
    som.tl.regulators(dexamethasone, "Time", reference="0")
    first = som.get.regulators(dexamethasone).groupby("group").head(1)
    print(f"\n{first}")
    assert first[["group", "tf"]].to_numpy().tolist() == [["1", "NR3C1"], ["3", "NR3C1"]]
    assert (first["padj"] < 1e-6).all()


def test_shuffled_labels_rarely_give_a_regulator(cell_lines):
    atac = cell_lines["atac"].copy()
    rng = np.random.default_rng(0)
    shuffles = {f"shuffle{run}": rng.permutation(atac.obs["cell_type"].to_numpy()) for run in range(100)}
    atac.obs = pd.DataFrame(shuffles, index=atac.obs_names)
    som.tl.regulators(atac, list(shuffles))
    n_calling = (som.get.regulators(atac).groupby("trait")["padj"].min() < 0.05).sum()
    print(f"\n{n_calling} of 100 shuffles give a regulator")
    assert n_calling <= 10


def test_binding_agrees_with_chip(cell_lines, real):
    edges = som.get.network(cell_lines, level="cre")
    scores = real.binding_scores(edges, chip(MIX), cell_lines["rna"])
    sites = cell_lines["atac"].varm["motifs"].tocoo()
    tfs = np.array([[tf.upper() for tf in motif.tfs] for motif in jaspar()], dtype=object)
    every_site = pd.DataFrame({"region": cell_lines["atac"].var_names[sites.row], "source": tfs[sites.col]})
    baseline = real.binding_scores(every_site.explode("source"), chip(MIX), cell_lines["rna"])
    for name, table in {"network": scores, "every site": baseline}.items():
        print(
            f"\n{name}: F0.1 {table['f01'].mean():.3f} over {len(table)} TFs;",
            table.query("n > 0").mean().round(3).to_dict(),
        )
    shares = edges["source"].value_counts(normalize=True)
    print(f"{len(edges):,} edges of {len(shares)} TFs, of which CTCF has {shares['CTCF']:.1%}")
    assert scores["f01"].mean() >= 0.42
    assert scores.query("n > 0")["precision"].mean() >= 0.55
    assert {"IRF4", "RUNX3", "PAX5"} < set(shares.index)


def test_the_constants_of_binding_hold_for_tf_families_that_did_not_choose_them(cell_lines, real, monkeypatch):
    mdata = cell_lines.copy()
    f01 = {}
    for setting in product([0.012, 0.024, 0.048], [0.5, 0.85, 1.2]):
        monkeypatch.setattr(binding, "_BOUND_SITES_PER_REGION", setting[0])
        monkeypatch.setattr(binding, "_STRENGTH_SLOPE", setting[1])
        som.tl.network(mdata)
        f01[setting] = real.binding_scores(som.get.network(mdata, level="cre"), chip(MIX), mdata["rna"])["f01"]
    table = pd.DataFrame(f01)
    family = table.index.str.replace("^(FOS|JUN).*", "AP1", regex=True).str.replace("TAL", "GAT").str[:3]
    held_out = pd.concat(table[family == name][table[family != name].mean().idxmax()] for name in family.unique())
    print(f"\nF0.1 {held_out.mean():.3f} over {family.nunique()} held-out families\n{table.mean().round(3)}")
    assert held_out.mean() > 0.4


def test_links_agree_with_crispri(cell_lines, real, data_dir):
    crispr = pd.read_csv(data_dir / MIX / "crispr_k562.tsv.gz", sep="\t")
    links = som.get.links(cell_lines)
    overall = real.crispr_scores(links, crispr, cell_lines)
    in_k562 = som.get.links(cell_lines, trait="cell_type", group="K562", correlation=False)
    k562 = real.crispr_scores(in_k562, crispr, cell_lines)["links"]
    pearson = real.crispr_scores(links.assign(score=1 + links["correlation"]), crispr, cell_lines)["links"]
    print(f"\n{overall}; K562 {k562:.3f}; correlation {pearson:.3f}")
    assert overall["links"] >= 1.05 * overall["distance"]
    assert k562 >= 1.2 * overall["distance"]


def test_the_weights_of_links_hold_on_chromosomes_that_they_were_not_fitted_on(cell_lines, real, data_dir):
    crispr = pd.read_csv(data_dir / MIX / "crispr_k562.tsv.gz", sep="\t")
    atac, annotation = cell_lines["atac"], genes("hg38")
    regions = region_coordinates(atac)
    found = assign_regions(regions, annotation, "scored", 10**6)
    terms = link_terms(*found.to_numpy().T, atac.X.getnnz(axis=0))
    total, in_group = atac.X.sum(axis=0).A1, atac[atac.obs["cell_type"] == "K562"].X.sum(axis=0).A1
    terms["group"] = np.log((in_group + 1) / (total * in_group.sum() / total.sum() + 1))[found["region"]]
    links = regions.iloc[found["region"]].reset_index(drop=True).join(terms)
    links = links.assign(
        source=atac.var_names[found["region"]], target=annotation["gene_name"].to_numpy()[found["gene"]]
    )
    tested = links.merge(crispr, left_on=["chrom", "target"], right_on=["chrom", "gene"], suffixes=("", "_tested"))
    tested = tested.query("start < end_tested and end > start_tested").reset_index(drop=True)

    def fit(rows, columns):
        return LogisticRegression(max_iter=1000).fit(rows[columns], rows["regulated"])

    for columns, factor in (list(WEIGHTS.index), 1.05), ([*WEIGHTS.index, "group"], 1.2):
        for chrom, rows in tested.groupby("chrom"):
            model = fit(tested[tested["chrom"] != chrom], columns)
            tested.loc[rows.index, "score"] = expit(model.decision_function(rows[columns]))
        scores = real.crispr_scores(tested.drop_duplicates(["source", "target"]), crispr, cell_lines)
        whole = fit(tested, columns)
        print(f"\n{scores}; on all chromosomes {whole.coef_.round(2)}, {whole.intercept_.round(2)}")
        assert scores["links"] >= factor * scores["distance"]
        np.testing.assert_allclose(whole.coef_[0], [*WEIGHTS, GROUP_WEIGHT][: len(columns)], atol=0.25)
    assert whole.intercept_[0] == pytest.approx(INTERCEPT, rel=0.25)


def test_the_receptors_regions_are_bound_and_its_rising_targets_activated(dexamethasone):
    edges = som.get.network(dexamethasone, level="cre", root="NR3C1", depth=1)
    bound = chip(A549)["A549:NR3C1"]
    under_chip = bound[edges["region"].unique()].mean()
    counts = dexamethasone["rna"].to_df("counts")
    means = counts.div(counts.sum(axis=1), axis=0).groupby((dexamethasone.obs["Time"] != "0").to_numpy()).mean()
    signs = som.get.network(dexamethasone, root="NR3C1", depth=1).set_index("target")["sign"]
    doubled = signs[(means.loc[True] >= 2 * means.loc[False])[signs.index]]
    motif = [motif.name for motif in jaspar()].index("NR3C1")
    every_site = bound.to_numpy()[dexamethasone["atac"].varm["motifs"][:, motif].nonzero()[0]].mean()
    print(f"\n{len(signs)} targets; under ChIP {under_chip:.0%}, every site {every_site:.0%}, all {bound.mean():.0%}")
    print(f"signs of targets that double: {doubled.value_counts().to_dict()}")
    assert len(signs) >= 40
    assert under_chip >= 0.5
    assert (doubled == 1).mean() >= 0.8 and (doubled != -1).all()


def test_edges_come_back_with_another_seed_and_in_other_cells(cell_lines):
    seeds = jaccard(som.get.network(cell_lines), som.get.network(with_network(cell_lines.copy(), MIX, rng=1)))
    halves = []
    for split in 1, 2:
        is_first = np.random.default_rng(split).permutation(cell_lines.n_obs) % 2 == 0
        one, other = (som.get.network(with_network(cell_lines[cells].copy(), MIX)) for cells in (is_first, ~is_first))
        halves.append(jaccard(one, other))
    print(f"\nJaccard between seeds {seeds:.3f}; between halves {np.round(halves, 3)}")
    assert seeds >= 0.9
    assert min(halves) >= 0.5


@pytest.mark.parametrize("null", ["redrawn sequence", "shuffled columns"])
def test_without_real_sites_there_are_next_to_no_edges(cell_lines, null):
    rng = np.random.default_rng(0)
    sequences, motifs = peak_sequences(MIX), jaspar()
    if null == "redrawn sequence":
        drawn = redrawn(list(sequences.values()), [150] * len(sequences), rng)
        sequences = {name: new.center(len(old), "N") for (name, old), new in zip(sequences.items(), drawn, strict=True)}
    else:
        motifs = [replace(motif, probabilities=rng.permutation(motif.probabilities)) for motif in motifs]
    mdata = cell_lines.copy()
    som.tl.scan_motifs(mdata, sequences, motifs)
    som.tl.network(mdata)
    n_null, n_real = len(som.get.network(mdata)), len(som.get.network(cell_lines))
    print(f"\n{null}: {n_null} edges, against {n_real:,}")
    assert n_null <= 0.02 * n_real


def test_a_program_of_cpg_islands_gives_no_edges_by_its_composition():
    mdata = som.datasets.simulate(n_genes=1600, n_regions=6000, n_twins=0)
    rna, atac, truth = mdata["rna"], mdata["atac"], mdata.uns["simulation"]
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.link(mdata, truth["genes"])
    tfs = sorted({tf.upper() for motif in jaspar() for tf in motif.tfs})
    rna.var_names = [*tfs, *rna.var_names[len(tfs) :]]

    rng = np.random.default_rng(0)
    real_peaks = pd.Series(peak_sequences(MIX)).str.strip("N")
    is_island = real_peaks.str.count("CG") >= 10
    islands, others = (rng.choice(real_peaks[chosen], atac.n_vars) for chosen in (is_island, ~is_island))
    sources = np.where(atac.var["program"] == "Ikzf1", islands, others)
    widths = np.diff(region_coordinates(atac)[["start", "end"]]).ravel()
    n_edges = []
    for sequences in (
        [text.center(width, "N") for text, width in zip(sources, widths, strict=True)],
        redrawn(sources, widths, rng),
    ):
        som.tl.scan_motifs(mdata, dict(zip(atac.var_names, sequences, strict=True)), jaspar())
        som.tl.network(mdata)
        n_edges.append(len(som.get.network(mdata)))
    print(f"\n{n_edges[1]} edges from redrawn sequence, against {n_edges[0]:,} from the real one")
    assert n_edges[1] <= 0.02 * n_edges[0]


def test_blood_cells_that_set_no_constant_have_their_regulators(data_dir):
    """The 40 blood cells get the stretches of sequence that the cell lines' peaks have within their own."""
    mdata = mudata.read_h5mu(data_dir / "multiome_pbmc40/pbmc40_hg38.h5mu")
    known = pd.Series(peak_sequences(MIX))
    stretches = region_coordinates(mudata.AnnData(var=pd.DataFrame(index=known.index)))
    stretches["start"] += (known.str.len() - known.str.lstrip("N").str.len()).to_numpy()
    stretches = stretches.assign(end=stretches["start"] + 150, bases=known.str.strip("N").to_numpy())
    peaks = region_coordinates(mdata["atac"]).assign(name=mdata["atac"].var_names)
    inside = pd.merge_asof(
        stretches.sort_values("start"), peaks.sort_values("start").eval("first = start"), on="start", by="chrom"
    )
    inside = inside.query("end_x <= end_y").drop_duplicates("name")
    sequences = {
        row.name: ("N" * int(row.start - row.first) + row.bases).ljust(int(row.end_y - row.first), "N")
        for row in inside.itertuples()
    }
    som.tl.scan_motifs(mdata, sequences, jaspar())
    som.tl.regulators(mdata, "cell_type")
    best = som.get.regulators(mdata).groupby("group")["tf"].agg(lambda tfs: list(tfs[:10]))
    print(f"\n{len(sequences):,} peaks\n{best.str.join(' ').to_string()}")
    assert {"SPI1", "SPIB"} & set(best["cDC"]) and {"CEBPA", "CEBPB", "CEBPD"} & set(best["cDC"])
    assert {"POU2F2", "PAX5", "EBF1", "SPIB"} & set(best["Memory_B"])
