"""The editable table of programs and their labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QAbstractItemDelegate, QAbstractItemView, QWidget

from plugins.correlate.table import MAX_COLUMNS, SampleRow, Table
from workbench.plugin_api import LimitError, OpenProgram, WorkbenchError
from workbench.plugin_api.widgets import FastTable, tooltip


class SheetProgram(NamedTuple):
    """A row's program: a file, or else one that was pasted or made in the window."""

    name: str
    path: Path | None
    program: OpenProgram | None = None


class Sheet(FastTable):
    def __init__(self, on_edit: Callable[..., None]) -> None:
        self._cells = QStandardItemModel()
        super().__init__(self._cells)
        self._cells.setParent(self)
        self.entries: list[SheetProgram] = []
        self.headings: list[str] = []
        self.setAccessibleName("Programs and their labels")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.AnyKeyPressed)
        self.setShowGrid(True)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)  # paths differ at their ends
        self.horizontalHeader().setStretchLastSection(False)
        self.fill([], [])
        self._cells.itemChanged.connect(on_edit)

    def fill(self, headings: Sequence[str], rows: Sequence[tuple[SheetProgram, Sequence[str]]]) -> None:
        self._cells.clear()
        self.entries, self.headings = [], list(headings)
        self._cells.setHorizontalHeaderLabels(["Program", *headings])
        for entry, cells in rows:
            self._append(entry, cells)
        self._fit()

    def add_row(self, entry: SheetProgram, labels: Mapping[str, str]) -> None:
        """`labels` are by heading, in lower case. A column that is missing is added."""
        for name in labels.keys() - map(str.casefold, self.headings):
            self.add_parameter(name)
        self._append(entry, [labels.get(heading.casefold(), "") for heading in self.headings])
        self._fit()

    def add_parameter(self, name: str) -> None:
        if name.casefold() in ("file", *map(str.casefold, self.headings)):
            raise WorkbenchError(f"there is already a column called {name}")
        if len(self.headings) >= MAX_COLUMNS:
            raise LimitError(f"{MAX_COLUMNS} parameters are the limit")
        self.headings.append(name)
        self._cells.setHorizontalHeaderItem(len(self.headings), QStandardItem(name))
        self._fit()
        self.setCurrentIndex(self._cells.index(0, len(self.headings)))
        self.setFocus()

    def remove_selected(self) -> None:
        """The parameters whose whole columns are selected; if there are none, the selected rows."""
        selection = self.selectionModel()
        whole = [at for at in range(1, len(self.headings) + 1) if selection.isColumnSelected(at)]
        if whole and not selection.isColumnSelected(0):
            for column in reversed(whole):
                del self.headings[column - 1]
                self._cells.removeColumn(column)
            return
        for row in sorted({row for span in self.selected_ranges() for row in span}, reverse=True):
            del self.entries[row]
            self._cells.removeRow(row)

    def labels(self, row: int) -> tuple[str, ...]:
        cells = (self._cells.index(row, column + 1) for column in range(len(self.headings)))
        return tuple((cell.data() or "").strip() for cell in cells)

    def label(self, row: int, heading: str) -> str:
        return dict(zip(map(str.casefold, self.headings), self.labels(row), strict=True)).get(heading, "")

    def table(self) -> Table:
        rows = (
            SampleRow(f"row {at + 1}", entry.name, self.labels(at)) for at, entry in enumerate(self.entries)
        )
        return Table(tuple(self.headings), tuple(rows))

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Enter moves down, as in a spreadsheet."""
        super().closeEditor(editor, hint)
        below = self.currentIndex().siblingAtRow(self.currentIndex().row() + 1)
        if hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache and below.isValid():
            self.setCurrentIndex(below)

    def _append(self, entry: SheetProgram, cells: Sequence[str]) -> None:
        name = QStandardItem(entry.name)
        name.setEditable(False)
        name.setToolTip(tooltip(str(entry.path or entry.name)))
        self.entries.append(entry)
        self._cells.appendRow([name, *map(QStandardItem, cells)])

    def _fit(self) -> None:
        self.resizeColumnsToContents()
        for column in range(self._cells.columnCount()):
            self.setColumnWidth(column, min(max(self.columnWidth(column) + 8, 64), 200))
