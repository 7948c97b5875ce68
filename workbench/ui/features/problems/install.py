"""The Problems pane, whose tab counts the selected program's findings."""

from PySide6.QtWidgets import QWidget

from workbench.ui.features.problems.live import LiveCheck
from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    live = context.shared(LiveCheck)

    def build() -> QWidget:
        from workbench.ui.features.problems.pane import ProblemsPane

        return ProblemsPane(context)

    tip = "List what would hang or fault an M1, as you edit"
    pane = context.add_pane("problems", "Problems", build, tip=tip, order=30, shortcut="Ctrl+Shift+M")

    announced = ""

    def count() -> None:
        nonlocal announced
        if announced and context.window.statusBar().currentMessage() == announced:
            context.window.statusBar().clearMessage()  # it may have been undone
        pane.setWindowTitle(f"Problems ({len(live.findings):,})" if live.findings else "Problems")
        if (
            live.findings
            and live.document
            and live.document.modified
            and live.findings[0].severity != "warning"
        ):
            announced = f"{live.findings[0].severity.capitalize()}: {live.findings[0]}"
            context.show_status(announced)

    live.changed.connect(count)
