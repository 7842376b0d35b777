"""The real data sets that have sequence, their analysis with default arguments, and sequence without motifs."""

import gzip
import warnings
from functools import cache

import mudata
import numpy as np
import pandas as pd
from Bio import SeqIO

import somics as som
from support import shared

FILES = {"snare_cellmix": ("snare_cellmix_hg38.h5mu", "hg38"), "scicar_a549": ("scicar_a549_hg19.h5mu", "hg19")}


@cache
def jaspar():
    return som.io.read_motifs(shared.require("data/motifs/JASPAR2024_CORE_vertebrates.jaspar"))


@cache
def peak_sequences(name):
    with gzip.open(shared.require(f"data/{name}/peaks.fa.gz"), "rt") as lines:
        return {record.id: str(record.seq) for record in SeqIO.parse(lines, "fasta")}


def genes(build):
    return som.io.read_genes(shared.require(f"data/annotation/GREATv4.genes.{build}.tsv.gz"))


def chip(name):
    return pd.read_csv(shared.require(f"data/{name}/chip.tsv.gz"), sep="\t", index_col=0)


def scanned(name):
    mdata = mudata.read_h5mu(shared.require(f"data/{name}/{FILES[name][0]}"))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # most peaks have no sequence
        som.tl.scan_motifs(mdata, peak_sequences(name), jaspar())
    return mdata


def with_network(mdata, name, rng=0):
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # advice on such sparse cells
        som.tl.train(mdata, rng=rng)
        som.tl.metacluster(mdata)
        som.tl.link(mdata, genes(FILES[name][1]))
        som.tl.network(mdata)
    return mdata


def redrawn(sequences, lengths, rng):
    """Draw a first-order Markov chain with the transition frequencies of each sequence's known bases."""
    counts = np.full((len(sequences), 4, 4), 1e-3)
    for row, sequence in enumerate(sequences):
        codes = np.array(["ACGT".index(base) for base in sequence.replace("N", "")])
        np.add.at(counts[row], (codes[:-1], codes[1:]), 1)
    cumulative = counts.cumsum(axis=2) / counts.sum(axis=2, keepdims=True)
    rows = np.arange(len(sequences))
    chain = np.zeros((len(sequences), max(lengths) + 1), dtype=int)
    chain[:, 0] = counts.sum(axis=2).argmax(axis=1)
    for step in range(max(lengths)):
        chain[:, step + 1] = (rng.random((len(rows), 1)) > cumulative[rows, chain[:, step], :3]).sum(axis=1)
    letters = np.frombuffer(b"ACGT", dtype=np.uint8)[chain[:, 1:]]
    return [row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)]
