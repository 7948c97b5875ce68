"""The words of one RegMonitor poll, as the rows of a table."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np

from captures.diff.traces.changes import word_details
from captures.dumps import Snapshots
from captures.dumps.naming import Word
from captures.dumps.snapshots import Indices, Words
from decoders.fields.values import format_value
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.theme import Tone

TITLES = ("Address", "Register", "Before", "Value", "Fields")
ADDRESS, BEFORE, VALUE = 0, 2, 3


class WordChoice(Enum):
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
    def of(cls, snapshots: Snapshots, poll: int, shown: WordChoice) -> PollRows:
        values, listed = snapshots.state(poll)
        changes = snapshots.changes[poll]
        if shown is WordChoice.CHANGED:  # a word that is seen for the first time is news too
            listed = snapshots.first_polls == poll
        if shown is not WordChoice.ALL:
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

    def word(self, row: int) -> tuple[Word, int]:
        """What a row's word is, and its value."""
        return next(self.snapshots.named(self.words[row : row + 1])), int(self.values[self.words[row]])

    def cells(self, row: int) -> Cells:
        (word, value), before = self.word(row), self.value_before(row)
        fields = word.register.fields if word.register else ()
        decoded = [f"{field.name} {format_value(field, field.extract(value))}" for field in fields]
        if fields and before is not None:
            decoded = [str(detail) for detail in word_details(word.register, before, value, before ^ value)]
        earlier = "" if before is None else f"{before:#010x}"
        texts = [f"{word.address:#x}", word.name or "", earlier, f"{value:#010x}", ", ".join(decoded)]
        return Cells(texts, {BEFORE: Tone.MUTED}, {VALUE: (Tone.WARNING, 0.18)} if earlier else {})
