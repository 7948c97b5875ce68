"""Loads the plugins, and keeps each one's failures from reaching the others."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from decoders.errors import WorkbenchError
from workbench.plugin_host.discovery import (
    LOCK,
    Plugin,
    folder_plugins,
    installed_plugins,
    without_working_directory,
)
from workbench.plugin_host.registry import Additions, Registry
from workbench.terminal import warn

if TYPE_CHECKING:
    from decoders.fields.field import Field


class PluginError(WorkbenchError):
    """A plugin has failed, and is switched off."""


class PluginHost:
    """The plugins of one process. One that fails stays off until the next start."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plugins: list[Plugin] = []
        self.failure_listeners: list[Callable[[Plugin], None]] = []  # called on the thread that failed
        self._fields: dict[Plugin, tuple[Field, ...]] = {}
        with without_working_directory():
            for plugin, load in (*installed_plugins(), *folder_plugins(folder)):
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
        with without_working_directory(), redirect_stdout(sys.stderr):
            return getattr(importlib.import_module(module, plugin.package), attribute)

    def fields(self) -> tuple[Field, ...]:
        from decoders.fields.table import builtin_table

        with LOCK:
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
        owners = {("target", name): "the workbench" for name in ("model", "local", "virtual", "ssh")}
        owners |= {
            added: f"the plugin {other.name}" for other in self.active() for added in other.additions.names
        }
        for kind, name in additions.names:
            if (kind, name) in owners:
                raise ValueError(f"{owners[kind, name]} already has a {kind} called {name}")


def _credited(field: Field, plugin: Plugin) -> Field:
    return replace(field, sources=field.sources or (f"plugin {plugin.name}",))
