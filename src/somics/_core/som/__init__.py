"""Self-organizing maps: lattice, best-unit search, training and metaclustering."""
