"""A hex view that reads only the rows on screen, so a mapped file of gigabytes costs nothing."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QGuiApplication,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QStatusTipEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from decoders.blob import Blob
from decoders.wording import counted
from workbench.ui.widgets.text import fixed_font, laid_out
from workbench.ui.widgets.theme import Colours, colours

MOST_COPIED_BYTES = 1 << 20
_MOST_SCROLL_STEPS = (1 << 31) - 1
_MARGIN = 8
_LAYOUTS = (
    (32, True),
    (16, True),
    (16, False),
    (8, True),
    (8, False),
)  # bytes a row, and whether as text too
_PRINTABLE = bytes(code if 32 <= code < 127 else ord(".") for code in range(256))


class HexView(QAbstractScrollArea):
    """Click, drag or use the arrow keys (with Shift) to select bytes. Edited bytes are underlined."""

    range_selected = Signal(object)
    """The user selected this `range` of offsets."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(font := fixed_font())
        self._advance = QFontMetricsF(font).horizontalAdvance("0")
        self._line_height = self.fontMetrics().height() + 4
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName("Bytes")
        self.data = Blob()
        self.base = 0
        self.selected = range(0)
        self.region: range | None = None
        self.is_edited: Callable[[int, int], bool] | None = None
        """`is_edited(offset, byte)`, asked for each byte on screen."""
        self._columns, self._with_text = 16, True
        self._anchor = self._cursor = 0

    def set_data(self, data: Blob, base: int = 0) -> None:
        """Show `data`, keeping the scroll position. `base` is added to the offsets in the margin only."""
        self.data, self.base = data, base
        self._lay_out()

    def set_region(self, region: range | None) -> None:
        """Dim the bytes outside `region`."""
        self.region = region
        self.viewport().update()

    def select(self, span: range) -> None:
        """Select `span` and scroll it into view, without a signal."""
        self.selected = span
        if span and self._cursor not in span:
            self._anchor = self._cursor = span.start
            self.scroll_to(span.start)
        elif span:
            self.scroll_to(self._cursor)
        self.viewport().update()

    def scroll_to(self, offset: int, *, top: bool = False) -> None:
        bar, row = self.verticalScrollBar(), min(offset // self._columns, _MOST_SCROLL_STEPS)
        if top:
            bar.setValue(row)
        elif not -1 <= row - bar.value() <= self._page_rows:
            bar.setValue(row - self._page_rows // 3)
        else:
            bar.setValue(min(max(bar.value(), row - self._page_rows + 1), row))

    @property
    def first_offset(self) -> int:
        return self.verticalScrollBar().value() * self._columns

    def byte_rect(self, offset: int) -> QRectF:
        """Where a byte's two digits are, in the viewport."""
        row, column = divmod(offset - self.first_offset, self._columns)
        left = self._hex_left(column) - self._advance / 2
        return QRectF(left, row * self._line_height, 3 * self._advance, self._line_height)

    def copy_selection(self) -> None:
        if self.selected:
            data = self.data.read(self.selected.start, min(len(self.selected), MOST_COPIED_BYTES))
            QGuiApplication.clipboard().setText(data.hex(" "))
            first = "the first " if len(data) < len(self.selected) else ""
            QGuiApplication.sendEvent(self, QStatusTipEvent(f"Copied {first}{counted(len(data), 'byte')}"))

    def preferred_width(self, room: int) -> int:
        """The width of the richest layout that fits in `room`, or else of the plainest."""
        widths = [round(self._width_for(columns, with_text=text)) + 16 for columns, text in _LAYOUTS]
        return next((width for width in widths if width <= room), widths[-1])

    def sizeHint(self) -> QSize:
        return QSize(self.preferred_width(0), 200)

    def minimumSizeHint(self) -> QSize:
        return QSize(round(self._width_for(4, with_text=False)) + 16, 40)

    @property
    def _page_rows(self) -> int:
        return max(self.viewport().height() // self._line_height, 1)

    @property
    def _digits(self) -> int:
        return max(len(f"{self.base + max(len(self.data) - 1, 0):x}"), 4)

    def _hex_left(self, column: int) -> float:
        return _MARGIN + self._advance * (self._digits + 2 + 3 * column + column // 4)

    def _width_for(self, columns: int, *, with_text: bool) -> float:
        return self._hex_left(columns) + self._advance * (columns + 1 if with_text else -1)

    def _lay_out(self) -> None:
        first, room = self.first_offset, self.viewport().width()
        fitting = (pair for pair in _LAYOUTS if self._width_for(pair[0], with_text=pair[1]) <= room)
        self._columns, self._with_text = next(fitting, (4, False))
        bar, rows = self.verticalScrollBar(), -(-len(self.data) // self._columns)
        bar.setRange(0, min(max(rows - self._page_rows, 0), _MOST_SCROLL_STEPS))
        bar.setPageStep(self._page_rows)
        self.scroll_to(first, top=True)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        selection_was_seen = 0 <= self.byte_rect(self._cursor).top() < max(event.oldSize().height(), 0)
        self._lay_out()
        if self.selected and (selection_was_seen or not event.oldSize().isValid()):
            self.scroll_to(self._cursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        now, first, columns = colours(), self.first_offset, self._columns
        data = self.data.read(first, columns * (self._page_rows + 1))
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(now.base))
            for start in range(0, len(data), columns):
                self._paint_row(painter, now, first + start, data[start : start + columns])

    def _paint_row(self, painter: QPainter, now: Colours, start: int, data: bytes) -> None:
        advance, origin = self._advance, self.byte_rect(start)
        text_left, font = self._hex_left(self._columns), self.font()

        def draw(left: float, text: str) -> None:
            painter.drawStaticText(QPointF(left, origin.top() + 2), laid_out(text, font)[0])

        # One string for each colour, padded with spaces, is far quicker than a call for each byte.
        faint = now.tint(now.muted, 0.6).name()
        layers: dict[str, list[str]] = {}
        for column, byte in enumerate(data):
            offset, place = start + column, 3 * column + column // 4
            inside = self.region is None or offset in self.region
            text_colour = (now.text if byte else now.muted) if inside else faint
            edited = self.is_edited is not None and self.is_edited(offset, byte)
            if offset in self.selected or edited:
                cell = origin.translated(place * advance, 0)
                if offset in self.selected:
                    text_colour = now.text
                    letter = QRectF(text_left + column * advance, cell.top(), advance, cell.height())
                    for area in (cell, letter) if self._with_text else (cell,):
                        painter.fillRect(area, QColor(now.selection))
                if edited:
                    text_colour = now.edited
                    painter.fillRect(cell.adjusted(2, cell.height() - 2, -2, 0), QColor(text_colour))
            if text_colour not in layers:
                layers[text_colour] = [" "] * (4 * self._columns)
            layers[text_colour][place : place + 2] = f"{byte:02x}"
        for text_colour, characters in layers.items():
            painter.setPen(QColor(text_colour))
            draw(origin.left() + advance / 2, "".join(characters).rstrip())
        painter.setPen(QColor(now.muted))
        draw(_MARGIN, f"{self.base + start:0{self._digits}x}")
        if self._with_text:
            draw(text_left, data.translate(_PRINTABLE).decode("ascii"))

    def _offset_at(self, point: QPointF) -> int:
        text_left = self._hex_left(self._columns)
        if self._with_text and point.x() >= text_left:
            column = min(int((point.x() - text_left) / self._advance), self._columns - 1)
        else:
            column = sum(point.x() >= self._hex_left(c) - self._advance / 2 for c in range(1, self._columns))
        return self.first_offset + int(point.y() // self._line_height) * self._columns + column

    def _move_cursor(self, offset: int, *, extend: bool) -> None:
        if not len(self.data):
            return
        self._cursor = min(max(offset, 0), len(self.data) - 1)
        if not extend:
            self._anchor = self._cursor
        self.select(range(min(self._anchor, self._cursor), max(self._anchor, self._cursor) + 1))
        self.range_selected.emit(self.selected)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        offset = self._offset_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton or offset not in self.selected:
            self._move_cursor(offset, extend=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._move_cursor(self._offset_at(event.position()), extend=True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, page = Qt.Key, self._page_rows * self._columns
        whole = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        column = self._cursor % self._columns
        steps = {
            key.Key_Left: -1,
            key.Key_Right: 1,
            key.Key_Up: -self._columns,
            key.Key_Down: self._columns,
            key.Key_PageUp: -page,
            key.Key_PageDown: page,
            key.Key_Home: -self._cursor if whole else -column,
            key.Key_End: len(self.data) if whole else self._columns - 1 - column,
        }
        if (step := steps.get(key(event.key()))) is not None:
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_cursor(self._cursor + step, extend=extend)
        else:
            super().keyPressEvent(event)
