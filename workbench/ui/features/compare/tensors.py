"""The tensors of both programs, each opposite its counterpart."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from captures.diff.programs.changes import Change
from captures.diff.programs.comparison import Comparison
from decoders.meaning.streams import format_shape
from decoders.meaning.tensors import Tensor
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.text import plain_label

_TITLES = ("Direction", "Slot", "Shape")


class TensorPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption = plain_label(wrap=True, selectable=True)
        self.table = table = QTableWidget(0, 2 * (1 + len(_TITLES)))
        table.setAccessibleName("Tensors")
        table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        table.setTabKeyNavigation(False)
        table.setShowGrid(False)
        table.verticalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("1x1024x1x1  "))
        for names in (0, 1 + len(_TITLES)):
            table.horizontalHeader().setSectionResizeMode(names, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        stack(self, control_bar(self.caption), table)

    def explain(self, change: Change) -> None:
        self.caption.setText(change.remark or str(change))

    def show_comparison(self, comparison: Comparison, names: list[str]) -> None:
        self.table.setHorizontalHeaderLabels([title for name in names for title in (name, *_TITLES)])
        self.table.setRowCount(len(comparison.tensors))
        for row, pair in enumerate(comparison.tensors):
            left, right = map(_cells, pair)
            for column, (text, other) in enumerate(zip(left + right, right + left, strict=True)):
                is_name = column % len(left) == 0  # a nameless tensor differs from none by its name
                differs = text and text != other and not (is_name and other)
                item = QTableWidgetItem(f"≠ {text}" if differs else text)
                font = item.font()
                font.setBold(bool(differs))
                item.setFont(font)
                self.table.setItem(row, column, item)
        self.table.resizeRowsToContents()


def _cells(tensor: Tensor | None) -> list[str]:
    if tensor is None:
        return [""] * (1 + len(_TITLES))
    return [tensor.name, tensor.direction, str(tensor.slot), format_shape(tensor.shape)]
