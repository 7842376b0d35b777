"""Training and metaclustering."""

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import somics as som
from benchmarks import maps_peers, workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from somics._core.som.lattice import Lattice
from somics._core.som.points import Points
from somics._core.som.training import Map


def errors(adata, shape, codebook, hexagonal_torus):
    """Measure every tool's map with the same code. Topographic errors compare only on the same lattice."""
    placed = Map.of(Points(sp.csr_array(adata.X.T)), Lattice(*shape), np.ascontiguousarray(codebook, dtype=np.float32))
    return f"{placed.quantization_error:.3f}", f"{placed.topographic_error:.3f}" if hexagonal_torus else ""


def peer(tool, name, scratch):
    adata, (shape, n_epochs) = workloads.matrix(name, scratch), workloads.MAPS[name]
    features = adata.X.T.tocsr() if tool == "sparse_som" else np.ascontiguousarray(adata.X.T.toarray())
    train = getattr(maps_peers, tool)
    train(features[:300], (4, 6), 2)
    cost, codebook = measure(lambda: train(features, shape, n_epochs))
    return cost, *errors(adata, shape, codebook, tool == "intrasom")


def ours(name, scratch, options):
    adata = workloads.matrix(name, scratch)
    som.tl.train(adata[:, :500].copy(), **options)
    cost, _ = measure(lambda: som.tl.train(adata, **options))
    if options.get("metric"):
        return cost, *errors(adata, options["shape"], adata.obsm["X_som"].T, True)
    som.tl.metacluster(adata, n_clusters=2)
    clustering, _ = measure(lambda: som.tl.metacluster(adata))
    if "program" not in adata.var:
        return cost, clustering, ""
    planted = adata.var[adata.var["program"] >= 0]
    return cost, clustering, f"{adjusted_rand_score(planted['program'], planted['som_metacluster'].cat.codes):.2f}"


def online(scratch):
    adata, (shape, _) = workloads.matrix("paper RNA", scratch), workloads.MAPS["paper RNA"]
    features, options = adata.X.T.toarray(order="C"), {"shape": shape, "metric": "euclidean", "algorithm": "online"}
    som.tl.train(adata[:, :100].copy(), **options)
    return [
        measure(call)[0]
        for call in (
            lambda: maps_peers.numpy_online(features, Lattice(*shape), 2 * len(features)),
            lambda: som.tl.train(adata, n_epochs=2, n_jobs=1, **options),
            lambda: som.tl.train(adata, n_epochs=2, n_trials=4, **options),
        )
    ]


def main(scratch):
    table(
        "Euclidean maps", "Workload", "Tool", "Cost", "Quantization error", "Topographic error", "somics is faster by"
    )
    fastest = {}
    for name, (shape, _) in workloads.MAPS.items():
        cost, *quality = isolated(ours, name, scratch, {"metric": "euclidean", "shape": shape})
        row(name, "somics", cost, *quality, "")
        for tool in ["sparse_som"] if name == "multiome" else ["fastersom", "intrasom"]:
            theirs, *quality = isolated(peer, tool, name, scratch)
            row("", tool, theirs, *quality, ratio(theirs, cost))
            fastest[name] = min(theirs, fastest.get(name, theirs), key=lambda cost: cost.seconds)

    table("Default maps", "Workload", "Shape", "Training", "Faster than the fastest peer by", "Metaclustering", "ARI")
    for name, shape in [*((name, None) for name in workloads.MAPS), ("droplet", (40, 60))]:
        cost, clustering, ari = isolated(ours, name, scratch, {"shape": shape})
        row(name, shape or "default", cost, ratio(fastest[name], cost), clustering, ari)

    plain, one, four = isolated(online, scratch)
    table(
        "Online algorithm, paper RNA, 2 epochs", "numpy loop", "somics, one thread", "Faster by", "4 trials, all cores"
    )
    row(plain, one, ratio(plain, one), four)
