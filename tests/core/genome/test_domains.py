import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.genome.domains import REACH, assign_regions

CONTIGS = st.sampled_from(["1", "2"])
POSITIONS = st.integers(0, 60).map(lambda step: step * 500)


def basal(gene):
    return (gene.tss - 5000, gene.tss + 1000) if gene.strand == "+" else (gene.tss - 1000, gene.tss + 5000)


def genes_of(point, genes, rule, reach):
    """The rules in words, for one position and the genes of its contig in order."""
    if rule == "scored":
        yield from (gene for gene in genes if abs(point - gene.tss) <= reach)
        return
    if rule == "basal":
        for before, gene, after in zip([None, *genes], genes, [*genes[1:], None], strict=False):
            start, end = basal(gene)
            free = (
                (before is None or point >= basal(before)[1])
                if point < start
                else (after is None or point < basal(after)[0])
            )
            if start <= point < end or (free and abs(point - gene.tss) <= reach):
                yield gene
        return
    sides = [gene for gene in genes if gene.tss <= point][-1:] + [gene for gene in genes if gene.tss > point][:1]
    near = [gene for gene in sides if abs(point - gene.tss) <= reach]
    yield from near if rule == "two_nearest" else sorted(near, key=lambda gene: abs(point - gene.tss))[:1]


@pytest.mark.parametrize("rule", REACH)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(CONTIGS, POSITIONS), min_size=1, max_size=20),
    st.lists(
        st.tuples(CONTIGS, POSITIONS, st.sampled_from("+-")), min_size=1, max_size=8, unique_by=lambda row: row[:2]
    ),
    POSITIONS,
)
def test_rules_agree_with_a_plain_search(rule, points, genes, reach):
    regions = pd.DataFrame(
        [(chrom, point - 10, point + 10) for chrom, point in points], columns=["chrom", "start", "end"]
    )
    genes = pd.DataFrame(genes, columns=["chrom", "tss", "strand"])
    ordered = list(genes.sort_values("tss").itertuples())
    expected = [
        (region, gene.Index, (point - gene.tss) * (1 if gene.strand == "+" else -1))
        for region, (chrom, point) in enumerate(points)
        for gene in genes_of(point, [gene for gene in ordered if gene.chrom == chrom], rule, reach)
    ]
    assert sorted(assign_regions(regions, genes, rule, reach).itertuples(index=False, name=None)) == sorted(expected)


def test_in_a_compact_genome_a_region_keeps_its_twenty_nearest_genes():
    genes = pd.DataFrame({"chrom": "1", "tss": range(0, 100_000, 1_000), "strand": "+"})
    found = assign_regions(pd.DataFrame({"chrom": ["1"], "start": 50_000, "end": 50_200}), genes, "scored", 10**6)
    assert found["distance"].tolist() == sorted(50_100 - genes["tss"], key=abs)[:20]
