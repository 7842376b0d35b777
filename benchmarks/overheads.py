"""Importing, compiling, the share of the machine's peak, running beside other work, and the report."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from somics._core.parallel import threads
from somics._core.som.points import Points, best_units

REPORT_SIZE = {"n_cells": 10_000, "n_genes": 15_000, "n_regions": 100_000, "rna_mean": 0.15, "atac_mean": 0.05}


def to_network(mdata, motifs, folder):
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.associate(mdata, "time")
    som.tl.link(mdata, folder / "genes.gtf")
    som.tl.scan_motifs(mdata, folder / "genome.fa", motifs)
    som.tl.enrich_motifs(mdata)
    som.tl.network(mdata)


def python(code):
    return measure(lambda: subprocess.run([sys.executable, "-c", code], check=True), budget=10)[0].seconds


def every_kernel(scratch):
    mdata, motifs = workloads.simulated(200, 200, 600, 30, directory=scratch)
    start = time.perf_counter()
    for algorithm in "batch", "online":
        som.tl.train(mdata, metric="euclidean", algorithm=algorithm)
    to_network(mdata, motifs, scratch)
    som.tl.regulators(mdata, "time")
    som.get.links(mdata)
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "time")
    return time.perf_counter() - start


def gflops(n_dims):
    rng = np.random.default_rng(0)
    points, codebook = (rng.standard_normal((n, n_dims), dtype=np.float32) for n in (4_000_000 // n_dims, 2400))
    with threads(None):
        search = 2 * len(points) * codebook.size / measure(lambda: best_units(Points(points), codebook))[0].seconds
    square = rng.standard_normal((4000, 4000), dtype=np.float32)
    return search / 1e9, 2 * 4000**3 / measure(lambda: square @ square)[0].seconds / 1e9


def beside_other_work(scratch):
    adata, (mdata, motifs) = (
        workloads.matrix("droplet", scratch),
        workloads.simulated(3000, 5000, 30_000, directory=scratch),
    )
    calls = {
        "default map, droplet": lambda: som.tl.train(adata),
        "Euclidean map, droplet": lambda: som.tl.train(adata, metric="euclidean"),
        "analysis to the network": lambda: to_network(mdata, motifs, scratch),
        "tensor": lambda: som.tl.tensor(mdata),
    }
    for call in calls.values():
        call()
    alone = {name: measure(call)[0] for name, call in calls.items()}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            return [(name, alone[name], measure(call)[0]) for name, call in calls.items()]
        finally:
            other.kill()


def full_report(scratch):
    """Return the seconds that it takes to write the report of every step on the large input."""
    mdata, motifs = workloads.simulated(**REPORT_SIZE, n_motifs=1_211, n_tfs=30, n_decoys=300, directory=scratch)
    rng = np.random.default_rng(0)
    genes = mdata["rna"].var_names.to_numpy()
    programs = list(mdata["rna"].var.groupby("program", observed=True).groups.values())
    sets = {f"set {i}": [*rng.choice(genes, 40), *rng.choice(programs[i % 30], 20)] for i in range(5_000)}
    to_network(mdata, motifs, scratch)
    som.tl.enrich_gene_sets(mdata, sets)
    som.tl.regulators(mdata, "time")
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "time")
    start = time.perf_counter()
    som.io.write_report(mdata, scratch / "report.html")
    return time.perf_counter() - start


def seconds_until_usable(path):
    """Return the median time from opening a report in Chromium until its findings are drawn."""
    from playwright.sync_api import sync_playwright

    seconds = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page = browser.new_page(offline=True)
            page.goto(path.as_uri(), wait_until="commit")
            page.locator(".findings").wait_for()
            seconds.append(page.evaluate("performance.now()") / 1_000)
            page.close()
    return np.median(seconds)


def main(scratch):
    table("Start-up", "What", "Seconds")
    everything = (
        "import somics as s; [getattr(m, n) for m in (s.pp, s.tl, s.pl, s.get, s.io, s.datasets) for n in m.__all__]"
    )
    for name, code in {
        "import scanpy": "import scanpy",
        "import somics": "import somics",
        "and every function": everything,
    }.items():
        row(name, f"{python(code):.2f}")
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "numba")
    cold, warm = (isolated(every_kernel, scratch) for _ in range(2))
    del os.environ["NUMBA_CACHE_DIR"]
    row("compiling every kernel, once", f"{cold - warm:.1f}")

    table("Best-unit search, 2,400 units", "Dimensions", "GFLOPS", "Large float32 product", "Share")
    for n_dims in 30, 127, 1000:
        search, peak = isolated(gflops, n_dims)
        row(n_dims, f"{search:.0f}", f"{peak:.0f}", f"{search / peak:.0%}")

    table("While another process holds a core", "Work", "Alone", "Beside it", "Slower by")
    for name, alone, beside in isolated(beside_other_work, scratch):
        row(name, f"{alone.seconds:.2f} s", f"{beside.seconds:.2f} s", ratio(beside, alone))

    table("Report of 10,000 cells, 115,000 features, 1,211 motifs, 5,000 gene sets", "Writing", "Size", "Usable after")
    writing = isolated(full_report, scratch)
    path = scratch / "report.html"
    row(f"{writing:.0f} s", f"{path.stat().st_size / 1e6:.1f} MB", f"{seconds_until_usable(path):.2f} s")
