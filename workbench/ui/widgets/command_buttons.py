"""A button for each command that a message names, as `anewb convert` or as File > Save As."""

from __future__ import annotations

import re
from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

_NAMES = "names in messages"


def answer_to(action: QAction, names: Iterable[str]) -> None:
    """Offer one of the window's actions wherever a message has one of these phrases."""
    action.setProperty(_NAMES, list(names))


def named_actions(widget: QWidget, message: str) -> list[QAction]:
    """The actions of `widget`'s main window that `message` names. Of two names, the longer wins."""
    if "anewb " not in message and " > " not in message:
        return []
    while parent := widget.parentWidget():
        widget = parent
    actions = {name: action for action in widget.actions() for name in action.property(_NAMES) or ()}
    names = "|".join(map(re.escape, sorted(actions, key=len, reverse=True)))
    return list(dict.fromkeys(actions[name] for name in re.findall(rf"\b({names})\b", message) if name))


class CommandButtons(QWidget):
    """Put it beside a message. It takes no room while that names nothing which can be done."""

    pressed = Signal()
    """A button's action is about to run, on whatever is selected after this."""

    def __init__(self) -> None:
        super().__init__()
        self.buttons: list[QPushButton] = []
        self._message = ""
        self._offered: list[QAction] = []
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def offer(self, message: str) -> None:
        self._message = message
        actions = named_actions(self, message)
        if actions != self._offered:
            for button in self.buttons:
                button.hide()
                button.deleteLater()
            self._offered, self.buttons = actions, [_ActionButton(action, self) for action in actions]
            for button in self.buttons:
                self._row.addWidget(button, alignment=Qt.AlignmentFlag.AlignVCenter)

    def showEvent(self, event: QShowEvent) -> None:
        self.offer(self._message)  # it may not have been in a window before


class _ActionButton(QPushButton):
    def __init__(self, action: QAction, row: CommandButtons) -> None:
        super().__init__(action.text().replace("&", ""), row)
        self.setToolTip(action.toolTip())
        self.setAutoDefault(False)
        self.setVisible(action.isEnabled())
        action.enabledChanged.connect(self.setVisible)
        self.clicked.connect(row.pressed)
        self.clicked.connect(action.trigger)
