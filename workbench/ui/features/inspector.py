"""The inspector pane."""

from PySide6.QtWidgets import QWidget

from workbench.ui.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.inspector.pane import Inspector

        return Inspector(context)

    tip = "Show the selection's bits, meaning and evidence"
    context.add_pane("inspector", "Inspector", build, tip=tip, area="right", order=10, shortcut="Ctrl+I")
