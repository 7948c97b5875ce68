"""Finds the plugins: installed ones, and those in the user's folder."""

from __future__ import annotations

import importlib
import importlib.util
import os
import site
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from workbench.plugin_host.registry import Additions

if TYPE_CHECKING:
    pass

ENTRY_POINT_GROUP = "anewb.plugins"
_OWN_DISTRIBUTION = "ane-workbench"
LOCK = threading.RLock()


@dataclass(eq=False)
class Plugin:
    name: str
    origin: str  # "built-in", a distribution's name, or a path
    additions: Additions = field(default_factory=Additions)
    package: str = ""  # what its relative names start from
    failure: str = ""  # the message that says why it is off
    details: str = ""  # the traceback, for its author


def installed_plugins() -> list[tuple[Plugin, Callable[[], Any]]]:
    """The entry points, built-ins first so that nothing can take their names."""
    installs = {*site.getsitepackages(), site.getusersitepackages()}
    path = [entry for entry in sys.path if entry in installs or not _is_working_directory(entry)]
    found: dict[tuple[bool, str, str], Callable[[], Any]] = {}
    for distribution in distributions(path=path):
        try:
            for entry in distribution.entry_points.select(group=ENTRY_POINT_GROUP):
                owner = str(distribution.name)
                found.setdefault((owner != _OWN_DISTRIBUTION, entry.name, owner), entry.load)
        except (OSError, ValueError, TypeError, KeyError):
            continue  # some other package's metadata is damaged
    return [
        (Plugin(name, owner if foreign else "built-in"), found[foreign, name, owner])
        for foreign, name, owner in sorted(found)
    ]


def folder_plugins(folder: Path) -> Iterator[tuple[Plugin, Callable[[], Any]]]:
    for file in sorted((*folder.glob("*.py"), *folder.glob("*/__init__.py"))):
        path = file if file.parent == folder else file.parent
        if not path.name.startswith((".", "_")):
            name = path.name.removesuffix(".py")
            yield Plugin(name, str(path)), partial(_import_file, name, file)


def _import_file(name: str, file: Path) -> ModuleType:
    """Import under a prefixed name, so that a plugin called `json.py` hides nothing."""
    module_name = "anewb_plugin_" + name.replace(".", "_")
    for stale in [known for known in sys.modules if known.partition(".")[0] == module_name]:
        del sys.modules[stale]
    spec = importlib.util.spec_from_file_location(module_name, file)
    assert spec and spec.loader  # the name ends in .py
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_working_directory(entry: str) -> bool:
    try:
        return not os.path.isabs(entry) or os.path.samefile(entry, os.curdir)
    except OSError:
        return False


@contextmanager
def without_working_directory() -> Iterator[None]:
    """Hide the entry that `python -m` and `python -c` put first on the path: captures live there.

    A later absolute entry for the same folder comes from an editable install, and stays.
    """
    with LOCK:
        hidden = [
            index
            for index, entry in enumerate(sys.path)
            if not os.path.isabs(entry) or (index == 0 and _is_working_directory(entry))
        ]
        entries = [(index, sys.path[index]) for index in hidden]
        sys.path = [entry for index, entry in enumerate(sys.path) if index not in hidden]
        try:
            yield
        finally:
            for index, entry in entries:
                sys.path.insert(index, entry)
