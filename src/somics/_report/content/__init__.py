"""What the report shows, gathered from the stored results as plain lists, dicts and arrays."""
