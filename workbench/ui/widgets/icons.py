"""The window's icons: line drawings in a grey that reads on both themes."""

from functools import cache
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QIcon, QPainter

ART_FOLDER = Path(__file__).parent.parent / "art"


@cache
def icon(name: str) -> QIcon:
    """The icon in `art/<name>.svg`."""
    return QIcon(str(ART_FOLDER / f"{name}.svg"))


@cache
def fading(name: str, side: int) -> QIcon:
    """An icon for a button that fades when disabled. Qt would only turn it grey, which it is already."""
    result = QIcon()
    for ratio in (1, 2):
        solid = icon(name).pixmap(QSize(side, side), ratio)
        faint = solid.copy()
        with QPainter(faint) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
            painter.fillRect(faint.rect(), QColor(0, 0, 0, 90))
        result.addPixmap(solid)
        result.addPixmap(faint, QIcon.Mode.Disabled)
    return result
