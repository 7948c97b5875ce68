"""Compares two register traces: aligns their events, and decodes what differs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import Indices, align, ranges
from captures.diff.trace_changes import (
    BEHAVIOUR,
    IDLE,
    RANKED,
    UNKNOWN,
    USUALLY_IGNORED,
    Detail,
    Noise,
    TraceChange,
    register_label,
    word_details,
)
from captures.diff.trace_tokens import ACCESS_SHIFT, Side, are_writes, is_waiting_round, tokenize
from captures.dumps import ByteDump, Snapshots
from captures.reader import Capture
from captures.trace import Event, Trace
from captures.trace.columns import NONE, Flags
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress

ABSENT = -1
LONG_STRETCH = 256
"""More unmatched events than this in a row are one change."""

_TIME_DIGITS = 9
_ADDRESS, _CPU, _TIME = 1, 2, 4  # what differs in a pair of events, besides its value


class RowKind(IntEnum):
    SAME = 0
    POLL = 1  # on one side only, and ignored
    CHANGED = 2
    LEFT_ONLY = 3
    RIGHT_ONLY = 4


def compares_as_traces(left: Capture, right: Capture) -> bool:
    """Whether either capture has registers but no tasks."""
    return any(isinstance(capture, Trace | Snapshots | ByteDump) for capture in (left, right))


@dataclass(frozen=True, eq=False)
class TraceDiff:
    """Two traces side by side. The arrays have one entry a row."""

    sides: tuple[Side, Side]
    ignored: frozenset[Noise]
    at: tuple[Indices, Indices]  # the row's index in each side's `events`, or ABSENT
    kinds: NDArray[np.uint8]
    other_differences: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.kinds)

    def event(self, side: int, row: int) -> Event | None:
        """`side` is 0 for the left and 1 for the right."""
        at = self.at[side][row]
        return None if at == ABSENT else self.sides[side].trace[int(self.sides[side].events[at])]

    def polls_before(self, side: int, row: int) -> int:
        """How many events of repeated polls are left out just above a row."""
        at, events = self.at[side][row], self.sides[side].events
        return (
            0
            if at == ABSENT
            else int(events[at] - (events[at - 1] + 1 if at else self.sides[side].span.start))
        )

    def row_of(self, side: int, event: int) -> int:
        """The row of an event, or of the next one that has a row."""
        events = self.sides[side].events
        return int(np.argmax(self.at[side] == min(events.searchsorted(event), len(events) - 1)))

    @cached_property
    def change_rows(self) -> Indices:
        """The first row of each change, in order."""
        starts, ends = self._long_stretches
        listed = self.kinds >= RowKind.CHANGED
        listed[ranges(starts + 1, ends - starts - 1)] = False
        return np.flatnonzero(listed)

    @property
    def change_count(self) -> int:
        return len(self.change_rows)

    @cached_property
    def hunk_rows(self) -> Indices:
        """The first row of each run of rows that differ."""
        return _runs(self.kinds >= RowKind.CHANGED)[0]

    @cached_property
    def rows_of(self) -> dict[RowKind, Indices]:
        """The rows of each kind that differs."""
        return {kind: np.flatnonzero(self.kinds == kind) for kind in RowKind if kind >= RowKind.CHANGED}

    def rows_near_changes(self, reach: int) -> Indices:
        near = self.kinds >= RowKind.CHANGED
        for _ in range(reach):
            near[1:] |= near[:-1].copy()
            near[:-1] |= near[1:].copy()
        return np.flatnonzero(near)

    @cached_property
    def _long_stretches(self) -> tuple[Indices, Indices]:
        starts, ends = _runs(self.kinds > RowKind.CHANGED)
        return starts[ends - starts > LONG_STRETCH], ends[ends - starts > LONG_STRETCH]

    @cached_property
    def ranks(self) -> NDArray[np.uint8]:
        """For each of `change_rows`, its significance as an index in `RANKED`."""
        rows = self.change_rows
        ranks, kinds = np.empty(len(rows), np.uint8), self.kinds[rows]
        for side, at, kind in zip(self.sides, self.at, (RowKind.LEFT_ONLY, RowKind.RIGHT_ONLY), strict=True):
            alone = at[rows[kinds == kind]]
            token = side.tokens[alone]
            neighbours = (side.tokens.take(alone + step, mode="wrap") for step in (-1, 1))
            polled = ~are_writes(token) & np.any([token == other for other in neighbours], axis=0)
            named = side.masks.named[side.places(alone)] != 0
            ranks[kinds == kind] = np.select(
                [polled & (len(side.tokens) > 1), named], [IDLE, BEHAVIOUR], UNKNOWN
            )
        changed = rows[kinds == RowKind.CHANGED]
        (left, right), (i, j) = self.sides, (at[changed] for at in self.at)
        bits = (left.tokens[i] ^ right.tokens[j]).astype(np.uint32)
        by_value = np.minimum(
            left.masks.ranks(left.places(i), bits), right.masks.ranks(right.places(j), bits)
        )
        moved = self.other_differences[changed] & _ADDRESS != 0
        ranks[kinds == RowKind.CHANGED] = np.where(moved, np.minimum(by_value, UNKNOWN), by_value)
        ranks[rows.searchsorted(self._long_stretches[0])] = BEHAVIOUR
        return ranks

    def changes(self) -> Iterator[TraceChange]:
        """Most significant first, then in the order of the traces."""
        return (self.change(int(index)) for index in np.argsort(self.ranks, kind="stable"))

    def change(self, index: int) -> TraceChange:
        """The change at one of `change_rows`."""
        row, significance = int(self.change_rows[index]), RANKED[self.ranks[index]]
        starts, ends = self._long_stretches
        if (stretch := starts.searchsorted(row)) < len(starts) and starts[stretch] == row:
            parts = [at[row : ends[stretch]] for at in self.at]
            i, j = (side.events[part[part != ABSENT]] for side, part in zip(self.sides, parts, strict=True))
            firsts = (int(i[0]) if len(i) else None), (int(j[0]) if len(j) else None)
            return TraceChange(significance, "", None, *firsts, stretch=(len(i), len(j)))
        left, right = self.event(0, row), self.event(1, row)
        side, named = (0, left) if left and (left.name or not right) else (1, right)
        assert named is not None
        return TraceChange(
            significance,
            register_label(self.sides[side].trace.places, named.place),
            named.op,
            left_event=left.index if left else None,
            right_event=right.index if right else None,
            left_value=left.value if left else None,
            right_value=right.value if right else None,
            details=tuple(self.details(row)),
        )

    def details(self, row: int) -> list[Detail]:
        """What differs between the two events of a row."""
        if self.kinds[row] != RowKind.CHANGED:
            return []
        left, right = self.event(0, row), self.event(1, row)
        assert left is not None and right is not None
        bits = int(self.sides[0].tokens[self.at[0][row]] ^ self.sides[1].tokens[self.at[1][row]])
        details = word_details(left.register or right.register, left.value, right.value, bits)
        other = self.other_differences[row]
        if other & _ADDRESS:
            details.append(Detail("address", f"{left.address:#x}", f"{right.address:#x}"))
        if other & _CPU:
            details.append(Detail("CPU", left.cpu or 0, right.cpu or 0))
        if other & _TIME:
            waits = (
                _waits(side.trace, np.array([e.index]))
                for side, e in zip(self.sides, (left, right), strict=True)
            )
            details.append(Detail("seconds since the last event", *(float(wait[0]) for wait in waits)))
        return details

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(
            side.trace.name
            + (
                ""
                if len(side.span) == len(side.trace)
                else f", events {side.span.start} to {side.span.stop - 1}"
            )
            for side in self.sides
        )

    @cached_property
    def counts(self) -> dict[RowKind, int]:
        return dict(zip(RowKind, np.bincount(self.kinds, minlength=len(RowKind)).tolist(), strict=True))

    @cached_property
    def unrelated(self) -> bool:
        """So little of the shorter trace is in the other that it may be chance."""
        same, changed = self.counts[RowKind.SAME], self.counts[RowKind.CHANGED]
        shorter = min(len(side.events) for side in self.sides)
        return 10 * same < shorter and 2 * (same + changed) < shorter

    @cached_property
    def summary(self) -> str:
        left, right = (len(side.span) for side in self.sides)
        if self.unrelated:
            same = self.counts[RowKind.SAME]
            return f"The traces look unrelated: of {left:,} and {right:,} events, only {same:,} match."
        if not self.change_count:
            sizes = f"{left:,}" if left == right else f"{left:,} and {right:,}"
            return f"No differences in {sizes} events."
        first = next(self.changes())
        if self.change_count == 1:
            return f"One change, at event {first.place}: {first}."
        return f"{self.change_count:,} changes, led by event {first.place}: {first}."

    @cached_property
    def notes(self) -> list[str]:
        """What the reader should know before trusting the result."""
        notes = [f"{side.trace.name}: {text}" for side in self.sides for text in side.trace.warnings]
        left, paired = (
            self.sides[0],
            self.at[0][(self.kinds == RowKind.SAME) | (self.kinds == RowKind.CHANGED)],
        )
        if left.by_page_offset.any() and (loose := int(left.by_page_offset[left.places(paired)].sum())):
            notes.append(
                f"{loose:,} events have kernel addresses that cannot be resolved, "
                "and were matched by their offset in the page"
            )
        return notes


def diff_traces(
    left: Trace,
    right: Trace,
    ignore: Collection[Noise] = USUALLY_IGNORED,
    spans: tuple[range, range] | None = None,
    progress: Progress = no_progress,
) -> TraceDiff:
    """Compare two traces, or the `spans` of their events."""
    if not (len(left) or len(right)):
        raise WorkbenchError(f"neither {left.name} nor {right.name} has a register access to compare")
    ignored = frozenset(ignore)
    sides = tokenize((left, right), spans or (range(len(left)), range(len(right))), ignored)
    alignment = align(sides[0].tokens, sides[1].tokens, progress)
    partners = np.full(len(sides[0].tokens), ABSENT)
    i, j = alignment.pairs()
    partners[i] = j
    _pair_changed_values(sides, alignment.gaps, partners, progress)
    i = np.flatnonzero(partners != ABSENT)
    j = partners[i]
    other = _other_differences(sides, i, j, ignored)
    changed = (sides[0].tokens[i] != sides[1].tokens[j]) | (other != 0)
    at, paired_rows = _rows(i, j, len(sides[0].tokens), len(sides[1].tokens))
    kinds = np.where(at[0] == ABSENT, np.uint8(RowKind.RIGHT_ONLY), np.uint8(RowKind.LEFT_ONLY))
    kinds[paired_rows] = changed * np.uint8(RowKind.CHANGED)
    other_differences = np.zeros(len(kinds), np.uint8)
    other_differences[paired_rows] = other
    if Noise.POLLS in ignored:
        _mark_polls(sides, at, kinds, progress)
    diff = TraceDiff(sides, ignored, at, kinds, other_differences)
    _ = diff.summary, diff.notes, diff.hunk_rows, diff.rows_of  # now, so that showing the result is quick
    return diff


def _pair_changed_values(
    sides: tuple[Side, Side], gaps: Indices, partners: Indices, progress: Progress
) -> None:
    """Between the events that match, pair those that are the same access with another value."""
    left, right = sides[0].tokens, sides[1].tokens
    gaps = gaps[(gaps[:, 0] < gaps[:, 1]) & (gaps[:, 2] < gaps[:, 3])]
    lengths = gaps[:, 1] - gaps[:, 0]
    even = np.flatnonzero(lengths == gaps[:, 3] - gaps[:, 2])
    i, j = ranges(gaps[even, 0], lengths[even]), ranges(gaps[even, 2], lengths[even])
    gap_of, alike = np.repeat(even, lengths[even]), (left[i] ^ right[j]) >> ACCESS_SHIFT == 0
    in_step = np.zeros(len(gaps), np.bool_)
    in_step[even] = True
    in_step[gap_of[~alike]] = False
    partners[i[in_step[gap_of]]] = j[in_step[gap_of]]
    rest = gaps[~in_step & (lengths + gaps[:, 3] - gaps[:, 2] > 2)].tolist()
    for left_start, left_end, right_start, right_end in rest:

        def report(*_: int, done: int = left_start) -> None:
            progress(done, len(left))

        accesses = left[left_start:left_end] >> ACCESS_SHIFT, right[right_start:right_end] >> ACCESS_SHIFT
        i, j = align(*accesses, report).pairs()
        partners[left_start + i] = right_start + j


def _other_differences(
    sides: tuple[Side, Side], i: Indices, j: Indices, ignored: frozenset[Noise]
) -> NDArray:
    """For paired events, which of the address, the CPU and the time differ, where both logs give them."""
    found = np.zeros(len(i), np.uint8)
    if sides[0].by_page_offset.any():
        loose = np.flatnonzero(sides[0].by_page_offset[sides[0].places(i)])
        found[loose[_off_the_mapping(sides[0].places(i[loose]), sides[1].places(j[loose]))]] |= _ADDRESS
    traces = [(side.trace, side.events, at) for side, at in zip(sides, (i, j), strict=True)]
    if Noise.CPUS not in ignored:
        left, right = (trace.by_site(trace.columns.sites["cpu"])[events[at]] for trace, events, at in traces)
        found[(left != right) & (left != NONE) & (right != NONE)] |= _CPU
    if Noise.TIMES not in ignored:
        left, right = (_waits(trace, events[at]) for trace, events, at in traces)
        found[np.abs(left - right) > 0] |= _TIME
    return found


def _off_the_mapping(left: NDArray, right: NDArray) -> Flags:
    """One address always stands for the same one of the other trace: the one that it most often faces."""
    pairs, of_event, counts = np.unique(
        left.astype(np.int64) << 32 | right, return_inverse=True, return_counts=True
    )
    usual = np.zeros(len(pairs), np.bool_)
    left_taken, right_taken = set(), set()
    for index in np.argsort(-counts, kind="stable").tolist():
        left_place, right_place = divmod(int(pairs[index]), 1 << 32)
        if left_place not in left_taken and right_place not in right_taken:
            usual[index] = True
            left_taken.add(left_place)
            right_taken.add(right_place)
    return ~usual[of_event]


def _waits(trace: Trace, events: Indices) -> NDArray[np.float64]:
    """Seconds since the event before; NaN where the log does not say. Clocks start anywhere, so not times."""
    if (time := trace.columns.time) is None:
        return np.full(len(events), np.nan)
    return np.round(time[events] - time[np.maximum(events - 1, 0)], _TIME_DIGITS)


def _rows(i: Indices, j: Indices, left_size: int, right_size: int) -> tuple[tuple[Indices, Indices], Indices]:
    """Lay out the pairs (i, j) and the events between them, the left's first. Also gives the pairs' rows."""
    paired_rows = i + j - np.arange(len(i))
    left, right = np.full((2, left_size + right_size - len(i)), ABSENT)
    alone = np.ones(left_size, np.bool_)
    alone[i] = False
    left_only = np.flatnonzero(alone)
    pairs_above = i.searchsorted(left_only)
    left[paired_rows] = i
    left[left_only + np.append(0, j + 1)[pairs_above] - pairs_above] = left_only
    on_right = left == ABSENT
    on_right[paired_rows] = True
    right[on_right] = np.arange(right_size)
    return (left, right), paired_rows


def _mark_polls(
    sides: tuple[Side, Side], at: tuple[Indices, Indices], kinds: NDArray, progress: Progress
) -> None:
    for start, end in zip(*(edges.tolist() for edges in _runs(kinds > RowKind.CHANGED)), strict=True):
        progress(start, len(kinds))
        if kinds[start] == kinds[end - 1]:
            side = int(kinds[start] == RowKind.RIGHT_ONLY)
            first = int(at[side][start])
            if is_waiting_round(sides[side], first, first + end - start):
                kinds[start:end] = RowKind.POLL


def _runs(flags: Flags) -> tuple[Indices, Indices]:
    """Where each run of set flags starts and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]
