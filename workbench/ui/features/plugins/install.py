"""Plugins' panes, and a notice for each plugin that fails."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from workbench.plugin_host import Plugin, plugin_host

if TYPE_CHECKING:
    from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    host = plugin_host()

    def build(plugin: Plugin, name: str) -> QWidget:
        from workbench.ui.features.plugins.frame import PluginFrame

        return PluginFrame(context, host, plugin, name)

    def announce(plugin: Plugin) -> None:
        from workbench.ui.features.plugins.frame import PluginFrame, failure_text

        copy = partial(QGuiApplication.clipboard().setText, plugin.details)
        context.notify(failure_text(plugin), "warning", "Copy Details", copy)
        for frame in context.window.findChildren(PluginFrame):
            if frame.plugin is plugin:
                frame.show_failure()
        context.actions.refresh()

    def on_failure(plugin: Plugin) -> None:
        context.jobs.post(lambda: announce(plugin))

    for plugin in host.plugins:
        if plugin.failure:
            on_failure(plugin)
            continue
        for name, entry in plugin.additions.panes.items():
            context.add_pane(
                f"plugin.{name}",
                entry.title,
                partial(build, plugin, name),
                tip=entry.summary,
                area=entry.area,
                order=70,
                shown=False,
                menu="Tools",
            )
    host.failure_listeners.append(on_failure)
    context.closing.connect(lambda: host.failure_listeners.remove(on_failure))
