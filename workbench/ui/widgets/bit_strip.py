"""The 32 bits of a register, with its fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from decoders.fields.bits import Bits
from decoders.fields.field import Register
from workbench.ui.widgets.text import fixed_font, tooltip
from workbench.ui.widgets.theme import Colours, Tone, colours

_WORD_BITS = 32
_CENTRE = Qt.AlignmentFlag.AlignCenter


class BitMark(NamedTuple):
    """A sign under one bit, such as the outcome of flipping it."""

    symbol: str  # one character, so that colour is not the only sign
    tone: Tone
    tip: str


class BitStrip(QWidget):
    """Two rows of 16 bits, highest first. Unnamed bits are hatched; edited bits are underlined.

    A click flips a bit if the strip is editable, and otherwise selects it. Dragging selects a range, as do
    the arrow keys with Shift. Space flips the bit under the cursor.
    """

    flipped = Signal(int)
    bits_selected = Signal(object)  # Bits

    def __init__(self, columns: int = 16) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Register bits")
        self._columns = columns
        self.register: Register | None = None
        self.word: int | None = None
        self.edited_mask = 0
        self.editable = False
        self.selected: Bits | None = None
        self.marks: Mapping[int, BitMark] = {}
        self._anchor = self._cursor = 0
        self._pressed = self._dragged = False

    def show_word(
        self, register: Register, word: int | None, *, edited_mask: int = 0, editable: bool = False
    ) -> None:
        """A `word` of None is one that is not written: it shows as dots, never as zeros."""
        self.register, self.word, self.edited_mask, self.editable = register, word, edited_mask, editable
        self.update()

    def select(self, bits: Bits | None) -> None:
        self.selected = bits
        if bits is not None and not bits.mask >> self._cursor & 1:
            self._anchor = self._cursor = bits.lsb
        self.update()

    def set_marks(self, marks: Mapping[int, BitMark]) -> None:
        self.marks = marks
        self.updateGeometry()
        self.update()

    def cell(self, bit: int) -> QRectF:
        row, column = divmod(_WORD_BITS - 1 - bit, self._columns)
        width = (self.width() - 2) / self._columns
        return QRectF(1 + column * width, row * self._row_height + self._small, width, self._cell_height)

    def sizeHint(self) -> QSize:
        return QSize(18 * self._columns, self._row_height * (_WORD_BITS // self._columns))

    def minimumSizeHint(self) -> QSize:
        return QSize(12 * self._columns, self.sizeHint().height())

    @property
    def _small(self) -> int:
        return round(self.fontMetrics().height() * 0.85)

    @property
    def _cell_height(self) -> int:
        return self.fontMetrics().height() + 7

    @property
    def _row_height(self) -> int:
        return self._cell_height + self._small * (3 if self.marks else 2) + 3

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.register is None:
            return
        now, digits = colours(), fixed_font()
        with QPainter(self) as painter:
            for bit in range(_WORD_BITS):
                self._paint_bit(painter, now, self.register, bit, digits)
            small = self.font()
            small.setPointSizeF(small.pointSizeF() * 0.78)
            painter.setFont(small)
            self._paint_labels(painter, now, self.register)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(now.accent), 2))
            for span in self._spans(self.selected) if self.selected else ():
                painter.drawRect(span)
            if self.hasFocus():
                painter.setPen(QPen(QColor(now.text), 1, Qt.PenStyle.DotLine))
                painter.drawRect(self.cell(self._cursor).adjusted(2, 2, -3, -3))

    def _paint_bit(self, painter: QPainter, now: Colours, register: Register, bit: int, font: QFont) -> None:
        cell, field = self.cell(bit), register.field_at(bit)
        is_set, edited = bool((self.word or 0) >> bit & 1), bool(self.edited_mask >> bit & 1)
        hue = now.edited if edited else now.accent if field else now.unknown
        painter.fillRect(cell, now.tint(hue, 0.32 if is_set or edited else 0.08 if field else 0))
        if field is None:
            painter.fillRect(cell, QBrush(now.tint(now.unknown, 0.25), Qt.BrushStyle.BDiagPattern))
        if edited:
            painter.fillRect(cell.adjusted(0, cell.height() - 4, 0, 0), QColor(now.edited))
        painter.setPen(QColor(now.border))
        painter.drawRect(cell)
        font.setBold(is_set)
        painter.setFont(font)
        painter.setPen(QColor(now.text if is_set else now.muted))
        painter.drawText(cell, _CENTRE, "·" if self.word is None else str(int(is_set)))

    def _paint_labels(self, painter: QPainter, now: Colours, register: Register) -> None:
        painter.setPen(QColor(now.muted))
        edges = {bit for field in register.fields for bit in (field.lsb, field.lsb + field.width - 1)}
        for bit in range(_WORD_BITS):
            if bit in edges or bit % 4 == 0 or bit % self._columns == self._columns - 1:
                cell = self.cell(bit)
                above = QRectF(cell.left() - 4, cell.top() - self._small, cell.width() + 8, self._small)
                painter.drawText(above, _CENTRE, str(bit))
        for field in register.fields:
            for span in self._spans(Bits(field.lsb, field.width)):
                painter.setPen(QColor(now.muted))
                painter.drawRect(span)
                name = painter.fontMetrics().elidedText(
                    field.name, Qt.TextElideMode.ElideRight, int(span.width()) - 2
                )
                below = QRectF(span.left(), span.bottom() + 1, span.width(), self._small)
                painter.drawText(below, _CENTRE, name if len(name.rstrip("…")) > 1 else field.name[:2])
        painter.setFont(self.font())
        for bit, mark in self.marks.items():
            cell = self.cell(bit)
            place = QRectF(cell.left(), cell.bottom() + self._small, cell.width(), self._small + 2)
            painter.fillRect(place.adjusted(1, 0, -1, 0), mark.tone.tint())
            painter.setPen(mark.tone.colour())
            painter.drawText(place, _CENTRE, mark.symbol)

    def _spans(self, bits: Bits) -> list[QRectF]:
        """The rectangle that `bits` cover in each row."""
        spans = []
        for start in range(0, _WORD_BITS, self._columns):
            low, high = max(bits.lsb, start), min(bits.lsb + bits.width, start + self._columns) - 1
            if low <= high:
                spans.append(self.cell(low).united(self.cell(high)))
        return spans

    def _bit_at(self, point: QPointF) -> int:
        row = min(max(int(point.y() // self._row_height), 0), _WORD_BITS // self._columns - 1)
        column = min(max(int((point.x() - 1) // self.cell(0).width()), 0), self._columns - 1)
        return _WORD_BITS - 1 - row * self._columns - column

    def _move_cursor(self, bit: int, *, extend: bool) -> None:
        self._cursor = min(max(bit, 0), _WORD_BITS - 1)
        if not extend:
            self._anchor = self._cursor
        self.selected = Bits(min(self._anchor, self._cursor), abs(self._anchor - self._cursor) + 1)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = True
            self._dragged = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_cursor(self._bit_at(event.position()), extend=self._dragged)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed and (bit := self._bit_at(event.position())) != self._cursor:
            self._dragged = True
            self._move_cursor(bit, extend=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._pressed:
            return
        self._pressed = False
        bit, on_digit = self._cursor, self.cell(self._cursor).contains(event.position())
        field = self.register.field_at(bit) if self.register else None
        if field is not None and not self._dragged:
            self.selected = Bits(field.lsb, field.width)
            self.update()
        self.bits_selected.emit(self.selected)
        if self.editable and on_digit and not self._dragged:
            self.flipped.emit(bit)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        steps = {key.Key_Left: 1, key.Key_Right: -1, key.Key_Up: self._columns, key.Key_Down: -self._columns}
        steps |= {key.Key_Home: _WORD_BITS, key.Key_End: -_WORD_BITS}
        if step := steps.get(key(event.key())):
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_cursor(self._cursor + step, extend=extend)
            self.bits_selected.emit(self.selected)
        elif event.key() == key.Key_Space and self.editable:
            self.flipped.emit(self._cursor)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(
                event.globalPos(), tooltip(self.describe(self._bit_at(QPointF(event.pos())))), self
            )
            return True
        return super().event(event)

    def describe(self, bit: int) -> str:
        field = self.register.field_at(bit) if self.register else None
        lines = [f"Bit {bit}: {field.name if field else 'no field claims it'}"]
        if self.edited_mask >> bit & 1:
            lines.append("Edited")
        if bit in self.marks:
            lines.append(self.marks[bit].tip)
        lines.append("Click to flip; drag to select bits" if self.editable else "Drag to select bits")
        return "\n".join(lines)
