"""Finds the plugins, and keeps each one's failures from reaching the others."""

from __future__ import annotations

import importlib
import importlib.util
import os
import site
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.cli.common import warn
from workbench.folders import data_folder
from workbench.plugin_api.registry import Additions, Registry

if TYPE_CHECKING:
    from captures.reader import Reader
    from decoders.fields.field import Field
    from workbench.replay.job import Job, JobResult, Target

ENTRY_POINT_GROUP = "anewb.plugins"
_OWN_DISTRIBUTION = "ane-workbench"
_LOCK = threading.RLock()


class PluginError(WorkbenchError):
    """A plugin has failed, and is switched off."""


@dataclass(eq=False)
class Plugin:
    name: str
    origin: str  # "built-in", a distribution's name, or a path
    additions: Additions = field(default_factory=Additions)
    package: str = ""  # what its relative names start from
    failure: str = ""  # the message that says why it is off
    details: str = ""  # the traceback, for its author


class PluginHost:
    """The plugins of one process. One that fails stays off until the next start."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plugins: list[Plugin] = []
        self.failure_listeners: list[Callable[[Plugin], None]] = []  # called on the thread that failed
        self._fields: dict[Plugin, tuple[Field, ...]] = {}
        with _without_working_directory():
            for plugin, load in (*_installed_plugins(), *_folder_plugins(folder)):
                self._register(plugin, load)
                self.plugins.append(plugin)

    def active(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if not plugin.failure]

    def switch_off(self, plugin: Plugin, doing: str, error: BaseException) -> PluginError:
        """Record a failure and tell the listeners. The caller raises or reports the error it gets back."""
        import traceback

        if not plugin.failure:
            cause = "".join(traceback.format_exception_only(error)).strip().splitlines()[-1]
            plugin.failure = f"the plugin {plugin.name} ({plugin.origin}) is switched off: {doing}: {cause}"
            plugin.details = "".join(traceback.format_exception(error))
            for listener in tuple(self.failure_listeners):
                listener(plugin)
        return PluginError(plugin.failure)

    @contextmanager
    def guard(
        self, plugin: Plugin, doing: str, passing: tuple[type[BaseException], ...] = ()
    ) -> Iterator[None]:
        """Run a plugin's code. What it raises, `passing` apart, switches it off and becomes PluginError."""
        if plugin.failure:
            raise PluginError(plugin.failure)
        try:
            yield
        except passing:
            raise
        except (Exception, SystemExit) as error:
            raise self.switch_off(plugin, doing, error) from error

    @contextmanager
    def attempt(self, plugin: Plugin, doing: str) -> Iterator[None]:
        """Like `guard`, for work that can go on without the plugin: a failure is only a warning."""
        try:
            yield
        except (Exception, SystemExit) as error:
            warn(str(self.switch_off(plugin, doing, error)))

    def resolve(self, plugin: Plugin, reference: Any) -> Any:
        """The object that a plugin registered, importing it if it was given as `"module:attribute"`."""
        if not isinstance(reference, str):
            return reference
        module, _, attribute = reference.partition(":")
        with _without_working_directory(), redirect_stdout(sys.stderr):
            return getattr(importlib.import_module(module, plugin.package), attribute)

    def fields(self) -> tuple[Field, ...]:
        from decoders.fields.table import builtin_table

        with _LOCK:
            for plugin in self.active():
                if plugin.additions.field_tables and plugin not in self._fields:
                    with self.attempt(plugin, "adding its fields"):
                        tables = [self.resolve(plugin, table) for table in plugin.additions.field_tables]
                        own = tuple(_credited(field, plugin) for table in tables for field in table)
                        builtin_table().with_fields((*self._accepted_fields(), *own))
                        self._fields[plugin] = own
            return self._accepted_fields()

    def _accepted_fields(self) -> tuple[Field, ...]:
        return tuple(field for plugin in self.active() for field in self._fields.get(plugin, ()))

    def _register(self, plugin: Plugin, load: Callable[[], Any]) -> None:
        with self.attempt(plugin, "loading it"), redirect_stdout(sys.stderr):  # stdout may be for JSON
            loaded = load()
            module = loaded if isinstance(loaded, ModuleType) else sys.modules[loaded.__module__]
            plugin.package = module.__package__ or ""
            (module.register if loaded is module else loaded)(Registry(plugin.additions))
            self._check_names(plugin.additions)

    def _check_names(self, additions: Additions) -> None:
        from workbench.cli.commands import COMMANDS

        owners = {("commands", name): "the workbench" for name in COMMANDS}
        owners |= {("targets", name): "the workbench" for name in ("model", "local", "virtual", "ssh")}
        for kind in ("commands", "panes", "readers", "targets"):
            for other in self.active():
                owners |= {
                    (kind, name): f"the plugin {other.name}" for name in getattr(other.additions, kind)
                }
            for name in getattr(additions, kind):
                if (kind, name) in owners:
                    raise ValueError(f"{owners[kind, name]} already has a {kind[:-1]} called {name}")


def plugin_folder() -> Path:
    """Where a user's own plugins go: `NAME.py`, or a package `NAME/`."""
    return data_folder() / "plugins"


def plugin_host() -> PluginHost:
    with _LOCK:
        return _host_for(plugin_folder())


def plugin_fields() -> tuple[Field, ...]:
    """The fields that plugins add. They fit the built-in table and one another."""
    return plugin_host().fields()


def plugin_readers() -> tuple[Reader, ...]:
    host = plugin_host()
    named = [(plugin, name) for plugin in host.active() for name in plugin.additions.readers]
    if not named:
        return ()
    from workbench.plugin_api.readers import guarded_reader

    return tuple(guarded_reader(host, plugin, name) for plugin, name in named)


def plugin_target_names() -> list[str]:
    return [name for plugin in plugin_host().active() for name in plugin.additions.targets]


def plugin_target(name: str) -> Target | None:
    """Open the plugin's target that `--target NAME` or `--target NAME:…` means. None if there is none."""
    host, scheme = plugin_host(), name.partition(":")[0]
    for plugin in host.active():
        if scheme in plugin.additions.targets:
            with host.guard(plugin, f"opening the target {scheme}", (WorkbenchError, OSError)):
                target = host.resolve(plugin, plugin.additions.targets[scheme])(name)
                return _GuardedTarget(str(target.name), target, host, plugin)
    return None


@dataclass(frozen=True)
class _GuardedTarget:
    name: str
    target: Target
    host: PluginHost
    plugin: Plugin

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        """A crash is raised, not returned as a result: only the plugin could name that result's source."""
        from workbench.replay.job import JobResult

        with self.host.guard(self.plugin, f"running a job on {self.name}", (WorkbenchError, OSError)):
            result = self.target.run(job, progress)
            if not isinstance(result, JobResult):
                raise TypeError(f"run() returned {type(result).__name__}, not a JobResult")
            return result

    def close(self) -> None:
        with self.host.attempt(self.plugin, f"closing {self.name}"):
            self.target.close()


@cache
def _host_for(folder: Path) -> PluginHost:
    return PluginHost(folder)


def _credited(field: Field, plugin: Plugin) -> Field:
    return replace(field, sources=field.sources or (f"plugin {plugin.name}",))


def _installed_plugins() -> list[tuple[Plugin, Callable[[], Any]]]:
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


def _folder_plugins(folder: Path) -> Iterator[tuple[Plugin, Callable[[], Any]]]:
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
def _without_working_directory() -> Iterator[None]:
    """Hide the entry that `python -m` and `python -c` put first on the path: captures live there.

    A later absolute entry for the same folder comes from an editable install, and stays.
    """
    with _LOCK:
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
