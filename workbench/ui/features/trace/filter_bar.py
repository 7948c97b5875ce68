"""The box in which a trace's filter is typed, with completion and its faults underlined."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QPointF, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QCompleter, QWidget

from captures.trace.filters import FilterError
from workbench.ui.widgets.filter_box import FilterBox
from workbench.ui.widgets.theme import colours

_PAUSE_MS = 250
_TIP = """Show only the events that match (Ctrl+F). Ctrl+Space lists what can come next.
write and addr == 0x26bc24008
reg in {REQ_PUSH, TM_STATUS}
value & 0x400
changed(IDLE) or TDCOUNT > 1
text contains "timeout"
REQ_PUSH -B 5"""
_ACCEPTING = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)


class FilterBar(FilterBox):
    asked = Signal(str)
    """The user paused or pressed Enter."""

    def __init__(
        self, view: QWidget, example: str, choices: Callable[[str, int], tuple[int, list[str]]]
    ) -> None:
        super().__init__(f"Filter, as in: {example}", _TIP, view)
        self.fault: FilterError | None = None
        self._choices, self._word_start = choices, 0
        self._words = QStringListModel(self)
        self.completions = QCompleter(self._words, self)
        self.completions.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completions.setWidget(self)
        if popup := self.completions.popup():
            popup.setProperty("role", "popup")
        self.completions.activated.connect(self._insert)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._ask)
        self.textChanged.connect(self._wait)
        self.textEdited.connect(lambda: self._offer(always=False))
        self.returnPressed.connect(self._ask)

    def apply(self, expression: str) -> None:
        """Replace the filter, as one step that Ctrl+Z undoes."""
        self.selectAll()
        self.insert(expression)
        self._popup.hide()
        self._ask()

    def point_at(self, fault: FilterError | None) -> None:
        self.fault = fault
        self.show_fault(fault.reason if fault else "")
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup, key = self._popup, event.key()
        control = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
        if key == Qt.Key.Key_Space and event.modifiers() & control:
            self._offer(always=True)
        elif popup.isVisible() and key == Qt.Key.Key_Escape:
            popup.hide()
        elif (
            popup.isVisible()
            and key in _ACCEPTING
            and (key == Qt.Key.Key_Tab or popup.selectionModel().hasSelection())
        ):
            self._insert(self._words.stringList()[max(popup.currentIndex().row(), 0)])
        else:
            if key in _ACCEPTING:
                popup.hide()
            super().keyPressEvent(event)
            event.setAccepted(event.isAccepted() or key in _ACCEPTING)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab takes a completion while there is one."""
        return not self._popup.isVisible() and super().focusNextPrevChild(forward)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.fault:
            advance, text, cursor = self.fontMetrics().horizontalAdvance, self.text(), self.cursorRect()
            origin = cursor.center().x() - advance(text[: self.cursorPosition()])
            left, right = (origin + advance(text[:place]) for place in (self.fault.start, self.fault.end))
            span = range(max(left, 0), min(max(right, left + 8), self.width()) + 1, 2)
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QColor(colours().error))
                painter.drawPolyline(
                    [QPointF(x, cursor.bottom() - 1 + 2 * (at % 2)) for at, x in enumerate(span)]
                )

    @property
    def _popup(self) -> QAbstractItemView:
        popup = self.completions.popup()
        assert popup is not None
        return popup

    def _wait(self) -> None:
        self.point_at(None)
        if self.text():
            self._pause.start()
        else:
            self._ask()

    def _ask(self) -> None:
        self._pause.stop()
        self.asked.emit(self.text())

    def _offer(self, always: bool) -> None:
        cursor = self.cursorPosition()
        self._word_start, words = self._choices(self.text(), cursor)
        typed = self.text()[self._word_start : cursor]
        if not words or not (always or (typed and words != [typed])) or not self.hasFocus():
            self._popup.hide()
            return
        self._words.setStringList(words)
        box = self.cursorRect()
        box.moveLeft(box.left() - self.fontMetrics().horizontalAdvance(typed))
        box.setWidth(max(map(self.fontMetrics().horizontalAdvance, words)) + 40)
        self.completions.complete(box)
        self._popup.selectionModel().clear()

    def _insert(self, word: str) -> None:
        self.setSelection(self._word_start, self.cursorPosition() - self._word_start)
        self.insert(word)
        self._popup.hide()
