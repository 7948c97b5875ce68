"""What to print of a growing log: each row, finished submit and warning once, as soon as it is known."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from captures.trace.columns import NONE, Indexes, indexes_of
from captures.trace.events import Trace
from captures.trace.filters import FilterError
from captures.trace.folding import loops_among, no_loops
from captures.trace.matching import EventQuery, Matches, find_matches
from captures.trace.outcomes import RUNNING
from captures.trace.rows import Rows


class Arrival(NamedTuple):
    rows: Rows
    new_rows: range
    events: Indexes  # those of the new rows, with the ones that folding hides
    submits: range  # that have ended
    warnings: list[str]
    follows: int | None  # one past the last event listed before


class Arrivals:
    """Is given one log again and again, each time longer."""

    def __init__(self, query: EventQuery, fold: bool = False) -> None:
        self._query, self._fold = query, fold
        self._matches: Matches | None = None
        self._seen_events = self._last_line = self._submits = 0
        self._listed_until: int | None = None
        self._submits_are_pushes = False
        self._warned: set[str] = set()

    def take(self, trace: Trace) -> Arrival:
        warnings = list(trace.warnings)
        try:
            self._matches = find_matches(trace, self._query, earlier=self._matches)
        except FilterError as error:
            if not trace.growing or (len(trace) and (trace.columns.sites["name"] == NONE).all()):
                raise
            warnings.append(f"{error.reason}. Waiting, in case the log comes to name it")
            nothing = np.zeros(len(trace), np.bool_), np.zeros(len(trace.columns.notes), np.bool_)
            self._matches = Matches(trace, EventQuery(), *nothing, 0)
        follows = self._listed_until
        span = range(max(follows or 0, self._seen_events - self._query.before), len(trace))
        rows = Rows(trace, self._matches, [loops_among(trace, span) if self._fold else no_loops(span)])
        listed = np.ones(len(span), np.bool_) if self._matches is None else self._matches.with_context(span)
        events, lines = indexes_of(listed, span.start), trace.columns.notes["line"][rows.notes]
        printed = lines < self._last_line  # they head the rows
        if len(events):
            printed &= lines <= trace.columns.line[events[0]]
        self._seen_events = len(trace)
        self._last_line = max(self._last_line, int(lines[-1]) + 1) if len(lines) else self._last_line
        self._listed_until = int(events[-1]) + 1 if len(events) else follows
        new_rows = range(np.count_nonzero(printed), len(rows))
        return Arrival(rows, new_rows, events, self._ended(trace), self._new(warnings), follows)

    def _ended(self, trace: Trace) -> range:
        if trace.pushes and not self._submits_are_pushes:  # they take the place of those reported in words
            self._submits_are_pushes, self._submits = True, 0
        first, submits = self._submits, trace.submits
        last = len(submits) - 1 if trace.pushes else first  # only the last push can be running
        stop = next((at for at in range(last, len(submits)) if submits[at].outcome == RUNNING.outcome), None)
        self._submits = max(first, len(submits) if stop is None else stop)
        return range(first, self._submits)

    def _new(self, warnings: list[str]) -> list[str]:
        """A warning that only counts further is not new."""
        keys = {re.sub(r"[\d,]+ more ", "", warning): warning for warning in warnings}
        new = [warning for key, warning in keys.items() if key not in self._warned]
        self._warned.update(keys)
        return new
