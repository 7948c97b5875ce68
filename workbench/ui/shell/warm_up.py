"""Slow imports, made after the window is up so that neither its start nor their first use stalls it.

A worker must never import Qt: PySide makes its classes at first use, and crashes if two threads do so at
once. So whatever needs Qt is imported on the UI thread, while the user's hands are off the window.
"""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QGuiApplication, QInputEvent
from PySide6.QtWidgets import QWidget

from workbench.ui.shell.jobs import Jobs

_IDLE_MS = 1500


def import_libraries() -> None:
    """For a worker."""
    import captures.diff.programs.copying
    import captures.diff.programs.matrix  # noqa: F401
    import decoders.containers
    import decoders.search  # noqa: F401
    import workbench.notebook.entries.markup
    import workbench.notebook.search.finder
    import workbench.workflows.replay_views
    import workbench.workflows.rerun  # noqa: F401


def import_plots() -> None:
    import pyqtgraph  # noqa: F401


class IdleWork(QObject):
    """Calls each function that it is given on the UI thread, once no job runs and the user has paused."""

    def __init__(self, window: QWidget, jobs: Jobs) -> None:
        super().__init__(window)
        self._window, self._jobs = window, jobs
        self._waiting: list[Callable[[], object]] = []
        self._pause = QTimer(self, singleShot=True, interval=_IDLE_MS)
        self._pause.timeout.connect(self._work)

    def add(self, work: Callable[[], object]) -> None:
        if work not in self._waiting:
            self._waiting.append(work)
        if handle := self._window.windowHandle():  # a window that was never shown has no input to wait for
            handle.installEventFilter(self)
        self._pause.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputEvent):
            self._pause.start()
        return False

    def _work(self) -> None:
        in_dialog = QGuiApplication.focusWindow() not in (None, self._window.windowHandle())
        if not (self._jobs.busy or in_dialog or QGuiApplication.mouseButtons()):
            self._waiting.pop(0)()
        if self._waiting:
            self._pause.start()
        elif handle := self._window.windowHandle():
            handle.removeEventFilter(self)
