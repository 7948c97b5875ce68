"""The pyqtgraph pieces that the Replay and Weights panes share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QLinearGradient, QPainter
from PySide6.QtWidgets import QGraphicsRectItem

from workbench.ui.widgets.theme import Theme, colours, plot_pen

_LEGEND_HEIGHT, _BAR_WIDTH = 20, 40


def line_plot(theme: Theme) -> Any:
    plot = pg.PlotWidget(enableMenu=False)
    plot.showGrid(x=True, y=True, alpha=0.12)
    plot.getPlotItem().setContentsMargins(0, 6, 8, 0)
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
    theme.style_plot(plot)
    return plot


def colour_scale(*samples: NDArray) -> tuple[float, float]:
    """Levels that span the finite values: even about 0 if any is negative, so that 0 has one colour."""
    finite = np.concatenate([sample[np.isfinite(sample)].astype(np.float32) for sample in samples])
    reach = float(np.abs(finite).max(initial=0)) or 1.0
    return (-reach if (finite < 0).any() else 0.0), reach


class HeatMaps(pg.GraphicsLayoutWidget):
    """Pictures of one size side by side, which zoom together. A double click fits them; NaN is blank."""

    clicked = Signal(int, int)  # row, column

    def __init__(self, theme: Theme, count: int) -> None:
        super().__init__()
        self.ci.setContentsMargins(4, 0, 4, 4)
        self.ci.setSpacing(2)
        self._maps = [_Map() for _ in range(count)]
        self._shown: list[_Map] = []
        self._shape = (0, 0)
        for column, each in enumerate(self._maps):
            self.ci.addItem(each.legend, 0, column)
            self.ci.addItem(each.box, 1, column)
            each.box.sigRangeChangedManually.connect(partial(self._follow, each))
        self.scene().sigMouseClicked.connect(self._announce_click)
        theme.style_plot(self)
        theme.changed.connect(self._recolour)

    @property
    def images(self) -> list[NDArray]:
        return [each.image.image for each in self._shown]

    def show_maps(
        self, shape: tuple[int, int], maps: Sequence[tuple[str, NDArray, tuple[float, float]]]
    ) -> None:
        """Each is a title, a matrix of `shape` or evenly spaced samples of one, and colour levels."""
        resized = shape != self._shape or len(maps) != len(self._shown)
        if resized:
            self._shape, self._shown = shape, self._maps[: len(maps)]
            for column, each in enumerate(self._maps):
                self.ci.layout.setColumnMaximumWidth(
                    column, self.maximumWidth() if each in self._shown else 0
                )
                each.legend.setVisible(each in self._shown)
                each.box.setVisible(each in self._shown)
        for each, (title, sample, levels) in zip(self._shown, maps, strict=True):
            each.legend.title, each.legend.levels = title, levels
            each.image.setImage(sample.astype(np.float32), levels=levels)
            each.image.setRect(QRectF(0, 0, shape[1], shape[0]))
            each.box.setAspectLocked(1 / 4 <= shape[0] / shape[1] <= 4)
        self._recolour()
        if resized:
            self._fit()

    def mark(self, row: int, column: int) -> None:
        for each in self._shown:
            each.marker.setRect(column, row, 1, 1)

    def _fit(self) -> None:
        for each in self._shown:
            each.box.enableAutoRange()

    def _follow(self, leader: _Map, *_: object) -> None:
        """pyqtgraph's own linking would stop the maps from growing with their pane."""
        for each in self._shown:
            if each is not leader:
                each.box.setRange(leader.box.viewRect(), padding=0)

    def _recolour(self) -> None:
        now = colours()
        for each in self._shown:
            signed = each.legend.levels[0] < 0
            stops = ("#2f7de1", now.window, "#e2571e") if signed else ("#10131a", "#f4f5f7")
            each.legend.stops = stops
            each.legend.update()
            each.image.setColorMap(pg.ColorMap(None, stops))
            each.marker.setPen(plot_pen(now.ok, 2))

    def _announce_click(self, event: Any) -> None:
        if event.double():
            self._fit()
        for each in self._shown:
            if each.box.sceneBoundingRect().contains(event.scenePos()):
                point = each.box.mapSceneToView(event.scenePos())
                if 0 <= point.y() < self._shape[0] and 0 <= point.x() < self._shape[1]:
                    self.clicked.emit(int(point.y()), int(point.x()))


class _Map:
    def __init__(self) -> None:
        self.box = pg.ViewBox(invertY=True, enableMenu=False, defaultPadding=0.01)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.marker = QGraphicsRectItem()
        self.legend = _Legend()
        self.box.addItem(self.image)
        self.box.addItem(self.marker, ignoreBounds=True)


class _Legend(pg.GraphicsWidget):
    """A map's title, then its colour scale between the two end values, as far as there is room."""

    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.levels = (0.0, 1.0)
        self.stops: Sequence[str] = ()
        self.setFixedHeight(_LEGEND_HEIGHT)

    def paint(self, painter: QPainter, *_: object) -> None:
        now, metrics = colours(), painter.fontMetrics()
        title, low, high = (
            f"{self.title}   " if self.title else "",
            f"{self.levels[0]:.3g} ",
            f" {self.levels[1]:.3g}",
        )
        width = metrics.horizontalAdvance(title + low + high) + _BAR_WIDTH
        has_room = width <= self.rect().width()
        x = (self.rect().width() - (width if has_room else metrics.horizontalAdvance(self.title))) / 2

        def write(text: str, colour: str) -> None:
            nonlocal x
            painter.setPen(QColor(colour))
            place = QRectF(x, 0, metrics.horizontalAdvance(text) + 2, _LEGEND_HEIGHT)
            painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, text)
            x += metrics.horizontalAdvance(text)

        write(title, now.text)
        if has_room:
            write(low, now.muted)
            bar = QRectF(x, _LEGEND_HEIGHT / 2 - 4, _BAR_WIDTH, 8)
            gradient = QLinearGradient(bar.topLeft(), bar.topRight())
            for index, stop in enumerate(self.stops):
                gradient.setColorAt(index / (len(self.stops) - 1), QColor(stop))
            painter.setPen(pg.mkPen(now.border))
            painter.setBrush(gradient)
            painter.drawRect(bar)
            x += _BAR_WIDTH
            write(high, now.muted)
