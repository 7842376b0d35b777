"""A class for each kind of result: the only code that knows its stored layout."""
