"""Panes that share a place are named once, by their tab, and not again by a title bar under it."""

from __future__ import annotations

from PySide6.QtCore import QObject, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QMainWindow, QMenu, QTabBar, QToolButton, QWidget

from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import plain_label

_DRAG_POLL_MS = 200  # a title bar is not swapped while it is being dragged


def _title_bar(dock: QDockWidget) -> QWidget:
    bar = QWidget(dock, toolTip="Drag to move this pane; a double click detaches it")
    close = QToolButton()
    close.setToolTip("Close this pane; the View menu brings it back")
    close.setIconSize(QSize(10, 10))
    close.setIcon(icon("close"))
    close.setAccessibleName(f"Close {dock.windowTitle()}")
    close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    close.clicked.connect(dock.close)
    layout = QHBoxLayout(bar)
    layout.setContentsMargins(0, 0, 4, 0)
    title = plain_label(dock.windowTitle(), role="pane-title")
    dock.windowTitleChanged.connect(title.setText)
    layout.addWidget(title, 1)
    layout.addWidget(close)
    return bar


class DockTabs(QObject):
    """With no title bar to drag or close, a tab offers both: by its menu, its cross and a double click."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._docks: dict[QDockWidget, tuple[QWidget, QWidget]] = {}
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self.tidy)

    def watch(self, dock: QDockWidget) -> None:
        dock.visibilityChanged.connect(self._give_title_bars)
        for signal in (dock.visibilityChanged, dock.topLevelChanged, dock.dockLocationChanged):
            signal.connect(self._schedule)

    def tidy(self) -> None:
        for dock in self._docks:
            others = [] if dock.isFloating() else self._window.tabifiedDockWidgets(dock)
            tabbed = any(not other.isHidden() for other in others)
            titled, blank = self._docks[dock]
            # A floating pane gets the system's own title bar, by which any window manager can move it.
            wanted = None if dock.isFloating() else blank if tabbed else titled
            if dock.titleBarWidget() is not wanted and not QGuiApplication.mouseButtons():
                titled.hide()
                blank.hide()
                dock.setTitleBarWidget(wanted)  # type: ignore[arg-type]
                if wanted is not None:
                    wanted.show()
            elif dock.titleBarWidget() is not wanted:
                self._soon.start(_DRAG_POLL_MS)
        for bar in self._window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            bar.setExpanding(False)
            if not bar.tabsClosable():
                bar.setTabsClosable(True)
                bar.style().polish(bar)
                bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
                bar.tabCloseRequested.connect(self._close)
                bar.tabBarDoubleClicked.connect(self._float)
                bar.customContextMenuRequested.connect(self._offer_menu)

    def _give_title_bars(self) -> None:
        """Only when a pane is first opened, since most never are."""
        dock = self.sender()
        if isinstance(dock, QDockWidget) and dock not in self._docks and not dock.isHidden():
            self._docks[dock] = titled, blank = _title_bar(dock), QWidget(dock)
            blank.hide()
            dock.setTitleBarWidget(titled)

    def _schedule(self) -> None:
        self._soon.start(0)

    def _dock_at(self, index: int) -> QDockWidget | None:
        bar = self.sender()
        assert isinstance(bar, QTabBar)
        return next((dock for dock in self._docks if dock.windowTitle() == bar.tabText(index)), None)

    def _close(self, index: int) -> None:
        if dock := self._dock_at(index):
            dock.close()

    def _float(self, index: int) -> None:
        if dock := self._dock_at(index):
            dock.setFloating(True)

    def _offer_menu(self, position: QPoint) -> None:
        bar = self.sender()
        assert isinstance(bar, QTabBar)
        if dock := self._dock_at(bar.tabAt(position)):
            menu = QMenu(self._window)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Detach", lambda: dock.setFloating(True))
            menu.addAction("Close", dock.close)
            menu.popup(bar.mapToGlobal(position))
