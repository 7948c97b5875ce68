"""The window: how soon it appears, and whether it ever stalls on a program of 20,000 tasks.

A stall is the longest gap between the ticks of a 1 ms timer on the UI thread.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.harness import Figure, best_time
from decoders.building.samples import long_chain

if TYPE_CHECKING:
    from workbench.ui.window import MainWindow

LONGEST_STALL_S = 0.05
_FRAME_MS = 16

# Each leaves as soon as its window has been painted once.
_FIRST_PAINT = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QMainWindow
class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
        return False
{}
watcher = Watcher()
window.installEventFilter(watcher)
window.show()
QApplication.exec()
"""
_BARE_WINDOW = "application = QApplication([]); window = QMainWindow(); window.resize(1280, 800)"
_OUR_WINDOW = """
import workbench.cli.main, workbench.cli.gui
from workbench.ui.qt_start import start_qt
start_qt()
from workbench.ui.app import MainWindow
window = MainWindow()
"""


def run(quick: bool) -> list[Figure]:
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))) and sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")
    count = 2000 if quick else 20_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.hwx")
        path.write_bytes(long_chain(count, variety=count // 20))
        return [_start_up(1 if quick else 5), _plots_import(), *_stalls(path, count)]


def _start_up(repeats: int) -> Figure:
    ours, bare = (
        best_time(partial(subprocess.check_call, [sys.executable, "-c", _FIRST_PAINT.format(code)]), repeats)
        for code in (_OUR_WINDOW, _BARE_WINDOW)
    )
    return Figure("From the command to the painted window", ours, "s", bare, "an empty Qt window")


def _plots_import() -> Figure:
    from workbench.ui.qt_start import start_qt

    start_qt(needs_display=False)
    from workbench.ui.shell.warm_up import import_plots

    return Figure("The one import of pyqtgraph, made while the user is idle", best_time(import_plots, 1))


def shown_window(*, keeps_session: bool = True) -> MainWindow:
    """A window at rest, after the import of pyqtgraph that it makes at the user's first pause."""
    from workbench.ui.qt_start import start_qt

    start_qt(needs_display=False)
    from workbench.ui.shell.warm_up import import_plots
    from workbench.ui.window import MainWindow

    window = MainWindow(unattended=True)
    if not keeps_session:
        window.context.restores_session = window.context.keeps_session = False
    window.show()
    import_plots()
    window.settle()
    return window


def _stalls(path: Path, count: int) -> list[Figure]:
    window = shown_window()
    from workbench.ui.shell.editor import Editor
    from workbench.ui.shell.selection import Bits, Selection

    context, shown = window.context, []

    def longest_stall(name: str, steps: Iterable[Callable[[], object]]) -> Figure:
        stall = longest_gap(steps, lambda: context.jobs.busy)
        return Figure(f"Longest stall: {name}", stall, at_most=LONGEST_STALL_S)

    start = time.perf_counter()
    opening = partial(context.open_path, path, on_open=lambda _: shown.append(time.perf_counter() - start))
    figures = [longest_stall(f"opening {count:,} tasks", [opening])]
    view, document = context.tabs.currentWidget(), context.program_document
    assert len(document.program.chain) == count
    figures.insert(0, Figure(f"Opening {count:,} tasks until they are on show", shown[0]))

    jumps = [index * 7919 % count for index in range(100)]
    field = context.table.find("PE.Cfg.OpMode")
    scroll = view.tasks.table.verticalScrollBar().setValue
    edit = partial(context.shared(Editor).set_bits, document, count // 2, field.register_key, Bits(2, 3), 4)
    figures += [
        longest_stall("scrolling them, in 100 jumps", [partial(scroll, task) for task in jumps]),
        longest_stall(
            "selecting a field in 100 of them",
            [partial(context.reveal, Selection(document, task, field=field)) for task in jumps],
        ),
        longest_stall("editing a field, and undoing that", [edit, document.undo]),
        longest_stall(
            "filtering them",
            [partial(view.tasks.filter.setText, "multiply"), view.tasks.filter.returnPressed.emit],
        ),
    ]
    assert document.can_redo and 0 < view.tasks.table.tasks.rowCount() < count and not context.dialogs.errors
    window.dispose()
    return figures


def longest_gap(steps: Iterable[Callable[[], object]], busy: Callable[[], bool]) -> float:
    """Take each step in the event loop, once the work of the last one is done and painted."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, remaining = QEventLoop(), iter(steps)
    longest, last, quiet_ticks = 0.0, time.perf_counter(), 0

    def tick() -> None:
        nonlocal longest, last, quiet_ticks
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        quiet_ticks = 0 if busy() else quiet_ticks + 1
        if quiet_ticks > _FRAME_MS:
            quiet_ticks = 0
            next(remaining, loop.quit)()

    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return longest
