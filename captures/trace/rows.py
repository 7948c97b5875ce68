"""The rows of a listing: the matching events with their loops folded, and other lines in their places."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from captures.trace.columns import Flags, Indexes, NoteKind, indexes_of
from captures.trace.events import Trace
from captures.trace.folding import LONGEST_ROUND, Loop, Loops, covered, no_loops
from captures.trace.matching import Matches
from captures.trace.messages import message_in

_MEANINGS = {
    NoteKind.TEXT: "",
    NoteKind.HEADING: "",
    NoteKind.UNANSWERED: "this read never returned",
    NoteKind.PARTLY_READ: "only part of this line could be read",
}


class MessageRow(NamedTuple):
    """A line that is no event."""

    line: int  # counted from 1
    event: int  # the one that follows it
    kind: NoteKind
    text: str

    @property
    def meaning(self) -> str:
        """A few words on a message, such as the ioctl's name; empty if the line says it all."""
        if self.kind in _MEANINGS:
            return _MEANINGS[self.kind]
        message = message_in(self.text)
        return message.meaning if message else ""


def note_at(trace: Trace, index: int) -> MessageRow:
    line, event, kind = trace.columns.notes[index].item()
    return MessageRow(line + 1, event, NoteKind(kind), trace.lines.line(line))


class TraceRow(NamedTuple):
    """One of `event` and `note` is set."""

    event: int | None = None
    note: int | None = None
    loop: Loop | None = None  # the one that this row heads, folded or opened


class Rows:
    """`matches` chooses what to show, and `loops` what to fold, but for those that start in `opened`.

    `earlier` is the same listing of the same log when it was shorter. What it has settled is used again.
    """

    def __init__(
        self,
        trace: Trace,
        matches: Matches | None = None,
        loops: Sequence[Loops] = (),
        opened: Collection[int] = (),
        earlier: Rows | None = None,
    ) -> None:
        self.trace, self.matches, self.opened = trace, matches, frozenset(opened)
        self.matched = len(trace) if matches is None else matches.count
        settled = [] if earlier is None else [each for each in earlier._stretches if each.is_settled]
        rest = loops[len(settled) :] if loops else [no_loops(range(len(trace)))]
        self._stretches: list[_Stretch] = [
            *settled,
            *(_Stretch(trace, matches, own, self.opened, own is rest[-1]) for own in rest),
        ]
        self._first_rows = [0, *accumulate(map(len, self._stretches))]

    def __len__(self) -> int:
        return self._first_rows[-1]

    def __getitem__(self, row: int) -> TraceRow:
        row = range(len(self))[row]
        return self.between(row, row + 1)[0]

    @property
    def notes(self) -> Indexes:
        """The other lines that are shown."""
        return np.concatenate([stretch.notes for stretch in self._stretches])

    def between(self, start: int, stop: int) -> list[TraceRow]:
        rows = []
        for at in range(bisect_right(self._first_rows, start) - 1, bisect_left(self._first_rows, stop)):
            first, stretch = self._first_rows[at], self._stretches[at]
            rows += stretch.between(max(start - first, 0), min(stop - first, len(stretch)))
        return rows

    def listed_events(self) -> Indexes:
        """The matches and their context, with those that folding hides."""
        every = range(len(self.trace))
        if self.matches is None:
            return np.arange(len(every), dtype=np.uint32)
        return indexes_of(self.matches.with_context(every))

    def is_match(self, event: int) -> bool:
        return self.matches is None or bool(self.matches.events[event])

    def row_at(self, event: int) -> int | None:
        """The row of an event; if it has none, that of the last event before it, or else the first row."""
        for at in range(self._stretch_of(event), -1, -1):
            if (row := self._stretches[at].row_at(event)) is not None:
                return self._first_rows[at] + row
        return 0 if len(self) else None

    def row_of_line(self, line: int) -> int | None:
        """The row of a line that is no event, counted from 1. None if it is not shown."""
        notes = self.trace.columns.notes
        note = bisect_left(notes["line"], line - 1)
        if note == len(notes) or notes["line"][note] != line - 1:
            return None
        at = self._stretch_of(int(notes["event"][note]))
        row = self._stretches[at].row_of_note(note)
        return None if row is None else self._first_rows[at] + row

    def loop_at(self, event: int) -> Loop | None:
        return self._stretches[self._stretch_of(event)].loops.containing(event)

    def span(self, row: int) -> range:
        return self.span_of(self[row])

    def span_of(self, row: TraceRow) -> range:
        """The events that a row stands for: none, one, or the rest of a folded loop."""
        event, note, loop = row
        if event is None:
            following = int(self.trace.columns.notes["event"][note])
            return range(following, following)
        return range(event, event + 1 if loop is None or loop.start in self.opened else loop.end)

    def _stretch_of(self, event: int) -> int:
        return max(bisect_right(self._stretches, event, key=lambda each: each.loops.events.start) - 1, 0)


