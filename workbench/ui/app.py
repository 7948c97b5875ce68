"""Running the window: for a person, or for one screenshot."""

from __future__ import annotations

import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QTimer
from PySide6.QtWidgets import QApplication

from decoders.errors import WorkbenchError
from workbench.files import write_file
from workbench.ui.shell.context import Context
from workbench.ui.widgets.dialogs import UnattendedDialogs
from workbench.ui.window import MainWindow

_INTERRUPTED = 130
_LOAD_TIMEOUT_S = 3600


@dataclass(frozen=True)
class Launch:
    """What the command line asked for."""

    files: Sequence[Path] = ()
    compare: bool = False
    generation: str | None = None
    project: Path | None = None
    theme: str | None = None
    follow: bool = False


def run(launch: Launch) -> int:
    """Show the window until it is closed, and return the exit status."""
    windows = [_open_window(launch)]

    def switch_project(path: Path) -> None:
        old = windows.pop()
        old.save_layout()
        windows.append(_open_window(Launch(project=path, theme=launch.theme)))
        windows[0].context.project_chosen.connect(switch_project)
        old.close()
        old.deleteLater()

    windows[0].context.project_chosen.connect(switch_project)
    _close_on_signals()
    status = QApplication.exec()
    windows.pop().dispose()
    return status


def _open_window(launch: Launch) -> MainWindow:
    window = MainWindow(launch.project, launch.theme)
    report_unexpected_errors(window.context)
    window.restore_layout()
    window.context.closing.connect(window.save_layout)
    window.show()
    window.context.opener.open_paths(
        launch.files, compare=launch.compare, follow=launch.follow, generation=launch.generation
    )
    return window


def photograph(launch: Launch, picture: Path) -> int:
    """Save a picture of the window once all is loaded. The status is 2 if a file was bad or damaged."""
    window = MainWindow(launch.project, launch.theme, unattended=True)
    context = window.context
    report_unexpected_errors(context)
    context.keeps_session, context.restores_session = False, not launch.files
    try:
        window.show()
        context.opener.open_paths(
            launch.files, compare=launch.compare, follow=launch.follow, generation=launch.generation
        )
        window.settle(_LOAD_TIMEOUT_S)
        encoded = QBuffer()
        window.grab().save(encoded, "PNG")
        write_file(picture, bytes(encoded.data().data()), inputs=launch.files)
        for document in context.documents.programs():
            try:
                document.program.require_intact("show all of")
            except WorkbenchError as error:
                context.show_error("Damaged file", error)
    finally:
        window.dispose()
    assert isinstance(context.dialogs, UnattendedDialogs)
    return 2 if context.dialogs.errors else 0


def report_unexpected_errors(context: Context) -> None:
    """An exception that escapes a handler is shown, with details to copy, and the window lives on."""

    def report(kind: type[BaseException], error: BaseException, traceback: object) -> None:
        title = "That did not work" if isinstance(error, WorkbenchError | OSError) else "Unexpected error"
        # Not at once: the handler that failed may be a paint event, in which no dialog can open.
        context.jobs.post(lambda: context.show_error(title, error))

    sys.excepthook = report


def _close_on_signals() -> None:
    """Ctrl+C in the terminal, or a logout, closes the window in good order."""

    def close(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        QTimer.singleShot(0, leave)

    def leave() -> None:
        QApplication.closeAllWindows()
        QApplication.exit(_INTERRUPTED)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, close)
    # Python runs a signal's handler only between its own instructions.
    heartbeat = QTimer(QApplication.instance(), interval=250)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
