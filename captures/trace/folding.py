"""Polling loops: the same few accesses, with the same values, over and over."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import WRITE, Flags, Indexes, batches, gather
from captures.trace.events import Trace
from decoders.progress import Progress, no_progress

LONGEST_ROUND = 16
"""Accesses in one round. A round of the ABI 1 driver's wait has eight."""

SETTLED_EVENTS = 1 << 15
"""The loops of a growing log are settled in stretches of about this many events."""

_UNDECIDED = 4 * LONGEST_ROUND  # the last events of a growing log, where a loop may be starting
_LONGEST_UNSETTLED = 1 << 20  # a loop that goes on for longer is cut there, to bound the work of an append


class Loop(NamedTuple):
    start: int
    period: int
    rounds: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.rounds

    def __str__(self) -> str:
        count = f"×{self.rounds:,}"
        return count if self.period == 1 else f"{count}, a loop of {self.period} accesses"


@dataclass(frozen=True, eq=False)
class Loops:
    """Those among some events, in order and apart. Only whole rounds count, and every round has a read."""

    events: range
    start: Indexes
    period: Indexes
    rounds: Indexes

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, at: int) -> Loop:
        return Loop(int(self.start[at]), int(self.period[at]), int(self.rounds[at]))

    @property
    def end(self) -> Indexes:
        return self.start + self.period * self.rounds

    def containing(self, event: int) -> Loop | None:
        at = int(self.start.searchsorted(event, "right")) - 1
        return self[at] if at >= 0 and event < self[at].end else None

    def within(self, events: range) -> Loops:
        """No loop may cross the ends of `events`."""
        own = slice(*self.start.searchsorted([events.start, events.stop]))
        return Loops(events, self.start[own], self.period[own], self.rounds[own])


def no_loops(events: range) -> Loops:
    return Loops(events, *[np.empty(0, np.int64)] * 3)


def find_loops(
    trace: Trace, progress: Progress = no_progress, earlier: Sequence[Loops] = ()
) -> tuple[Loops, ...]:
    """The loops of each stretch of a trace. Only a growing one has several, of which the last may yet change.

    `earlier` is the result for the same log when it was shorter.
    """
    first = earlier[-1].events.start if earlier else 0
    loops = loops_among(trace, range(first, len(trace)), progress)
    cut = len(trace) - _UNDECIDED
    if loop := loops.containing(cut):
        cut = loop.start if loop.end - loop.start < _LONGEST_UNSETTLED else loop.end
    if not trace.growing or cut - first < SETTLED_EVENTS:
        return (*earlier[:-1], loops)
    return (*earlier[:-1], loops.within(range(first, cut)), loops.within(range(cut, len(trace))))


def loops_among(trace: Trace, events: range, progress: Progress = no_progress) -> Loops:
    """`events` reaches to the trace's end. Another line ends a loop, so folding hides nothing but repeats."""
    if not trace.reads or not events:
        return no_loops(events)
    columns = trace.columns
    kinds = trace.places.of_site << np.uint32(1) | columns.sites["flags"] & WRITE
    kind = gather(kinds.astype(np.min_scalar_type(kinds.max()), copy=False), columns.site[events.start :])
    value, following = columns.value[events.start :], columns.notes["event"]
    breaks = np.unique(following[bisect_right(following, events.start) :]).astype(np.int64) - events.start
    breaks = breaks[breaks < len(events)]
    free = np.ones(len(events), np.bool_)
    found = []
    for period in range(LONGEST_ROUND, 0, -1):  # long rounds first: they may hold short loops
        progress(LONGEST_ROUND - period, LONGEST_ROUND)
        start, rounds = _repeats(kind, value, free, breaks, period)
        words = start[:, None] + np.arange(period)
        kept = ~(kind[words] & WRITE).all(axis=1)
        for shorter in range(1, period // 2 + 1):
            if period % shorter == 0:
                left, right = words[:, shorter:], words[:, :-shorter]
                kept &= ((kind[left] != kind[right]) | (value[left] != value[right])).any(axis=1)
        start, rounds = _apart(start[kept], rounds[kept], period)
        if len(start):
            free &= ~covered(start, start + period * rounds, len(events))
            found.append((start, np.full(len(start), period), rounds))
    if not found:
        return no_loops(events)
    start, periods, rounds = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(start)
    return Loops(events, start[order] + events.start, periods[order], rounds[order])


def covered(start: Indexes, end: Indexes, count: int) -> Flags:
    """Which of `count` events lie in some ranges, which are in order and do not overlap."""
    edges = np.concatenate([[0], np.column_stack([start, end]).ravel(), [count]])
    return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))


def _repeats(
    kind: Indexes, value: NDArray[np.uint32], free: Flags, breaks: Indexes, period: int
) -> tuple[Indexes, Indexes]:
    """The start and the rounds of each stretch in which every event equals the one `period` before it."""
    count = max(len(kind) - period, 0)
    padded = np.zeros(count + 2, np.bool_)
    same = padded[1:-1]
    for part in batches(count):
        later = slice(part.start + period, part.stop + period)
        same[part] = (kind[part] == kind[later]) & (value[part] == value[later]) & free[part] & free[later]
    for back in range(1, period + 1):
        same[breaks[(breaks >= back) & (breaks - back < count)] - back] = False
    start, end = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).T
    rounds = (end - start) // period + 1
    enough = rounds >= _fewest_rounds(period)
    return start[enough], rounds[enough]


def _apart(start: Indexes, rounds: Indexes, period: int) -> tuple[Indexes, Indexes]:
    """Two loops can share less than a round; the later one then gives up its first."""
    overlaps = np.append(False, (start + period * rounds)[:-1] > start[1:])[: len(start)]
    start, rounds = start + period * overlaps, rounds - overlaps
    enough = rounds >= _fewest_rounds(period)
    return start[enough], rounds[enough]


def _fewest_rounds(period: int) -> int:
    return 2 if period == 1 else 3
