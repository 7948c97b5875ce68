"""The words of one RegMonitor poll, as a table."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from captures.diff.trace_changes import word_details
from captures.dumps import Snapshots
from captures.dumps.naming import Word
from captures.dumps.snapshots import Indices, Words
from decoders.values import format_value
from workbench.ui.text import fixed_font, tooltip
from workbench.ui.theme import colours

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
TITLES = ("Address", "Register", "Before", "Value", "Fields")
_NAMED_AT_ONCE = 128


class Shown(Enum):
    CHANGED = "Changed in this poll"
    NOT_ZERO = "Not zero, or changed"
    ALL = "All known words"


@dataclass(frozen=True, eq=False)
class PollRows:
    """Made off the UI thread."""

    snapshots: Snapshots
    poll: int
    words: Indices  # one for each row
    values: Words  # of every word
    changed: Indices  # ascending
    before: Words  # of those

    @classmethod
    def of(cls, snapshots: Snapshots, poll: int, shown: Shown) -> PollRows:
        values, listed = snapshots.state(poll)
        changes = snapshots.changes[poll]
        if shown is Shown.CHANGED:  # a word that is seen for the first time is news too
            listed = snapshots.first_polls == poll
        if shown is not Shown.ALL:
            listed &= values != 0
        listed[changes.words] = True
        order = np.argsort(changes.words)
        return cls(
            snapshots, poll, np.flatnonzero(listed), values, changes.words[order], changes.before[order]
        )

    def value_before(self, row: int) -> int | None:
        """None unless this poll changed the word."""
        at = self.changed.searchsorted(self.words[row])
        return (
            int(self.before[at]) if at < len(self.changed) and self.changed[at] == self.words[row] else None
        )


class PollModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: PollRows | None = None
        self._named: dict[int, list[Word]] = {}
        self._fixed = fixed_font()

    def show_rows(self, rows: PollRows) -> None:
        self.beginResetModel()
        self.rows, self._named = rows, {}
        self.endResetModel()

    def word(self, row: int) -> tuple[Word, int]:
        """What a row's word is, and its value."""
        assert self.rows is not None
        page, at = divmod(row, _NAMED_AT_ONCE)
        if page not in self._named:
            words = self.rows.words[row - at : row - at + _NAMED_AT_ONCE]
            recent = list(self._named.items())[-8:]
            self._named = dict([*recent, (page, list(self.rows.snapshots.named(words)))])
        return self._named[page][at], int(self.rows.values[self.rows.words[row]])

    def rowCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() or self.rows is None else len(self.rows.words)

    def columnCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return len(TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        return (
            TITLES[section]
            if role == _Role.DisplayRole and orientation is Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        assert self.rows is not None
        row, title = index.row(), TITLES[index.column()]
        if role == _Role.DisplayRole:
            return self._text(row, title)
        if role == _Role.ToolTipRole and title == "Fields":
            return tooltip(self._text(row, title).replace(", ", "\n"))
        if role == _Role.FontRole and title in ("Address", "Before", "Value"):
            return self._fixed
        if role == _Role.BackgroundRole and title == "Value" and self.rows.value_before(row) is not None:
            return colours().tint(colours().warning)
        if role == _Role.ForegroundRole and title == "Before":
            return QColor(colours().muted)
        return None

    def _text(self, row: int, title: str) -> str:
        assert self.rows is not None
        (word, value), before = self.word(row), self.rows.value_before(row)
        if title == "Address":
            return f"{word.address:#x}"
        if title == "Register":
            return word.name or ""
        if title == "Before":
            return "" if before is None else f"{before:#010x}"
        if title == "Value":
            return f"{value:#010x}"
        if word.register is None or not word.register.fields:
            return ""
        if before is not None:
            return ", ".join(map(str, word_details(word.register, before, value, before ^ value)))
        return ", ".join(f"{f.name} {format_value(f, f.extract(value))}" for f in word.register.fields)
