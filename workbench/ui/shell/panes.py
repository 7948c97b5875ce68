"""Dockable panes, each built when it is first seen so that the window opens quickly."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, Literal, TypeVar, cast

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QVBoxLayout, QWidget

from workbench.ui.shell.actions import Actions
from workbench.ui.shell.dock_tabs import DockTabs
from workbench.ui.shell.documents import Document
from workbench.ui.widgets.placeholder import Placeholder

Area = Literal["left", "right", "bottom"]
_Content = TypeVar("_Content", bound=QWidget)
_AREAS = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}
_DEFAULT_SIZES = {"left": 200, "right": 330, "bottom": 240}


class _Holder(QWidget):
    """Builds its content after its first paint: a pane behind another's tab is shown but never painted."""

    def __init__(self, build: Callable[[], QWidget]) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self._build: Callable[[], QWidget] | None = build
        self.content: QWidget | None = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def sizeHint(self) -> QSize:
        return QSize(_DEFAULT_SIZES["left"], _DEFAULT_SIZES["bottom"])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), self.palette().base())
        if self._build is not None:
            QTimer.singleShot(0, self, self.fill)

    def fill(self) -> None:
        build, self._build = self._build, None
        if build is not None:
            try:
                self.content = build()
            except Exception as error:
                self._layout.addWidget(Placeholder(f"This pane could not start: {error}"))
                raise
            self._layout.addWidget(self.content)
            self.content.show()


class Pane(QDockWidget, Generic[_Content]):
    def __init__(
        self,
        window: QMainWindow,
        name: str,
        title: str,
        holder: _Holder,
        area: Area,
        order: int,
        prominent: bool,
    ) -> None:
        super().__init__(title, window)  # with no parent it starts as a window, which is slow to undo
        self.setObjectName(name)
        self.setWidget(holder)
        self._holder = holder
        self.area, self.order, self.prominent = area, order, prominent
        self.follows_tabs = area == "bottom"
        """Whether each kind of tab remembers if it is open. Clear it for a pane that is about no one tab."""
        self.has_content: Callable[[Document | None], object] = lambda document: True
        """Whether it has anything to show for a document. If not, it is not opened unasked."""
        self.was_in_front = False
        self.visibilityChanged.connect(self._note_visibility)

    def _note_visibility(self, in_front: bool) -> None:
        self.was_in_front = in_front

    @property
    def built(self) -> bool:
        return self._holder.content is not None

    def content(self) -> _Content:
        """The pane's widget, built now if it has not been seen yet."""
        self._holder.fill()
        if self._holder.content is None:
            raise RuntimeError(f"the {self.windowTitle()} pane could not be built")
        return cast(_Content, self._holder.content)

    def present(self, *, focus: bool = False) -> _Content:
        """Open the pane, bring it to the front, and return its widget."""
        content = self.content()
        self.show()
        self.raise_()
        if focus:
            content.setFocus()
        return content


class Panes(QObject):
    """The window's panes by name: `panes["replay"].present()`."""

    def __init__(self, window: QMainWindow, actions: Actions) -> None:
        super().__init__(window)
        self._window = window
        self._actions = actions
        self._panes: dict[str, Pane] = {}
        self._arranged = False
        self._tabs = DockTabs(window)
        self._put_away: list[Pane] = []
        window.setDockNestingEnabled(True)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDocumentMode(True)

    def __getitem__(self, name: str) -> Pane:
        return self._panes[name]

    def __contains__(self, name: str) -> bool:
        return name in self._panes

    def __iter__(self) -> Iterator[Pane]:
        return iter(sorted(self._panes.values(), key=lambda pane: pane.order))

    def add(
        self,
        name: str,
        title: str,
        build: Callable[[], _Content],
        *,
        tip: str,
        area: Area = "bottom",
        order: int = 50,
        shown: bool = True,
        shortcut: str = "",
        menu: str = "View",
    ) -> Pane[_Content]:
        """Register a pane, and the action `pane.<name>` that presents it.

        build: called when the pane is first seen. Import heavy modules inside it. The widget must start
            from the current selection, and should fit in 200 pixels of height (bottom) or 300 of width.
        order: panes of one area are tabs in this order, with the lowest in front.
        shown: a side pane starts open, and a bottom pane has a button in the status bar.
        """
        pane = self._panes[name] = Pane[_Content](
            self._window, name, title, _Holder(build), area, order, shown
        )
        self._tabs.watch(pane)
        self._actions.add(
            f"pane.{name}",
            title,
            lambda: pane.present(focus=True),
            menu=menu,
            tip=tip,
            shortcut=shortcut,
            group=10 if area != "bottom" else 20,
        )
        if self._arranged:
            self._dock(pane, [other for other in self if other is not pane])
        return pane

    def arrange(self) -> None:
        """Put every pane in its default place."""
        placed: list[Pane] = []
        for pane in self:
            self._window.removeDockWidget(pane)
        for pane in self:
            self._dock(pane, placed)
            placed.append(pane)
        for side in ("left", "right"):
            if front := next((pane for pane in placed if pane.area == side and pane.prominent), None):
                front.raise_()
                self._window.resizeDocks([front], [_DEFAULT_SIZES[side]], Qt.Orientation.Horizontal)
        self._arranged = True

    def toggle_bottom(self) -> None:
        """Put the bottom panes away to make room, or bring them back."""
        if shown := self.at_bottom():
            self._put_away = shown
            for pane in shown:
                pane.hide()
            return
        usual = [pane for pane in self if pane.area == "bottom" and pane.prominent]
        for pane in self._put_away or usual[:1]:
            pane.show()
            pane.raise_()

    def enlarge_bottom(self) -> None:
        """Give the bottom panes most of the window, or their usual height again."""
        if not self.at_bottom():
            self.toggle_bottom()
        tall = self._window.height() * 3 // 5
        for front in self.at_bottom()[-1:]:
            is_tall = front.height() > self._window.height() * 2 // 5
            height = _DEFAULT_SIZES["bottom"] if is_tall else tall
            self._window.resizeDocks([front], [height], Qt.Orientation.Vertical)

    def bottom_height(self) -> int:
        """0 while no pane is open there."""
        return max((pane.height() for pane in self.at_bottom()[-1:]), default=0)

    def set_bottom_height(self, height: str) -> None:
        """`height` is as the settings keep it, and may be empty."""
        if height.isdecimal() and (front := self.at_bottom()[-1:]):
            self._window.resizeDocks(front, [int(height)], Qt.Orientation.Vertical)

    def at_bottom(self) -> list[Pane]:
        """The open panes that are docked there, with the one in front last."""
        docked = (pane for pane in self if not pane.isHidden() and not pane.isFloating())
        bottom = (pane for pane in docked if self._window.dockWidgetArea(pane) == _AREAS["bottom"])
        return sorted(bottom, key=lambda pane: pane.was_in_front)

    def _dock(self, pane: Pane, placed: list[Pane]) -> None:
        pane.setFloating(False)
        self._window.addDockWidget(_AREAS[pane.area], pane)
        neighbours = [other for other in placed if self._window.dockWidgetArea(other) == _AREAS[pane.area]]
        if neighbours:
            self._window.tabifyDockWidget(neighbours[-1], pane)
        pane.setVisible(pane.prominent and pane.area != "bottom")
