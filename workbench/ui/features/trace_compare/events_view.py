"""The tab in which two traces lie side by side."""

from __future__ import annotations

import numpy as np
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from captures.diff.traces.changes import Noise
from captures.diff.traces.rows import RowKind, TraceDiff
from captures.trace import Trace
from decoders.errors import WorkbenchError
from decoders.fields.values import parse_integer
from workbench.ui.features.trace_compare.event_rows import (
    DIFFERENCE,
    LEFT_VALUE,
    RIGHT_VALUE,
    EventRows,
    side_of,
)
from workbench.ui.features.trace_compare.frame import ComparisonFrame
from workbench.ui.features.trace_compare.overview import Overview
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.step_buttons import step_buttons
from workbench.ui.widgets.text import fixed_font, plain_label, told_apart

_ROWS_AROUND_CHANGES = 3


class EventsComparison(ComparisonFrame):
    def __init__(self, context: Context, left: Document, right: Document) -> None:
        first, second = told_apart(left.name, [right.name]), told_apart(right.name, [left.name])
        titles = ("", "#", first, "Value", "#", second, "Value", "Difference")
        super().__init__(context, left, right, titles, (LEFT_VALUE, RIGHT_VALUE))
        self.rows: EventRows | None = None
        self.table.setAccessibleName("Aligned events")
        self.table.setAlternatingRowColors(False)
        self.position = plain_label(role="muted")
        self.earlier, self.later = step_buttons(
            "change", self.previous_change, self.next_change, "up", "down"
        )
        self.changes_only = QCheckBox("Changes only")
        self.changes_only.setToolTip("Hide the events that match, except a few around each change")
        self.overview = Overview()
        self.difference = ElidedLabel()
        self.lines = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        middle, content = QWidget(), QWidget()
        across = QHBoxLayout(middle)
        across.setContentsMargins(0, 0, 0, 0)
        across.setSpacing(0)
        across.addWidget(self.table)
        across.addWidget(self.overview)
        layout = stack(content, middle)
        content.setFocusProxy(self.table)
        for line in self.lines:
            line.setFont(fixed_font())
        for line in (self.difference, *self.lines):
            line.setIndent(8)
            layout.addSpacing(3)
            layout.addWidget(line)
        layout.addSpacing(3)
        top = control_bar(self.summary, self.position, self.earlier, self.later)
        options = control_bar(self.changes_only, *self.ignore_controls(list(Noise)))
        stack(self, top, options, self.banner, self.wrap_body(content))
        self.changes_only.toggled.connect(self._relist)
        self.overview.row_chosen.connect(self.table.go_to_row)
        self.table.selectionModel().currentChanged.connect(self._select)
        self.table.activated.connect(self.show_in_trace)
        self.table.verticalScrollBar().valueChanged.connect(self._show_seen)
        self.table.verticalScrollBar().rangeChanged.connect(self._show_seen)
        self.recompare()

    @property
    def _row(self) -> int | None:
        """The cursor's row of the diff."""
        row = self.table.currentIndex().row()
        return self.rows.diff_row(row) if self.rows and row >= 0 else None

    @property
    def diff(self) -> TraceDiff | None:
        return None if self.rows is None else self.rows.diff

    def show_result(self, diff: TraceDiff) -> None:
        old, row = self.diff, self._row
        if old is None:
            digits = "0" * len(str(max(len(side.trace) for side in diff.sides)))
            self.table.set_column_widths(["≠", *[digits, "W  IRQ_EVT1_DAT_INF", "0x00000000"] * 2])
        if old and row is not None and (event := old.event(0, row)):
            row = diff.row_of(0, event.index)
        else:
            row = int(diff.hunk_rows[0]) if len(diff.hunk_rows) else 0
        self._list(diff, row)

    def next_change(self) -> None:
        self._step(forward=True)

    def previous_change(self) -> None:
        self._step(forward=False)

    def go_to(self) -> None:
        side, diff = side_of(self.table.currentIndex().column()), self.diff
        prompt = f"Event of {self.documents[side].name}:"
        if diff and (text := self.context.dialogs.ask_text("Go To", prompt)):
            if (event := parse_integer(text.strip())) is None:
                raise WorkbenchError(f"{text!r} is not an event's number")
            self._go(diff.row_of(side, min(max(event, 0), len(diff.sides[side].trace))))

    def show_selection(self, selection: Selection) -> None:
        diff, own = self.diff, self.context.selection.source is self
        if diff is None or own or selection == self._selection(self._row):
            return
        if selection.events and selection.document in self.documents:
            self._go(diff.row_of(self.documents.index(selection.document), selection.events[0]))

    def show_in_trace(self) -> None:
        """Go to the cursor's event in its own capture."""
        if selection := self._selection(self._row):
            self.context.reveal(selection)

    def moments_here(self) -> tuple[int, int] | None:
        """The last event of each side at or above the cursor."""
        diff, row = self.diff, self._row
        if diff is None or row is None or not all(len(side.events) for side in diff.sides):
            return None
        left, right = (
            int(s.events[max(at[: row + 1].max(), 0)]) for s, at in zip(diff.sides, diff.at, strict=True)
        )
        return left, right

    def _relist(self) -> None:
        if self.diff:
            self._list(self.diff, self._row or 0)

    def _list(self, diff: TraceDiff, row: int) -> None:
        listed = diff.rows_near_changes(_ROWS_AROUND_CHANGES) if self.changes_only.isChecked() else None
        self.rows = rows = EventRows(diff, listed)
        self.model.show_rows(range(len(rows)), rows.cells, keep_cursor=True)
        kinds = RowKind.LEFT_ONLY, RowKind.CHANGED, RowKind.RIGHT_ONLY
        self.overview.set_rows(self.model.rowCount(), [rows.table_rows(diff.rows_of[kind]) for kind in kinds])
        for button in (self.earlier, self.later):
            button.setEnabled(diff.change_count > 0)
        if self.model.rowCount():
            self.body.show_content()
            self.layout().activate()  # type: ignore[union-attr]
            self._go(row)
            self._select()
            self._show_seen()
        else:
            self.position.clear()
            self.show_message("Nothing differs. Untick “Changes only” to see the events.")

    def _go(self, row: int) -> None:
        if self.rows:
            self.table.go_to_row(int(self.rows.table_rows(np.array([row]))[0]))
            self.table.scrollTo(self.table.currentIndex(), self.table.ScrollHint.PositionAtCenter)

    def _step(self, *, forward: bool) -> None:
        if self.diff is None or not len(hunks := self.diff.hunk_rows):
            return
        at = (
            hunks.searchsorted(self._row or 0, "right") if forward else hunks.searchsorted(self._row or 0) - 1
        )
        if not 0 <= at < len(hunks):
            self.context.show_status(f"Went round to the {'first' if forward else 'last'} change")
        self._go(int(hunks[at % len(hunks)]))

    def _selection(self, row: int | None) -> Selection | None:
        diff, side = self.diff, side_of(self.table.currentIndex().column())
        if diff is None or row is None:
            return None
        side = side if diff.event(side, row) else 1 - side
        event, document = diff.event(side, row), self.documents[side]
        assert event is not None
        key = event.register.key if event.register else None
        if isinstance(document.capture, Trace):
            return Selection(
                document, register=key, events=range(event.index, event.index + 1), word=event.value
            )
        return Selection(
            document,
            task=event.task if isinstance(document, ProgramDocument) else None,
            register=key,
            word=event.value,
        )

    def _select(self) -> None:
        diff, row = self.diff, self._row
        if diff is None or row is None:
            return
        for side, label in enumerate(self.lines):
            event = diff.event(side, row)
            line = (
                f"{event.line}: {diff.sides[side].trace.original_line(event.index).strip()}" if event else ""
            )
            label.set_text(f"{'<>'[side]} {line}")
        remark = self.model.cells(self.table.currentIndex().row()).texts[DIFFERENCE]
        self.difference.set_text(remark or "The same on both sides")
        hunk = int(diff.hunk_rows.searchsorted(row, "right"))
        self.position.setText(f"place {hunk:,} of {len(diff.hunk_rows):,}" if len(diff.hunk_rows) else "")
        if self.isVisible() and (selection := self._selection(row)):
            self.context.selection.select(selection, self)

    def _show_seen(self) -> None:
        bar = self.table.verticalScrollBar()
        self.overview.set_seen(range(bar.value(), min(bar.value() + bar.pageStep(), self.model.rowCount())))
