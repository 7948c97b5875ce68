"""Getting about a trace: to an event, an address, the next change or the next submit."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from captures.trace import Event, Trace
from captures.trace.filters import select
from decoders.fields.field import WORD_MASK, Field
from decoders.fields.values import parse_integer
from decoders.progress import Progress
from workbench.ui.features.trace.browsing import Browsing
from workbench.ui.features.trace.event_table import EventTable
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection

_PROMPT = "An event's number, an address, a register, or a filter such as line >= 500:"


def selection_of(
    document: Document, event: Event | None, field: Field | None = None, events: range | None = None
) -> Selection:
    """`event` is the first of `events`. `field` is kept if the event has it."""
    if event is None:
        return Selection(document, events=events or None)
    return Selection(
        document,
        register=event.key,
        field=field if field in event.fields else None,
        events=events or range(event.index, event.index + 1),
        word=event.value,
    )


class Moves:
    def __init__(self, context: Context, document: Document, table: EventTable, browsing: Browsing) -> None:
        self._context, self._document, self._table, self._browsing = context, document, table, browsing

    def land_on(self, events: range) -> None:
        """Select the rows of some events. One that has no row counts as the nearest before it."""
        rows, event = self._table.rows, events[0]
        if rows is not None and (row := rows.row_at(event)) is not None:
            self._table.move_to(row, rows.row_at(events[-1]))
            if event < len(rows.trace) and not rows.is_match(event) and event not in rows.span(row):
                self._context.show_status(f"The filter hides event {event}")

    def jump(self, event: int) -> None:
        """Go to an event, so that Back returns."""
        if self._table.rows is not None:
            field = self._context.selection.current.field
            self._context.reveal(selection_of(self._document, self._table.rows.trace[event], field))

    def go_to(self) -> None:
        text = (self._context.dialogs.ask_text("Go To", _PROMPT) or "").strip()
        if not text or self._table.rows is None or not len(self._table.rows.trace):
            return
        number = parse_integer(text.replace(",", "")[:40])
        if number is not None and not text.lower().startswith("0x"):
            self.jump(min(max(number, 0), len(self._table.rows.trace) - 1))
            return

        def find(trace: Trace, here: int, progress: Progress) -> int | None:
            """The next match after the cursor; a bound such as `line >= 5` means its first."""
            mask = select(trace, text if number is None else f"reg == {text}", progress)
            start = here + 1 if ">" not in text and mask[here + 1 :].any() else 0
            return start + int(mask[start:].argmax()) if mask.any() else None

        self._search(find, f"No event matches {text}")

    def to_access(self, step: int) -> None:
        self._search(
            lambda trace, here, _: trace.neighbour(here, step), "There is no further access to this register"
        )

    def to_change(self, step: int) -> None:
        field = self._context.selection.current.field
        what = field.name if field else "This register"
        self._search(
            lambda trace, here, _: trace.neighbour(here, step, field.mask if field else WORD_MASK),
            f"{what} changes no further",
        )

    def to_submit(self, index: int) -> None:
        rows = self._table.rows
        if rows is None:
            return
        submit = rows.trace.submits[index]
        if submit.event is not None:
            self.jump(submit.event)
        elif submit.line and (row := rows.row_of_line(submit.line)) is not None:
            self._table.go_to_row(row)
        else:
            self._context.show_status(f"The filter hides line {submit.line}")

    def step_submit(self, step: int) -> None:
        if study := self._browsing.study:
            self._step_among(range(len(study.trace.submits)), step, wrap=False)

    def to_trouble(self) -> None:
        if study := self._browsing.study:
            self._step_among(study.troubled.tolist(), 1, wrap=True)

    def _step_among(self, indexes: Sequence[int], step: int, wrap: bool) -> None:
        study, cells = self._browsing.study, self._table.current()
        assert study is not None
        submits = study.trace.submits
        line = cells.line if cells else 0
        search = bisect_right if step > 0 else bisect_left
        at = search(indexes, line, key=lambda index: submits[index].line or 0) - (step < 0)
        if indexes and (wrap or 0 <= at < len(indexes)):
            self.to_submit(indexes[at % len(indexes)])
        else:
            self._context.show_status("There is no further submit")

    def _search(self, find: Callable[[Trace, int, Progress], int | None], failure: str) -> None:
        rows, cells = self._table.rows, self._table.current()
        if rows is None or not len(rows.trace):
            return
        place = self._context.selection.current
        span = place.events if place.document is self._document and place.events else None
        span = span or (rows.span(self._table.currentIndex().row()) if cells else range(0))
        here = min(span.start, len(rows.trace) - 1)
        self._context.jobs.submit(
            lambda progress: find(rows.trace, here, progress),
            label="Searching",
            on_done=lambda event: self._context.show_status(failure) if event is None else self.jump(event),
            replaces=(self, "search"),
            owner=self._table,
        )
