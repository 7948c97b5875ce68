"""The tab that shows what varies across many programs."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QCheckBox, QWidget

from captures.diff.programs.matrix import Matrix, MatrixRow
from decoders.meaning.liveness import Significance
from workbench.ui.features.compare.marks import EXPLANATIONS, MARKS
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import plain_label, told_apart
from workbench.ui.widgets.theme import Tone

NAME, TASK, FIRST_PROGRAM = range(3)
_WIDEST_VALUE = 26  # characters; a sentence about weights must not push the other programs out of sight


class MatrixView(QWidget):
    """The first program is the one that the others are aligned with. It follows edits to any of them."""

    def __init__(self, context: Context, documents: Sequence[ProgramDocument]) -> None:
        super().__init__()
        self._context, self._documents = context, list(documents)
        self._matrix: Matrix | None = None
        self.summary = plain_label("Comparing…", role="heading", wrap=True, selectable=True)
        self.show_idle = QCheckBox("Show idle")
        self.show_idle.setToolTip(f"Also list changes to {EXPLANATIONS[Significance.IDLE]}")
        self.banner = Banner()
        self.rows = TableModel[int]((), self)
        self.table = FastTable(self.rows)
        self.table.setAccessibleName("Fields by programs")
        self.table.horizontalHeader().setStretchLastSection(False)
        self._pages = ContentOrPlaceholder(self.table, "")
        stack(self, control_bar(self.summary, self.show_idle), self.banner, self._pages)
        self.setFocusProxy(self.table)
        self.show_idle.toggled.connect(self._fill)
        self.table.selectionModel().currentChanged.connect(self._select)
        self.table.activated.connect(self._reveal)
        context.hooks.marks_changed.connect(self.rows.refresh)
        for document in documents:
            document.changed.connect(self._compare)
        self._compare()

    def _compare(self) -> None:
        programs = [document.program for document in self._documents]
        self._context.jobs.submit(
            lambda progress: Matrix(programs, progress=progress),
            label=f"Comparing {len(programs)} programs",
            on_done=self._show,
            on_cancel=lambda: self.summary.setText("The comparison was cancelled."),
            replaces=self,
            owner=self,
        )

    def _show(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self.summary.setText(matrix.summary)
        self.banner.say(" ".join(matrix.remarks))
        self._fill()

    def _fill(self) -> None:
        if self._matrix is None:
            return
        titles, row = [document.title for document in self._documents], self.table.currentIndex().row()
        matrix = self._matrix
        count = len(matrix) - (0 if self.show_idle.isChecked() else matrix.counts[Significance.IDLE])
        self.rows.title_tips = dict(enumerate(titles, FIRST_PROGRAM))
        columns = ["Field", "Task", *(told_apart(title, titles) for title in titles)]
        self.rows.show_rows(range(count), lambda at: self._cells(matrix[at]), titles=columns)
        self.table.resizeColumnsToContents()
        widest = _WIDEST_VALUE * self.fontMetrics().averageCharWidth()
        for column in range(FIRST_PROGRAM, len(columns)):
            title = self.table.horizontalHeader().sectionSizeHint(column)
            self.table.setColumnWidth(column, min(self.table.columnWidth(column), max(widest, title)))
        if not self.rows.rowCount():
            advice = (
                "Only idle fields vary: switch on Show idle."
                if len(self._matrix)
                else "Edit one, or open another."
            )
            self._pages.show_placeholder(advice)
            return
        self._pages.show_content()
        if 0 <= row < self.rows.rowCount():
            self.table.go_to_row(row)

    def _cells(self, row: MatrixRow) -> Cells:
        mark, meaning = MARKS[row.significance], row.field.meaning if row.field else ""
        texts = [f"{mark.sign} {row.name}", "" if row.task is None else str(row.task)]
        texts += [f"≠ {cell.text}" if cell.differs else cell.text for cell in row.cells]
        quiet = range(len(texts)) if row.significance is Significance.IDLE else [TASK]
        has_notes = row.field and self._context.hooks.count_notes(Selection(field=row.field))
        return Cells(
            texts,
            dict.fromkeys(quiet, Tone.MUTED),
            {at: (mark.tone, 0.14) for at, cell in enumerate(row.cells, FIRST_PROGRAM) if cell.differs},
            {NAME: "note"} if has_notes else {},
            tip=f"{row.name}\n{row.significance.capitalize()}: {EXPLANATIONS[row.significance]}\n{meaning}",
        )

    def _selection(self, index: QModelIndex) -> Selection:
        assert self._matrix is not None
        column = max(index.column() - FIRST_PROGRAM, 0)
        cell, document = self._matrix[index.row()].cells[column], self._documents[column]
        if cell.task is None or cell.task >= len(document.program.chain):
            return Selection(document)
        return Selection(document, cell.task, *((cell.part.key, cell.part.field) if cell.part else ()))

    def _select(self, index: QModelIndex) -> None:
        if index.isValid() and self._context.tabs.currentWidget() is self:
            self._context.selection.select(self._selection(index), self)

    def _reveal(self, index: QModelIndex) -> None:
        self._context.reveal(self._selection(index))