class _Stretch:
    """The rows of the events that one `Loops` covers, and of the lines before each of them."""

    def __init__(
        self, trace: Trace, matches: Matches | None, loops: Loops, opened: Collection[int], is_last: bool
    ) -> None:
        self.loops, span = loops, loops.events
        reach = 0 if matches is None else matches.query.before
        self.is_settled = not is_last and span.stop + reach <= len(trace)
        shown = listed = None if matches is None else matches.with_context(span)
        self._heads = loops.start if matches is None else _heads(matches, loops)
        if len(loops):
            folded = (self._heads >= 0) & ~np.isin(loops.start, list(opened))
            shown = ~covered(self._heads[folded] + 1 - span.start, loops.end[folded] - span.start, len(span))
            if listed is not None:
                shown &= listed
        self._events = None if shown is None else indexes_of(shown, span.start)
        self._event_count = len(span if self._events is None else self._events)
        following = trace.columns.notes["event"]
        first = bisect_left(following, span.start)
        stop = len(following) if is_last else bisect_left(following, span.stop)
        chosen = np.ones(stop - first, np.bool_) if matches is None else matches.notes_among(first, stop)
        self.notes = indexes_of(chosen, first)
        self._notes_before = before = following[self.notes]
        ranks = before - span.start if self._events is None else self._events.searchsorted(before)
        self._note_rows = ranks + np.arange(len(self.notes))

    def __len__(self) -> int:
        return self._event_count + len(self.notes)

    def between(self, start: int, stop: int) -> list[TraceRow]:
        first, last = self._note_rows.searchsorted([start, stop]).tolist()
        ranks = slice(start - first, stop - last)
        events = self.loops.events[ranks] if self._events is None else self._events[ranks].tolist()
        near = self.loops.start.searchsorted([events[0] - LONGEST_ROUND, events[-1] + 1]) if events else (0,)
        heads = {int(self._heads[at]): self.loops[at] for at in range(*near)}
        rows = [TraceRow(event, None, heads.get(event)) for event in events]
        places = zip(self._note_rows[first:last].tolist(), self.notes[first:last].tolist(), strict=True)
        for row, note in places:
            rows.insert(row - start, TraceRow(note=note))
        return rows

    def row_at(self, event: int) -> int | None:
        events = self.loops.events if self._events is None else self._events
        if (rank := bisect_right(events, event) - 1) < 0:
            return None
        return rank + int(self._notes_before.searchsorted(np.uint32(events[rank]), "right"))

    def row_of_note(self, note: int) -> int | None:
        at = bisect_left(self.notes, note)
        return int(self._note_rows[at]) if at < len(self.notes) and self.notes[at] == note else None


def _heads(matches: Matches, loops: Loops) -> Indexes:
    """Each loop's first listed event; -1 unless its rounds are listed alike, as its row shows their count."""
    if not len(loops):
        return loops.start
    span = loops.events
    heads, alike = _first_in_each(matches.with_context(span), loops)
    if matches.query.has_context:  # a row of context must not stand for matches
        first_matches, match_alike = _first_in_each(matches.events[span.start : span.stop], loops)
        alike &= (first_matches >= loops.end) | match_alike & (first_matches == heads)
    return np.where(alike, heads, -1)


def _first_in_each(chosen: Flags, loops: Loops) -> tuple[Indexes, Flags]:
    """The first chosen event from each loop's start, and whether each of its rounds has equally many."""
    events = indexes_of(chosen, loops.events.start)
    edges = (loops.start, loops.start + loops.period, loops.end)
    first, second, last = (events.searchsorted(edge.astype(np.uint32)) for edge in edges)
    alike = (second > first) & (last - first == (second - first) * loops.rounds)
    return np.append(events, np.uint32(loops.events.stop))[first].astype(np.int64), alike
