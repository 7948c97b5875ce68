"""Weights, biases and lookup tables: where they lie, and their values in logical order."""
