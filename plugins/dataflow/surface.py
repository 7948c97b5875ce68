"""Draws the graph with a QPainter, in the window's colours."""

from functools import cache
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath, QPen

from plugins.dataflow.drawing import FONT_PIXELS, Box, Palette, Pen, Point, Style
from workbench.plugin_api.widgets import colours

_ALIGNMENTS = {
    "left": Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
    "centre": Qt.AlignmentFlag.AlignCenter,
    "right": Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
}


def window_palette() -> Palette:
    now = colours()
    return Palette(
        now.base, now.text, now.muted, now.accent, now.series[5], now.ok, now.edited, now.unknown, now.error
    )


@cache
def _qt_pen(pen: Pen | None) -> QPen:
    if pen is None:
        return QPen(Qt.PenStyle.NoPen)
    made = QPen(QColor(pen.colour), pen.width)
    made.setCapStyle(Qt.PenCapStyle.FlatCap)
    if pen.dashes:
        made.setDashPattern([length / pen.width for length in pen.dashes])
    return made


class QtSurface:
    def __init__(self, painter: QPainter, *, with_text: bool = True) -> None:
        self._painter = painter
        self._fonts: dict[Style, tuple[QFont, QFontMetricsF]] = {}
        for style, pixels in FONT_PIXELS.items() if with_text else ():
            font = QGuiApplication.font()
            font.setPixelSize(pixels)
            font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that it scales evenly
            font.setWeight(QFont.Weight.DemiBold if style == "title" else QFont.Weight.Normal)
            self._fonts[style] = font, QFontMetricsF(font)

    def box(self, box: Box, radius: float, fill: str, pen: Pen | None) -> None:
        self._painter.setPen(_qt_pen(pen))
        self._painter.setBrush(QColor(fill))
        self._painter.drawRoundedRect(QRectF(*box), radius, radius)

    def text(self, box: Box, text: str, style: Style, colour: str, align: str = "left") -> None:
        if self._fonts:
            font, metrics = self._fonts[style]
            self._painter.setFont(font)
            self._painter.setPen(_qt_pen(Pen(colour)))
            shown = metrics.elidedText(text[:200].replace("\n", " "), Qt.TextElideMode.ElideRight, box.width)
            self._painter.drawText(QRectF(*box), _ALIGNMENTS[align], shown)

    def curve(self, points: list[Point], pen: Pen) -> None:
        path = QPainterPath(QPointF(*points[0]))
        for (x0, y0), (x1, y1) in pairwise(points):
            path.cubicTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1)
        self._painter.strokePath(path, _qt_pen(pen))

    def polygon(self, points: list[Point], fill: str) -> None:
        self._painter.setPen(_qt_pen(None))
        self._painter.setBrush(QColor(fill))
        self._painter.drawPolygon([QPointF(*point) for point in points])
