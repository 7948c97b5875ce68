"""The open captures, and under them the tensors of the selected program."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from decoders.meaning.streams import format_shape
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.text import menu_text, plain_label
from workbench.ui.widgets.two_line_list import Line, TwoLineList

_SLACK = 4


class CapturesPane(QSplitter):
    def __init__(self, context: Context) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._context = context
        self.captures, self.tensors = TwoLineList("Captures"), TwoLineList("Tensors")
        self._pages = ContentOrPlaceholder(self.captures, "Open a file, or drop one on the window.")
        self._lower = QWidget()
        self._title = plain_label("Tensors", role="pane-title")
        stack(self._lower, self._title, self.tensors)
        self.addWidget(self._pages)
        self.addWidget(self._lower)
        self._dragged = False
        self.splitterMoved.connect(self._note_drag)
        self.setFocusProxy(self.captures)
        self.captures.chosen.connect(self._show_document)
        self.tensors.chosen.connect(self._select_tensor)
        self.captures.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.captures.customContextMenuRequested.connect(self._offer_menu)
        documents = context.documents
        for signal in (documents.added, documents.removed, documents.changed, documents.grew):
            signal.connect(self._list_documents)
        context.selection.changed.connect(self._follow)
        self._list_documents()

    def _list_documents(self) -> None:
        self.captures.show_lines([self._line(document) for document in self._context.documents])
        self._pages.show_content(bool(self.captures.lines))
        self._follow()

    def _line(self, document: Document) -> Line:
        view = self._context.tabs.view_type(document)
        detail = view.describe(document.capture)
        icon = (
            "error" if isinstance(document, ProgramDocument) and document.program.damaged else view.tab.icon
        )
        tip = f"{document.path or document.name}\n{detail}"
        title = self._context.documents.short_title(document)
        return Line(icon, title, "loading…" if document.loading else detail, tip)

    def _follow(self) -> None:
        place, documents = self._context.selection.current, list(self._context.documents)
        row = documents.index(place.document) if place.document in documents else -1
        self.captures.show_lines(self.captures.lines, row if row < len(self.captures.lines) else -1)
        tensors = place.program_document.program.tensors if place.program_document else ()
        lines = []
        for tensor in tensors:
            detail = f"{format_shape(tensor.shape)} · slot {tensor.slot}"
            tip = f"{tensor.name}\n{tensor.direction} in slot {tensor.slot}, {format_shape(tensor.shape)}"
            lines.append(Line(tensor.direction, tensor.name, detail, tip))
        self.tensors.show_lines(lines, next((n for n, t in enumerate(tensors) if t.name == place.tensor), -1))
        self._lower.setVisible(bool(lines))
        self._share_room()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_room()

    def _share_room(self) -> None:
        """Half each until the user drags the divider, but a long list takes what a short one leaves."""
        if not self._dragged and self.tensors.lines:
            room, row = self.height() - self.handleWidth(), self.tensors.sizeHintForRow(0)
            captures = row * len(self.captures.lines) + _SLACK
            tensors = row * len(self.tensors.lines) + _SLACK + self._title.sizeHint().height()
            upper = min(max(room // 2, min(captures, room - tensors)), max(captures, room - tensors))
            self.setSizes([upper, room - upper])

    def _note_drag(self) -> None:
        self._dragged = True

    def _show_document(self, row: int) -> None:
        had_focus = self.captures.hasFocus()
        self._context.tabs.show_document(self._context.documents[row])
        if had_focus:
            self.captures.setFocus()

    def _select_tensor(self, row: int) -> None:
        place = self._context.selection.current
        self._context.selection.select(
            Selection(place.document, place.task, tensor=self.tensors.lines[row].name)
        )

    def _offer_menu(self, position: QPoint) -> None:
        context, row = self._context, self.captures.indexAt(position).row()
        if row < 0:
            return
        document, menu = context.documents[row], QMenu(self, toolTipsVisible=True)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        context.tabs.show_document(document)
        context.actions.refresh()
        if (compare := context.hooks.compare) and len(context.documents) > 1:
            others = menu.addMenu("Compare With")
            for other in context.documents:
                if other is not document:
                    others.addAction(menu_text(other.name), partial(compare, document, other))
        names = ("file.save_as", "file.export_anec", "edit.revert", "file.close")
        menu.addActions([context.actions[name] for name in names if name in context.actions])
        menu.popup(self.captures.viewport().mapToGlobal(position))
