"""One run of the monkey, in this process. It finds the actions and the widgets in the window itself."""

import faulthandler
import os
import random
import re
import sys
import traceback
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from fuzz.window.hands import NEVER, Hands
from fuzz.window.surroundings import Surroundings
from fuzz.window.watch import ThreadWatch
from workbench.ui import app
from workbench.ui.qt_start import start_qt
from workbench.ui.shell.context import Context
from workbench.ui.widgets.dialogs import Dialogs
from workbench.ui.window import MainWindow

_PAUSES_MS = (0, 0, 1, 5, 5, 20, 60)
_HANG_S = 180
_MOST_STEPS_IN_A_DIALOG = 8
_STEPS_TO_WIND_DOWN = 100


class Monkey:
    def __init__(self, folder: Path, seed: int, steps: int, more_files: Path | None, favour: str) -> None:
        self._chance, self._steps, self._favour = random.Random(seed), steps, favour
        self._step = self._steps_in_dialog = 0
        self._blocked_in: list[QWidget | None] = []
        self._log_file = (folder / "steps.log").open("w", buffering=1, errors="replace")
        self._files = Surroundings(folder, more_files, self._chance, self._log)
        self._hands = Hands(self._chance, self._log)
        self._watch = ThreadWatch(self._fault)
        os.chdir(self._files.saved)
        present = Dialogs._present_error

        def overhear(dialogs: Dialogs, title: str, message: str, details: str) -> None:
            if details:
                self._fault(details)
            present(dialogs, title, message, details)

        Dialogs._present_error = overhear

    def run(self) -> None:
        self._watch.follow_classes()
        QTimer.singleShot(300, self._take_step)
        app.run(app.Launch())

    def _log(self, *what: object) -> None:
        print(self._step, *what, file=self._log_file)

    def _fault(self, details: str) -> None:
        lines = details.strip().splitlines()
        places = [line.strip() for line in lines if line.startswith("  File") and "fuzz" not in line]
        self._log("FAULT", lines[-1], *places[-1:])
        print(f"Step {self._step}: {details}", file=sys.__stderr__, flush=True)

    def _take_step(self) -> None:
        QTimer.singleShot(self._chance.choice(_PAUSES_MS), self._take_step)  # first, since a step may block
        popup, dialog = QApplication.activePopupWidget(), QApplication.activeModalWidget()
        front = popup or dialog
        if self._blocked_in and (front is None or front in self._blocked_in):
            return  # a step inside a step is only for a dialog that the outer one opened
        faulthandler.dump_traceback_later(_HANG_S, exit=True)
        self._watch.follow_classes()
        self._step += 1
        self._steps_in_dialog = self._steps_in_dialog + 1 if front else 0
        if self._step > self._steps + _STEPS_TO_WIND_DOWN:
            self._fault("a dialog will not close")
            os._exit(3)
        self._blocked_in.append(front)
        try:
            if front and (self._steps_in_dialog > _MOST_STEPS_IN_A_DIALOG or self._step > self._steps):
                self._hands.dismiss(front)
            elif popup:
                self._hands.in_popup(popup)
            elif dialog:
                self._hands.in_dialog(dialog)
            else:
                self._in_window()
        except Exception:
            self._fault(traceback.format_exc())
        finally:
            self._blocked_in.pop()

    def _in_window(self) -> None:
        shown = [each for each in QApplication.topLevelWidgets() if each.isVisible() and each.windowHandle()]
        if (window := next((each for each in shown if isinstance(each, MainWindow)), None)) is None:
            return
        context, chance, roll = window.context, self._chance, self._chance.random()
        if QApplication.activeWindow() is None:
            window.activateWindow()
        if self._step > self._steps:
            self._log("quit")
            window.close()
            QApplication.exit(0)
        elif roll < (0.5 if not context.documents else 0.06 if len(context.documents) < 8 else 0.01):
            self._log("open", path := self._files.any_file())
            context.open_path(path)
        elif roll < 0.13 and context.tabs.count():
            index, closing = chance.randrange(context.tabs.count()), roll < 0.09
            self._log("close tab" if closing else "tab", context.tabs.tabText(index))
            (context.tabs.tabCloseRequested.emit if closing else context.tabs.setCurrentIndex)(index)
        elif roll < 0.135:
            self._log("resize", *(size := (chance.randint(500, 1500), chance.randint(400, 950))))
            window.resize(*size)
        elif roll < 0.48:
            self._trigger_action(context)
        else:
            others = [
                each for each in shown if each.windowType() in (Qt.WindowType.Dialog, Qt.WindowType.Tool)
            ]
            root = chance.choice(others) if others and chance.random() < 0.4 else window
            if root is not window and chance.random() < 0.3:
                self._hands.dismiss(root)
            else:
                self._hands.in_window(root)

    def _trigger_action(self, context: Context) -> None:
        context.actions.refresh()
        entries = [entry for entry in context.actions if entry.action.isEnabled() and entry.name != NEVER]
        (entry,) = self._chance.choices(entries, [self._weight(entry.name) for entry in entries])
        self._log("action", entry.name)
        entry.action.trigger()

    def _weight(self, action: str) -> float:
        if self._favour and re.search(self._favour, action):
            return 40
        return 6 if re.search(r"undo|redo|replay\.run|compare", action) else 0.3 if "sample" in action else 1


if __name__ == "__main__":
    faulthandler.enable(all_threads=True)
    start_qt()
    folder, seed, steps, more_files, favour = sys.argv[1:]
    Monkey(Path(folder), int(seed), int(steps), Path(more_files) if more_files else None, favour).run()
