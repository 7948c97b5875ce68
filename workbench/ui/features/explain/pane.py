"""The Explain pane: a formula for each task. It follows the selection, and moves it."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent

from decoders.errors import WorkbenchError
from decoders.explain.explanation import Explanation, explain
from decoders.explain.formulas import Formula
from decoders.meaning.streams import format_shape
from decoders.program import Program
from workbench.ui.features.coreml.source_view import SourceView
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.layouts import split
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone

TASK, LAYER, SHAPE, FORMULA = range(4)
_EMPTY = "Open a program to read what it computes."
_WIDEST_LAYER = 28  # characters
_MEASURED_ROWS = 200


class ExplainPane(ContentOrPlaceholder):
    def __init__(self, context: Context) -> None:
        self.model: TableModel[Formula] = TableModel(
            ("#", "Layer", "Shape", "Formula"), fixed_width=[FORMULA]
        )
        self.table = FastTable(self.model)
        self.table.setAccessibleName("Formulas")
        self.source = SourceView(context)
        halves = split(Qt.Orientation.Horizontal, self.table, self.source)
        halves.setSizes([1000, 1000])
        super().__init__(halves, _EMPTY)
        self.setFocusProxy(self.table)
        self._context = context
        self._wanted: Program | None = None
        self._document: ProgramDocument | None = None  # whose formulas are shown
        self._following = False
        self.table.row_changed.connect(self._choose)
        self.table.pressed.connect(lambda index: self._choose(index.row()))
        context.selection.changed.connect(self._refresh)
        context.documents.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        document = self._context.program_document
        if document is None:
            self._wanted = self._document = None
            self.model.clear()
            self.show_placeholder(_EMPTY)
        elif document.program is self._wanted:
            self._follow()
        elif self.isVisible():
            self._wanted = program = document.program
            if document is not self._document:  # after an edit, the old listing stays until the new is ready
                self._document = None
                self.show_placeholder(f"Reading {document.name}…")
            self._context.jobs.submit(
                partial(explain, program),
                label=f"Explaining {document.name}",
                on_done=partial(self._show, document, program),
                on_error=self._show_error,
                on_cancel=partial(self._stop, "it was cancelled"),
                replaces=self,
                owner=self,
            )

    def _show(self, document: ProgramDocument, program: Program, explanation: Explanation) -> None:
        if program is not self._wanted:
            return
        self._document = document
        self.model.show_rows(explanation.steps, partial(_cells, explanation), keep_cursor=True)
        if not self.table.column_header.arranged_by_user:
            measured = explanation.steps[:_MEASURED_ROWS]
            layers = ("Layer", *(explanation.label(step.task)[:_WIDEST_LAYER] for step in measured))
            shapes = ("Shape", *(format_shape(step.shape) for step in measured))
            samples = [str(len(explanation.steps)), max(layers, key=len) + "mm", max(shapes, key=len)]
            self.table.set_column_widths(samples)
        self.show_content()
        self._follow()

    def _show_error(self, error: Exception) -> None:
        self._stop(str(error))
        if not isinstance(error, WorkbenchError):
            raise error

    def _stop(self, reason: str) -> None:
        self._wanted = self._document = None  # the next selection tries again
        self.show_placeholder(f"There is no listing: {reason}.")

    def _follow(self) -> None:
        place = self._context.selection.current
        if place.document is self._document and place.task is not None and place.task < self.model.rowCount():
            self._following = True
            self.table.go_to_row(place.task)
            self._following = False

    def _choose(self, task: int) -> None:
        document = self._document
        if not self._following and document is not None and task < len(document.program.chain):
            self._context.selection.select(Selection(document, task), self)


def _cells(explanation: Explanation, step: Formula) -> Cells:
    title = explanation.group_of[step.task].title
    tip = "\n".join([f"{title}: {step.text}", *(f"In doubt: {doubt}" for doubt in step.doubts)])
    return Cells(
        [str(step.task), explanation.label(step.task), format_shape(step.shape), step.text],
        {TASK: Tone.MUTED, SHAPE: Tone.MUTED, LAYER: Tone.WARNING if "unknown" in title else Tone.ACCENT},
        icons={FORMULA: "warning"} if step.doubts else {},
        bold=[LAYER],
        tip=tip,
    )
