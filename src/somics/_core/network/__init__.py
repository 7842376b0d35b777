"""From motif sites and links to TF → region → gene edges, and their support in other data. Start at `model`."""
