"""Keys that every view shares, and moving between places and tabs."""
