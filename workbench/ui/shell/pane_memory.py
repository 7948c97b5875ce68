"""Each kind of tab has its own bottom panes, so that none sits empty under a tab that it is not for."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QObject, QSettings
from PySide6.QtWidgets import QWidget

from workbench.ui.shell.panes import Pane, Panes
from workbench.ui.shell.tabs import Tabs

_GROUP = "panes"


class PaneMemory(QObject):
    """A pane comes back with the kind of tab that it was open under, if it has something to show there."""

    def __init__(self, panes: Panes, tabs: Tabs, settings: QSettings) -> None:
        super().__init__(panes)
        self._panes, self._tabs, self._settings = panes, tabs, settings
        self._tab: QWidget | None = None
        self._kind = ""
        self._withheld: list[
            Pane[Any]
        ] = []  # remembered for this kind, but with nothing to show for this tab
        self._left_open: dict[QWidget, list[Pane[Any]]] = {}
        tabs.currentChanged.connect(self._follow)

    def save(self) -> None:
        if self._tab is not None:
            opened = self._open_panes()
            self._left_open[self._tab] = opened
            names = [pane.objectName() for pane in dict.fromkeys([*self._withheld, *opened][::-1])][::-1]
            self._settings.setValue(f"{_GROUP}/{self._kind}", ",".join(names))
            if height := self._panes.bottom_height():
                self._settings.setValue(f"{_GROUP}/{self._kind} height", height)

    def forget(self) -> None:
        self._settings.remove(_GROUP)
        self._withheld, self._left_open = [], {}

    def apply(self, also: list[Pane[Any]] | None = None) -> None:
        """Open the panes of the tab in front, with the one that was in front there, and close the others."""
        names = str(self._settings.value(f"{_GROUP}/{self._kind}", "")).split(",")
        remembered = [self._panes[name] for name in names if name in self._panes]
        document = self._tabs.front_document()
        left_open = self._left_open.get(self._tab, []) if self._tab else []
        wanted = [pane for pane in remembered if pane in left_open or pane.has_content(document)]
        self._withheld = [pane for pane in remembered if pane not in wanted]
        wanted = [*wanted, *(pane for pane in left_open[-1:] if pane in wanted), *(also or [])]
        for pane in self._panes:
            if pane.follows_tabs:
                pane.setVisible(pane in wanted)
        shared_is_in_use = any(not pane.follows_tabs for pane in self._panes.at_bottom() if pane.was_in_front)
        if wanted and not shared_is_in_use:
            wanted[-1].raise_()
            self._panes.set_bottom_height(str(self._settings.value(f"{_GROUP}/{self._kind} height", "")))

    def _open_panes(self) -> list[Pane[Any]]:
        """With the one in front last."""
        opened = (pane for pane in self._panes if pane.follows_tabs and not pane.isHidden())
        return sorted(opened, key=lambda pane: pane.was_in_front)

    def _follow(self) -> None:
        front: QWidget | None = self._tabs.currentWidget()
        if front is not self._tab:
            # What the user opened on the welcome page was opened for the capture that comes next.
            waiting = self._open_panes() if self._tab is None else []
            self.save()
            self._left_open = {tab: panes for tab, panes in self._left_open.items() if self._tabs.holds(tab)}
            self._tab, self._kind = front, self._tabs.front_kind_name()
            self.apply(waiting)
