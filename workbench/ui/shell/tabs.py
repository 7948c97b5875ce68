"""The centre of the window: a tab for each document, and others such as comparisons.

A tab is any QWidget. It takes part in the window by having any of these methods:

    show_selection(selection)   move to the selection; called while the tab is in front
    first_selection()           what is selected when the tab opens, if more than its first document
    start_find()                Ctrl+F
    find_next(), find_previous()          F3, Shift+F3
    go_to()                     Ctrl+G
    copy_selection()            Ctrl+C
    next_change(), previous_change()      Ctrl+], Ctrl+[
    closing()                   the tab is about to be destroyed

A key goes to the nearest widget around the focus that has the method (so panes can have them too), and
otherwise to the tab in front. Connect signals to a widget's own methods, not to lambdas: Qt then
disconnects them when the tab is closed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from workbench.ui.shell.documents import Document, Documents, ProgramDocument
from workbench.ui.shell.selection import Selection, SharedSelection
from workbench.ui.widgets.icons import icon as named_icon
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import menu_text, tooltip


@dataclass(frozen=True)
class ViewType:
    """How one type of capture is shown."""

    capture_type: type | str
    build: Callable[[Any], QWidget]
    icon: str
    describe: Callable[[Any], str] | None

    def matches(self, capture: object) -> bool:
        if isinstance(self.capture_type, str):
            return any(kind.__name__ == self.capture_type for kind in type(capture).__mro__)
        return isinstance(capture, self.capture_type)


@dataclass
class _Tab:
    documents: tuple[Document, ...]
    key: object
    selection: Selection


def _tab_text(title: str) -> str:
    """A long file name loses its middle, so that one tab cannot fill the bar."""
    return menu_text(re.sub(r"(\S{12})\S{4,}(\S{16})", r"\1…\2", title))


class Tabs(QTabWidget):
    close_requested = Signal(object)  # a Document whose own tab the user wants closed
    count_changed = Signal()

    def __init__(self, documents: Documents, selection: SharedSelection) -> None:
        super().__init__(documentMode=True, tabsClosable=True, movable=True, usesScrollButtons=True)
        self.setElideMode(Qt.TextElideMode.ElideNone)
        self.tabBar().setExpanding(False)
        self._documents, self._selection = documents, selection
        self._holding_selection = False
        self._view_types: list[ViewType] = []
        self._tabs: dict[QWidget, _Tab] = {}
        self.currentChanged.connect(self._resume_current)
        self.tabCloseRequested.connect(lambda index: self.request_close(self.widget(index)))
        selection.changed.connect(self._follow)
        documents.changed.connect(self._retitle)
        documents.removed.connect(self._close_tabs_of)

    def add_view(
        self,
        capture_type: type | str,
        build: Callable[[Any], QWidget],
        *,
        icon: str = "file",
        describe: Callable[[Any], str] | None = None,
    ) -> None:
        """Say how captures of a type are shown: `build(document)` makes the tab.

        capture_type: the class, or its bare name ("Trace") to save importing it at start-up.
        describe: `describe(capture)` is a few words for the capture list, as in "1,200 events".
        """
        self._view_types.insert(0, ViewType(capture_type, build, icon, describe))

    def add_tab(
        self,
        widget: QWidget,
        title: str,
        *,
        documents: Sequence[Document] = (),
        key: object = None,
        icon: str = "",
        tip: str = "",
    ) -> None:
        """Add a tab and bring it to the front. It closes with any of `documents`. See also `with_key`."""
        first = getattr(widget, "first_selection", lambda: Selection(documents[0] if documents else None))
        self._tabs[widget] = _Tab(tuple(documents), key, first())
        index = self.addTab(widget, _tab_text(title))
        if icon:
            self.setTabIcon(index, named_icon(icon))
        self.setTabToolTip(index, tooltip(tip or title))
        self.count_changed.emit()
        self.setCurrentIndex(index)
        widget.setFocus()

    def set_title(self, widget: QWidget, title: str) -> None:
        self.setTabText(self.indexOf(widget), _tab_text(title))

    def with_key(self, key: object) -> QWidget | None:
        """The tab that was added with this key. A document's own tab has the document as its key."""
        return next((widget for widget, tab in self._tabs.items() if tab.key == key), None)

    def compared(self) -> tuple[Document, ...]:
        """The two captures of the tab in front, if it steps through the changes between them."""
        tab = self._current_tab()
        is_pair = tab and len(set(tab.documents)) == 2 and hasattr(self.currentWidget(), "next_change")
        return tab.documents if tab and is_pair else ()

    def view_type(self, document: Document) -> ViewType | None:
        return next((view for view in self._view_types if view.matches(document.capture)), None)

    def show_document(self, document: Document) -> QWidget:
        """Bring the document's own tab to the front, making it if need be."""
        widget = self.with_key(document) or self._add_view(document, self._build_view(document))
        self.setCurrentWidget(widget)
        return widget

    def show_in_steps(self, document: Document) -> Iterator[bool]:
        """`show_document`, pausing after a program's view is built, is added, and is selected.

        Other views start jobs as they are built, and must be on show by the time that those end.
        """
        if isinstance(document, ProgramDocument) and self.with_key(document) is None:
            widget = self._build_view(document)
            yield True
            if document not in self._documents or self.with_key(document):
                return
            self._holding_selection = True
            try:
                self._add_view(document, widget)
            finally:
                self._holding_selection = False
            yield True
            self._resume_current()
            yield True
        else:
            self.show_document(document)

    def _build_view(self, document: Document) -> QWidget:
        view = self.view_type(document)
        return view.build(document) if view else Placeholder("No view can show this kind of capture.")

    def _add_view(self, document: Document, widget: QWidget) -> QWidget:
        view = self.view_type(document)
        icon, tip = view.icon if view else "file", str(document.path or document.name)
        self.add_tab(widget, document.title, documents=[document], key=document, icon=icon, tip=tip)
        return widget

    def request_close(self, widget: QWidget | None) -> None:
        if widget is None:
            return
        if isinstance(key := self._tabs[widget].key, Document):
            self.close_requested.emit(key)
        else:
            self.close_tab(widget)

    def close_tab(self, widget: QWidget) -> None:
        if closing := getattr(widget, "closing", None):
            closing()
        self.removeTab(self.indexOf(widget))
        del self._tabs[widget]
        widget.deleteLater()
        self.count_changed.emit()

    def key_handler(self, method: str) -> Callable[[], object] | None:
        """The `method` of the nearest widget around the focus that has one, else of the tab in front."""
        active = self.window().focusWidget()
        widget = active if active is not None and active.isVisible() else None
        while widget is not None and not hasattr(widget, method):
            widget = widget.parentWidget()
        return getattr(widget or self.currentWidget(), method, None)

    def _current_tab(self) -> _Tab | None:
        return self._tabs.get(self.currentWidget())

    def _resume_current(self) -> None:
        if (tab := self._current_tab()) and tab.documents and not self._holding_selection:
            if tab.selection == self._selection.current:
                self._follow(tab.selection)
            self._selection.select(tab.selection)

    def _follow(self, selection: Selection) -> None:
        tab = self._current_tab()
        if tab is not None and selection.document in tab.documents:
            tab.selection = selection
            if show := getattr(self.currentWidget(), "show_selection", None):
                show(selection)

    def _retitle(self, document: Document) -> None:
        if widget := self.with_key(document):
            self.set_title(widget, document.title)

    def _close_tabs_of(self, document: Document) -> None:
        doomed = [widget for widget, tab in self._tabs.items() if document in tab.documents]
        for widget in sorted(doomed, key=lambda widget: widget is self.currentWidget()):
            self.close_tab(widget)
        self._selection.forget(document)
