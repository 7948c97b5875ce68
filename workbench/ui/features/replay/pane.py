"""The Replay pane: the selected program's inputs, and its latest result or why there is none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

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
        self.prompt = Placeholder("", "Replay (F5)", context.actions["replay.run"].trigger)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.prompt)
        right = QWidget()
        stack(right, self.banner, self._pages)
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
        trial, text = state.trial, state.failure
        level: Level = "error"
        if trial and not trial.replay.ok:
            done = trial.replay
            text = f"{_OUTCOMES[done.status]} ({done.source_label}): {done.message}"
        elif trial:
            text, level = "\n".join(trial.remarks) if trial.views else "It ran, but has no output.", "warning"
        if not running and (trial or text) and self._replays.is_stale(document):
            text, level = "This result is from before your last change. Press F5 to replay.", "info"
        self.banner.say("" if running else text, level)
        if trial and trial.views:
            self._result_view().show_trial(trial)
            self._pages.setCurrentWidget(self._result_view())
        else:
            self.prompt.set_text(self._prompt(document, running))
            self.prompt.button.setEnabled(not (self._replays.running or document.original.damaged))
            self._pages.setCurrentWidget(self.prompt)

    def _prompt(self, document: ProgramDocument, running: bool) -> str:
        targets = current_targets(self._context)
        where = "the software model" if targets.is_model else targets.name
        if running:
            return f"Replaying {document.name}… Shift+F5 stops it."
        if document.original.damaged:
            return f"{document.name} is damaged, so it cannot be replayed."
        beside = ", with the original beside your edit" if document.modified else ""
        return f"Run {document.name} on {where}{beside}."

    def _input_list(self) -> InputList:
        if self.inputs is None:
            from workbench.ui.features.replay.input_list import InputList

            self.inputs = InputList(self._context)
            self._halves.insertWidget(0, self.inputs)
            self._halves.setStretchFactor(1, 1)
            self._halves.setSizes([170, 800])
        return self.inputs

    def _result_view(self) -> ResultView:
        if self.result is None:
            from workbench.ui.features.replay.result_view import ResultView

            self.result = ResultView(self._context.theme)
            self._pages.addWidget(self.result)
        return self.result
