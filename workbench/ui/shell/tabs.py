"""The centre of the window: a tab for each document, and others such as comparisons.

A tab is any QWidget, and takes part in the window through `abilities`. Connect signals to a widget's own
methods, not to lambdas: Qt then disconnects them when the tab is closed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from captures.kinds import CaptureKind
from workbench.ui.shell.abilities import FillsLater, FollowsSelection, StartsSelected
from workbench.ui.shell.documents import Document, Documents, ProgramDocument
from workbench.ui.shell.selection import Selection, SharedSelection
from workbench.ui.widgets.icons import icon as named_icon
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import menu_text, tooltip

_View = TypeVar("_View", bound=QWidget)


@dataclass(frozen=True)
class TabKind(Generic[_View]):
    """A sort of tab. The view's class is named for the type checker, and need not be imported."""

    name: str
    icon: str


@dataclass(frozen=True)
class ViewType:
    """How one kind of capture is shown."""

    tab: TabKind[Any]
    build: Callable[[Any], QWidget]
    describe: Callable[[Any], str]


_NO_VIEW = ViewType(
    TabKind("other", "file"), lambda _: Placeholder("No view can show this kind of capture."), lambda _: ""
)


@dataclass
class _Tab:
    kind: TabKind[Any]
    documents: tuple[Document, ...]
    key: object
    selection: Selection
    state: Callable[[], Any] | None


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
        self._laid_out_for: tuple[QSize, QSize] | None = None
        self._view_types: dict[CaptureKind, ViewType] = {}
        self._tabs: dict[QWidget, _Tab] = {}
        self._reopeners: dict[str, Callable[[Sequence[Document], Any], Iterable[bool]]] = {}
        self.currentChanged.connect(self._resume_current)
        self.tabCloseRequested.connect(lambda index: self.request_close(self.widget(index)))
        selection.changed.connect(self._follow)
        for signal in (documents.added, documents.changed, documents.removed):
            signal.connect(self._retitle)
        documents.removed.connect(self._close_tabs_of)

    def add_view(
        self,
        captures: CaptureKind,
        tab: TabKind[_View],
        build: Callable[[Any], _View],
        describe: Callable[[Any], str],
    ) -> None:
        """Say how a kind of capture is shown: `build(document)` makes the tab.

        `describe(capture)` is a few words for the capture list, as in "1,200 events".
        """
        self._view_types[captures] = ViewType(tab, build, describe)

    def add_tab(
        self,
        kind: TabKind[_View],
        widget: _View,
        title: str,
        *,
        documents: Sequence[Document] = (),
        key: object = None,
        tip: str = "",
        state: Callable[[], Any] | None = None,
    ) -> None:
        """Add a tab and bring it to the front. It closes with any of `documents`. See also `with_key`.

        With `state`, which gives JSON, it comes back after a restart: see `add_reopener`.
        """
        first = Selection(documents[0] if documents else None)
        if isinstance(widget, StartsSelected):
            first = widget.first_selection()
        self._tabs[widget] = _Tab(kind, tuple(documents), key, first, state)
        index = self.addTab(widget, named_icon(kind.icon), _tab_text(title))
        self.setTabToolTip(index, tooltip(tip or title))
        self.count_changed.emit()
        self.setCurrentIndex(index)
        widget.setFocus()

    def event(self, event: QEvent) -> bool:
        """Qt paints a whole tab again for any new text in it. Only new sizes call for that."""
        if event.type() == QEvent.Type.LayoutRequest:
            sizes = self.tabBar().sizeHint(), self.minimumSizeHint()
            if sizes == self._laid_out_for:
                return True
            self._laid_out_for = sizes
        return super().event(event)

    def set_title(self, widget: QWidget, title: str) -> None:
        if (text := _tab_text(title)) != self.tabText(index := self.indexOf(widget)):
            self.setTabText(index, text)

    def with_key(self, key: object) -> QWidget | None:
        """The tab that was added with this key. A document's own tab has the document as its key."""
        return next((widget for widget, tab in self._tabs.items() if tab.key == key), None)

    def front(self, kind: TabKind[_View]) -> _View | None:
        """The tab in front, if it is of this kind."""
        tab = self._current_tab()
        return cast(_View, self.currentWidget()) if tab and tab.kind is kind else None

    def front_kind_name(self) -> str:
        tab = self._current_tab()
        return tab.kind.name if tab else ""

    def front_document(self) -> Document | None:
        """The document that is selected in the tab in front."""
        tab = self._current_tab()
        return tab.selection.document if tab else None

    def holds(self, widget: QWidget) -> bool:
        return widget in self._tabs

    def add_reopener(
        self, kind: TabKind[Any], reopen: Callable[[Sequence[Document], Any], Iterable[bool]]
    ) -> None:
        """`reopen(documents, state)` opens a tab as it was, in steps as for `Jobs.in_steps`."""
        self._reopeners[kind.name] = reopen

    def saved_with(self, document: Document) -> Iterator[tuple[QWidget, dict[str, Any]]]:
        """The tabs that can come back and whose first document this is, each with JSON for `reopen`."""
        for widget, tab in self._tabs.items():
            if tab.state is not None and tab.documents[0] is document:
                names = [each.name for each in tab.documents]
                yield widget, {"kind": tab.kind.name, "documents": names, "state": tab.state()}

    def reopen(self, saved: dict[str, Any], documents: Sequence[Document]) -> Iterable[bool]:
        reopen = self._reopeners.get(saved["kind"])
        return reopen(documents, saved["state"]) if reopen else ()

    def view_type(self, document: Document) -> ViewType:
        return self._view_types.get(document.kind, _NO_VIEW)

    def show_document(self, document: Document) -> QWidget:
        """Bring the document's own tab to the front, making it if need be."""
        if (widget := self.with_key(document)) is None:
            widget = self.view_type(document).build(document)
            if isinstance(widget, FillsLater):
                widget.fill()
            self._add_view(document, widget)
        self.setCurrentWidget(widget)
        return widget

    def show_in_steps(self, document: Document) -> Iterator[bool]:
        """`show_document`, pausing after a program's view is built, is filled, is added, and is selected.

        Other views start jobs as they are built, and must be on show by the time that those end.
        """
        if isinstance(document, ProgramDocument) and self.with_key(document) is None:
            widget = self.view_type(document).build(document)
            yield True
            if isinstance(widget, FillsLater):
                widget.fill()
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

    def _add_view(self, document: Document, widget: QWidget) -> None:
        kind, tip = self.view_type(document).tab, str(document.path or document.name)
        self.add_tab(
            kind, widget, self._documents.short_title(document), documents=[document], key=document, tip=tip
        )

    def request_close(self, widget: QWidget | None) -> None:
        if widget is None:
            return
        if isinstance(key := self._tabs[widget].key, Document):
            self.close_requested.emit(key)
        else:
            self.close_tab(widget)

    def close_tab(self, widget: QWidget) -> None:
        self.removeTab(self.indexOf(widget))
        del self._tabs[widget]
        widget.deleteLater()
        self.count_changed.emit()

    def around_focus(self) -> Iterator[QWidget]:
        """The widget with the focus, those around it, and then the tab in front: who is offered a key."""
        widget: QWidget | None = self.window().focusWidget()
        while widget is not None and widget.isVisible():
            yield widget
            widget = widget.parentWidget()
        if front := self.currentWidget():
            yield front

    def _current_tab(self) -> _Tab | None:
        return self._tabs.get(self.currentWidget())

    def _resume_current(self) -> None:
        if (tab := self._current_tab()) and tab.documents and not self._holding_selection:
            tab.selection = tab.selection.within_program()
            if tab.selection == self._selection.current:
                self._follow(tab.selection)
            self._selection.select(tab.selection)

    def _follow(self, selection: Selection) -> None:
        tab = self._current_tab()
        if tab is not None and selection.document in tab.documents:
            tab.selection = selection
            if isinstance(front := self.currentWidget(), FollowsSelection):
                front.show_selection(selection)

    def _retitle(self) -> None:
        for document in self._documents:
            if widget := self.with_key(document):
                self.set_title(widget, self._documents.short_title(document))

    def _close_tabs_of(self, document: Document) -> None:
        doomed = [widget for widget, tab in self._tabs.items() if document in tab.documents]
        for widget in sorted(doomed, key=lambda widget: widget is self.currentWidget()):
            self.close_tab(widget)
        self._selection.forget(document)
