"""The tab of RegMonitor polls: one snapshot at a time."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from captures.dumps import Snapshots
from decoders.errors import WorkbenchError
from decoders.wording import counted
from workbench.ui.features.dumps.poll_rows import ADDRESS, BEFORE, TITLES, VALUE, PollRows, WordChoice
from workbench.ui.features.dumps.problems import problems_banner
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.step_buttons import step_buttons
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import TableModel


class PollsView(QWidget):
    def __init__(self, context: Context, document: Document) -> None:
        super().__init__()
        self._context, self.document = context, document
        self._word = 0  # the cursor stays on it from poll to poll
        polls = len(self._snapshots.polls)
        self.headline = ElidedLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(polls - 1)
        self.slider.setPageStep(max(polls // 10, 1))
        self.slider.setFixedWidth(130)
        self.slider.setToolTip("Move through the polls")
        self.slider.setAccessibleName("Poll")
        self.slider.setValue(min(1, polls - 1))  # the first poll that can show a change
        self.slider.setEnabled(polls > 1)
        self.earlier, self.later = step_buttons(
            "poll", self.previous_change, self.next_change, "back", "forward"
        )
        self.shown = QComboBox()
        self.shown.setToolTip("Which words to list")
        self.shown.addItems([shown.value for shown in WordChoice])
        self.shown.setCurrentText((WordChoice.CHANGED if polls > 1 else WordChoice.ALL).value)
        self.rows: PollRows | None = None
        self.model = TableModel[int](TITLES, self, fixed_width=(ADDRESS, BEFORE, VALUE))
        self.table = FastTable(self.model)
        self.table.setAccessibleName("Words")
        self.table.set_column_widths(
            ["0x0000000000__", "IRQ_EVT1_DAT_INFO____", "0x00000000__", "0x00000000__"]
        )
        self._body = ContentOrPlaceholder(
            self.table, f"No word to list here. Choose “{WordChoice.ALL.value}” above."
        )
        self._body.show_content()
        bar = control_bar(self.headline, self.earlier, self.slider, self.later, self.shown)
        stack(self, problems_banner(self._snapshots.problems), bar, self._body)
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._select)
        context.actions.offer_context_menu(self.table)
        for signal in (self.slider.valueChanged, self.shown.currentIndexChanged, document.changed):
            signal.connect(self._reload)
        self._reload()

    @property
    def _snapshots(self) -> Snapshots:
        return self.document.capture

    def current_moments(self) -> tuple[Document, range]:
        """The poll on show, for comparing register states."""
        return self.document, range(self.slider.value(), self.slider.value() + 1)

    def next_change(self) -> None:
        self.slider.setValue(self.slider.value() + 1)

    def previous_change(self) -> None:
        self.slider.setValue(self.slider.value() - 1)

    def go_to(self) -> None:
        if text := self._context.dialogs.ask_text("Go To", "Register name or address:"):
            self._go_to_word(self._snapshots.find(text.strip()))

    def show_selection(self, selection: Selection) -> None:
        if selection.register is None or self._context.selection.source is self or not self.model.rowCount():
            return
        assert self.rows is not None
        register = self.rows.word(max(self.table.currentIndex().row(), 0))[0].register
        if register is None or register.key != selection.register:
            address = self._snapshots.address_of(selection.register)
            if address is not None and (word := self._snapshots.space.word_at(address)) is not None:
                self._go_to_word(word)

    def _go_to_word(self, word: int | None) -> None:
        if word is None:
            raise WorkbenchError(f"{self.document.name} does not monitor that register")
        self._word = word
        if self.rows is None or word not in self.rows.words:
            self.shown.setCurrentText(WordChoice.ALL.value)
        self._reload()

    def _reload(self) -> None:
        snapshots, poll, shown = self._snapshots, self.slider.value(), WordChoice(self.shown.currentText())
        self.earlier.setEnabled(poll > 0)
        self.later.setEnabled(poll < self.slider.maximum())
        self._context.jobs.submit(
            lambda progress: PollRows.of(snapshots, poll, shown),
            label=f"Reading poll {poll}",
            on_done=self._show_rows,
            replaces=self,
            owner=self,
        )

    def _show_rows(self, rows: PollRows) -> None:
        poll, word = rows.snapshots.polls[rows.poll], self._word
        parts = [
            f"Poll {rows.poll}",
            *([f"{counted(len(rows.changed), 'word')} changed"] if rows.poll else []),
        ]
        parts.append(f"line {poll.line:,}")
        parts += [*map(str, poll.ranges), *(f"lost: {lost}" for lost in poll.lost)]
        self.headline.set_text("  ·  ".join(parts))
        self.rows = rows
        self.model.show_rows(range(len(rows.words)), rows.cells, keep_cursor=True)
        self._body.show_content(len(rows.words) > 0)
        if len(rows.words):
            self.table.go_to_row(min(int(rows.words.searchsorted(word)), len(rows.words) - 1))
            self._select(self.table.currentIndex().row())
        self._word = word

    def _select(self, row: int) -> None:
        assert self.rows is not None
        self._word = int(self.rows.words[row])
        word, value = self.rows.word(row)
        if self.isVisible():
            key = word.register.key if word.register else None
            self._context.selection.select(Selection(self.document, register=key, word=value), self)
