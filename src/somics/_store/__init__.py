"""How results are written, found again and dropped, whatever they hold."""
