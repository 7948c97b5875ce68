"""A grid of weights as an editable table. Cells are read as they are painted."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QFont

from decoders.layer_weights.grids import Grid
from workbench.ui.widgets.table_model import Index
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours

Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_MOST_ROWS = 1 << 26  # Qt adds up row heights in 32 bits


class GridModel(QAbstractTableModel):
    def __init__(self, edit: Callable[[Grid, int, int, str], bool]) -> None:
        """`edit(grid, row, column, text)` applies a new value, and says whether it could."""
        super().__init__()
        self._edit = edit
        self._original: Grid | None = None
        self.grid: Grid | None = None

    def set_grid(self, grid: Grid, original: Grid | None) -> None:
        """`original` is the same grid before any edit. A grid of the same form keeps the cursor."""
        same_form = self.grid is not None and (self.grid.title, self.grid.shape) == (grid.title, grid.shape)
        (self.layoutAboutToBeChanged.emit if same_form else self.beginResetModel)()
        self.grid, self._original = grid, original
        (self.layoutChanged.emit if same_form else self.endResetModel)()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return min(self.grid.shape[0], _MOST_ROWS) if self.grid and not parent.isValid() else 0

    def columnCount(self, parent: Index = _ROOT) -> int:
        return self.grid.shape[1] if self.grid else 0

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self.grid is not None and self.grid.edit is not None
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role != Role.DisplayRole or self.grid is None:
            return None
        return (self.grid.column_name if orientation == Qt.Orientation.Horizontal else self.grid.row_name)(
            section
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if self.grid is None:
            return None
        cell = index.row(), index.column()
        if role in (Role.DisplayRole, Role.EditRole):
            return str(self.grid.value(*cell))
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.ToolTipRole:
            bits = int(self.grid.value(*cell).view("<u2"))
            return tooltip(f"{self.grid.row_name(cell[0])}, {self.grid.column_name(cell[1])} = {bits:#06x}")
        if role in (Role.ForegroundRole, Role.FontRole) and self._is_edited(self.grid, *cell):
            bold = QFont()
            bold.setBold(True)
            return bold if role == Role.FontRole else QColor(colours().edited)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if self.grid is None or str(value) == self.data(index):
            return False
        return self._edit(self.grid, index.row(), index.column(), str(value))

    def _is_edited(self, grid: Grid, row: int, column: int) -> bool:
        original = self._original
        return (
            original is not None
            and original.value(row, column).tobytes() != grid.value(row, column).tobytes()
        )
