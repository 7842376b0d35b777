"""`somics demo`: both methods on simulated data, beside the planted truth."""

from argparse import Namespace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

from somics import datasets, get, pl
from somics._formats.atomic import atomic_path
from somics.cli._output import best_regulators, stage, write_results

_ROOT = "Ikzf1"
_MARKER = "demo.txt"


def main(arguments: Namespace) -> None:
    """Simulate, analyse, write the results and print how near they are to the truth."""
    output: Path = arguments.output.expanduser()
    if output.exists() and any(output.iterdir()) and not (output / _MARKER).exists():
        raise FileExistsError(f"{output} holds files that are not from an earlier demo. Choose another --output.")
    with stage("Simulating and analysing RNA, ATAC and methylation over a time course (the first run also compiles)"):
        mdata = datasets.analysed(rng=arguments.seed)
    summary = "\n".join([*_maps(mdata), *_tensor(mdata), *_network(mdata), *_regulators(mdata)])
    with stage("Writing"):
        output.mkdir(parents=True, exist_ok=True)
        with atomic_path(output / _MARKER) as path:
            path.write_text(summary + "\n", encoding="utf-8")
        write_results(mdata, output, "A simulated time course")
        _draw(mdata, output)
    print(f"\n{summary}\n\nWrote result.h5mu, three pictures, tables and report.html to {output}")


def _maps(mdata: MuData) -> list[str]:
    lines = ["Maps, against the planted programs"]
    for mod, members in get.features(mdata).groupby("mod", sort=False):
        program = mdata.mod[str(mod)].var["program"].reindex(members.index)
        ari = adjusted_rand_score(program.dropna(), members["metacluster"][program.notna()])
        found = members["metacluster"].nunique()
        lines.append(f"  {mod:5}{found:3} metaclusters for {program.nunique()} programs, adjusted Rand index {ari:.2f}")
    linked = get.linked_metaclusters(mdata)
    return [*lines, f"  {len(linked)} linked metaclusters, {linked['dynamic'].sum()} of them dynamic"]


def _tensor(mdata: MuData) -> list[str]:
    tfs = mdata.uns["simulation"]["tfs"]
    dynamic_tfs = tfs["name"][tfs["dynamic"]]
    lines = ["Tensor, against the programs that change with time"]
    for mod, features in get.tensor_features(mdata).groupby("mod", sort=False):
        var = mdata.mod[str(mod)].var
        planted = set(var.index[var["program"].isin(dynamic_tfs)])
        selected = set(features["feature"][features["selected"]])
        lines.append(f"  {mod:5}{_against(selected, planted, 'features')}")
    return lines


def _network(mdata: MuData) -> list[str]:
    planted = mdata.uns["simulation"]["network"]
    found = get.network(mdata)
    found_of_root = _pairs(found[found["source"] == _ROOT])
    planted_of_root = _pairs(planted[planted["source"] == _ROOT])
    of_root = _against(found_of_root, planted_of_root, "edges")
    return [
        "Network, against the planted TF-to-gene edges",
        f"  {_ROOT}, whose mRNA is flat: {of_root}",
        f"  all TFs: {_against(_pairs(found), _pairs(planted), 'edges')}",
    ]


def _regulators(mdata: MuData) -> list[str]:
    tfs = mdata.uns["simulation"]["tfs"]
    return [*best_regulators(mdata), f"  planted to change with time: {', '.join(tfs['name'][tfs['dynamic']])}"]


def _pairs(edges: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(edges["source"], edges["target"], strict=True))


def _against(found: set, planted: set, name: str) -> str:
    precision, recall = len(found & planted) / np.maximum([len(found), len(planted)], 1)
    return f"{len(found)} {name} for {len(planted)} planted, precision {precision:.2f}, recall {recall:.2f}"


def _draw(mdata: MuData, folder: Path) -> None:
    plt.switch_backend("agg")
    for name, draw in {
        "maps": lambda: pl.map(mdata, show=False),
        "regulators": lambda: pl.regulators(mdata, show=False),
        "network": lambda: pl.network(mdata, root=_ROOT, show=False),
    }.items():
        draw()
        with atomic_path(folder / f"{name}.png") as path:
            plt.savefig(path, dpi=150, bbox_inches="tight")
        plt.close()
