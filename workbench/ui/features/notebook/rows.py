"""The model of the notebook's tables: a list of objects, and a function for each column."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours

_Row = TypeVar("_Row")
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class RowsModel(QAbstractTableModel, Generic[_Row]):
    """`text_colour(row, heading)` names a role of `Colours`, or is empty for ordinary text."""

    def __init__(
        self,
        columns: Mapping[str, Callable[[_Row], object]],
        text_colour: Callable[[_Row, str], str] = lambda row, heading: "",
    ) -> None:
        super().__init__()
        self.rows: Sequence[_Row] = ()
        self._columns = list(columns.items())
        self._text_colour = text_colour

    def show_rows(self, rows: Sequence[_Row]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole:
            return self._columns[section][0]
        return None

    def data(self, index: _Index, role: int = 0) -> Any:
        heading, cell = self._columns[index.column()]
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return str(cell(row))
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(str(cell(row)))
        if role == Qt.ItemDataRole.ForegroundRole and (text_colour := self._text_colour(row, heading)):
            return QColor(getattr(colours(), text_colour))
        return None
