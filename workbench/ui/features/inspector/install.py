"""The inspector pane."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.features.inspector.pane import Inspector

        return Inspector(context)

    tip = "Show the selection's bits, meaning and evidence"
    pane = context.add_pane(
        "inspector", "Inspector", build, tip=tip, area="right", order=10, shortcut="Ctrl+I"
    )
    pin: QAction = context.add_action(
        "inspector.pin",
        "&Pin Inspector",
        lambda: pane.present().pin(pin.isChecked()),  # type: ignore[attr-defined]
        menu="View",
        group=60,
        tip="Keep the inspector on this selection while you look at others, or let it follow again",
        shortcut="Ctrl+Shift+I",
        checked=False,
    )
