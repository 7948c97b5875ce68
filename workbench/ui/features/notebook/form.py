"""What the notebook's dialogs share: they stay open, with what was typed, until it is on the disk."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QVBoxLayout,
)

from decoders.errors import WorkbenchError
from workbench.ui.features.notebook.controls import line_edit
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.widgets.banner import Banner

if TYPE_CHECKING:
    from workbench.notebook.project import Project


class Form(QDialog):
    """A subclass fills `rows`, and gives `change`."""

    def __init__(self, context: Context, title: str, verb: str) -> None:
        super().__init__(context.window)
        self.context = context
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(540)
        self.rows = QFormLayout()
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fault = Banner()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.save_button = self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.save_button.setProperty("role", "primary")
        self.save_button.setDefault(True)
        self.save_button.setToolTip(f"{verb} (Ctrl+Enter)")
        self.buttons.accepted.connect(self.save)
        self.buttons.rejected.connect(self.reject)
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self).activated.connect(self.save_button.click)
        layout = QVBoxLayout(self)
        layout.addLayout(self.rows, 1)
        layout.addWidget(self.fault)
        layout.addWidget(self.buttons)

    def change(self) -> Callable[[Project], Any]:
        """Read the widgets, and return the work that writes them to the project."""
        raise NotImplementedError

    def saved(self, result: Any) -> None:
        self.accept()

    def save(self) -> None:
        try:
            work = self.change()
        except WorkbenchError as error:
            self.fault.say(str(error), "error")
            return
        self.buttons.setEnabled(False)
        self.context.shared(NotebookState).write("Saving to the notebook", work, self.saved, self._failed)

    def reject(self) -> None:
        if self.buttons.isEnabled():
            super().reject()

    def _failed(self, error: Exception) -> None:
        self.buttons.setEnabled(True)
        if isinstance(error, WorkbenchError):
            self.fault.say(str(error), "error")
        else:
            self.context.show_error("Saving to the notebook failed", error)


def cites_edit(numbers: list[int]) -> QLineEdit:
    text = " ".join(f"#{number}" for number in numbers)
    return line_edit(
        text, "Entry numbers, such as #12", "The entries, usually experiments, that this rests on"
    )


def cited_numbers(edit: QLineEdit) -> list[int]:
    words = re.findall(r"[^\s,#]+", edit.text())
    if not all(word.isdecimal() and len(word) < 16 for word in words):
        raise WorkbenchError("cite entries by their numbers, as in #12 #15")
    return [int(word) for word in words]
