"""The simulated annotation, genome and motifs in the formats that users have."""

from collections.abc import Iterator
from pathlib import Path

from somics._formats.atomic import atomic_path
from somics.datasets._planted.genome import PlantedGenome

LINE_WIDTH = 80


def write_inputs(genome: PlantedGenome, directory: Path) -> None:
    """Write genes.gtf, genome.fa and motifs.meme."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, lines in {"genes.gtf": _gtf, "genome.fa": _fasta, "motifs.meme": _meme}.items():
        with atomic_path(directory / name) as path, path.open("w", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines(genome))


def _gtf(genome: PlantedGenome) -> Iterator[str]:
    for gene in genome.genes.itertuples():
        attributes = f'gene_id "{gene.gene_id}"; gene_name "{gene.gene_name}"; gene_type "protein_coding";'
        yield f"{gene.chrom}\tsomics\tgene\t{gene.start + 1}\t{gene.end}\t.\t{gene.strand}\t.\t{attributes}"


def _fasta(genome: PlantedGenome) -> Iterator[str]:
    for name, sequence in genome.contigs.items():
        yield f">{name}"
        yield from (sequence[start : start + LINE_WIDTH] for start in range(0, len(sequence), LINE_WIDTH))


def _meme(genome: PlantedGenome) -> Iterator[str]:
    yield "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\nBackground letter frequencies"
    yield "A 0.25 C 0.25 G 0.25 T 0.25"
    for name, counts in genome.motifs.items():
        n_sites = counts[0].sum()
        yield f"\nMOTIF {name} {name}\nletter-probability matrix: alength= 4 w= {len(counts)} nsites= {n_sites:g} E= 0"
        yield from (" ".join(f"{count / n_sites:.6f}" for count in position) for position in counts)
