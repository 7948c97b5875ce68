"""The disassembly, as a table."""

from __future__ import annotations

from PySide6.QtCore import QModelIndex, QPersistentModelIndex
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from plugins.arm64.listing import Listing
from workbench.plugin_api.widgets import TextTable, colours, fixed_font

_HEADINGS = ("", "Address", "Word", "Instruction", "Comment")
_MARKS = {"access": "▶ access", "here": "▷", "": ""}
_MUTED = (_HEADINGS.index("Word"), _HEADINGS.index("Comment"))


class CodeView(TextTable):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.listing: Listing | None = None
        self.setAccessibleName("Disassembly")
        self.setAlternatingRowColors(False)
        self.setItemDelegate(_CodeDelegate(self))

    def show_listing(self, listing: Listing) -> None:
        self.listing = listing
        code = [line.instruction for line in listing.lines]
        self.set_rows(
            [
                (
                    _MARKS[listing.marker(each.address)],
                    f"{each.address:#x}",
                    f"{each.word:08x}",
                    f"{each.mnemonic:7} {each.operands}",
                    line.comment,
                )
                for each, line in zip(code, listing.lines, strict=True)
            ]
        )
        if code:
            place = listing.address if listing.access is None else listing.access
            row = min((place - code[0].address) // 4, len(code) - 1)
            self.go_to_row(row)
            self.scrollTo(self.model().index(row, 0), self.ScrollHint.PositionAtCenter)
            self.resizeColumnToContents(0)


class _CodeDelegate(QStyledItemDelegate):
    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().initStyleOption(option, index)
        option.font = fixed_font()
        if index.column() in _MUTED:
            option.palette.setColor(QPalette.ColorRole.Text, colours().muted)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        if index.sibling(index.row(), 0).data() == _MARKS["access"]:
            painter.fillRect(option.rect, colours().tint(colours().warning))
        super().paint(painter, option, index)
