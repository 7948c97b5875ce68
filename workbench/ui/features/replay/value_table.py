"""An output's elements, one a row, beside those that it is compared with."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from workbench.replay.trial import View
from workbench.ui.widgets.theme import colours

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_MOST_ROWS = 1 << 26  # Qt adds up row heights in 32 bits


class ValueModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.view: View | None = None
        self._titles: tuple[str, ...] = ()
        self._axes: list[int] = []

    def set_view(self, view: View) -> None:
        self.beginResetModel()
        self.view = view
        self._axes = [axis for axis, size in enumerate(view.sides[0].shape) if size > 1] or [1]
        place = ", ".join("ncyx"[axis] for axis in self._axes)
        self._titles = (place, *view.titles, *["Difference"] * (view.difference is not None))
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return min(self.view.sides[0].size, _MOST_ROWS) if self.view and not parent.isValid() else 0

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._titles)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._titles[section] if is_title else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        view, row, column = self.view, index.row(), index.column()
        if view is None:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self._text(view, row, column)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.BackgroundRole and column > 1 and view.difference:
            return colours().tint(colours().warning, 0.14) if view.difference.differs.flat[row] else None
        return None

    def _text(self, view: View, row: int, column: int) -> str:
        if column == 0:
            place = np.unravel_index(row, view.sides[0].shape)
            return ", ".join(str(place[axis]) for axis in self._axes)
        if column <= len(view.sides):
            value = view.sides[column - 1].flat[row]
            return "not written" if np.isnan(value) else str(np.float16(value))
        if view.difference is None or not view.difference.differs.flat[row]:
            return ""
        apart = view.difference.values.flat[row]
        return "differs" if np.isnan(apart) else f"{apart:+.4g}"
