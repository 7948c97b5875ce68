"""One grid of weights: its values to edit, beside a heat map of them or a table's curve."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QSplitter, QStackedWidget, QTableView

from decoders.errors import WorkbenchError
from decoders.fields.values import parse_float
from decoders.layer_weights.grids import Grid
from decoders.program import Program
from workbench.ui.features.weights.grid_model import GridModel
from workbench.ui.features.weights.table_curve import TableCurve
from workbench.ui.features.weights.transfer import apply_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.plots import HeatMaps, colour_scale

_REFUSAL = "Cannot set that weight"


class GridView(QSplitter):
    def __init__(self, context: Context) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._context = context
        self._subject: tuple[ProgramDocument, Program] | None = None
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

    def show_grid(
        self, document: ProgramDocument, program: Program, grid: Grid, original: Grid | None, sample: NDArray
    ) -> None:
        """`grid` is of `program`. `original` is the same grid before any edit, if it was there."""
        self._subject = document, program
        resized = self.model.columnCount() != grid.shape[1]
        self.model.set_grid(grid, original)
        if resized:
            needed = (
                self.table.verticalHeader().sizeHint().width() + self.table.horizontalHeader().length() + 24
            )
            width = self._context.panes["weights"].width()  # its own is not known until it has been shown
            self.setSizes([min(needed, width // 2), width - min(needed, width // 2)])
        if grid.table:
            self.curve.show_table(grid.table, (original and original.table) or grid.table)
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

    def _edit(self, grid: Grid, row: int, column: int, text: str) -> bool:
        assert self._subject is not None and grid.edit is not None
        context, (document, program), patches_for = self._context, self._subject, grid.edit
        try:
            value = np.uint16(parse_float(text, "fp16", "a weight")).view(np.float16)
        except WorkbenchError as error:
            context.show_error(_REFUSAL, error)
            return False
        context.jobs.submit(
            lambda _: patches_for(row, column, value),
            label="Packing the weights",
            on_done=lambda patches: apply_to(context, document, program, patches),
            on_error=lambda error: context.show_error(_REFUSAL, error),
        )
        return True
