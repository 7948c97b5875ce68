"""A table model whose rows are made when they are first painted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_DISPLAY, _FOREGROUND, _TIP = map(int, (_Role.DisplayRole, _Role.ForegroundRole, _Role.ToolTipRole))
_KEPT_ROWS = 2000
_LONGEST_TIP = 2000


@dataclass
class Cells:
    texts: Sequence[str]
    text_colours: dict[int, str] = field(default_factory=dict)  # by column: a name in `Colours`
    tip: str = ""  # for the whole row, in place of each cell's own text


class LazyModel(QAbstractTableModel):
    def __init__(self, titles: Sequence[str], parent: QObject) -> None:
        super().__init__(parent)
        self._titles, self._count = titles, 0
        self._make: Callable[[int], Any] = lambda row: None
        self._made: dict[int, Any] = {}

    def show_rows(self, count: int, make: Callable[[int], Cells]) -> None:
        """With as many rows as before, a view keeps its cursor and its place; it must then be repainted."""
        reshaped = count != self._count
        if reshaped:
            self.beginResetModel()
        self._count, self._make, self._made = count, make, {}
        if reshaped:
            self.endResetModel()

    def cells(self, row: int) -> Any:
        if row not in self._made:
            if len(self._made) >= _KEPT_ROWS:
                self._made.clear()
            self._made[row] = self._make(row)
        return self._made[row]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        return (
            self._titles[section] if role == _DISPLAY and orientation == Qt.Orientation.Horizontal else None
        )

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            return self.cells(index.row()).texts[index.column()]
        if role == _FOREGROUND and (text_colour := self.cells(index.row()).text_colours.get(index.column())):
            return QColor(getattr(colours(), text_colour))
        if role == _TIP:
            cells = self.cells(index.row())
            return tooltip((cells.tip or cells.texts[index.column()])[:_LONGEST_TIP])
        return None
