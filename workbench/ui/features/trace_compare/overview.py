"""A strip that shows where in a whole comparison the changes are."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from captures.diff.align import Indices
from workbench.ui.widgets.theme import colours

_LANE = 6
_SNAP_PIXELS = 3


class Overview(QWidget):
    """Three lanes, so that colour is not needed: only on the left, changed, only on the right."""

    row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(3 * _LANE + 5)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Overview of the changes")
        self.setToolTip("Lanes: only on the left, changed, only on the right. Click to go there.")
        self._lanes: list[Indices] = []
        self._total = 0
        self._seen = range(0)

    def set_rows(self, total: int, lanes: list[Indices]) -> None:
        """`lanes` has the ascending rows of each kind."""
        self._total, self._lanes = total, lanes
        self.update()

    def set_seen(self, rows: range) -> None:
        self._seen = rows
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        now, height = colours(), self.height()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(now.window))
            painter.fillRect(0, 0, 1, height, QColor(now.border))
            if not self._total:
                return
            scale = height / self._total
            seen = QRectF(
                1, min(self._seen.start * scale, height - 3), self.width(), max(len(self._seen) * scale, 3)
            )
            painter.fillRect(seen, now.tint(now.muted, 0.3))
            tops = (np.arange(height) / scale).astype(np.int64)
            bottoms = np.maximum(np.append(tops[1:], self._total), tops + 1)
            for lane, (rows, colour) in enumerate(
                zip(self._lanes, (now.error, now.warning, now.ok), strict=True)
            ):
                for y in np.flatnonzero(rows.searchsorted(tops) < rows.searchsorted(bottoms)).tolist():
                    painter.fillRect(3 + lane * _LANE, min(y, height - 2), _LANE - 1, 2, QColor(colour))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click near a mark goes to its change: one pixel can stand for thousands of rows."""
        if not self._total:
            return
        rows_a_pixel = self._total / self.height()
        row = min(max(int(event.position().y() * rows_a_pixel), 0), self._total - 1)
        near = [int(r) for rows in self._lanes for r in rows[max(rows.searchsorted(row) - 1, 0) :][:2]]
        nearest = min(near, key=lambda other: abs(other - row), default=row)
        self.row_chosen.emit(nearest if abs(nearest - row) <= _SNAP_PIXELS * rows_a_pixel else row)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
