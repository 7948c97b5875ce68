"""The cost of the whole program and of each task, as a table that sorts."""

from functools import partial

from PySide6.QtCore import QObject, Qt

from plugins.roofline.cost import Roofline
from plugins.roofline.report import COLUMNS
from workbench.plugin_api.widgets import Cells, TableModel

WIDTH_SAMPLES = ("Task00", "conv 3x3, 128→128 +", "bandwidth", *(f"{c.heading:0<7}" for c in COLUMNS[2:]))


class CostModel(TableModel[int | None]):
    """Each row is a task's number, but for the first: None, the whole program."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(["Task", *(column.heading for column in COLUMNS)], parent)
        self.title_tips = {number: column.meaning for number, column in enumerate(COLUMNS, 1)}
        self._roofline: Roofline | None = None
        self._sorting = (0, Qt.SortOrder.AscendingOrder)

    def show_roofline(self, roofline: Roofline) -> None:
        self._roofline = roofline
        self.sort(*self._sorting)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        if (roofline := self._roofline) is None:
            return
        tasks = roofline.tasks
        values = (
            [COLUMNS[column - 1].value(cost) for cost in tasks] if column > 0 else list(range(len(tasks)))
        )
        values = [
            float("inf") if value is None else value for value in values
        ]  # no traffic: endless intensity
        ranked = sorted(
            range(len(tasks)), key=values.__getitem__, reverse=order != Qt.SortOrder.AscendingOrder
        )
        self.show_rows([None, *ranked], partial(_cells, roofline))

    def task_at(self, row: int) -> int | None:
        return self.rows[row] if row > 0 else None

    def row_of(self, task: int | None) -> int:
        return self.rows.index(task) if task in self.rows else 0


def _cells(roofline: Roofline, task: int | None) -> Cells:
    cost = roofline.total if task is None else roofline.tasks[task]
    return Cells(["all" if task is None else str(task), *(column.cell(cost) for column in COLUMNS)])
