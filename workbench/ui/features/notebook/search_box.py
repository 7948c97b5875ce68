"""The toolbar's search box. The notebook pane shows what it finds."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from workbench.ui.shell.context import Context
from workbench.ui.widgets.filter_box import FilterBox

if TYPE_CHECKING:
    from workbench.ui.features.notebook.pane import NotebookPane

_TIP = (
    "Search notes, fields, captures and experiments (Ctrl+K). Enter goes to the hit.\n"
    'Parts of words, hex in any spelling, "a phrase", kind:, status:, tag:, gen:'
)


class SearchBox(FilterBox):
    def __init__(self, context: Context) -> None:
        super().__init__("Search everything", _TIP, context.tabs, "search")
        self._context = context
        self.setFixedWidth(260)
        self.textEdited.connect(lambda: notebook_pane(context))
        self.returnPressed.connect(lambda: notebook_pane(context).go_to_hit())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            notebook_pane(self._context).setFocus()
        else:
            super().keyPressEvent(event)


def notebook_pane(context: Context) -> NotebookPane:
    """The pane, brought to the front."""
    return cast("NotebookPane", context.panes["notebook"].present())
