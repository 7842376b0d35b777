"""Which part of a network is drawn, and where.

The main TFs stand inside a ring of all other genes, whose names point outwards. So no two names can collide, and
no edge crosses one.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MAX_HUBS = 8
_EDGES_PER_NODE = 2
_INNER_RADIUS = 0.55


def excerpt(edges: pd.DataFrame, roots: Sequence[str], max_nodes: int) -> pd.DataFrame:
    """Return the best edges among at most `max_nodes` genes. Each can be reached from a root, if there are roots."""
    max_edges = _EDGES_PER_NODE * max_nodes
    n_genes = len(set(edges["source"]) | set(edges["target"]))
    if n_genes <= max_nodes and len(edges) <= max_edges:
        return edges
    hubs, backbone = _hubs(edges, roots, min(MAX_HUBS, max_nodes // 2))
    nodes = set(hubs)
    # The hubs take turns, so that one with many targets leaves room for the others. A root gets three turns.
    offers = edges[edges["source"].isin(hubs)]
    offers_per_turn = np.where(offers["source"].isin(roots), 3, 1)
    turn = offers.groupby("source").cumcount() / offers_per_turn
    for row, target in offers["target"].loc[turn.sort_values(kind="stable").index].items():
        if target not in nodes and len(nodes) < max_nodes:
            nodes.add(target)
            backbone.append(row)
    others = edges[edges["source"].isin(nodes) & edges["target"].isin(nodes)].drop(backbone)
    return edges.loc[sorted([*backbone, *others.index[: max_edges - len(backbone)]])]


def _hubs(edges: pd.DataFrame, roots: Sequence[str], n: int) -> tuple[list[str], list[int]]:
    """Return the TFs with the most evidence, and the rows that lead to them from the roots."""
    evidence = edges.groupby("source")["score"].sum().sort_values(ascending=False, kind="stable")
    if not roots:
        return list(evidence.index[:n]), []
    hubs = list(roots[:n])
    rows = []
    between_tfs = edges[edges["target"].isin(evidence.index)]
    merit = between_tfs["score"] * evidence[between_tfs["target"]].to_numpy()
    while len(hubs) < n:
        leads_onward = between_tfs["source"].isin(hubs) & ~between_tfs["target"].isin(hubs)
        if not leads_onward.any():
            break
        best = merit[leads_onward].idxmax()
        rows.append(best)
        hubs.append(between_tfs.loc[best, "target"])
    return hubs, rows


def layout(edges: pd.DataFrame, roots: Sequence[str]) -> pd.DataFrame:
    """Return `x`, `y` and `inside` of each gene. The ring has radius 1, and a lone root is at its centre."""
    by_size = edges["source"].value_counts().index
    hubs = list(dict.fromkeys([*roots, *by_size]))[:MAX_HUBS]
    centre = hubs[:1] if len(roots) == 1 or len(hubs) == 1 else []
    ends = pd.concat([edges["target"], edges["source"]])
    outer = pd.Index(ends.unique()).difference(hubs, sort=False)
    # A gene sits in the sector of the hub with the best edge to it.
    best_edges = edges[edges["source"].isin(hubs)].drop_duplicates("target")
    owner = best_edges.set_index("target")["source"].reindex(outer)
    sectors = {hub: outer[owner.fillna(hubs[0]) == hub] for hub in hubs}
    least = max(1, len(outer) / 12)  # slots that keep two hubs apart
    widths = {hub: len(genes) if hub in centre else max(len(genes), least) for hub, genes in sectors.items()}
    gap = 0.5 if len(hubs) > 1 else 0
    n_slots = max(1, sum(widths.values()) + gap * len(hubs))

    places = {}  # each gene's radius, and its slot clockwise from the top
    start = 0.0
    for hub, genes in sectors.items():
        middle = start + widths[hub] / 2
        places[hub] = (0 if hub in centre else _INNER_RADIUS, middle)
        first_slot = middle - (len(genes) - 1) / 2
        places |= {gene: (1, first_slot + number) for number, gene in enumerate(genes)}
        start += widths[hub] + gap
    radius, slot = np.array(list(places.values())).T
    angle = 2 * np.pi * slot / n_slots
    x = radius * np.sin(angle)
    y = radius * np.cos(angle)
    return pd.DataFrame({"x": x, "y": y, "inside": radius < 1}, index=list(places))


def edge_bend(start: np.ndarray, end: np.ndarray, from_hub: bool) -> float:
    """Return how far an edge curves to its right, as matplotlib's `rad`. Edges there and back stay apart."""
    runs_anticlockwise = start[0] * end[1] >= start[1] * end[0]  # the sign of the cross product
    outwards = 1 if runs_anticlockwise else -1
    if start @ end < 0:  # going under the gene at the centre, it would seem to start there
        return 0.05 + (0.45 if from_hub else 0.2) * outwards
    return 0.05 if from_hub else 0.05 - 0.2 * outwards
