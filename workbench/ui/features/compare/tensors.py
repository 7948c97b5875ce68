"""The tensors of both programs, each opposite its counterpart."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QHeaderView, QWidget

from captures.diff.programs.changes import Change
from captures.diff.programs.comparison import Comparison
from decoders.meaning.streams import format_shape
from decoders.meaning.tensors import Tensor
from workbench.ui.widgets.command_buttons import CommandButtons
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import plain_label

_TITLES = ("Direction", "Slot", "Shape")


class TensorPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption = plain_label(wrap=True, selectable=True)
        self._model = TableModel[Sequence[Tensor | None]](["", *_TITLES] * 2, self)
        self.table = table = FastTable(self._model)
        table.setAccessibleName("Tensors")
        table.horizontalHeader().setStretchLastSection(False)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("1x1024x1x1  "))
        for names in (0, 1 + len(_TITLES)):
            table.horizontalHeader().setSectionResizeMode(names, QHeaderView.ResizeMode.Stretch)
        self.commands = CommandButtons()
        stack(self, control_bar(self.caption, self.commands), table)

    def explain(self, change: Change) -> None:
        self.caption.setText(change.remark or str(change))
        self.commands.offer(change.remark)

    def show_comparison(self, comparison: Comparison, names: list[str]) -> None:
        titles = [title for name in names for title in (name, *_TITLES)]
        self._model.show_rows(comparison.tensors, _cells, titles=titles)


def _cells(pair: Sequence[Tensor | None]) -> Cells:
    left, right = map(_texts, pair)
    differing = []
    for column, (text, other) in enumerate(zip(left + right, right + left, strict=True)):
        is_name = column % len(left) == 0  # a nameless tensor differs from none by its name
        if text and text != other and not (is_name and other):
            differing.append(column)
    texts = [f"≠ {text}" if column in differing else text for column, text in enumerate(left + right)]
    return Cells(texts, bold=differing)


def _texts(tensor: Tensor | None) -> list[str]:
    if tensor is None:
        return [""] * (1 + len(_TITLES))
    return [tensor.name, tensor.direction, str(tensor.slot), format_shape(tensor.shape)]
