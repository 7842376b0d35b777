from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from somics._formats.atomic import atomic_path
from somics._formats.tables import FilePath, write_table
from somics.get._network import network


def write_network(data: MuData | pd.DataFrame, path: FilePath, **selection: Any) -> None:
    """Write the network as a table, or as GraphML for Cytoscape, Gephi and igraph.

    Parameters
    ----------
    data
        Data after :func:`somics.tl.network`, or a table of :func:`somics.get.network`.
    path
        Ends in ``.tsv``, ``.txt``, ``.csv`` or ``.graphml``, with or without ``.gz``. In a table, a name that a
        spreadsheet would run as a formula gets a leading ``'``. In GraphML, columns become attributes of the edges,
        and nodes have ``label`` and ``regulator``.
    **selection
        Arguments of :func:`somics.get.network`, such as ``level``, ``root`` and ``key``.

    Examples
    --------
    >>> som.io.write_network(mdata, "ikaros.graphml", root="Ikzf1", depth=2)  # doctest: +SKIP
    """
    suffix = Path(str(path).removesuffix(".gz")).suffix.lower()
    if suffix not in {".tsv", ".txt", ".csv", ".graphml"}:
        raise ValueError(f"Cannot tell the format of {path}: end it in .tsv, .txt, .csv or .graphml.")
    if isinstance(data, pd.DataFrame) and selection:
        raise TypeError(f"A table is written as it is; pass {', '.join(selection)} to `som.get.network`.")
    edges = data if isinstance(data, pd.DataFrame) else network(data, **selection)
    if suffix == ".graphml":
        _write_graphml(edges, path)
    else:
        write_table(edges, path)


def _write_graphml(edges: pd.DataFrame, path: FilePath) -> None:
    import networkx as nx

    # At the level of regions, several edges join the same two genes.
    graph = nx.MultiDiGraph() if edges.duplicated(["source", "target"]).any() else nx.DiGraph()
    for end in ("target", "source"):
        labels = dict(zip(edges[end], edges.get(f"{end}_symbol", edges[end]), strict=True))
        graph.add_nodes_from((name, {"label": label, "regulator": end == "source"}) for name, label in labels.items())
    for number, edge in enumerate(edges.to_dict("records")):
        unique_id = {"key": f"e{number}"} if graph.is_multigraph() else {}  # networkx would number each pair from 0
        graph.add_edge(edge.pop("source"), edge.pop("target"), **unique_id, **edge)
    with atomic_path(path) as temporary:
        nx.write_graphml(graph, temporary)
