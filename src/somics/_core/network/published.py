"""The network of Jansen et al. (2019): every good site of a motif that is enriched in its linked metacluster."""

import pandas as pd


def published_network(
    sites: pd.DataFrame, enriched: pd.DataFrame, candidates: pd.DataFrame, links: pd.DataFrame, max_qval: float
) -> pd.DataFrame:
    """Return edges with the columns of `infer_network`. The paper does not rank them; here the score is 1 − q.

    `sites` has `linked`, `region`, `motif` and the `qval` within that linked metacluster; `enriched` has `linked` and
    `motif`; `candidates` has `motif` and `tf`; and `links` has `linked`, `region` and `gene`.
    """
    good = sites[sites["qval"] < max_qval].merge(enriched, on=["linked", "motif"])
    edges = good.merge(candidates, on="motif").merge(links.reset_index(names="link"), on=["linked", "region"])
    edges = edges.assign(score=1 - edges["qval"], sign=0, correlation=0.0)
    return edges.sort_values("score", ascending=False, kind="stable").drop_duplicates(["tf", "link"])
