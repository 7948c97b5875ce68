"""The table of a program's tasks. It knows nothing of the window, so a comparison can show two of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QSize, Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent

from decoders.fields.field import Field
from decoders.fields.values import format_value
from decoders.meaning.streams import format_shape
from workbench.ui.features.program.field_model import Index
from workbench.ui.widgets.table import FastTable, Mark, arranged_by_user
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours

if TYPE_CHECKING:
    from decoders.program import Program

GAP = -1
NUMBER, OPERATION, ENGINE, SHAPE, READS, WRITES, NOTES = range(7)
_TITLES = ("#", "Operation", "Engine", "Result shape", "Reads", "Writes", "Notes")
_SHARES = {OPERATION: 0.38, READS: 0.37, WRITES: 0.25}
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_DISPLAY, _FOREGROUND, _BACKGROUND, _TIP = map(
    int, (_Role.DisplayRole, _Role.ForegroundRole, _Role.BackgroundRole, _Role.ToolTipRole)
)
_MOST_CACHED_ROWS = 2000


class TaskModel(QAbstractTableModel):
    """A task is decoded when its row is first painted."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.program: Program | None = None
        self.rows: NDArray[np.int64] = np.zeros(0, np.int64)
        self.columns: list[Field] = []
        self.mark: Callable[[int], Mark | None] = lambda row: None
        """Asked as rows are painted: a sign and a colour for one that is edited, or differs."""
        self.count_notes: Callable[[int], int] = lambda task: 0
        self._texts: dict[int, tuple[str, ...]] = {}

    def show_rows(self, program: Program, rows: NDArray[np.int64], columns: list[Field]) -> None:
        reshaped = len(rows) != len(self.rows) or len(columns) != len(self.columns)
        if reshaped:
            self.beginResetModel()
        self.program, self.rows, self.columns, self._texts = program, rows, columns, {}
        if reshaped:
            self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_TITLES) + len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal or role not in (_DISPLAY, _TIP):
            return None
        if section < len(_TITLES):
            return _TITLES[section] if role == _DISPLAY else None
        field = self.columns[section - len(_TITLES)]
        return field.name if role == _DISPLAY else tooltip(field.full_name)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            return self._text(index.row(), index.column())
        if role == _BACKGROUND and (mark := self.mark(index.row())):
            return colours().tint(getattr(colours(), mark[1]), 0.14)
        if role == _FOREGROUND and index.column() in (NUMBER, ENGINE):
            mark = self.mark(index.row()) if index.column() == NUMBER else None
            return QColor(getattr(colours(), mark[1] if mark else "muted"))
        return tooltip(self._text(index.row(), index.column())) if role == _TIP else None

    def _text(self, row: int, column: int) -> str:
        task = int(self.rows[row])
        if task == GAP:
            return "—" if column == NUMBER else ""
        if column == NUMBER:
            return f"{task} {mark[0]}" if (mark := self.mark(row)) else str(task)
        if column == NOTES:
            return str(self.count_notes(task) or "")
        if task not in self._texts:
            if len(self._texts) > _MOST_CACHED_ROWS:
                self._texts.clear()
            self._texts[task] = self._describe(task)
        return self._texts[task][column]

    def _describe(self, task: int) -> tuple[str, ...]:
        assert self.program is not None
        program, meaning = self.program, self.program.meaning(task)
        values = (format_value(field, program.chain[task].value(field)) for field in self.columns)
        shape, reads = format_shape(meaning.result.shape), ", ".join(program.reads(task))
        return "", meaning.operation, str(meaning.engine), shape, reads, program.writes(task), "", *values


class TaskTable(FastTable):
    task_selected = Signal(int)
    """The user moved to this task."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Tasks")
        self.tasks = TaskModel(self)
        self.setModel(self.tasks)
        self._moving = False
        self.row_changed.connect(self._announce)
        self.pressed.connect(self._announce)  # the cursor may be on that row already

    def show_program(
        self, program: Program, rows: Sequence[int] | NDArray | None = None, columns: Sequence[Field] = ()
    ) -> None:
        """`rows` is the task in each row, or GAP; by default all. Each of `columns` gets a column."""
        shown = np.arange(len(program.chain)) if rows is None else np.asarray(rows, np.int64)
        scrolled = self.verticalScrollBar().value()
        self.tasks.show_rows(program, shown, list(columns))
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        self._fit_columns()
        self.viewport().update()

    def select_task(self, task: int | None) -> None:
        """Move to a task, without a signal. One that has no row leaves nothing selected."""
        rows = np.flatnonzero(self.tasks.rows == task)
        self._moving = True
        if len(rows):
            self.go_to_row(int(rows[0]))
        else:
            self.selectionModel().clear()
        self._moving = False

    def height_for(self, rows: int) -> int:
        return self.horizontalHeader().sizeHint().height() + rows * self.verticalHeader().defaultSectionSize()

    def minimumSizeHint(self) -> QSize:
        return QSize(120, self.height_for(1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        if arranged_by_user(self.horizontalHeader()) or self.tasks.program is None:
            return
        samples = {NUMBER: f"{len(self.tasks.program.chain)} ●", ENGINE: "Engine", NOTES: "Notes"}
        samples |= {SHAPE: "1x1x1024x2048"}
        for column, field in enumerate(self.tasks.columns, len(_TITLES)):
            samples[column] = max(field.name, format_value(field, field.max_value), key=len)
        advance = self.fontMetrics().horizontalAdvance
        widths = {column: advance(text) + 14 for column, text in samples.items()}
        room = self.viewport().width() - sum(w for c, w in widths.items() if not self.isColumnHidden(c))
        widths |= {
            column: max(int(room * share), advance("Operation") + 14) for column, share in _SHARES.items()
        }
        for column, width in widths.items():
            self.setColumnWidth(column, width)

    def _announce(self) -> None:
        if not self._moving and (task := int(self.tasks.rows[self.currentIndex().row()])) != GAP:
            self.task_selected.emit(task)
