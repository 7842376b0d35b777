"""Small files of the same two genes, and of the same gene sets, in each format."""

import re
import struct

import numpy as np


def tabbed(*lines):
    return "".join(line.replace("|", "\t") + "\n" for line in lines)


ANNOTATIONS = {
    "gencode.gtf": tabbed(
        "##provider: GENCODE",
        'chr1|x|gene|101|500|.|+|.|gene_id "G1.2"; gene_type "protein_coding"; gene_name "A"; level 2;',
        'chr1|x|exon|151|200|.|+|.|gene_id "G1.2"; transcript_id "T1"; gene_name "A";',
        'chr1|x|gene|1001|2000|.|-|.|gene_id "G2.1"; gene_type "lncRNA"; gene_name "B";',
    ),
    "appended.gtf": tabbed(
        'chr1|x|gene|101|500|.|+|.|gene_id "G1"; gene_name "A";',
        'chr1|x|exon|1001|2000|.|-|.|gene_id "G10"; transcript_id "T"; gene_name "B";',
    ),
    "ucsc.gtf": tabbed(
        'chr1|x|exon|101|200|0.0|+|.|gene_id "A"; transcript_id "T1";',
        'chr1|x|exon|151|500|0.0|+|.|gene_id "A"; transcript_id "T2";',
        'chr1|x|exon|1001|1100|0.0|-|.|gene_id "B"; transcript_id "T3";',
        'chr1|x|exon|1901|2000|0.0|-|.|gene_id "B"; transcript_id "T3";',
    ),
    "ensembl.gff3": tabbed(
        "##gff-version 3",
        "chr1|x|chromosome|1|9000|.|.|.|ID=chromosome:1",
        "chr1|x|gene|101|500|.|+|.|ID=gene:G1;Name=%41;biotype=protein_coding;description=a gene%3B of note",
        "chr1|x|mRNA|151|500|.|+|.|ID=transcript:T1;Parent=gene:G1;Name=A-201",
        "chr1|x|ncRNA_gene|1001|2000|.|-|.|ID=gene:G2;Name=B;biotype=lncRNA",
        "##FASTA",
        ">chr1",
        "ACGT",
    ),
    "six.bed": tabbed("track name=genes", "chr1|100|500|A|0|+", "chr1|1000|2000|B|0|-"),
    "five.bed": tabbed("chr1|100|500|A|+", "chr1|1000|2000|B|-"),
    "refFlat.txt": tabbed(
        "A|T1|chr1|+|100|200|100|200|1|100,|200,",
        "B|T3|chr1|-|1000|2000|1000|2000|1|1000,|2000,",
        "A|T2|chr1|+|150|500|150|500|1|150,|500,",
    ),
    "great.tsv": tabbed("G1|chr1|100|+|A", "G2|chr1|1999|-|B"),
    "tss.csv": "Start sites\nSymbol;Chromosome;TSS;Strand\nA;chr1;100;+\n\nB;chr1;1.999;-\n",
    "from_one.tsv": tabbed("gene_name|chrom|start|end|strand|tss", "A|chr1|101|500|+|101", "B|chr1|1001|2000|-|2000"),
    "biomart.csv": "Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp),Strand\n"
    "A,chr1,101,500,1\nB,chr1,1001,2000,-1\n",
}

GENE_SETS = {
    "plain.gmt": tabbed("first|about|A|B", "second, too||B|C||"),
    "enrichr.txt": tabbed("first||A,1.0|B,0.5|", "", '"second, too"||B,1.0|C,1.0|B,1.0'),
    "long.csv": 'Term,Gene\nfirst,A\nfirst,B\n"second, too",B\n"second, too",C\n',
    "bare.tsv": tabbed("first|A", "first|B", "second, too|B", "second, too|C"),
}

OBO = """format-version: 1.2
ontology: go

[Term]
id: GO:1
name: root

[Term]
id: GO:2
name: child
alt_id: GO:20
is_a: GO:1 ! root

[Term]
id: GO:3
name: part
relationship: part_of GO:2 ! child

[Term]
id: GO:4
name: regulator
relationship: regulates GO:2 ! child
"""
_GO = [("1", "involved_in", "GO:3"), ("2", "involved_in", "GO:20"), ("3", "NOT|involved_in", "GO:2"), ("4", "", "GO:4")]
GO_ANNOTATIONS = {
    "mouse.gaf": "!gaf-version: 2.2\n"
    + "".join(
        f"DB\tid\t{gene}\t{how}\t{term}\tref\tIDA\t\tP\t\t\tgene\ttaxon:10090\t20240101\tDB\t\t\n"
        for gene, how, term in _GO
    ),
    "gene2go": tabbed("#tax_id|GeneID|GO_ID|Evidence|Qualifier|GO_term|PubMed|Category")
    + "".join(f"10090\t{gene}\t{term}\tIDA\t{how.replace('|', ' ')}\tname\t-\tProcess\n" for gene, how, term in _GO),
}

SOMATIC = {
    "matrix": tabbed("up|0|1|2|3", "high|9|9|8|9", "down|3|2|1|0", "steep|0|5|10|15", "zero|0|0|0|0"),
    "samples": "s1\ns2\ns3\ns4\n",
    "traits": tabbed("|Treated|Dose|Line", "s2|0|0.5|a", "s1|0|0|a", "s3|1|1|b", "s4|1|2|b"),
    "som": tabbed("# 2 rows|2 cols|4 dimensions|toroid topology", "0|1|2|3.5", "8|8|7|8", "3|2|1|0.5", "0|5|9|12"),
    "metaclusters": tabbed("# Cluster Number: 2", "0|0|1", "1|1|1", "0|1|0", "1|0|0"),
}


def write_somatic(folder, **changed):
    """Return the arguments of `read_somatic`; None leaves a file out."""
    texts = {name: text for name, text in (SOMATIC | changed).items() if text is not None}
    for name, text in texts.items():
        (folder / name).write_text(text)
    return {name: folder / name for name in texts}


def two_bit(records):
    """Write UCSC's 2bit format, with runs of N and of lower case."""
    index = b""
    body = b""
    for name, text in records.items():
        offset = 16 + sum(len(other) + 5 for other in records) + len(body)
        index += bytes([len(name)]) + name.encode() + struct.pack("<I", offset)
        body += struct.pack("<I", len(text))
        for pattern in ("[Nn]+", "[a-z]+"):
            runs = list(re.finditer(pattern, text))
            numbers = [len(runs), *(run.start() for run in runs), *(len(run[0]) for run in runs)]
            body += struct.pack(f"<{len(numbers)}I", *numbers)
        padded = (text.upper() + "T" * (-len(text) % 4)).encode()
        codes = np.frombuffer(padded.translate(bytes.maketrans(b"TCAGN", bytes([0, 1, 2, 3, 0]))), np.uint8)
        body += struct.pack("<I", 0) + (codes.reshape(-1, 4) @ [64, 16, 4, 1]).astype(np.uint8).tobytes()
    return struct.pack("<4I", 0x1A412743, 0, len(records), 0) + index + body
