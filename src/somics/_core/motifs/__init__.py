"""Motifs, their scores and p-values, and the scan for their sites."""
