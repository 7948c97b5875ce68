"""A read-only table of text, for the results that a plugin lists."""

from collections.abc import Sequence

from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel

_WIDEST_COLUMN = 320


class TextTable(FastTable):
    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__()
        self._model = TableModel[Sequence[object]](headings, self)
        self.setModel(self._model)

    def set_rows(self, rows: Sequence[Sequence[object]]) -> None:
        self._model.show_rows(rows, lambda row: Cells([str(cell) for cell in row]))
        for column in range(self._model.columnCount() - 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column) + 8, _WIDEST_COLUMN))
