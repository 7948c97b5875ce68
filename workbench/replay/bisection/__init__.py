"""Bisections: the first task of a chain that goes wrong, or the changes between two programs that matter."""
