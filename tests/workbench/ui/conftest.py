"""The real window, for every test of the UI. Elsewhere: `from tests.workbench.ui.conftest import ...`.

`context.jobs.wait()` lets background work finish. Nothing blocks: `context.dialogs.errors` lists the errors
that were shown, and each question takes the first of `context.dialogs.answers` (none means Cancel).
"""

import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from workbench.ui.window import MainWindow


@pytest.fixture
def make_window(qtbot, private_home):
    """Opens a window; call it again after `window.close()` for a restart."""
    windows = []
    gc.collect()
    gc.freeze()  # what earlier tests have imported or cached, which each collection would visit again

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


def press(window, keys):
    """Press a shortcut such as "Ctrl+Z" where the keyboard's focus is, and let its work finish."""
    combination = QKeySequence(keys)[0]
    target = QApplication.activePopupWidget() or window
    QTest.keyClick(target.focusWidget() or target, combination.key(), combination.keyboardModifiers())
    window.context.jobs.wait()


def type_text(window, text):
    QTest.keyClicks(window.focusWidget(), text)
    window.context.jobs.wait()


def click(widget, point=None):
    """A left click on a widget, or at a point of it."""
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())
    QApplication.processEvents()


def click_cell(view, index):
    """A left click on a cell of a table, tree or list."""
    view.scrollTo(index)
    click(view.viewport(), view.visualRect(index).center())


def choose_menu(window, name, *answers):
    """Choose an action from its menu, with the answers to the questions that it asks."""
    context = window.context
    context.actions.refresh()
    assert context.actions[name].isEnabled(), f"{name} is disabled"
    context.dialogs.answers += answers
    context.actions[name].trigger()
    context.jobs.wait()
