"""A lazy table of register values, whose cells can have a coloured background."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt

from workbench.ui.features.trace.lazy_model import Cells, Index, LazyModel
from workbench.ui.widgets.text import fixed_font
from workbench.ui.widgets.theme import colours

_Role = Qt.ItemDataRole


@dataclass
class WashedCells(Cells):
    washes: dict[int, tuple[str, float]] = field(
        default_factory=dict
    )  # by column: a colour's name, how strong


class TintedModel(LazyModel):
    def __init__(self, titles: Sequence[str], fixed_columns: Collection[int], parent: QObject) -> None:
        super().__init__(titles, parent)
        self._fixed_columns, self._fixed = fixed_columns, fixed_font()

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.FontRole and index.column() in self._fixed_columns:
            return self._fixed
        if role == _Role.BackgroundRole and (wash := self.cells(index.row()).washes.get(index.column())):
            return colours().tint(getattr(colours(), wash[0]), wash[1])
        return super().data(index, role)
