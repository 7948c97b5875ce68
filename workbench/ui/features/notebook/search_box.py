"""The toolbar's search box. The notebook pane shows what it finds."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from workbench.ui.shell.context import Context
from workbench.ui.widgets.filter_box import FilterBox

_TIP = (
    "Search notes, fields, captures and experiments (Ctrl+K). Enter goes to the hit.\n"
    'Parts of words, hex in any spelling, "a phrase", kind:, status:, tag:, gen:'
)


class SearchBox(FilterBox):
    def __init__(self, context: Context) -> None:
        super().__init__("Search everything", _TIP, context.tabs, "search")
        self._context = context
        self.setFixedWidth(260)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self._context.panes["notebook"].present(focus=True)
        else:
            super().keyPressEvent(event)
