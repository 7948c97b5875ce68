"""The Explain pane."""

from PySide6.QtWidgets import QWidget

from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    def build() -> QWidget:
        from workbench.ui.features.explain.pane import ExplainPane

        return ExplainPane(context)

    tip = "Read what the program computes: a formula for each task, by layer"
    context.add_pane("explain", "Explain", build, tip=tip, order=5, shortcut="Ctrl+Shift+X")
