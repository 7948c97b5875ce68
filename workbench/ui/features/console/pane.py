"""The Python console's pane."""

from __future__ import annotations

import json
import os
import re
import textwrap
from itertools import groupby
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QSyntaxHighlighter, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QPushButton, QWidget

from workbench.ui.features.console.console_names import GREETING, ConsoleNames
from workbench.ui.features.console.interpreter import Interpreter, is_unfinished
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.text import fixed_font
from workbench.ui.widgets.theme import Tone

if TYPE_CHECKING:
    from workbench.ui.shell.context import Context
    from workbench.ui.shell.jobs import BackgroundJob

_HISTORY_KEY, _HISTORY_LENGTH = "console/history", 200
_MOST_LINES, _LONGEST_LINE = 5000, 2000
_TALLEST_PROMPT = 8  # lines
_TONES = list(Tone)  # a line of the transcript holds its tone's index here as its state


class ConsolePane(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._names, self._interpreter = context, ConsoleNames(context), Interpreter()
        self._job: BackgroundJob | None = None
        self.transcript = _Transcript()
        self.prompt = _Prompt(self._saved_history())
        self.stop_button = QPushButton("Stop")
        self.stop_button.setToolTip("Interrupt the running code (Ctrl+C)")
        self.stop_button.setEnabled(False)
        layout = stack(self, self.transcript, control_bar(self.prompt, self.stop_button))
        layout.setStretch(0, 1)
        layout.setStretch(1, 0)
        self.setFocusProxy(self.prompt)
        self._ticker = QTimer(self, interval=50)
        self._ticker.timeout.connect(self._tick)
        self.prompt.entered.connect(self._run)
        self.prompt.completion_wanted.connect(self._complete)
        self.prompt.interrupted.connect(self.stop)
        self.stop_button.clicked.connect(self.stop)
        context.closing.connect(self.stop)
        context.theme.changed.connect(self.transcript.colouring.rehighlight)
        self.transcript.add(GREETING, Tone.MUTED)

    @property
    def running(self) -> bool:
        return self._job is not None

    def stop(self) -> None:
        self._interpreter.interrupt()

    def _saved_history(self) -> list[str]:
        try:
            return [str(line) for line in json.loads(str(self._context.settings.value(_HISTORY_KEY, "[]")))]
        except (ValueError, TypeError):
            return []

    def _run(self, source: str) -> None:
        if self.running:
            self._context.show_status("The console is still running: wait, or press Stop")
            return
        self.prompt.accept(source)
        self._context.settings.setValue(_HISTORY_KEY, json.dumps(self.prompt.history[-_HISTORY_LENGTH:]))
        self.transcript.add(">>> " + source.replace("\n", "\n... ") + "\n", Tone.ACCENT)
        self._interpreter.provide(self._names.current())
        self._job = self._context.jobs.submit(
            lambda progress: self._interpreter.run(source),
            label="Running Python",
            on_done=lambda _: self._finish(),
            on_error=lambda _: self._finish(),
            on_cancel=self._finish,
            owner=self,
        )
        self.stop_button.setEnabled(True)
        self._ticker.start()

    def _tick(self) -> None:
        if self._job is not None and self._job.cancelled:
            self.stop()
        for is_error, pieces in groupby(self._interpreter.take_output(), key=lambda piece: piece[1]):
            self.transcript.add("".join(text for text, _ in pieces), Tone.ERROR if is_error else Tone.TEXT)

    def _finish(self) -> None:
        self._job = None
        self._ticker.stop()
        self._tick()
        self.stop_button.setEnabled(False)

    def _complete(self, before_cursor: str) -> None:
        if self.running:
            return
        self._interpreter.provide(self._names.current())
        typed, names = self._interpreter.completions(before_cursor)
        common = os.path.commonprefix(names)  # noqa: RUF071 - these are no paths
        self.prompt.insertPlainText(common[len(typed) :])
        if len(names) > 1 and common == typed:
            self.transcript.add("  ".join(names) + "\n", Tone.MUTED)


class _Transcript(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, maximumBlockCount=_MOST_LINES)
        self.setFont(fixed_font())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Console output")
        self.colouring = _Colouring(self.document())
        self._open_tone: Tone | None = None  # of a last line that has not had its line end

    def add(self, text: str, tone: Tone) -> None:
        """Plain text. Only the end of a flood is kept, and the start of a very long line."""
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        for line in text.removesuffix("\n").split("\n")[-_MOST_LINES:]:
            if tone != self._open_tone and not cursor.atStart():
                cursor.insertBlock()
            room = max(_LONGEST_LINE - cursor.positionInBlock(), 0)
            cursor.insertText(f"{line[:room]}…" if 0 < room < len(line) else line[:room])
            cursor.block().setUserState(_TONES.index(tone))
            self._open_tone = None
        cursor.endEditBlock()
        self._open_tone = None if text.endswith("\n") else tone
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())


class _Colouring(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        tone = _TONES[max(self.currentBlockState(), 0)]
        self.setFormat(0, self.currentBlock().length(), tone.colour())


class _Prompt(QPlainTextEdit):
    """Enter runs what is complete, and Shift+Enter always adds a line. Up and Down go through the history."""

    entered = Signal(str)
    completion_wanted = Signal(str)
    interrupted = Signal()

    def __init__(self, history: list[str]) -> None:
        super().__init__(placeholderText=">>> Python")
        self.history, self._place, self._draft = history, len(history), ""
        self.setFont(fixed_font())
        self.setAccessibleName("Python")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.blockCountChanged.connect(self._fit)
        self._fit(1)

    def accept(self, source: str) -> None:
        if self.history[-1:] != [source]:
            self.history.append(source)
        self._place = len(self.history)
        self.clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, cursor = event.key(), self.textCursor()
        line = cursor.block().text()[: cursor.positionInBlock()]
        if event.matches(QKeySequence.StandardKey.Copy) and not cursor.hasSelection():
            self.interrupted.emit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._enter(line, force_line=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif key == Qt.Key.Key_Up and cursor.blockNumber() == 0:
            self._recall(-1)
        elif key == Qt.Key.Key_Down and cursor.blockNumber() == self.blockCount() - 1:
            self._recall(1)
        elif key == Qt.Key.Key_Backtab or (key == Qt.Key.Key_Tab and not self.toPlainText()):
            self.window().focusNextPrevChild(key == Qt.Key.Key_Tab)
        elif key == Qt.Key.Key_Tab and line.strip():
            self.completion_wanted.emit(line)
        elif key == Qt.Key.Key_Tab:
            self.insertPlainText("    ")
        else:
            super().keyPressEvent(event)

    def _enter(self, line: str, force_line: bool) -> None:
        source = textwrap.dedent(self.toPlainText())
        if force_line or is_unfinished(source):
            indent = re.sub(r"\S.*", "", line)
            self.insertPlainText(f"\n{indent}    " if line.rstrip().endswith(":") else f"\n{indent}")
        elif source.strip():
            self.entered.emit(source.strip())

    def _recall(self, step: int) -> None:
        if self._place == len(self.history):
            self._draft = self.toPlainText()
        self._place = min(max(self._place + step, 0), len(self.history))
        self.setPlainText([*self.history, self._draft][self._place])
        self.moveCursor(QTextCursor.MoveOperation.End)

    def _fit(self, lines: int) -> None:
        self.setFixedHeight(min(lines, _TALLEST_PROMPT) * self.fontMetrics().lineSpacing() + 12)
