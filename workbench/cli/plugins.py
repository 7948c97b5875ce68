"""`anewb plugins`."""

from typing import Any

import click

from workbench.cli.columns import columns
from workbench.cli.common import echo, json_option, print_json
from workbench.plugin_host import Plugin, plugin_host
from workbench.plugin_host.registry import API_VERSION


@click.command("plugins")
@click.option("--verbose", "-v", is_flag=True, help="Show the traceback of each plugin that is off.")
@json_option
def command(verbose: bool, as_json: bool) -> None:
    """List the plugins, what each adds, and why any is switched off."""
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    root.command.list_commands(root)  # which switches off a plugin that takes a built-in command's name
    host = plugin_host()
    host.fields()  # fields are checked only when first used
    if as_json:
        plugins = [_as_json(plugin) for plugin in host.plugins]
        print_json({"api_version": API_VERSION, "folder": str(host.folder), "plugins": plugins})
        return
    rows = [(each.name, f"OFF  {each.failure}" if each.failure else _describe(each)) for each in host.plugins]
    for plugin, line in zip(host.plugins, columns(rows), strict=True):
        echo(line)
        if verbose and plugin.details:
            echo(plugin.details)
    echo(f"\nPlugin API {API_VERSION}. Your own plugins go in {host.folder}")


def _describe(plugin: Plugin) -> str:
    parts = [f"{kind}s: {', '.join(names)}" for kind, names in plugin.additions.by_kind.items() if names]
    if plugin.additions.field_tables:
        parts.append("fields")
    return f"on   {'; '.join(parts) or 'adds nothing'} ({plugin.origin})"


def _as_json(plugin: Plugin) -> dict[str, Any]:
    return {
        "name": plugin.name,
        "origin": plugin.origin,
        "enabled": not plugin.failure,
        "error": plugin.failure or None,
        **{f"{kind}s": names for kind, names in plugin.additions.by_kind.items()},
    }
