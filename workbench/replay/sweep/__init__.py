"""Sweeps: one replay for each bit of a register or each value of a field."""
