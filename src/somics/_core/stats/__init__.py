"""The statistical tests, each once."""
