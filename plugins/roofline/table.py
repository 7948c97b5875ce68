"""The cost of the whole program and of each task, as a table that sorts."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from plugins.roofline.cost import Roofline
from plugins.roofline.report import COLUMNS

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
WIDTH_SAMPLES = ("Task00", "conv 3x3, 128→128 +", "bandwidth", *(f"{c.heading:0<7}" for c in COLUMNS[2:]))


class CostModel(QAbstractTableModel):
    """The first row is the whole program."""

    def __init__(self) -> None:
        super().__init__()
        self._roofline: Roofline | None = None
        self._order: list[int] = []
        self._sorting = (0, Qt.SortOrder.AscendingOrder)

    def show_roofline(self, roofline: Roofline) -> None:
        self._roofline = roofline
        self.sort(*self._sorting)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        tasks = self._roofline.tasks if self._roofline else []
        values = (
            [COLUMNS[column - 1].value(cost) for cost in tasks] if column > 0 else list(range(len(tasks)))
        )
        values = [
            float("inf") if value is None else value for value in values
        ]  # no traffic: endless intensity
        self.beginResetModel()
        self._order = sorted(
            range(len(tasks)), key=values.__getitem__, reverse=order != Qt.SortOrder.AscendingOrder
        )
        self.endResetModel()

    def task_at(self, row: int) -> int | None:
        return self._order[row - 1] if row > 0 else None

    def row_of(self, task: int | None) -> int:
        return self._order.index(task) + 1 if task is not None and task < len(self._order) else 0

    def rowCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() or self._roofline is None else len(self._order) + 1

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(COLUMNS) + 1

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation is not Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return COLUMNS[section - 1].heading if section else "Task"
        return COLUMNS[section - 1].meaning if role == Qt.ItemDataRole.ToolTipRole and section else None

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self._roofline is None or role != Qt.ItemDataRole.DisplayRole:
            return None
        task = self.task_at(index.row())
        if index.column() == 0:
            return "all" if task is None else str(task)
        cost = self._roofline.total if task is None else self._roofline.tasks[task]
        return COLUMNS[index.column() - 1].cell(cost)
