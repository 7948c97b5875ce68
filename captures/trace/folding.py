"""Polling loops: the same few accesses, with the same values, over and over."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import WRITE, Flags, Indexes, batches
from captures.trace.events import Trace
from decoders.progress import Progress, no_progress

LONGEST_ROUND = 16
"""Accesses in one round. A round of the ABI 1 driver's wait has eight."""


@dataclass(frozen=True, eq=False)
class Loops:
    """In order, and never overlapping. Only whole rounds count, and every round has a read."""

    start: Indexes
    period: Indexes
    rounds: Indexes

    def __len__(self) -> int:
        return len(self.start)

    @property
    def end(self) -> Indexes:
        return self.start + self.period * self.rounds

    def describe(self, loop: int) -> str:
        rounds, period = self.rounds[loop], self.period[loop]
        return f"×{rounds:,}" if period == 1 else f"×{rounds:,}, a loop of {period} accesses"

    def containing(self, event: int) -> int | None:
        at = int(self.start.searchsorted(event, "right")) - 1
        return at if at >= 0 and event < self.start[at] + self.period[at] * self.rounds[at] else None


NO_LOOPS = Loops(*[np.empty(0, np.int64)] * 3)


def find_loops(trace: Trace, progress: Progress = no_progress) -> Loops:
    """A line that is no event ends a loop, so folding hides nothing but repeats."""
    if not trace.reads:
        return NO_LOOPS
    kinds = 2 * trace.places.of_site.astype(np.int64) + (trace.columns.sites["flags"] & WRITE)
    kind, value = trace.by_site(kinds.astype(np.min_scalar_type(kinds.max()))), trace.value
    breaks = np.unique(trace.columns.notes["event"]).astype(np.int64)
    breaks = breaks[(breaks > 0) & (breaks < len(trace))]
    free = np.ones(len(trace), np.bool_)
    found = []
    for period in range(LONGEST_ROUND, 0, -1):  # long rounds first: they may hold short loops
        progress(LONGEST_ROUND - period, LONGEST_ROUND)
        start, rounds = _repeats(kind, value, free, breaks, period)
        words = start[:, None] + np.arange(period)
        kept = ~trace.is_write[words].all(axis=1)
        for shorter in range(1, period // 2 + 1):
            if period % shorter == 0:
                left, right = words[:, shorter:], words[:, :-shorter]
                kept &= ((kind[left] != kind[right]) | (value[left] != value[right])).any(axis=1)
        start, rounds = _apart(start[kept], rounds[kept], period)
        if len(start):
            free &= ~covered(start, start + period * rounds, len(trace))
            found.append((start, np.full(len(start), period), rounds))
    if not found:
        return NO_LOOPS
    start, periods, rounds = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(start)
    return Loops(start[order], periods[order], rounds[order])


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
