"""A trace from end to end: a lane for each block, its submits, and one field's value."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer, Signal

from captures.trace.overview import Activity, ValueHistory
from captures.trace.study import Study
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import Theme, colours, plot_pen

_FEWEST_EVENTS = 20
_PLOT_HEIGHT = 90
_MOST_MARKS = 200
_TIP = "Each block's accesses, by event number. Scroll to zoom, drag to pan, click to go there."


def _rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour.removeprefix("#")))


def _has_pushes(study: Study) -> bool:
    return not study.trace.in_program and len(study.trace.pushes) > 0


class _WholeNumbers(pg.AxisItem):
    """pyqtgraph would write event 1,200,000 as 1.2e+06."""

    in_hex = fractional = False

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        if self.in_hex:
            return [(2 ** math.ceil(math.log2(max(abs(high - low) / 4, 1))), 0)]
        levels = super().tickSpacing(low, high, size)
        return levels if self.fractional else [(max(spacing, 1), offset) for spacing, offset in levels]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.in_hex:
            return [f"{round(value):#x}" for value in values]
        return [f"{value:,.0f}" if spacing >= 1 else f"{value:g}" for value in values]


class Timeline(pg.GraphicsLayoutWidget):
    picked = Signal(object)  # an event's number

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Timeline")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip(tooltip(_TIP))
        self.ci.setContentsMargins(0, 4, 8, 0)
        self.ci.setSpacing(2)
        self.series: ValueHistory | None = None
        self._study: Study | None = None
        self._matching: Activity | None = None
        self._lane_names: list[str] = []
        self.lanes, self.graph = (self._add_plot(row) for row in range(2))
        self.graph.setXLink(self.lanes)
        self.graph.hide()
        self.graph.hideAxis("bottom")
        self.lanes.invertY()
        self.lanes.getAxis("left").setStyle(tickLength=0)
        self.image = pg.ImageItem(axisOrder="col-major")
        self._marks = pg.ScatterPlotItem(symbol="x", size=10, pen=None)
        self.curve = pg.PlotDataItem(stepMode="right", connect="finite")
        self._dots = pg.ScatterPlotItem(size=4, pen=None)
        self._title = pg.TextItem(anchor=(0, 0))
        self._title.setParentItem(self.graph.vb)
        self._cursors = [pg.InfiniteLine(0) for _ in range(2)]
        for plot, items in (
            (self.lanes, (self.image, self._marks, self._cursors[0])),
            (self.graph, (self.curve, self._dots, self._cursors[1])),
        ):
            for item in items:
                plot.addItem(item)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self.redraw)
        self.lanes.sigXRangeChanged.connect(lambda: self._soon.start())
        self.lanes.vb.sigResized.connect(lambda: self._soon.start())
        self.scene().sigMouseClicked.connect(self._click)
        theme.style_plot(self)
        theme.changed.connect(self.redraw)

    @property
    def visible_events(self) -> range:
        low, high = self.lanes.viewRange()[0]
        return range(max(int(low), 0), min(int(np.ceil(high)), len(self._study.trace) if self._study else 0))

    def show_study(self, study: Study, matching: Activity | None) -> None:
        """With a filter, `matching` is drawn in colour over the rest."""
        earlier, was_whole = self._study, self._study and len(self.visible_events) == len(self._study.trace)
        self._study, self._matching = study, matching
        if earlier is not study:
            self._name_lanes([*study.activity.blocks, *(["submits"] if _has_pushes(study) else [])])
            count = len(study.trace)
            for plot in (self.lanes, self.graph):
                plot.setLimits(xMin=0, xMax=count, minXRange=min(_FEWEST_EVENTS, count))
            has_grown = earlier is not None and study.trace.continues(earlier.trace)
            if earlier is None or was_whole or (len(earlier.trace) != count and not has_grown):
                self.zoom(0)
        self._soon.stop()
        self.redraw()

    def _name_lanes(self, names: list[str]) -> None:
        if names != self._lane_names:
            self._lane_names = names
            self.lanes.getAxis("left").setTicks([[(lane + 0.5, name) for lane, name in enumerate(names)], []])
            self.lanes.setYRange(0, len(names), padding=0)
            width = max(map(self.fontMetrics().horizontalAdvance, [*names, "0x00000000"]))
            for plot in (self.lanes, self.graph):
                plot.getAxis("left").setWidth(width + 8)
            self._fit_height()

    def show_series(self, series: ValueHistory | None, title: str = "", in_hex: bool = False) -> None:
        self.series = series
        self._title.setText(title)
        axis = self.graph.getAxis("left")
        axis.in_hex, axis.fractional = in_hex, series is not None and series.values.dtype.kind == "f"
        self.graph.setVisible(series is not None)
        self._fit_height()
        self._draw_series()

    def show_event(self, event: int) -> None:
        if self._cursors[0].value() == event + 0.5:
            return
        for cursor in self._cursors:
            cursor.setPos(event + 0.5)
        if (shown := self.visible_events) and event not in shown:
            self.lanes.setXRange(event - len(shown) / 2, event + len(shown) / 2, padding=0)

    def zoom(self, factor: float) -> None:
        """Around the cursor. 0 shows the whole trace."""
        if factor:
            self.lanes.vb.scaleBy(x=1 / factor, center=pg.Point(self._cursors[0].value(), 0))
        elif self._study:
            self.lanes.setXRange(0, len(self._study.trace), padding=0)

    def redraw(self) -> None:
        if self._study is None or not (shown := self.visible_events):
            return
        for cursor in self._cursors:
            cursor.setPen(plot_pen(colours().text))
        self._draw_lanes(self._study, shown, self._bins(shown))
        self._draw_series()

    def _bins(self, shown: range) -> int:
        return max(min(int(self.lanes.vb.width()) // 2, len(shown)), 1)

    def _draw_series(self) -> None:
        if self._study is None or self.series is None or not (shown := self.visible_events):
            return
        now, bins = colours(), self._bins(shown)
        events, values = self.series.outline(shown.start, shown.stop, bins)
        values[~np.isfinite(values)] = np.nan
        self.curve.setData(events + 0.5, values, pen=now.accent)
        dotted = ~np.isnan(values) & (len(events) <= bins)
        self._dots.setData(events[dotted] + 0.5, values[dotted], brush=now.accent)
        self._title.setColor(now.text)
        if not np.isnan(values).all():
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
            spread = (high - low) or max(abs(high) / 2, 1)
            self.graph.setYRange(low - 0.15 * spread, high + 0.45 * spread, padding=0)

    def _draw_lanes(self, study: Study, shown: range, bins: int) -> None:
        now = colours()
        counts = study.activity.counts(shown.start, shown.stop, bins)
        chosen = self._matching.counts(shown.start, shown.stop, bins) if self._matching else counts
        lane_colours = [now.series[lane % len(now.series)] for lane in range(counts.shape[1])]
        if _has_pushes(study):
            submits = study.trace.pushes
            edges = shown.start + -(-np.arange(bins + 1) * len(shown) // bins)
            pushes = np.diff(submits.events.searchsorted(edges))[:, None]
            counts, chosen, lane_colours = (
                np.hstack([counts, pushes]),
                np.hstack([chosen, pushes]),
                [*lane_colours, now.muted],
            )
            troubled = submits.events[study.troubled]
            troubled = troubled[(troubled >= shown.start) & (troubled < shown.stop)]
            troubled = troubled[:: len(troubled) // _MOST_MARKS + 1]
            self._marks.setData(
                troubled + 0.5, np.full(len(troubled), len(lane_colours) - 0.5), brush=now.error
            )
        pixels = np.zeros(
            (bins, len(lane_colours), 8, 4), np.uint8
        )  # the first and last of 8 rows part the lanes
        strength = 140 + 115 * np.minimum(2 * chosen / np.maximum(counts.sum(axis=1, keepdims=True), 1), 1)
        colour = np.where(chosen[..., None] > 0, list(map(_rgb, lane_colours)), _rgb(now.muted))
        pixels[:, :, 1:-1, :3] = colour[:, :, None]
        pixels[:, :, 1:-1, 3] = np.where(chosen > 0, strength, 50 * (counts > 0))[..., None]
        self.image.setImage(pixels.reshape(bins, -1, 4), autoLevels=False)
        self.image.setRect(shown.start, 0, len(shown), len(lane_colours))

    def _add_plot(self, row: int) -> Any:
        plot = self.addPlot(
            row, 0, axisItems={side: _WholeNumbers(side) for side in ("left", "bottom")}, enableMenu=False
        )
        plot.setMouseEnabled(x=True, y=False)
        plot.disableAutoRange()
        plot.hideButtons()
        small = self.font()
        small.setPointSizeF(0.85 * small.pointSizeF())
        for side in ("left", "bottom"):
            plot.getAxis(side).setStyle(
                tickFont=small, maxTickLevel=int(side == "bottom"), hideOverlappingLabels=side == "bottom"
            )
        return plot

    def _fit_height(self) -> None:
        line, plotted = self.fontMetrics().height(), 0 if self.series is None else _PLOT_HEIGHT
        self.ci.layout.setRowFixedHeight(1, plotted)
        self.setFixedHeight(line * max(len(self._lane_names), 1) + line + 16 + plotted)

    def _click(self, click: Any) -> None:
        if self._study and click.button() == Qt.MouseButton.LeftButton and (shown := self.visible_events):
            event = int(self.lanes.vb.mapSceneToView(click.scenePos()).x())
            self.picked.emit(min(max(event, shown[0]), shown[-1]))
