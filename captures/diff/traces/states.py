"""Compares what every register holds at two moments: events of traces, polls, or the words of dumps."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import Indices
from captures.diff.traces.changes import (
    RANKED,
    UNKNOWN,
    USUALLY_IGNORED,
    Detail,
    Masks,
    Noise,
    TraceChange,
    Words,
    register_label,
    word_details,
)
from captures.diff.traces.rows import ABSENT
from captures.diff.traces.tokens import identities
from captures.dumps import ByteDump, Snapshots
from captures.dumps.naming import find_base, places_at
from captures.trace import Trace
from captures.trace.places import Places
from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.table import builtin_table
from decoders.wording import counted

_COMPARING_COST = 8  # naming every word takes many times the memory that holding it does


@dataclass(frozen=True, eq=False)
class RegisterState:
    """The registers whose values are known at one moment. The arrays have one entry for each."""

    title: str
    places: Places
    place: NDArray
    values: Words
    events: NDArray | None = None  # the access that each value is from
    widths: NDArray | None = None  # of a dump, whose last word may be short
    notes: tuple[str, ...] = ()


def state_of(capture: Trace | Snapshots | ByteDump, moment: int | None = None) -> RegisterState:
    """The state after an event or a poll; by default the last. A dump has only one."""
    if isinstance(capture, Trace):
        return _trace_state(capture, len(capture) - 1 if moment is None else moment)
    if capture.size > (most := limits.MAX_DUMP_BYTES // _COMPARING_COST):
        raise LimitError(
            f"{capture.name} has {capture.size:,} bytes; the limit for comparing dumps is {most:,}"
        )
    if isinstance(capture, Snapshots):
        poll = len(capture.polls) - 1 if moment is None else moment
        values, known = capture.state(poll)
        places = places_at(capture.space.addresses(np.flatnonzero(known)), capture.base, capture.table)
        title = f"{capture.name} at poll {poll}"
        return RegisterState(title, places, places.of_site, values[known], notes=_warnings(capture))
    if moment:
        raise WorkbenchError(f"{capture.name} is a hex dump, which has no event {moment}: give 0 for it")
    return _dump_state(capture)


def _trace_state(trace: Trace, event: int) -> RegisterState:
    if not 0 <= event < len(trace):
        raise WorkbenchError(f"{trace.name} has no event {event}: it has {len(trace):,}, counted from 0")
    last = trace.state_at(event)
    place = np.flatnonzero(last != ABSENT)
    title, notes = f"{trace.name} at event {event}", tuple(f"{trace.name}: {text}" for text in trace.warnings)
    return RegisterState(title, trace.places, place, trace.value[last[place]], last[place], notes=notes)


def _dump_state(dump: ByteDump) -> RegisterState:
    """A buffer is compared from its start, wherever it lay; a dump of the ANE's registers by address."""
    parts = []
    for region in dump.regions:
        offsets = np.arange(0, len(region.data), 4)
        words = np.frombuffer(region.data + bytes(-len(region.data) % 4), "<u4")
        parts.append(
            (
                offsets.astype(np.uint64) + np.uint64(region.start),
                words,
                np.minimum(len(region.data) - offsets, 4),
            )
        )
    addresses, values, widths = map(np.concatenate, zip(*parts, strict=True))
    if len(np.unique(addresses)) < len(addresses):
        raise WorkbenchError(
            f"{dump.name} holds several dumps of the same offsets: save each as a file of its own"
        )
    base = find_base(addresses)
    origin = 0 if base is not None else min(region.start for region in dump.regions)
    places = places_at(addresses - np.uint64(origin), base, builtin_table())
    return RegisterState(dump.name, places, places.of_site, values, widths=widths, notes=_warnings(dump))


def _warnings(dump: Snapshots | ByteDump) -> tuple[str, ...]:
    return tuple(f"{dump.name}: {problem}" for problem in dump.problems)


