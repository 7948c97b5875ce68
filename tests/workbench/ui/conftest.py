"""The real window, for every test of the UI. Elsewhere: `from tests.workbench.ui.conftest import ...`.

`context.jobs.wait()` lets background work finish. Nothing blocks: `context.dialogs.errors` lists the errors
that were shown, and each question takes the first of `context.dialogs.answers` (none means Cancel).
"""

import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from workbench.ui.window import MainWindow


@pytest.fixture
def make_window(qtbot, private_home):
    """Opens a window; call it again after `window.close()` for a restart."""
    windows = []

    def make(**options):
        window = MainWindow(unattended=True, **options)
        windows.append(window)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        window.settle()
        return window

    yield make
    tracebacks = [text for window in windows for text in window.context.dialogs.tracebacks]
    for window in windows:
        window.close()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert not tracebacks, "\n".join(tracebacks)


@pytest.fixture
def window(make_window):
    return make_window()


@pytest.fixture
def context(window):
    return window.context


@pytest.fixture
def open_file(context):
    """`open_file(path)` opens a capture in the window, waits for it, and returns its document."""

    def open_and_wait(path, **options):
        opened = []
        context.open_path(path, on_open=opened.append, **options)
        context.jobs.wait()
        assert opened, context.dialogs.errors
        return opened[0]

    return open_and_wait
