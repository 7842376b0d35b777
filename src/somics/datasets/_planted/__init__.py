"""The parts of the simulated experiment: its circuit, its genome and its measurements."""
