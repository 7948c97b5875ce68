"""Sweeps: one replay for each bit of a register or each value of a field, journalled so that they resume."""

from pathlib import Path

from workbench.folders import data_folder


def journal_folder() -> Path:
    return data_folder() / "sweeps"
