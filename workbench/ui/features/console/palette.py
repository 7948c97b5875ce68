"""The command palette: any action or open capture, by typing a little of its name."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem

from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.theme import colours

if TYPE_CHECKING:
    from workbench.ui.shell.context import Context

ACTION = "tools.palette"
_RECENT_KEY, _MOST_RECENT = "palette/recent", 8
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Command(NamedTuple):
    name: str
    text: str
    place: str
    keys: str
    tip: str
    enabled: bool
    run: Callable[[], object]


def closeness(query: str, command: Command) -> int | None:
    """Lower is closer; None if some word of the query is nowhere in the command."""
    text, total = command.text.casefold(), 0
    for word in map(re.escape, query.casefold().split()):
        tests = (
            (rf"^{word}\W*$", text),
            (f"^{word}", text),
            (rf"\b{word}", text),
            (f"^{word}", "".join(re.findall(r"\b\w", text))),  # initials
            (rf"\b{word}", command.place.casefold()),
            (word, text),
            (rf"\b{word}", f"{command.tip} {command.keys}".casefold()),
        )
        rank = next((rank for rank, (pattern, where) in enumerate(tests) if re.search(pattern, where)), None)
        if rank is None:
            return None
        total += rank
    return total


class CommandPalette(QFrame):
    """What is enabled depends on the focus, so it is noted before the palette takes that."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self._context = context
        self._recent = str(context.settings.value(_RECENT_KEY, "")).split("\n")
        self._commands = _commands(context)
        self.shown: list[Command] = []
        self.query = QLineEdit(placeholderText="Type a command, or the name of an open capture")
        self.query.setAccessibleName("Command")
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Commands")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setStyleSheet("QTreeView::item { padding: 3px 6px; }")
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tip = ElidedLabel(role="muted")
        layout = stack(self, control_bar(self.query), self.list, control_bar(self.tip))
        layout.setStretch(1, 1)
        layout.setStretch(2, 0)
        self.query.installEventFilter(self)
        self.query.textChanged.connect(self._fill)
        self.query.returnPressed.connect(self._run)
        self.list.itemClicked.connect(self._run)
        self.list.currentItemChanged.connect(self._explain)
        self._fill("")

    def pop_up(self) -> None:
        window = self._context.window
        self.resize(min(640, window.width() - 40), min(420, window.height() - 80))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 60)))
        self.show()
        self.query.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _LIST_KEYS
        ):
            QCoreApplication.sendEvent(self.list, event)
            return True
        return False

    @property
    def _current(self) -> Command | None:
        row = self.list.currentIndex().row()
        return self.shown[row] if 0 <= row < len(self.shown) else None

    def _fill(self, query: str) -> None:
        recency = {name: at for at, name in enumerate(self._recent)}
        ranks = {
            command: rank for command in self._commands if (rank := closeness(query, command)) is not None
        }
        self.list.clear()
        self.shown = sorted(
            ranks, key=lambda c: (not c.enabled, ranks[c], recency.get(c.name, len(recency)), not c.keys)
        )
        for command in self.shown:
            item = QTreeWidgetItem(self.list, [command.text, command.place, command.keys])
            for column in range(int(command.enabled), 3):
                item.setForeground(column, QColor(colours().muted))
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self._explain()

    def _explain(self) -> None:
        if command := self._current:
            self.tip.set_text(command.tip if command.enabled else f"Not available now. {command.tip}")
        else:
            self.tip.set_text("Nothing matches.")

    def _run(self) -> None:
        command = self._current
        if command is not None and command.enabled:
            recent = dict.fromkeys([command.name, *self._recent])
            self._context.settings.setValue(_RECENT_KEY, "\n".join(list(recent)[:_MOST_RECENT]))
            self.close()
            QTimer.singleShot(0, self._context, command.run)  # once the focus is back where it was


def _commands(context: Context) -> list[Command]:
    def trigger(name: str) -> None:
        context.actions.refresh()
        context.actions[name].trigger()

    context.actions.refresh()
    commands = [
        Command(
            entry.name,
            entry.text,
            entry.menu.replace("&", "").replace("/", " › "),
            entry.keys,
            entry.tip,
            entry.action.isEnabled(),
            partial(trigger, entry.name),
        )
        for entry in context.actions
        if entry.name != ACTION and entry.action.isVisible()
    ]
    return commands + [
        Command(
            d.name, d.name, "Captures", "", "Go to this capture", True, partial(context.reveal, Selection(d))
        )
        for d in context.documents
    ]
