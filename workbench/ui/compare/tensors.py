"""The tensors of both programs, each opposite its counterpart."""

from __future__ import annotations

from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from captures.diff.programs import Comparison
from decoders.streams import format_shape
from decoders.tensors import Tensor
from workbench.ui.theme import colours

_TITLES = ("tensor", "direction", "slot", "shape")


class TensorTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, 2 * len(_TITLES))
        self.setAccessibleName("Tensors")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.verticalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setHorizontalHeaderLabels([f"{side} {title}" for side in ("Left", "Right") for title in _TITLES])

    def show_comparison(self, comparison: Comparison) -> None:
        self.setRowCount(len(comparison.tensors))
        for row, pair in enumerate(comparison.tensors):
            left, right = map(_cells, pair)
            for column, (text, other) in enumerate(zip(left + right, right + left, strict=True)):
                differs = text != other and (column % len(_TITLES) > 0 or not all(pair))
                item = QTableWidgetItem(f"≠ {text}" if differs and text else text)
                if differs:
                    item.setBackground(colours().tint(colours().warning, 0.14))
                self.setItem(row, column, item)


def _cells(tensor: Tensor | None) -> list[str]:
    if tensor is None:
        return [""] * len(_TITLES)
    return [tensor.name, tensor.direction, str(tensor.slot), format_shape(tensor.shape)]
