"""Paints rows of `Cells`. Qt's own way is slow: it asks Python a dozen questions about each cell."""

from __future__ import annotations

from collections.abc import Collection

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFont, QPainter
from PySide6.QtWidgets import QAbstractItemView, QHeaderView

from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.text import fixed_font, laid_out
from workbench.ui.widgets.theme import Tone, colours

PADDING = 4
ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_LONGEST_TEXT = 1000  # more than fits any column


class RowPainter:
    """For one frame of one view. `columns` has the left edge and the width of each that is in sight."""

    def __init__(
        self,
        view: QAbstractItemView,
        header: QHeaderView,
        painter: QPainter,
        fixed_width: Collection[int] = (),
        align_right: bool = False,
    ) -> None:
        self.painter, self.width = painter, view.viewport().width()
        shown = (column for column in range(header.count()) if not header.isSectionHidden(column))
        places = ((c, header.sectionViewportPosition(c), header.sectionSize(c)) for c in shown)
        self.columns = {c: (left, width) for c, left, width in places if -width < left < self.width}
        self.scrolled = header.offset()
        self._whole_row = -self.scrolled, header.length()
        self._plain, self._bold = view.font(), view.font()
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._fonts = {column: fixed_font() for column in fixed_width}
        self._align_right = align_right
        self._icon_side = view.iconSize().width() if view.iconSize().isValid() else 16

    def fill(self, row: QRect, colour: QColor | str) -> None:
        self.painter.fillRect(row, QColor(colour))

    def outline(self, row: QRect) -> None:
        """It marks the cursor of the view that has the keyboard."""
        self.painter.setPen(Tone.ACCENT.tint(0.55))
        self.painter.drawRect(row.adjusted(0, 0, -1, -1))

    def paint(
        self, row: QRect, cells: Cells, *, selected: bool, indent: int = 0, spanned: bool = False
    ) -> None:
        """`indent` is of the first column, which with `spanned` is the only one and has the whole row."""
        if selected:
            self.fill(row, colours().selection)
        for column, (left, width) in ({0: self._whole_row} if spanned else self.columns).items():
            box = QRect(left, row.top(), width, row.height())
            if column in cells.tints and not selected:
                tone, strength = cells.tints[column]
                self.fill(box, tone.tint(strength))
            box.adjust(PADDING + (0 if column else indent), 0, -PADDING if self._align_right else -1, 0)
            if column in cells.icons:
                side = self._icon_side
                icon(cells.icons[column]).paint(self.painter, box.left(), box.top(), side, box.height())
                box.adjust(side + PADDING, 0, 0, 0)
            if text := cells.texts[column]:
                font = self._bold if column in cells.bold else self._fonts.get(column, self._plain)
                shaped, text_width, text_height = laid_out(text[:_LONGEST_TEXT], font, box.width())
                left = box.right() + 1 - text_width if self._align_right else box.left()
                self.painter.setFont(font)
                self.painter.setPen(cells.tones.get(column, Tone.TEXT).colour())
                self.painter.drawStaticText(left, box.top() + (box.height() - text_height + 1) // 2, shaped)
