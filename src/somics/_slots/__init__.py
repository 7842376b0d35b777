"""The one place that knows where results are stored, and that tells an AnnData from a MuData."""
