"""The methods, on arrays and frames."""
