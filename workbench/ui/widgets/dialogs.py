"""Messages and questions. Text is always shown as text."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCompleter, QFileDialog, QInputDialog, QLabel, QLineEdit, QMessageBox, QWidget

from decoders.errors import WorkbenchError
from workbench.ui.widgets.command_buttons import named_actions
from workbench.ui.widgets.text import menu_text

_MOST_OPEN_ERRORS = 3


class Dialogs:
    """Asks the user. Every question returns None, False or [] if it is cancelled."""

    def __init__(self, window: QWidget, settings: QSettings) -> None:
        self._window = window
        self._settings = settings
        self._open_errors: set[tuple[str, str]] = set()

    def show_error(self, title: str, error: str | BaseException) -> None:
        """Say what went wrong, without blocking. An unexpected exception comes with details to copy."""
        if isinstance(error, str | WorkbenchError):
            self._present_error(title, str(error), "")
        elif isinstance(error, OSError) and error.strerror:
            place = f"{error.filename}: " if error.filename else ""
            self._present_error(title, place + error.strerror, "")
        elif isinstance(error, MemoryError):
            self._present_error(title, "There is not enough memory.", "")
        else:
            message = (
                f"{type(error).__name__}: {error}\n\nThis is a fault in ANE Workbench or in a plugin. "
                "Your captures and edits are kept. Please copy the details into a bug report."
            )
            self._present_error(title, message, "".join(traceback.format_exception(error)))

    def confirm(self, title: str, text: str, accept: str = "Continue") -> bool:
        """Ask before something risky. `accept` names the action; Cancel is the default."""
        box = self._box(QMessageBox.Icon.Question, title, text)
        yes = box.addButton(menu_text(accept), QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.exec()
        box.deleteLater()
        return box.clickedButton() is yes

    def ask_text(
        self, title: str, prompt: str, text: str = "", completions: Sequence[str] = ()
    ) -> str | None:
        """Those of `completions` that contain what has been typed are offered below it."""
        dialog = QInputDialog(self._window)
        dialog.setTextValue(text)
        if completions and (line := dialog.findChild(QLineEdit)):
            completer = QCompleter(list(completions), line)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            line.setCompleter(completer)
            if popup := completer.popup():
                popup.setProperty("role", "popup")
            # The open list keeps Enter from the dialog, which would take a second press.
            line.returnPressed.connect(dialog.accept)
            completer.activated.connect(dialog.accept)
        return self._ask(dialog, title, prompt)

    def ask_choice(self, title: str, prompt: str, choices: Sequence[str]) -> str | None:
        dialog = QInputDialog(self._window)
        dialog.setComboBoxItems(list(choices))
        return self._ask(dialog, title, prompt)

    def ask_open_paths(self, title: str, filters: str = "") -> list[Path]:
        names, _ = QFileDialog.getOpenFileNames(self._window, title, self._folder, filters)
        return [self._remembered(name) for name in names]

    def ask_open_path(self, title: str, filters: str = "") -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self._window, title, self._folder, filters)
        return self._remembered(name) if name else None

    def ask_save_path(self, title: str, name: str | Path, filters: str = "") -> Path | None:
        """`name` is the suggestion. `filters` is as in "Pictures (*.png *.jpg);;All files (*)"."""
        chosen, _ = QFileDialog.getSaveFileName(self._window, title, str(Path(self._folder, name)), filters)
        return self._remembered(chosen) if chosen else None

    def ask_folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self._window, title, self._folder)
        return self._remembered(name) if name else None

    @property
    def _folder(self) -> str:
        return str(self._settings.value("folder", ""))

    def _remembered(self, name: str) -> Path:
        self._settings.setValue("folder", str(Path(name).parent))
        return Path(name)

    def _ask(self, dialog: QInputDialog, title: str, prompt: str) -> str | None:
        dialog.setWindowTitle(title)
        dialog.setLabelText(menu_text(prompt))
        dialog.resize(420, dialog.sizeHint().height())
        for label in dialog.findChildren(QLabel):
            label.setTextFormat(Qt.TextFormat.PlainText)
        accepted = dialog.exec()
        dialog.deleteLater()
        return dialog.textValue() if accepted else None

    def _box(self, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
        box = QMessageBox(self._window)
        box.setIcon(icon)
        box.setWindowTitle("ANE Workbench")
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        box.setText(f"{title}\n\n{text[:4000]}")
        for action in named_actions(box, text):
            if action.isEnabled():
                button = box.addButton(action.text().replace("&", ""), QMessageBox.ButtonRole.ActionRole)
                button.clicked.connect(action.trigger, Qt.ConnectionType.QueuedConnection)
        return box

    def _present_error(self, title: str, message: str, details: str) -> None:
        # A fault in a paint handler comes back with every frame, and must not bury the window.
        key = (title, message)
        if key in self._open_errors:
            return
        if details or len(self._open_errors) >= _MOST_OPEN_ERRORS:
            print(details or f"anewb: {title}: {message}", file=sys.stderr)
        if len(self._open_errors) >= _MOST_OPEN_ERRORS:
            return
        self._open_errors.add(key)
        box = self._box(QMessageBox.Icon.Warning, title, message)
        box.setEscapeButton(box.addButton(QMessageBox.StandardButton.Close))
        if details:
            box.setDetailedText(details)
            copy = box.addButton("Copy Details", QMessageBox.ButtonRole.ActionRole)
            copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        box.finished.connect(lambda: self._open_errors.discard(key))
        box.finished.connect(box.deleteLater)
        box.open()


class UnattendedDialogs(Dialogs):
    """For a window that nobody sits at: errors go to stderr and `errors`; questions never block.

    Each question takes the first of `answers`, and counts as cancelled if there is none.
    """

    def __init__(self, window: QWidget, settings: QSettings) -> None:
        super().__init__(window, settings)
        self.answers: list[Any] = []
        self.questions: list[str] = []
        self.errors: list[str] = []
        self.tracebacks: list[str] = []

    def _answer(self, *question: object) -> Any:
        self.questions.append("\n".join(map(str, question)))
        return self.answers.pop(0) if self.answers else None

    def _present_error(self, title: str, message: str, details: str) -> None:
        self.errors.append(f"{title}: {message}")
        if details:
            self.tracebacks.append(details)
        print(details or f"anewb: {message}", file=sys.stderr)

    def confirm(self, title: str, text: str, accept: str = "Continue") -> bool:
        return bool(self._answer(title, text))

    def ask_text(
        self, title: str, prompt: str, text: str = "", completions: Sequence[str] = ()
    ) -> str | None:
        return self._answer(title, prompt)

    def ask_choice(self, title: str, prompt: str, choices: Sequence[str]) -> str | None:
        return self._answer(title, prompt, *choices)

    def ask_open_paths(self, title: str, filters: str = "") -> list[Path]:
        return self._answer(title) or []

    def ask_open_path(self, title: str, filters: str = "") -> Path | None:
        return self._answer(title)

    def ask_save_path(self, title: str, name: str | Path, filters: str = "") -> Path | None:
        return self._answer(title, name)

    def ask_folder(self, title: str) -> Path | None:
        return self._answer(title)
