from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from somics._formats.atomic import atomic_path
from somics._formats.table_writer import write_table
from somics._formats.text_files import FilePath
from somics._results.changes import feature_change
from somics._results.default_trait import default_trait
from somics._results.network import stored_networks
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
        and nodes have ``label`` and ``regulator``. From a MuData they also get ``metacluster`` and
        ``log2_fold_change``: of the selected group against the rest or, without one, of the last group of a tested
        trait against the first. The graph's ``contrast`` says which.
    **selection
        Arguments of :func:`somics.get.network`, such as ``level``, ``root`` and ``key``.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.io.write_network(mdata, "ikaros.graphml", root="Ikzf1", depth=2)
    """
    suffix = Path(str(path).removesuffix(".gz")).suffix.lower()
    if suffix not in {".tsv", ".txt", ".csv", ".graphml"}:
        raise ValueError(f"Cannot tell the format of {path}: end it in .tsv, .txt, .csv or .graphml.")
    if isinstance(data, pd.DataFrame) and selection:
        raise TypeError(f"A table is written as it is; pass {', '.join(selection)} to `som.get.network`.")
    edges = data if isinstance(data, pd.DataFrame) else network(data, **selection)
    if suffix == ".graphml":
        _write_graphml(edges, None if isinstance(data, pd.DataFrame) else _gene_table(data, selection), path)
    else:
        write_table(edges, path)


def _gene_table(mdata: MuData, selection: dict[str, Any]) -> pd.DataFrame:
    """Return what nodes carry, by gene. `attrs` holds what the graph carries."""
    key = selection.get("key", "som")
    genes = stored_networks(mdata, key, selection.get("mod"))[0].links.target
    codes = genes.of_feature
    table = pd.DataFrame({"metacluster": genes.names[codes].where(codes >= 0)}, index=genes.map.adata.var_names)
    trait = selection.get("trait") or default_trait(mdata, key, genes.map.mod)
    if trait is not None and (change := feature_change(mdata, genes.map, trait, selection.get("group"), None)):
        table[change.quantity.replace(" ", "_")] = change.values
        table.attrs["contrast"] = change.contrast
    return table[~table.index.duplicated()]


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is missing, which GraphML cannot hold."""
    return {name: value for name, value in attributes.items() if pd.notna(value)}


def _write_graphml(edges: pd.DataFrame, genes: pd.DataFrame | None, path: FilePath) -> None:
    import networkx as nx

    # At the level of regions, several edges join the same two genes.
    graph = nx.MultiDiGraph() if edges.duplicated(["source", "target"]).any() else nx.DiGraph()
    for end in ("target", "source"):
        labels = dict(zip(edges[end], edges.get(f"{end}_symbol", edges[end]), strict=True))
        graph.add_nodes_from((name, {"label": label, "regulator": end == "source"}) for name, label in labels.items())
    if genes is not None:
        graph.graph.update(genes.attrs)
        for name, attributes in genes[genes.index.isin(graph)].to_dict("index").items():
            graph.nodes[name].update(_known(attributes))
    for number, edge in enumerate(edges.to_dict("records")):
        unique_id = {"key": f"e{number}"} if graph.is_multigraph() else {}  # networkx would number each pair from 0
        graph.add_edge(edge.pop("source"), edge.pop("target"), **unique_id, **_known(edge))
    with atomic_path(path) as temporary:
        nx.write_graphml(graph, temporary)
