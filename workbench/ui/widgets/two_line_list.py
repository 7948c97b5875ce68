"""A list whose items have an icon, a name, and a quieter second line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours


class Line(NamedTuple):
    icon: str
    name: str
    detail: str
    tip: str = ""


class TwoLineList(QListWidget):
    chosen = Signal(int)
    """The user clicked this row or moved to it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._moving = False
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_Delegate(self))
        self.currentRowChanged.connect(self._announce)
        self.clicked.connect(self._announce)

    def show_lines(self, lines: Sequence[Line], current: int = -1) -> None:
        """Show `lines` with the cursor on row `current`, without a signal."""
        self._moving = True
        if list(lines) != self.lines:
            self.lines = list(lines)
            while self.count() > len(lines):
                self.takeItem(self.count() - 1)
            for row, line in enumerate(lines):
                item = self.item(row) or QListWidgetItem(self)
                item.setText(line.name)
                item.setToolTip(tooltip(line.tip or f"{line.name}\n{line.detail}"))
            self.viewport().update()
        self.setCurrentRow(current)
        self._moving = False

    def _announce(self) -> None:
        if not self._moving and self.currentRow() >= 0 and self.selectionModel().hasSelection():
            self.chosen.emit(self.currentRow())

    def focusInEvent(self, event: object) -> None:
        """Qt would move the cursor to the first row, and so change the selection."""
        self.viewport().update()


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: TwoLineList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(60, 2 * self._view.fontMetrics().height() + 10)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        line, now, metrics = self._view.lines[index.row()], colours(), self._view.fontMetrics()
        box, state = option.rect.adjusted(4, 1, -4, -1), option.state
        selected = bool(state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if selected or state & QStyle.StateFlag.State_MouseOver:
            painter.setPen(QColor(now.accent) if selected and self._view.hasFocus() else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(now.selection) if selected else now.tint(now.muted, 0.1))
            painter.drawRoundedRect(box, 4, 4)
        icon(line.icon).paint(painter, QRect(box.left() + 6, box.center().y() - 7, 16, 16))
        text = QRect(box.left() + 30, box.top() + 4, box.width() - 34, metrics.height())
        for words, text_colour, cut in (
            (line.name, now.text, Qt.TextElideMode.ElideMiddle),
            (line.detail, now.muted, Qt.TextElideMode.ElideRight),
        ):
            painter.setPen(QColor(text_colour))
            painter.drawText(text, Qt.TextFlag.TextSingleLine, metrics.elidedText(words, cut, text.width()))
            text.translate(0, metrics.height())
        painter.restore()
