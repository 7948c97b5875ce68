"""The pane that lists the open captures, and the selected program's tensors."""

from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.features.captures.capture_list import CapturesPane

        return CapturesPane(context)

    tip = "List the open captures and the program's tensors"
    context.add_pane("captures", "Captures", build, tip=tip, area="left", order=10)
