"""Higher-order SVD and feature selection."""
