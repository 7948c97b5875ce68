"""One grid of weights: its values to edit, beside a heat map of them or a table's curve."""

from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QSplitter, QStackedWidget, QTableView

from decoders.assignments import set_weight
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.weights.grids import Grid
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from workbench.ui.features.weights.grid_model import GridModel
from workbench.ui.features.weights.table_curve import TableCurve
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.editor import Editor
from workbench.ui.widgets.plots import HeatMaps, colour_scale


class GridView(QSplitter):
    def __init__(self, context: Context) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._context = context
        self._document: ProgramDocument | None = None
        self.model = GridModel(self._edit)
        self.table = QTableView()
        self.table.setModel(self.model)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setTabKeyNavigation(False)
        self.table.setAccessibleName("Weights")
        metrics = self.fontMetrics()
        sizes = metrics.height() + 7, metrics.horizontalAdvance("-0.0001234") + 14
        for header, size in zip(
            (self.table.verticalHeader(), self.table.horizontalHeader()), sizes, strict=True
        ):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setMinimumSectionSize(1)
            header.setDefaultSectionSize(size)
        self.map, self.curve = HeatMaps(context.theme, 1), TableCurve(context.theme)
        self._pictures = QStackedWidget()
        self._pictures.addWidget(self.map)
        self._pictures.addWidget(self.curve)
        self.addWidget(self.table)
        self.addWidget(self._pictures)
        self.setStretchFactor(1, 1)
        self.setFocusProxy(self.table)
        self.table.selectionModel().currentChanged.connect(self._mark)
        self.map.clicked.connect(self._go_to)
        self.curve.picked.connect(lambda entry: self._go_to(entry, 0))

    def show_grid(self, document: ProgramDocument, grid: Grid, sample: NDArray) -> None:
        self._document = document
        original = document.original.weights if grid.editable else Blob(grid.data)
        resized = self.model.columnCount() != grid.shape[1]
        self.model.set_grid(grid, original)
        if resized:
            needed = (
                self.table.verticalHeader().sizeHint().width() + self.table.horizontalHeader().length() + 24
            )
            width = self._context.panes["weights"].width()  # its own is not known until it has been shown
            self.setSizes([min(needed, width // 2), width - min(needed, width // 2)])
        if grid.table:
            self.curve.show_table(grid.table, LookupTable(original.read(grid.offset(0, 0), TABLE_BYTES)))
        else:
            self.map.show_maps(grid.shape, [("", sample, colour_scale(sample))])
        self._pictures.setCurrentWidget(self.curve if grid.table else self.map)
        if not self.table.currentIndex().isValid():
            self._go_to(0, 0)

    def _go_to(self, row: int, column: int) -> None:
        self.table.setCurrentIndex(self.model.index(row, column))

    def _mark(self, index: QModelIndex) -> None:
        if self._pictures.currentWidget() is self.curve:
            self.curve.mark(index.row())
        else:
            self.map.mark(index.row(), index.column())

    def _edit(self, grid: Grid, offset: int, text: str) -> bool:
        assert self._document is not None
        try:
            patches = [set_weight(offset + distance, text) for distance in grid.copies]
        except WorkbenchError as error:
            self._context.show_error("Cannot set that weight", error)
            return False
        self._context.shared(Editor).apply(self._document, patches)
        return True
