"""The plugins of this process, and the fields, readers and targets that they add."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from workbench.folders import data_folder
from workbench.plugin_host.discovery import LOCK
from workbench.plugin_host.discovery import Plugin as Plugin
from workbench.plugin_host.host import PluginHost
from workbench.plugin_host.readers import guarded_reader
from workbench.plugin_host.targets import PluginTarget

if TYPE_CHECKING:
    from captures.reader import Reader
    from decoders.fields.field import Field
    from workbench.replay.job import Target


def plugin_folder() -> Path:
    """Where a user's own plugins go: `NAME.py`, or a package `NAME/`."""
    return data_folder() / "plugins"


def plugin_host() -> PluginHost:
    with LOCK:
        return _host_for(plugin_folder())


def plugin_fields() -> tuple[Field, ...]:
    """The fields that plugins add. They fit the built-in table and one another."""
    return plugin_host().fields()


def plugin_readers() -> tuple[Reader, ...]:
    host = plugin_host()
    named = [(plugin, name) for plugin in host.active() for name in plugin.additions.readers]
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
                return PluginTarget(str(target.name), target, host, plugin)
    return None


@cache
def _host_for(folder: Path) -> PluginHost:
    return PluginHost(folder)
