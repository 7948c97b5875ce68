"""The boxes beside the filter that say how many events to show around each match."""

from __future__ import annotations

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QSpinBox, QWidget

from captures.trace.matching import EventQuery
from workbench.ui.widgets.text import tooltip

_MOST = 999
_PADDING = 36  # for the arrows
_TYPED = re.compile(r"\s-([AB]) ?([0-9]{1,9})\s*\Z")


class ContextBoxes(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.before, self.after = self._box("-B ", "before"), self._box("-A ", "after")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.before)
        layout.addWidget(self.after)

    def query(self, text: str) -> EventQuery:
        """The filter in `text`. It may end in `-B N` and `-A N`, which go before the boxes."""
        counts = {"B": self.before.value(), "A": self.after.value()}
        while typed := _TYPED.search(text):
            text, counts[typed[1]] = text[: typed.start()], int(typed[2])
        return EventQuery(text.rstrip(), counts["B"], counts["A"])

    def _box(self, prefix: str, where: str) -> QSpinBox:
        box = QSpinBox(prefix=prefix, maximum=_MOST)
        box.setFixedWidth(box.fontMetrics().horizontalAdvance(f"{prefix}{_MOST}") + _PADDING)
        box.setAccessibleName(f"Events {where} each match")
        box.setToolTip(tooltip(f"Also show this many events {where} each match"))
        box.valueChanged.connect(self.changed)
        return box
