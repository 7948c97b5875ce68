"""The rows of a listing: the matching events with their loops folded, and other lines in their places."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from captures.trace.columns import Flags, Indexes, NoteKind, batches
from captures.trace.events import Trace
from captures.trace.folding import LONGEST_ROUND, NO_LOOPS, Loops, covered
from captures.trace.messages import meaning_of_line


class Note(NamedTuple):
    """A line that is no event."""

    line: int  # counted from 1
    event: int  # the one that follows it
    kind: NoteKind
    text: str

    @property
    def meaning(self) -> str:
        if self.kind is NoteKind.UNANSWERED:
            return "this read never returned"
        return "" if self.kind in (NoteKind.TEXT, NoteKind.HEADING) else meaning_of_line(self.text)


def note_at(trace: Trace, index: int) -> Note:
    line, event, kind = trace.columns.notes[index].item()
    return Note(line + 1, event, NoteKind(kind), trace.lines.line(line))


class TraceRow(NamedTuple):
    """One of `event` and `note` is set."""

    event: int | None = None
    note: int | None = None
    loop: int | None = None  # the loop that this row heads, folded or opened


class Rows:
    """`events` and `notes` are masks of what to show; None shows all. Loops in `opened` are not folded."""

    def __init__(
        self,
        trace: Trace,
        events: Flags | None = None,
        notes: Flags | None = None,
        loops: Loops = NO_LOOPS,
        opened: Collection[int] = (),
    ) -> None:
        self.trace, self.mask, self.loops, self.opened = trace, events, loops, frozenset(opened)
        self.matched = len(trace) if events is None else int(np.count_nonzero(events))
        self._heads = loops.start if events is None else _first_matches(events, loops)
        shown = events
        if len(loops):
            folded = self._heads >= 0
            folded[list(self.opened)] = False
            shown = ~covered(self._heads[folded] + 1, loops.end[folded], len(trace))
            if events is not None:
                shown &= events
        self._events = None if shown is None else indexes_of(shown)
        self._event_count = len(trace) if self._events is None else len(self._events)
        self.notes = indexes_of(np.ones(len(trace.columns.notes), np.bool_) if notes is None else notes)
        self._notes_before = trace.columns.notes["event"][self.notes]
        ranks = self._notes_before if self._events is None else self._events.searchsorted(self._notes_before)
        self._note_rows = ranks + np.arange(len(self.notes))

    def __len__(self) -> int:
        return self._event_count + len(self.notes)

    def __getitem__(self, row: int) -> TraceRow:
        row = range(len(self))[row]
        return self.between(row, row + 1)[0]

    def between(self, start: int, stop: int) -> list[TraceRow]:
        first, last = self._note_rows.searchsorted([start, stop]).tolist()
        ranks = slice(start - first, stop - last)
        events = range(len(self.trace))[ranks] if self._events is None else self._events[ranks].tolist()
        loops = range(0)
        if events:
            loops = range(
                *self.loops.start.searchsorted([events[0] - LONGEST_ROUND, events[-1] + 1]).tolist()
            )
        heads = {int(self._heads[loop]): loop for loop in loops}
        rows = [TraceRow(event, None, heads.get(event)) for event in events]
        for row, note in zip(
            self._note_rows[first:last].tolist(), self.notes[first:last].tolist(), strict=True
        ):
            rows.insert(row - start, TraceRow(note=note))
        return rows

    def matching_events(self) -> Indexes:
        """With those that folding hides."""
        return np.arange(len(self.trace), dtype=np.uint32) if self.mask is None else indexes_of(self.mask)

    def row_at(self, event: int) -> int | None:
        """The row of an event; if it has none, that of the last event before it, or else the first row."""
        rank = (
            event if self._events is None else int(self._events.searchsorted(np.uint32(event), "right")) - 1
        )
        if rank < 0 or not self._event_count:
            return 0 if len(self) else None
        rank = min(rank, self._event_count - 1)
        shown = rank if self._events is None else self._events[rank]
        return rank + int(self._notes_before.searchsorted(np.uint32(shown), "right"))

    def row_of_line(self, line: int) -> int | None:
        """The row of a line that is no event, counted from 1. None if it is not shown."""
        lines = self.trace.columns.notes["line"]
        at = bisect_left(self.notes, line - 1, key=lambda note: lines[note])  # type: ignore[call-overload]
        return (
            int(self._note_rows[at]) if at < len(self.notes) and lines[self.notes[at]] == line - 1 else None
        )

    def span(self, row: int) -> range:
        """The events that a row stands for: none, one, or the rest of a folded loop."""
        event, note, loop = self[row]
        if event is None:
            following = int(self.trace.columns.notes["event"][note])
            return range(following, following)
        if loop is None or loop in self.opened:
            return range(event, event + 1)
        return range(event, int(self.loops.start[loop] + self.loops.period[loop] * self.loops.rounds[loop]))


def indexes_of(mask: Flags) -> Indexes:
    """`np.flatnonzero` in half the memory."""
    found, filled = np.empty(np.count_nonzero(mask), np.uint32), 0
    for part in batches(len(mask)):
        indexes = np.flatnonzero(mask[part])
        found[filled : filled + len(indexes)] = indexes + part.start
        filled += len(indexes)
    return found


def _first_matches(events: Flags, loops: Loops) -> Indexes:
    """Each loop's first matching event; -1 unless all rounds match alike, as the row shows their count."""
    if not len(loops):
        return loops.start
    matches = indexes_of(events)
    edges = (loops.start, loops.start + loops.period, loops.end)
    first, second, last = (matches.searchsorted(edge.astype(np.uint32)) for edge in edges)
    alike = (second > first) & (last - first == (second - first) * loops.rounds)
    return np.where(alike, np.append(matches, np.uint32(0))[first].astype(np.int64), -1)
