"""The inspector pane."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtGui import QAction

from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.ui.features.inspector.pane import Inspector


def install(context: Context) -> None:
    def build() -> Inspector:
        from workbench.ui.features.inspector.pane import Inspector

        return Inspector(context)

    tip = "Show the selection's bits, meaning and evidence"
    pane = context.add_pane(
        "inspector", "Inspector", build, tip=tip, area="right", order=10, shortcut="Ctrl+I"
    )
    pin: QAction = context.add_action(
        "inspector.pin",
        "&Pin Inspector",
        lambda: pane.present().pin(pin.isChecked()),
        menu="View",
        group=60,
        tip="Keep the inspector on this selection while you look at others, or let it follow again",
        shortcut="Ctrl+Shift+I",
        checked=False,
    )
