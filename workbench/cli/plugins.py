"""`anewb plugins`."""

from typing import Any

import click

from workbench.cli.common import echo, json_option, print_json
from workbench.plugin_api import API_VERSION
from workbench.plugin_host import Plugin, plugin_host

_KINDS = ("commands", "panes", "readers", "targets")


@click.command("plugins")
@click.option("--verbose", "-v", is_flag=True, help="Show the traceback of each plugin that is off.")
@json_option
def command(verbose: bool, as_json: bool) -> None:
    """List the plugins, what each adds, and why any is switched off."""
    host = plugin_host()
    host.fields()  # fields are checked only when first used
    if as_json:
        plugins = [_as_json(plugin) for plugin in host.plugins]
        print_json({"api_version": API_VERSION, "folder": str(host.folder), "plugins": plugins})
        return
    width = max((len(plugin.name) for plugin in host.plugins), default=0)
    for plugin in host.plugins:
        echo(f"{plugin.name:{width}}  {f'OFF  {plugin.failure}' if plugin.failure else _describe(plugin)}")
        if verbose and plugin.details:
            echo(plugin.details)
    echo(f"\nPlugin API {API_VERSION}. Your own plugins go in {host.folder}")


def _describe(plugin: Plugin) -> str:
    parts = [f"{kind}: {', '.join(names)}" for kind in _KINDS if (names := getattr(plugin.additions, kind))]
    if plugin.additions.field_tables:
        parts.append("fields")
    return f"on   {'; '.join(parts) or 'adds nothing'} ({plugin.origin})"


def _as_json(plugin: Plugin) -> dict[str, Any]:
    return {
        "name": plugin.name,
        "origin": plugin.origin,
        "enabled": not plugin.failure,
        "error": plugin.failure or None,
        **{kind: list(getattr(plugin.additions, kind)) for kind in _KINDS},
    }
