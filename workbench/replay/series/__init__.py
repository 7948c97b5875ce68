"""What sweeps and bisections share: a series of replays that is journalled, so that it resumes."""

from pathlib import Path

from workbench.folders import data_folder


def sweeps_folder() -> Path:
    return data_folder() / "sweeps"


def bisections_folder() -> Path:
    return data_folder() / "bisections"
