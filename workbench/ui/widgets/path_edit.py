"""A line for a path, with buttons that choose one."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)


class PathEdit(QWidget):
    """A path to type, and a button for each way to choose one."""

    def __init__(self, name: str, choosers: dict[str, Callable[[], Path | None]]) -> None:
        super().__init__()
        self.line = QLineEdit()
        self.line.setAccessibleName(name)
        self.setFocusProxy(self.line)
        self.buttons = {text: QPushButton(text, autoDefault=False) for text in choosers}
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.line, 1)
        for text, button in self.buttons.items():
            button.setToolTip(f"Choose the {name.lower()}")
            button.clicked.connect(lambda _=False, choose=choosers[text]: self._take(choose()))
            row.addWidget(button)

    @property
    def path(self) -> Path | None:
        return Path(os.path.expanduser(self.line.text())) if self.line.text().strip() else None

    def _take(self, path: Path | None) -> None:
        if path:
            self.line.setText(str(path))
