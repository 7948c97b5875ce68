"""One search over entries, captures and the field table."""
