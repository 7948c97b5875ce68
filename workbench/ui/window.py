"""The main window: the frame that features fill."""

from __future__ import annotations

import gc
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDropEvent, QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from workbench.ui.feature_list import FEATURES
from workbench.ui.shell.context import Context
from workbench.ui.shell.status import StatusBar
from workbench.ui.shell.welcome import WelcomePage
from workbench.ui.widgets.icons import icon

TITLE = "ANE Workbench"
DEFAULT_SIZE = QSize(1280, 800)
_LAYOUT_VERSION = 2  # a layout that was saved with another is passed over


class MainWindow(QMainWindow):
    def __init__(
        self, project: Path | None = None, theme: str | None = None, unattended: bool = False
    ) -> None:
        """`unattended` is for screenshots and tests: nothing waits for an answer."""
        super().__init__()
        self._painted = self._closed = False
        self.failed_features: dict[str, Exception] = {}
        self.setWindowTitle(TITLE)
        self.setWindowIcon(icon("ane-workbench"))
        self.resize(DEFAULT_SIZE)
        self.context = context = Context(self, project, theme, unattended)
        self._install_features()
        self.setStatusBar(StatusBar(context))
        self.welcome = WelcomePage(context)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(context.tabs)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(context.notices)
        layout.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        context.panes.arrange()
        context.actions.refresh()
        self._choose_page()
        context.tabs.count_changed.connect(self._choose_page)
        context.selection.changed.connect(self._retitle)
        context.documents.changed.connect(self._retitle)

    def restore_layout(self) -> None:
        if isinstance(saved := self.context.settings.value("geometry"), QByteArray):
            self.restoreGeometry(saved)
        if isinstance(saved := self.context.settings.value("layout"), QByteArray):
            self.restoreState(saved, _LAYOUT_VERSION)
        self.context.pane_memory.apply()

    def save_layout(self) -> None:
        self.context.settings.setValue("geometry", self.saveGeometry())
        self.context.settings.setValue("layout", self.saveState(_LAYOUT_VERSION))
        self.context.pane_memory.save()

    def settle(self, timeout_s: float = 60) -> None:
        """Handle events until the window is painted and its work is done. For screenshots and tests."""
        deadline = time.monotonic() + timeout_s
        while not self._painted and time.monotonic() < deadline:
            self.context.jobs.wait(timeout_s)
        for _ in range(2):  # a pane is built after its first paint, and may then start work of its own
            self.context.jobs.wait(timeout_s)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._painted:
            self._painted = True
            QTimer.singleShot(0, self, self._start)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Esc is no shortcut, so that editors and find bars get it first.
        if event.key() == Qt.Key.Key_Escape and isinstance(self.focusWidget(), QAbstractItemView):
            self.context.actions["go.back"].trigger()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDropEvent) -> None:
        self.context.hooks.take_drop(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.context.hooks.take_drop(event)

    def dispose(self) -> None:
        """Close and destroy the window now. Left to the garbage collector, it can crash Qt as it goes."""
        self.close()
        self.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self.context.closing.emit()
            self.context.jobs.close()
            self.context.close_project()
            self.context.settings.sync()
            self.context.closed.emit()
        super().closeEvent(event)

    def _install_features(self) -> None:
        for name, install in FEATURES.items():
            try:
                install(self.context)
            except Exception as error:
                self._report_failed_feature(name, error)

    def _report_failed_feature(self, name: str, error: Exception) -> None:
        title = f"The {name} feature could not start"
        self.failed_features[name] = error
        details = partial(self.context.show_error, title, error)
        self.context.notify(f"{title}: {error}", "error", "Details…", details)

    def _start(self) -> None:
        context = self.context
        context.jobs.submit(
            lambda progress: context.project,
            label="Opening the project",
            on_done=lambda project: context.started.emit(),
            in_order=True,
        )

    def _choose_page(self) -> None:
        self._pages.setCurrentWidget(self.context.tabs if self.context.tabs.count() else self.welcome)
        if not self.context.tabs.count():
            self.welcome.setFocus()  # or the search box takes it, and with it Ctrl+V

    def _retitle(self) -> None:
        document = self.context.document
        # "[*]" in a title is Qt's placeholder for a modified mark.
        self.setWindowTitle(f"{document.title.replace('[*]', '[*][*]')} — {TITLE}" if document else TITLE)
