"""Bisecting a chain or a comparison."""
