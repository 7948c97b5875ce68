"""An output as curves and as heat maps. Both show the part that holds the selected element."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from decoders.layer_weights.grids import sampling_steps
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.plots import HeatMaps, colour_scale, line_plot
from workbench.ui.widgets.theme import Theme, colours, plot_pen
from workbench.workflows.replay_views import TensorView

_MOST_POINTS = 4096


def _series(view: TensorView) -> list[tuple[str, NDArray[np.float32]]]:
    apart = [("Difference", view.difference.values)] if view.difference else []
    return [*zip(view.titles, view.sides, strict=True), *apart]


class Curves(QWidget):
    picked = Signal(int)  # an element, counted in NCHW order

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.plot = line_plot(theme)
        self._legend = pg.LegendItem(colCount=3, horSpacing=20, frame=False)
        self._legend.layout.setContentsMargins(0, 0, 0, 0)
        frame = self.plot.getPlotItem()
        frame.setContentsMargins(0, 0, 8, 0)
        frame.layout.removeItem(frame.titleLabel)  # the legend takes its place, clear of the curves
        frame.layout.addItem(self._legend, 0, 1, Qt.AlignmentFlag.AlignHCenter)
        frame.layout.setRowFixedHeight(0, 22)
        frame.legend = self._legend
        self._cursor = pg.InfiniteLine()
        self._view: TensorView | None = None
        self._span = range(0)
        stack(self, self.plot)
        self.plot.scene().sigMouseClicked.connect(self._clicked)
        theme.changed.connect(self._draw)

    def show_element(self, view: TensorView, element: int) -> None:
        """A picture is plotted a row at a time, and anything else up to a few thousand elements at a time."""
        height, width = view.sides[0].shape[2:]
        length = width if min(height, width) > 1 and width <= _MOST_POINTS else _MOST_POINTS
        start = element - element % length
        span = range(start, min(start + length, view.sides[0].size))
        if (view, span) != (self._view, self._span):
            self._view, self._span = view, span
            self._draw()
        self._cursor.setValue(element)

    def _draw(self) -> None:
        if self._view is None:
            return
        now, span, series = colours(), self._span, _series(self._view)
        self.plot.clear()
        self._legend.setLabelTextColor(now.text)
        solid, dashed, dotted = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
        styles = [(now.series[0], dashed), (now.series[1], solid), (now.muted, dotted)]
        for (title, values), (colour, style) in zip(
            series, styles if series[1:] else [(now.series[0], solid)], strict=True
        ):
            # Qt draws a long line quickly only if it is one pixel wide.
            pen = plot_pen(colour, 2, style) if len(span) <= 512 else pg.mkPen(colour, style=style)
            dots = (
                {"symbol": "o", "symbolSize": 5, "symbolBrush": colour, "symbolPen": None}
                if len(span) <= 16
                else {}
            )
            part = values.ravel()[span.start : span.stop]
            self.plot.plot(
                np.array(span),
                part,
                pen=pen,
                name=title,
                connect="finite",
                antialias=len(span) <= 512,
                **dots,
            )
        self._cursor.setPen(plot_pen(now.ok))
        self.plot.addItem(self._cursor, ignoreBounds=True)
        self.plot.enableAutoRange()

    def _clicked(self, event: Any) -> None:
        element = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).x())
        if element in self._span:
            self.picked.emit(element)


class Maps(QWidget):
    picked = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.maps = HeatMaps(theme, 3)
        self._view: TensorView | None = None
        self._start, self._shape = 0, (1, 1)
        stack(self, self.maps)
        self.maps.clicked.connect(self._clicked)

    def show_element(self, view: TensorView, element: int) -> None:
        shape = picture_shape(view.sides[0].shape)
        start = element - element % math.prod(shape)
        if (view, start) != (self._view, self._start):
            self._view, self._start, self._shape = view, start, shape
            samples = [(title, self._sample(values)) for title, values in _series(view)]
            sides, apart = samples[: len(view.sides)], samples[len(view.sides) :]
            shared = colour_scale(*(sample for _, sample in sides))
            scaled = [(title, sample, shared) for title, sample in sides]
            for title, sample in apart:
                reach = colour_scale(sample)[1]
                scaled.append((title, sample, (-reach, reach)))
            self.maps.show_maps(shape, scaled)
        self.maps.mark(*divmod(element - start, shape[1]))

    def _sample(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        size, (row_step, column_step) = math.prod(self._shape), sampling_steps(self._shape)
        part = values.ravel()[self._start : self._start + size]
        if len(part) < size:
            part = np.pad(part, (0, size - len(part)), constant_values=np.nan)
        return part.reshape(self._shape)[::row_step, ::column_step]

    def _clicked(self, row: int, column: int) -> None:
        element = self._start + row * self._shape[1] + column
        if self._view and element < self._view.sides[0].size:
            self.picked.emit(element)


def picture_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """One channel of a picture; a row of each channel, one above the other; or a vector, folded."""
    height, width, size = shape[2], shape[3], math.prod(shape)
    if min(height, width) > 1:
        return height, width
    if 1 < width < size:
        return size // width, width
    side = 1 << ((size - 1).bit_length() + 1) // 2
    return -(-size // side), side
