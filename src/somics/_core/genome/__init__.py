"""Region names, regulatory domains, motif scores and scanning."""
