"""The events that a filter chooses, and those around them."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from captures.trace.columns import Flags, Indexes, extended, indexes_of
from captures.trace.events import Trace
from captures.trace.filters import Filter
from decoders.progress import Progress, no_progress


class EventQuery(NamedTuple):
    """A filter, and how many events to show before and after each match."""

    expression: str = ""
    before: int = 0
    after: int = 0

    @property
    def has_context(self) -> bool:
        return bool(self.before or self.after)


@dataclass(frozen=True, eq=False)
class Matches:
    trace: Trace
    query: EventQuery
    events: Flags
    notes: Flags  # the other lines that a search of the text finds
    count: int

    def with_context(self, span: range) -> Flags:
        """Which of these events match, or are near enough to one that does."""
        if not self.query.has_context:
            return self.events[span.start : span.stop]
        before, after = (min(reach, len(self.events)) for reach in (self.query.before, self.query.after))
        first = max(span.start - after, 0)
        near = indexes_of(self.events[first : span.stop + before], first).astype(np.int64)
        lines = self._found_lines(range(first, span.stop + before + 1))
        starts = np.append(near, lines) - before
        stops = np.append(near + 1, lines) + after
        edges = np.zeros(len(span) + 1, np.int32)
        np.add.at(edges, np.clip(starts - span.start, 0, len(span)), np.int32(1))
        np.add.at(edges, np.clip(stops - span.start, 0, len(span)), np.int32(-1))
        return np.cumsum(edges[:-1], out=edges[:-1]) > 0

    def notes_among(self, first: int, stop: int) -> Flags:
        """Which of these other lines to show: those found, and with context those between listed events."""
        found = self.notes[first:stop]
        if not self.query.has_context or first == stop or not len(self.events):
            return found
        following = self.trace.columns.notes["event"][first:stop].astype(np.int64)
        span = range(max(int(following[0]) - 1, 0), min(int(following[-1]) + 1, len(self.events)))
        listed = np.concatenate([[False], self.with_context(span), [False]])
        return found | listed[following - span.start] & listed[following - span.start + 1]

    def _found_lines(self, span: range) -> Indexes:
        """The event that follows each line that was found, of those in a span."""
        following = self.trace.columns.notes["event"]
        chosen = slice(bisect_left(following, span.start), bisect_left(following, span.stop))
        return following[chosen][self.notes[chosen]].astype(np.int64)


def find_matches(
    trace: Trace, query: EventQuery, progress: Progress = no_progress, earlier: Matches | None = None
) -> Matches | None:
    """None without a filter. Raises FilterError. What `earlier` has found is used again where it can be."""
    if not query.expression.strip():
        return None
    if earlier is None or earlier.query.expression != query.expression or not trace.continues(earlier.trace):
        earlier = Matches(trace, query, np.empty(0, np.bool_), np.empty(0, np.bool_), 0)
    chosen = Filter(trace, query.expression, len(earlier.events), len(earlier.notes))
    events = chosen.events(progress)
    count = earlier.count + int(np.count_nonzero(events))
    return Matches(
        trace, query, extended(earlier.events, events), extended(earlier.notes, chosen.notes()), count
    )
