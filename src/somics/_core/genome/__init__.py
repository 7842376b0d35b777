"""Regions and genes: their names, their overlaps, and the links between them."""
