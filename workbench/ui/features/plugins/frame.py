"""Holds a plugin's pane, or says why it is gone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.plugin_host import Plugin, PluginHost
from workbench.ui.features.plugins.pane_context import WindowPaneContext
from workbench.ui.widgets.placeholder import Placeholder

if TYPE_CHECKING:
    from workbench.plugin_services.panes import PaneContext
    from workbench.ui.shell.context import Context


class PluginFrame(QWidget):
    def __init__(self, context: Context, host: PluginHost, plugin: Plugin, name: str) -> None:
        super().__init__()
        self.plugin = plugin
        self.widget: QWidget | None = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        entry = plugin.additions.panes[name]
        if not plugin.failure:
            with host.attempt(plugin, f"making the {entry.title} pane"):
                pane_context: PaneContext = WindowPaneContext(context, host, plugin, name, self)
                widget = host.resolve(plugin, entry.create)(pane_context)
                if not isinstance(widget, QWidget):
                    raise TypeError(f"it made a {type(widget).__name__}, not a QWidget")
                self._hold(widget)
        if plugin.failure:
            self.show_failure()

    def show_failure(self) -> None:
        details = self.plugin.details
        self._hold(
            Placeholder(
                failure_text(self.plugin),
                "Copy Details",
                lambda: QGuiApplication.clipboard().setText(details),
            )
        )

    def _hold(self, widget: QWidget) -> None:
        if self.widget is not None:
            self.widget.hide()
        self.widget = widget
        self._layout.addWidget(widget)
        self.setFocusProxy(widget)


def failure_text(plugin: Plugin) -> str:
    return plugin.failure[:1].upper() + plugin.failure[1:]
