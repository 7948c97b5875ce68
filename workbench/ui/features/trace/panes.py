"""Panes that follow the selected trace: its submits, and every register's value at the selected event."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent

from captures.trace import Trace
from captures.trace.columns import Indexes
from captures.trace.export import field_texts
from captures.trace.outcomes import TROUBLE
from captures.trace.summary import slot_table
from workbench.ui.features.trace.event_table import access_texts
from workbench.ui.features.trace.view import TraceView
from workbench.ui.shell.context import Context
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone

_GROWTH_DELAY_MS = 270  # a growing log is shown here less often than in its tab, and in frames of its own


class _TracePane(ContentOrPlaceholder):
    """A table that is brought up to date only while it can be seen."""

    def __init__(self, context: Context, name: str, columns: Sequence[tuple[str, str]]) -> None:
        self.table = FastTable()
        super().__init__(self.table, "")
        self._context = context
        self._model = TableModel[int]([title for title, _ in columns], self)
        self.table.setModel(self._model)
        self.table.setAccessibleName(name)
        self.table.set_column_widths([max(column, key=len) for column in columns])
        self._view: TraceView | None = None
        self._soon = QTimer(self, singleShot=True, interval=_GROWTH_DELAY_MS)
        self._soon.timeout.connect(self._follow)
        context.selection.changed.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def refresh(self, view: TraceView | None) -> None:
        raise NotImplementedError

    def _take_rows(self) -> None:
        shown = self._view.browsing.shown if self._view else None
        if shown is None or not shown.has_only_grown:
            self._follow()
        elif not self._soon.isActive():
            self._soon.start()

    def _follow(self) -> None:
        document = self._context.document
        view = self._context.tabs.with_key(document) if document else None
        if view is not self._view:
            self._view = view if isinstance(view, TraceView) else None
            self._model.clear()
            if self._view:
                self._view.browsing.changed.connect(self._take_rows, Qt.ConnectionType.UniqueConnection)
        if self.isVisible():
            self.refresh(self._view)


class SubmitsPane(_TracePane):
    def __init__(self, context: Context) -> None:
        columns = (
            ("#", "00000"),
            ("Where", "event 0000000"),
            ("Outcome", "possible hang"),
            ("Queue", ""),
            ("Tasks", ""),
            ("First task", "0x274 bytes"),
            ("Took", "000.000 ms"),
            ("Slot table", "0=0x4000 1=0x4280 4=0xc000 5=0x10000 6=0x14000"),
            ("Why", "the task manager never went idle"),
        )
        super().__init__(context, "Submits", columns)
        self._following = False
        self._trace: Trace | None = None
        self.table.row_changed.connect(self._go)
        self.table.clicked.connect(lambda index: self._go(index.row()))

    def refresh(self, view: TraceView | None) -> None:
        study = view.browsing.study if view else None
        if study is None:
            self.show_placeholder(
                "Finding the submits…" if view else "Open a register trace to list its submits."
            )
            return
        trace, events = study.trace, self._context.selection.current.events
        earlier, self._trace, self._following = self._trace, trace, True
        bar, rows = self.table.verticalScrollBar(), range(len(trace.submits))
        has_grown = earlier is not None and earlier is not trace and trace.continues(earlier)
        if has_grown:
            self._model.change_end(rows, partial(_submit_cells, trace))
        else:
            self._model.show_rows(rows, partial(_submit_cells, trace), keep_cursor=True)
        self.placeholder.set_text(
            "This trace has no submit: nothing writes REQ_PUSH, and no line reports one."
        )
        self.show_content(len(rows) > 0)
        if earlier is not trace and not has_grown:
            self.table.share_width(f"{len(rows)}00")
        if has_grown and view and view.table.sticks_to_end:
            self.table.updateGeometries()
            bar.setValue(bar.maximum())
        elif events and not has_grown and not trace.in_program and trace.pushes:
            self.table.go_to_row(trace.pushes.around(events[0]))
        self._following = False

    def _go(self, row: int) -> None:
        if self._view and not self._following:
            self._view.moves.to_submit(row)


def _submit_cells(trace: Trace, row: int) -> Cells:
    submit = trace.submits[row]
    texts = [
        str(row),
        f"line {submit.line}" if submit.event is None else f"event {submit.event}",
        submit.outcome,
        *("—" if number is None else str(number) for number in (submit.queue, submit.td_count)),
        "—" if submit.td_size is None else f"{submit.td_size:#x} bytes",
        "—" if submit.seconds is None else f"{1000 * submit.seconds:,.3f} ms",
        slot_table(submit) or "—",
        submit.reason,
    ]
    outcome = Tone.ERROR if submit.outcome in TROUBLE else Tone.OK if submit.outcome == "ok" else Tone.MUTED
    return Cells(texts, {0: Tone.MUTED, 2: outcome})


class RegistersPane(_TracePane):
    def __init__(self, context: Context) -> None:
        columns = (
            ("Address", "0x26bc24008000"),
            ("Register", "TileDMASrc.PlaneStride"),
            ("Value", "0x00000000"),
            ("Last access", "W.4 at 00000000 ◂"),
            ("Fields", ""),
        )
        super().__init__(context, "Registers", columns)
        self._events: Indexes | None = None
        self._asked: tuple[Trace, int] | None = None
        self.table.activated.connect(self._go)

    def refresh(self, view: TraceView | None) -> None:
        events = self._context.selection.current.events
        if view is None or not events or events[-1] >= len(view.trace):
            self.show_placeholder("Select an event of a trace to see every register's value at that point.")
            return
        trace, event = view.trace, events[-1]
        if self._asked and self._asked[1] == event and trace.continues(self._asked[0]) and self._model.rows:
            self.show_content()  # what has come since does not change the past
            return
        self._asked = trace, event

        def show(last: Indexes) -> None:
            if view is self._view:
                self._events = seen = last[last >= 0]
                scrolled = self.table.verticalScrollBar().value()
                self._model.show_rows(
                    range(len(seen)),
                    lambda row: _register_cells(trace, int(seen[row]), event),
                    keep_cursor=True,
                )
                self.table.updateGeometries()
                self.table.verticalScrollBar().setValue(scrolled)
                self.show_content()

        self._context.jobs.submit(
            lambda progress: trace.state_at(event, progress),
            label="Finding the registers' values",
            on_done=show,
            replaces=self,
            owner=self,
        )

    def _go(self) -> None:
        if self._view and self._events is not None:
            self._view.moves.jump(int(self._events[self.table.currentIndex().row()]))


def _register_cells(trace: Trace, index: int, selected: int) -> Cells:
    event = trace[index]
    op, address, name = access_texts(event)
    fields = "  ".join(text for text, _ in field_texts(event, event.value))
    last, tone = (
        (f"{op} at {index} ◂", Tone.ACCENT) if index == selected else (f"{op} at {index}", Tone.MUTED)
    )
    return Cells([address, name, f"{event.value:#x}", last, fields], {0: Tone.MUTED, 3: tone})
