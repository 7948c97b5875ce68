"""Replays, sweeps and bisections as entries, and what they say of the next."""
