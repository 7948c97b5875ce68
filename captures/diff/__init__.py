"""How two captures differ: sequence alignment, and the comparison of programs and of traces."""