@dataclass(frozen=True, eq=False)
class StateDiff:
    """The registers that differ, by address. The arrays have one entry for each."""

    states: tuple[RegisterState, RegisterState]
    ignored: frozenset[Noise]
    at: tuple[Indices, Indices]  # its index in each state, or ABSENT
    bits: Words  # those that differ and are not ignored
    ranks: NDArray[np.uint8]
    same: int
    unrelated = False

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(state.title for state in self.states)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for state in self.states for note in state.notes))

    @property
    def change_count(self) -> int:
        return len(self.ranks)

    @cached_property
    def order(self) -> Indices:
        """Most significant first."""
        return np.argsort(self.ranks, kind="stable")

    def changes(self) -> Iterator[TraceChange]:
        return (self.change(int(index)) for index in self.order)

    def located(self, index: int) -> tuple[Places, int]:
        """A changed register's place, in a state that has it."""
        side = int(self.at[0][index] == ABSENT)
        return self.states[side].places, int(self.states[side].place[self.at[side][index]])

    def change(self, index: int) -> TraceChange:
        places, place = self.located(index)
        (left_event, right_event), (left, right), widths = (
            [
                None if column is None or at[index] == ABSENT else int(column[at[index]])
                for column, at in zip(columns, self.at, strict=True)
            ]
            for columns in zip(*((s.events, s.values, s.widths) for s in self.states), strict=True)
        )
        details = []
        if left is not None and right is not None:
            details = word_details(places.register(place), left, right, int(self.bits[index]))
        if widths[0] and widths[1] and widths[0] != widths[1]:
            details.append(Detail("bytes", widths[0], widths[1]))
        name = register_label(places, place)
        significance = RANKED[self.ranks[index]]
        return TraceChange(significance, name, None, left_event, right_event, left, right, tuple(details))

    @cached_property
    def summary(self) -> str:
        if not self.change_count:
            return f"No differences in {self.same:,} registers."
        differing = int(np.count_nonzero((self.at[0] != ABSENT) & (self.at[1] != ABSENT)))
        alone = self.change_count - differing
        verb = "differs" if differing == 1 else "differ"
        summary = f"{differing:,} of {counted(self.same + differing, 'register')} {verb}"
        if alone:
            summary += f", and {alone:,} more {'is' if alone == 1 else 'are'} known on one side only"
        return f"{summary}{': ' if self.change_count == 1 else ', led by '}{next(self.changes())}."


def diff_states(
    left: RegisterState, right: RegisterState, ignore: Collection[Noise] = USUALLY_IGNORED
) -> StateDiff:
    """A register that one side has not seen is a change: it is unknown there, not zero."""
    states, ignored = (left, right), frozenset(ignore) & {Noise.TIMES, Noise.BUFFERS}
    keys = [identities(state.places)[state.place] for state in states]
    every = np.union1d(*keys)
    i, j = np.full((2, len(every)), ABSENT)
    for at, key in zip((i, j), keys, strict=True):
        at[every.searchsorted(key)] = np.arange(len(key))
    both = (i != ABSENT) & (j != ABSENT)
    masks = [Masks(state.places, ignored) for state in states]
    compared = [mask.compared(state.place, state.values) for mask, state in zip(masks, states, strict=True)]
    bits, ranks = np.zeros(len(every), np.uint32), np.full(len(every), UNKNOWN, np.uint8)
    bits[both] = compared[0][i[both]] ^ compared[1][j[both]]
    differs = bits != 0
    ranks[differs] = masks[0].ranks(left.place[i[differs]], bits[differs])
    if left.widths is not None and right.widths is not None:
        differs[both] |= left.widths[i[both]] != right.widths[j[both]]
    differs |= ~both
    same = len(every) - int(differs.sum())
    diff = StateDiff(states, ignored, (i[differs], j[differs]), bits[differs], ranks[differs], same)
    _ = diff.summary  # now, so that showing the result is quick
    return diff
