"""The tab that shows what varies across many programs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QWidget

from captures.diff.programs.matrix import Matrix, MatrixRow
from decoders.fields.field import Field
from decoders.meaning.liveness import Significance
from workbench.ui.features.compare.marks import EXPLANATIONS, MARKS
from workbench.ui.features.program.field_model import Index
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.text import plain_label, tooltip
from workbench.ui.widgets.theme import colours

NAME, TASK, FIRST_PROGRAM = range(3)
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


class MatrixModel(QAbstractTableModel):
    def __init__(self, parent: QObject, count_notes: Callable[[Field], int]) -> None:
        super().__init__(parent)
        self._count_notes = count_notes
        self._matrix: Matrix | None = None
        self._titles: list[str] = []
        self._count = 0
        self._rows: dict[int, MatrixRow] = {}

    def show_matrix(self, matrix: Matrix, titles: list[str], *, idle: bool) -> None:
        self.beginResetModel()
        self._matrix, self._titles, self._rows = matrix, ["Field", "Task", *titles], {}
        self._count = len(matrix) - (0 if idle else matrix.counts[Significance.IDLE])
        self.endResetModel()

    def row_at(self, number: int) -> MatrixRow:
        assert self._matrix is not None
        if number not in self._rows:
            self._rows = self._rows if len(self._rows) < 1000 else {}
            self._rows[number] = self._matrix[number]
        return self._rows[number]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        return {
            _Role.DisplayRole: self._titles[section],
            _Role.ToolTipRole: tooltip(self._titles[section]),
        }.get(_Role(role))

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        row, column = self.row_at(index.row()), index.column()
        sign, colour = MARKS[row.significance]
        cell = row.cells[column - FIRST_PROGRAM] if column >= FIRST_PROGRAM else None
        if role == _Role.DisplayRole:
            if cell is not None:
                return "≠ " * cell.differs + cell.text
            return f"{sign} {row.name}" if column == NAME else row.task
        if role == _Role.ToolTipRole:
            meaning = row.field.meaning if row.field else ""
            about = (
                f"{row.name}\n{row.significance.capitalize()}: {EXPLANATIONS[row.significance]}\n{meaning}"
            )
            return tooltip(f"{cell.text}\nDouble-click to go there" if cell else about.strip())
        if role == _Role.BackgroundRole and cell is not None and cell.differs:
            return colours().tint(getattr(colours(), colour), 0.14)
        if role == _Role.ForegroundRole and (column == TASK or row.significance is Significance.IDLE):
            return QColor(colours().muted)
        if role == _Role.DecorationRole and column == NAME and row.field and self._count_notes(row.field):
            return icon("note")
        return None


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
        self.rows = MatrixModel(self, lambda field: context.hooks.count_notes(Selection(field=field)))
        self.table = FastTable(self.rows)
        self.table.setAccessibleName("Fields by programs")
        self.table.horizontalHeader().setStretchLastSection(False)
        self._pages = ContentOrPlaceholder(self.table, "")
        stack(self, control_bar(self.summary, self.show_idle), self.banner, self._pages)
        self.setFocusProxy(self.table)
        self.show_idle.toggled.connect(self._fill)
        self.table.selectionModel().currentChanged.connect(self._select)
        self.table.activated.connect(self._reveal)
        context.hooks.marks_changed.connect(self.table.viewport().update)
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
        self.rows.show_matrix(self._matrix, titles, idle=self.show_idle.isChecked())
        self.table.resizeColumnsToContents()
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

    def _selection(self, index: QModelIndex) -> Selection:
        column = max(index.column() - FIRST_PROGRAM, 0)
        cell, document = self.rows.row_at(index.row()).cells[column], self._documents[column]
        if cell.task is None or cell.task >= len(document.program.chain):
            return Selection(document)
        return Selection(document, cell.task, *((cell.part.key, cell.part.field) if cell.part else ()))

    def _select(self, index: QModelIndex) -> None:
        if index.isValid() and self._context.tabs.currentWidget() is self:
            self._context.selection.select(self._selection(index), self)

    def _reveal(self, index: QModelIndex) -> None:
        self._context.reveal(self._selection(index))
