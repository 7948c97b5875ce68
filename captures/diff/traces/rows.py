"""Two aligned traces as rows side by side, and the changes among them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import Indices, ranges
from captures.diff.traces.changes import (
    BEHAVIOUR,
    IDLE,
    RANKED,
    UNKNOWN,
    Detail,
    Noise,
    TraceChange,
    register_label,
    word_details,
)
from captures.diff.traces.tokens import TraceSide, are_writes
from captures.trace import Event, Trace
from captures.trace.columns import Flags

ABSENT = -1
LONG_STRETCH = 256
"""More unmatched events than this in a row are one change."""

_TIME_DIGITS = 9
ADDRESS_DIFFERS, CPU_DIFFERS, TIME_DIFFERS = 1, 2, 4  # what differs in a pair of events, besides its value


class RowKind(IntEnum):
    SAME = 0
    POLL = 1  # on one side only, and ignored
    CHANGED = 2
    LEFT_ONLY = 3
    RIGHT_ONLY = 4


@dataclass(frozen=True, eq=False)
class TraceDiff:
    """Two traces side by side. The arrays have one entry a row."""

    sides: tuple[TraceSide, TraceSide]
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
        return runs_of(self.kinds >= RowKind.CHANGED)[0]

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
        starts, ends = runs_of(self.kinds > RowKind.CHANGED)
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
        moved = self.other_differences[changed] & ADDRESS_DIFFERS != 0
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
        if other & ADDRESS_DIFFERS:
            details.append(Detail("address", f"{left.address:#x}", f"{right.address:#x}"))
        if other & CPU_DIFFERS:
            details.append(Detail("CPU", left.cpu or 0, right.cpu or 0))
        if other & TIME_DIFFERS:
            left_wait, right_wait = (
                float(waits(side.trace, np.array([event.index]))[0])
                for side, event in zip(self.sides, (left, right), strict=True)
            )
            details.append(Detail("seconds since the last event", left_wait, right_wait))
        return details

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(
            side.trace.name
            + (" (synthetic)" if side.trace.synthetic else "")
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
            matching = f"only {same:,}" if same else "none"
            return f"The traces look unrelated: of {left:,} and {right:,} events, {matching} match."
        if not self.change_count:
            sizes = f"{left:,}" if left == right else f"{left:,} and {right:,}"
            return f"No differences in {sizes} events."
        first = next(self.changes())
        place = first.place.removeprefix("– ↔ ").removesuffix(" ↔ –")  # its words name the side
        if self.change_count == 1:
            return f"One change, at event {place}: {first}."
        return f"{self.change_count:,} changes, led by event {place}: {first}."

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


def waits(trace: Trace, events: Indices) -> NDArray[np.float64]:
    """Seconds since the event before; NaN where the log does not say. Clocks start anywhere, so not times."""
    if (time := trace.columns.time) is None:
        return np.full(len(events), np.nan)
    return np.round(time[events] - time[np.maximum(events - 1, 0)], _TIME_DIGITS)


def runs_of(flags: Flags) -> tuple[Indices, Indices]:
    """Where each run of set flags starts and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]
