"""Where the workbench keeps the user's files. `ANEWB_HOME` moves all of them under one folder."""

import os
from pathlib import Path

import platformdirs

_NAME = "ane-workbench"


def _under_home(name: str) -> Path | None:
    home = os.environ.get("ANEWB_HOME")
    return Path(home).absolute() / name if home else None


def data_folder() -> Path:
    """The default project, job journals and plugins. Like the others, it may not exist yet."""
    return _under_home("data") or platformdirs.user_data_path(_NAME)


def config_folder() -> Path:
    """The window's layout and recent files."""
    return _under_home("config") or platformdirs.user_config_path(_NAME)


def cache_folder() -> Path:
    """What can be made again: imported traces and compiled helpers."""
    return _under_home("cache") or platformdirs.user_cache_path(_NAME)


def originals_folder() -> Path:
    """Copies of large captures that have edits, which outlast whatever happens to the captures' files."""
    return data_folder() / "originals"


def is_own_copy(path: Path) -> bool:
    """Whether the workbench made this file, and may remove it again."""
    return any(path.resolve().is_relative_to(own.resolve()) for own in (cache_folder(), originals_folder()))


def project_path(named: str | Path | None = None) -> Path:
    """The project file: the one named, else `ANEWB_PROJECT`, else the user's default."""
    return Path(named or os.environ.get("ANEWB_PROJECT") or data_folder() / "project.anewb")
