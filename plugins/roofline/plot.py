"""The roofline plot: operations a second against operations a byte, both on logarithmic axes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication

from plugins.roofline import cost as m1
from plugins.roofline import report
from plugins.roofline.cost import Cost, Roofline
from workbench.plugin_api import ReplayTime, Source
from workbench.plugin_api.widgets import colours, plot_pen, tooltip

_FAR = 9  # decades of intensity over which the roofs are drawn
_RIGHT, _ROOM = 4.7, 0.5  # in decades: where the plot ends at first, and the room around its points
_PIXELS_A_DECADE = 55
_MOST_TIMINGS = 50
PROGRAM_SIGNS = "★◆"
SYMBOLS = "★◆ program   ● task   □ task with no MACs   ▲ measured on hardware   △ elsewhere   ┄ lower roofs"


class PlotPoint(NamedTuple):
    """One point. Its position is in decades."""

    x: float
    y: float
    symbol: str
    size: int
    filled: bool
    tip: str
    tasks: tuple[int, ...] = ()


def _place(cost: Cost, seconds: float) -> tuple[float, float] | None:
    """A task with no MACs goes by its element operations. One that stays on the chip has no intensity."""
    operations = cost.flop or cost.element_ops
    if not (operations and cost.bytes_moved and seconds):
        return None
    return math.log10(operations / cost.bytes_moved), math.log10(operations / seconds)


def _rate(cost: Cost, seconds: float) -> str:
    operations, unit = (cost.flop, "FLOP") if cost.macs else (cost.element_ops, " element ops")
    rate = report.scaled(operations / seconds, unit + "/s")
    return f"{report.number(operations / cost.bytes_moved)} {unit.strip()}/byte, {rate}"


def task_marks(roofline: Roofline) -> list[PlotPoint]:
    """One for all the tasks that fall on the same spot."""
    spots: dict[tuple[float, float, bool], list[int]] = {}
    for task, cost in enumerate(roofline.tasks):
        if cost.seconds and (place := _place(cost, cost.seconds)):
            spots.setdefault((round(place[0], 2), round(place[1], 2), cost.macs > 0), []).append(task)
    marks = []
    for (x, y, has_macs), tasks in spots.items():
        cost = roofline.tasks[tasks[0]]
        others = f" and {len(tasks) - 1:,} more" if len(tasks) > 1 else ""
        tip = f"Task {tasks[0]}{others}: {cost.operation}\nEstimate: {_rate(cost, cost.work_seconds)}"
        marks.append(PlotPoint(x, y, "o" if has_macs else "s", 8, has_macs, tip, tuple(tasks)))
    return marks


def program_marks(roofline: Roofline, timings: Sequence[ReplayTime], number: int) -> list[PlotPoint]:
    """The estimate for the whole program, dispatch included, and then its measured times."""
    total, marks = roofline.total, []
    if total.seconds is None:  # it does not belong under the M1's roofs
        return []
    if place := _place(total, total.seconds):
        tip = f"{report.headline(roofline)}\n{_rate(total, total.seconds)}, with dispatch"
        marks.append(PlotPoint(*place, ("star", "d")[number], 17, True, tip))
    for timing in timings[-_MOST_TIMINGS:]:
        if place := _place(total, timing.seconds):
            tip = "\n".join([*report.timing_lines([timing]), f"Notebook entry #{timing.entry}"])
            marks.append(PlotPoint(*place, "t1", 11, timing.source is Source.HARDWARE, tip))
    return marks


class PlotSeries(NamedTuple):
    name: str
    tasks: list[PlotPoint]
    whole: list[PlotPoint]


class _DecadeAxis(pg.AxisItem):
    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, list[float]]]:
        room = 22 if self.orientation == "left" else 44
        step = max(math.ceil((maxVal - minVal) * room / max(size, 1)), 1)
        return [(step, list(range(step * math.ceil(minVal / step), math.floor(maxVal) + 1, step)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [report.scaled(10.0**value) if value >= 0 else f"{10.0**value:g}" for value in values]


class RooflinePlot(pg.PlotWidget):
    task_clicked = Signal(int, int)  # which series, and the task

    def __init__(self) -> None:
        super().__init__(axisItems={side: _DecadeAxis(side) for side in ("left", "bottom")}, enableMenu=False)
        self.setAccessibleName("Roofline plot")
        self.setAntialiasing(True)
        self.series: list[PlotSeries] = []
        self._selected: int | None = None
        self._ring: Any = None
        self._names: list[Any] = []
        self._minor_labels: list[Any] = []
        plot = self.getPlotItem()
        plot.hideButtons()
        plot.getViewBox().sigTransformChanged.connect(self._show_minor_labels)
        plot.showGrid(x=True, y=True, alpha=0.12)
        plot.setLimits(xMin=-_FAR, xMax=_FAR, yMin=0, yMax=15)
        plot.setContentsMargins(4, 4, 6, 4)
        for side, title in (("left", "FLOP/s"), ("bottom", "Intensity: FLOP for each byte of DRAM traffic")):
            plot.getAxis(side).enableAutoSIPrefix(False)
            plot.setLabel(side, title)

    def reset_view(self) -> None:
        marks = [mark for series in self.series for mark in (*series.tasks, *series.whole)]
        xs, ys = [-0.5, _RIGHT - _ROOM, *(mark.x for mark in marks)], [10.0, *(mark.y for mark in marks)]
        self.setRange(xRange=(min(xs) - _ROOM, max(xs) + _ROOM), yRange=(min(ys) - _ROOM, 13.8), padding=0)

    def redraw(self) -> None:
        now = colours()
        self.clear()
        while self._names:
            self.scene().removeItem(self._names.pop())
        self._minor_labels = []
        self._draw_roofs()
        self._show_minor_labels()
        for number, series in enumerate(self.series):
            colour = now.series[number]
            spots = [_spot(mark, colour) for mark in (*series.tasks, *series.whole)]
            points = pg.ScatterPlotItem(spots, hoverable=True, tip=lambda x, y, data: tooltip(data.tip))
            points.sigClicked.connect(lambda _, hit, event, number=number: self._clicked(number, hit))
            self.addItem(points)
            name = _label(f"{PROGRAM_SIGNS[number]} {series.name}, estimated", colour, (0, -0.8 * number))
            name.setParentItem(self.getViewBox())  # in the corner above the roof, where no point can be
            self._names.append(name)
        self._ring = pg.ScatterPlotItem(size=17, pen=plot_pen(now.text, width=1.5), brush=None)
        self._ring.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self._ring.setZValue(-1)
        self.addItem(self._ring)
        self.select(self._selected)

    def select(self, task: int | None) -> None:
        """Ring a task of the first series."""
        self._selected = task
        if self._ring is not None:
            marks = [mark for series in self.series[:1] for mark in series.tasks if task in mark.tasks]
            self._ring.setData([mark.x for mark in marks], [mark.y for mark in marks])

    def _clicked(self, series: int, hit: Sequence[Any]) -> None:
        if tasks := [task for spot in hit for task in spot.data().tasks]:
            later = [
                task
                for task in tasks
                if series == 0 and task > (self._selected or 0) and self._selected in tasks
            ]
            self.task_clicked.emit(series, min(later or tasks))

    def _draw_roofs(self) -> None:
        now = colours()
        top, slope = math.log10(m1.COMPUTE_ROOF), math.log10(m1.BANDWIDTH_ROOF)
        ridge, faint = top - slope, plot_pen(now.tint(now.muted, 0.6), style=Qt.PenStyle.DashLine)
        roof = self.plot(
            [-_FAR, ridge, _FAR], [slope - _FAR, top, top], pen=plot_pen(now.text, width=1.6), antialias=True
        )
        roof.setZValue(-2)
        self._write(f"compute {report.scaled(m1.COMPUTE_ROOF, 'FLOP/s')}", _RIGHT, top, now.text, (1, 0.95))
        self._write(f"DRAM {report.scaled(m1.BANDWIDTH_ROOF, 'B/s')}", 0.3, slope + 0.3, now.text, (1, 0.9))
        for name, rate in m1.LOWER_COMPUTE_ROOFS.items():
            height = math.log10(rate)
            line = self.plot([height - slope, _FAR], [height, height], pen=faint, antialias=True)
            line.setZValue(-3)
            self._minor_labels.append(
                self._write(f"{name}, {report.scaled(rate)}", _RIGHT, height, now.muted, (1, 0.1))
            )
        for name, rate in m1.LOWER_BANDWIDTH_ROOFS.items():
            height = math.log10(rate)
            line = self.plot([-_FAR, top - height], [height - _FAR, top], pen=faint, antialias=True)
            line.setZValue(-3)
            text = f"{name}, {report.scaled(rate, 'B/s')}"
            self._minor_labels.append(self._write(text, 1.2, height + 1.2, now.muted, (0, 0.1)))

    def _write(self, text: str, x: float, y: float, colour: str, anchor: tuple[float, float]) -> Any:
        label = _label(text, colour, anchor)
        label.setPos(x, y)
        label.setZValue(-1)
        self.addItem(label, ignoreBounds=True)
        return label

    def _show_minor_labels(self) -> None:
        """The lower roofs lie close together, so they are named only when there is room between them."""
        box = self.getViewBox()
        roomy = box.height() >= _PIXELS_A_DECADE * box.viewRect().height()
        for label in self._minor_labels:
            label.setVisible(roomy)


def _label(text: str, colour: str, anchor: tuple[float, float]) -> Any:
    label, font = pg.TextItem(text, QColor(colour), anchor=anchor), QGuiApplication.font()
    font.setPixelSize(11)
    label.setFont(font)
    return label


def _spot(mark: PlotPoint, colour: str) -> dict[str, Any]:
    brush = pg.mkBrush(colour if mark.filled else colours().base)
    pen = plot_pen(colours().base if mark.filled else colour, width=0.8 if mark.filled else 1.4)
    return {
        "pos": (mark.x, mark.y),
        "symbol": mark.symbol,
        "size": mark.size,
        "brush": brush,
        "pen": pen,
        "data": mark,
    }
