"""Fuzzers for every parser in the project: `python -m fuzz`."""
