"""The Replay pane: the selected program's inputs, and its latest result or why there is none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QSplitter, QStackedWidget, QWidget

from workbench.ui.features.replay.session import replays
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.banner import Banner, Level
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder, Placeholder

if TYPE_CHECKING:
    from workbench.ui.features.replay.input_list import InputList
    from workbench.ui.features.replay.result_view import ResultView
    from workbench.workflows.replay_views import ShownReplay

_MOST_WARNINGS = 4
_OUTCOMES = {
    "refused": "Refused",
    "hang": "Hang",
    "fault": "Fault",
    "error": "Failed",
    "cancelled": "Cancelled",
}


class ReplayPane(ContentOrPlaceholder):
    """Its input list and its plots are made when first needed, since their imports are slow."""

    def __init__(self, context: Context) -> None:
        self._halves = QSplitter(Qt.Orientation.Horizontal)
        super().__init__(self._halves, "Open or select a program, then press F5 to run it.")
        self._context, self._replays = context, replays(context)
        self.inputs: InputList | None = None
        self.result: ResultView | None = None
        self.banner = Banner()
        self.send_original = QPushButton("Send the Original Too")
        self.send_original.setToolTip("Replay again, with the unedited program, though it is known to hang")
        self.send_original.clicked.connect(context.actions["replay.original"].trigger)
        self.banner.row.addWidget(self.send_original)
        self.prompt = Placeholder("", "Replay (F5)", context.actions["replay.run"].trigger)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.prompt)
        self.task_inputs: ResultView | None = None
        self._results = QSplitter(Qt.Orientation.Horizontal)
        self._results.addWidget(self._pages)
        right = QWidget()
        stack(right, self.banner, self._results)
        self._halves.addWidget(right)
        for signal in (
            context.selection.changed,
            context.documents.changed,
            self._replays.changed,
            current_targets(context).changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document = self._context.program_document
        self.show_content(document is not None)
        if document is not None:
            self._input_list().show_document(document)
            self._show_result(document)

    def _show_result(self, document: ProgramDocument) -> None:
        state, running = self._replays.state(document), self._replays.running is document
        shown, text = state.shown, state.failure
        level: Level = "error"
        if shown and not shown.result.ok:
            done = shown.result
            text = "\n".join(
                [f"{_OUTCOMES[done.status]} ({done.source_label}): {done.message}", *done.remarks]
            )
        elif shown:
            lines = (
                shown.warnings if shown.result.outputs else ("It ran, but has no output.", *shown.warnings)
            )
            text, level = "\n".join(lines[:_MOST_WARNINGS]), "warning"
        stale = bool(shown or text) and self._replays.is_stale(document)
        if stale:
            text, level = "This result is from before your last change. Press F5 to replay.", "info"
        self.banner.say("" if running else text, level)
        self.send_original.setVisible(bool(shown and shown.result.original_held_back and not stale))
        self._show_task_inputs(shown.beside if shown else None)
        if shown and shown.views:
            self._result_view().show_result(shown)
            self._pages.setCurrentWidget(self._result_view())
        else:
            self.prompt.set_text(self._prompt(document, running))
            self.prompt.button.setEnabled(not (self._replays.running or document.original.damaged))
            self._pages.setCurrentWidget(self.prompt)

    def _show_task_inputs(self, beside: ShownReplay | None) -> None:
        if beside and self.task_inputs is None:
            from workbench.ui.features.replay.result_view import ResultView

            self.task_inputs = ResultView(self._context.theme, compact=True)
            self._results.insertWidget(0, self.task_inputs)
            self._results.setSizes([340, 660])
        if self.task_inputs is not None:
            self.task_inputs.setVisible(beside is not None)
            if beside:
                self.task_inputs.show_result(beside)

    def _prompt(self, document: ProgramDocument, running: bool) -> str:
        targets = current_targets(self._context)
        where = "the software model" if targets.is_model else targets.name
        if running:
            return f"Replaying {document.name}… Shift+F5 stops it."
        if document.original.damaged:
            return f"{document.name} is damaged, so it cannot be replayed."
        shown = self._replays.state(document).shown
        if shown and shown.result.status in ("hang", "fault") and not self._replays.is_stale(document):
            return "It gave no result. To find the task at fault, use Replay > Bisect the Chain."
        beside = ", with the original beside your edit" if document.modified else ""
        return f"Run {document.name} on {where}{beside}."

    def _input_list(self) -> InputList:
        if self.inputs is None:
            from workbench.ui.features.replay.input_list import InputList

            self.inputs = InputList(self._context)
            self._halves.insertWidget(0, self.inputs)
            self._halves.setStretchFactor(1, 1)
            self._halves.setSizes([190, 800])
        return self.inputs

    def _result_view(self) -> ResultView:
        if self.result is None:
            from workbench.ui.features.replay.result_view import ResultView

            self.result = ResultView(self._context.theme)
            self._pages.addWidget(self.result)
        return self.result
