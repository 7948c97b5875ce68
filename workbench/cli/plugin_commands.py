"""The commands that plugins add. Listing them imports none of them."""

import copy
from collections.abc import Collection
from typing import Any

import click

from decoders.errors import WorkbenchError
from workbench.plugin_host import PluginHost, plugin_host

# What `anewb` already turns into a message and a status. Anything else is the plugin's own fault.
_EXPECTED = (WorkbenchError, OSError, MemoryError, click.ClickException, click.Abort, click.exceptions.Exit)


def _checked_host(built_in: Collection[str]) -> PluginHost:
    """The plugins, with any that would take the name of a built-in command switched off."""
    host = plugin_host()
    for plugin in host.active():
        with host.attempt(plugin, "loading it"):
            if taken := [name for name in plugin.additions.commands if name in built_in]:
                raise ValueError(f"the workbench already has a command called {taken[0]}")
    return host


def summaries(built_in: Collection[str]) -> dict[str, str]:
    plugins = _checked_host(built_in).active()
    return {name: entry.summary for plugin in plugins for name, entry in plugin.additions.commands.items()}


def find_command(name: str, built_in: Collection[str]) -> click.Command | None:
    """A plugin's command, made so that a crash in it is a message and not a traceback."""
    host = _checked_host(built_in)
    plugin = next((plugin for plugin in host.active() if name in plugin.additions.commands), None)
    if plugin is None:
        return None
    with host.guard(plugin, f"loading the command {name}"):
        command = host.resolve(plugin, plugin.additions.commands[name].command)
        if not isinstance(command, click.Command):
            raise TypeError(f"it is a {type(command).__name__}, not a click command")

    def guard_method(method: Any) -> Any:
        def call(*arguments: Any) -> Any:
            with host.guard(plugin, f"running the command {name}", (*_EXPECTED, SystemExit)):
                return method(guarded, *arguments)

        return call

    guarded: Any = copy.copy(command)
    guarded.parse_args = guard_method(type(command).parse_args)
    guarded.invoke = guard_method(type(command).invoke)
    return guarded
