"""The editable table of programs and their labels."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QAbstractItemView

from plugins.correlate.table import MAX_COLUMNS, Row, Table
from workbench.plugin_api import LimitError, OpenProgram, WorkbenchError
from workbench.plugin_api.widgets import FastTable, tooltip

Origin = OpenProgram | Path


class Sheet(FastTable):
    """The first column names each row's origin: a program that is open, or a file."""

    def __init__(self, on_edit: Callable[..., None]) -> None:
        self._cells = QStandardItemModel()
        super().__init__(self._cells)
        self._cells.setParent(self)
        self.origins: list[Origin] = []
        self.headings: list[str] = []
        self.setAccessibleName("Programs and their labels")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.AnyKeyPressed)
        self.setShowGrid(True)
        self.horizontalHeader().setStretchLastSection(False)
        self.start_over([])
        self._cells.itemChanged.connect(on_edit)

    def start_over(self, headings: list[str]) -> None:
        self._cells.clear()
        self.origins, self.headings = [], headings
        self._cells.setHorizontalHeaderLabels(["Program", *headings])

    def add_row(self, origin: Origin, cells: tuple[str, ...] = ()) -> None:
        name = QStandardItem(origin.name)
        name.setEditable(False)
        name.setToolTip(tooltip(str(path_of(origin) or origin.name)))
        self.origins.append(origin)
        self._cells.appendRow([name, *map(QStandardItem, cells)])

    def add_parameter(self, name: str) -> None:
        if name.casefold() in ("file", *map(str.casefold, self.headings)):
            raise WorkbenchError(f"there is already a column called {name}")
        if len(self.headings) >= MAX_COLUMNS:
            raise LimitError(f"{MAX_COLUMNS} parameters are the limit")
        self.headings.append(name)
        self._cells.setHorizontalHeaderItem(len(self.headings), QStandardItem(name))
        self.fit()
        self.setCurrentIndex(self._cells.index(0, len(self.headings)))
        self.setFocus()

    def remove_selected(self) -> None:
        """The parameters whose whole columns are selected; if there are none, the selected rows."""
        selection = self.selectionModel()
        whole = [at for at in range(1, len(self.headings) + 1) if selection.isColumnSelected(at)]
        if whole and len(self.origins) > 1 and not selection.isColumnSelected(0):
            for column in reversed(whole):
                del self.headings[column - 1]
                self._cells.removeColumn(column)
            return
        for row in sorted({row for span in self.selected_ranges() for row in span}, reverse=True):
            del self.origins[row]
            self._cells.removeRow(row)

    def fit(self) -> None:
        self.resizeColumnsToContents()
        for column in range(self._cells.columnCount()):
            self.setColumnWidth(column, min(max(self.columnWidth(column) + 8, 64), 200))

    def labels(self, row: int) -> tuple[str, ...]:
        cells = (self._cells.index(row, column + 1) for column in range(len(self.headings)))
        return tuple((cell.data() or "").strip() for cell in cells)

    def table(self) -> Table:
        rows = (Row(f"row {at + 1}", origin.name, self.labels(at)) for at, origin in enumerate(self.origins))
        return Table(tuple(self.headings), tuple(rows))

    def closeEditor(self, editor: object, hint: object) -> None:
        """Enter moves down, as in a spreadsheet."""
        super().closeEditor(editor, hint)  # type: ignore[arg-type]
        below: QModelIndex = self.currentIndex().siblingAtRow(self.currentIndex().row() + 1)
        if hint == self.itemDelegate().EndEditHint.SubmitModelCache and below.isValid():
            self.setCurrentIndex(below)


def path_of(origin: Origin) -> Path | None:
    return origin if isinstance(origin, Path) else origin.path
