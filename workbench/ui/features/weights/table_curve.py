"""A lookup table as a curve, with its knots on it."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from decoders.weights.curves import knot_inputs, look_up
from decoders.weights.lookup import FIRST_KNOT, KNOT_COUNT, LookupTable
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.plots import line_plot
from workbench.ui.widgets.theme import Theme, colours, plot_pen

_POINTS = 1025


class TableCurve(QWidget):
    picked = Signal(int)  # an entry of the table

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.plot = line_plot(theme)
        self.original, self.curve = self.plot.plot(), self.plot.plot()
        self.knots = pg.ScatterPlotItem()
        self.plot.addItem(self.knots)
        self.knots.sigClicked.connect(self._clicked)
        self._tables: tuple[LookupTable, LookupTable] | None = None
        self._entry = 0
        stack(self, self.plot)
        theme.changed.connect(self._draw)

    def show_table(self, table: LookupTable, original: LookupTable) -> None:
        """`original` is drawn dashed behind it, where they differ."""
        self._tables = table, original
        self._draw()
        self.plot.enableAutoRange()

    def mark(self, entry: int) -> None:
        self._entry = entry
        self._draw()

    def _draw(self) -> None:
        if self._tables is None:
            return
        (table, original), now = self._tables, colours()
        places = knot_inputs(table)
        x = _inputs(table, places)
        before = x[: 0 if original == table or original.unknown else None]
        dashed = plot_pen(now.muted, 2, Qt.PenStyle.DashLine)
        self.original.setData(
            before, _outputs(original, before), pen=dashed, connect="finite", antialias=True
        )
        x = x[: 0 if table.unknown else None]
        self.curve.setData(
            x, _outputs(table, x), pen=plot_pen(now.series[0], width=2), connect="finite", antialias=True
        )
        heights = table.entries[FIRST_KNOT : FIRST_KNOT + len(places)].astype(np.float64)
        spots = [
            {"pos": (place, height), "data": entry, "size": 12 if entry == self._entry else 6}
            for entry, (place, height) in enumerate(zip(places, heights, strict=True), FIRST_KNOT)
            if np.isfinite(height)
        ]
        self.knots.setData(spots, brush=pg.mkBrush(now.series[1]), pen=None)

    def _clicked(self, _: object, spots: Any) -> None:
        self.picked.emit(spots[0].data())


def _inputs(table: LookupTable, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Evenly about 0, a little past the farthest knot."""
    reach = 1.25 * np.abs(places).max() if table.zero_knot is not None and len(places) == KNOT_COUNT else 4
    return np.linspace(-reach, reach, _POINTS)


def _outputs(table: LookupTable, x: NDArray[np.float64]) -> NDArray[np.float64]:
    return look_up(table, x.astype(np.float16)).astype(np.float64) if len(x) else x
