"""From enriched sites to ranked edges, and their support in other data."""
