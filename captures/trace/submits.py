"""The submits that a log shows as register writes, and how each one ended."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import QUEUES, mmio_register
from captures.trace.columns import WRITE, Columns, Flags, Indexes, NoteKind, batches, extended
from captures.trace.lines import Lines
from captures.trace.outcomes import BAD_ADDRESS, RUNNING, TIMED_OUT, Ending, LoggedSubmit
from captures.trace.places import Places
from captures.trace.reports import Reports
from decoders.fields.field import Field
from decoders.meaning.streams import SLOT_COUNT

TIMEOUT_SECONDS = 1.0
"""How long both drivers wait."""

_FINISH_EVENT = 5
_NO_EVENTS: Indexes = np.empty(0, np.int64)
_NEVER = 1 << 40  # an event's number past the end of any trace


class _End(Enum):
    FAULT = BAD_ADDRESS
    IDLE = Ending("ok", "the task manager went idle")
    TIMEOUT = TIMED_OUT
    FINISH = Ending("ok", "the finish event arrived")
    CRASH = Ending("hang", "the machine crashed")
    LOCKED = Ending("hang", "a read never returned")
    IN_FLIGHT = RUNNING
    LOST = Ending("unknown", "events were lost while it ran")
    ABANDONED = Ending("hang", "the task manager never went idle, and the driver gave up")
    WAITING = Ending("possible hang", "the log ends with the driver still waiting")
    UNSEEN = Ending("unknown", "the log has no read of its progress")


_ENDS = list(_End)


class _Watch(NamedTuple):
    """The reads or the writes of a register; with `field`, only those in which it has `value`."""

    register: str
    write: bool = False
    field: str = ""
    value: int = 0


_PUSH, _SIZES = _Watch("REQ_PUSH", write=True), _Watch("REQ_INFO", write=True)
_STATUS, _IDLE = _Watch("TM_STATUS"), _Watch("TM_STATUS", field="IDLE", value=1)
_ENABLING = [_Watch("TQ_EN"), _Watch("TQ_EN", write=True)]
_COUNTS = [_Watch(f"IRQ_EVT{line}_CNT") for line in (1, 2)]
_FINISHES = [_Watch(f"IRQ_EVT{line}_DAT_INFO", field="KIND", value=_FINISH_EVENT) for line in (1, 2)]
_FAULTS = [_Watch(f"dart{dart}.ERROR", field="FLAG", value=1) for dart in range(3)]
_RELEASES = [_Watch(f"STATUS[{queue}]", write=True) for queue in range(QUEUES)]
_SLOTS = [[_Watch(f"BAR1[{q},{slot}]", write=True) for slot in range(SLOT_COUNT)] for q in range(QUEUES)]
_MARKS = (NoteKind.LOST, NoteKind.CRASH, NoteKind.UNANSWERED)


class Pushes(Sequence[LoggedSubmit]):
    """Columns for all, and an object for the one asked for.

    `earlier` is of the same log when it was shorter; only what has come since is then looked at.
    """

    def __init__(
        self, columns: Columns, lines: Lines, places: Places, growing: bool, earlier: Pushes | None = None
    ) -> None:
        self._columns, self._growing = columns, growing
        self.reports: Reports = Reports(columns, lines, growing, None if earlier is None else earlier.reports)
        self._seen: dict[_Watch | NoteKind, Indexes] = {} if earlier is None else dict(earlier._seen)
        for what, events in _sightings(columns, places, None if earlier is None else earlier._columns):
            self._seen[what] = extended(self._events(what), events)
        self.events = self._events(_PUSH)
        settled = max(len(earlier) - 1, 0) if earlier else 0  # a push ends the story of the one before
        ways, ends = self._endings(self.events[settled:])
        self._ways: Indexes = np.append(earlier._ways[:settled], ways) if earlier else ways
        self._ends: Indexes = np.append(earlier._ends[:settled], ends) if earlier else ends

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, index: int) -> LoggedSubmit:  # type: ignore[override]
        columns, event, end = self._columns, int(self.events[index]), int(self._ends[index])
        queue = _field("REQ_PUSH", "QID").extract(int(columns.value[event]))
        count = size = seconds = None
        if (word := self._last_value(_SIZES, event)) is not None:
            count, words = (_field("REQ_INFO", name).extract(word) for name in ("TDCOUNT", "TDSIZE"))
            size = 4 * (words + 1)
        if (time := columns.time) is not None and np.isfinite(time[end - 1] - time[event]):
            seconds = round(float(time[end - 1] - time[event]), 9)
        addresses = (self._last_value(watch, event) for watch in _SLOTS[queue])
        slots = {slot: address for slot, address in enumerate(addresses) if address}
        outcome, reason = _ENDS[self._ways[index]].value
        line = int(columns.line[event]) + 1
        return LoggedSubmit(event, queue, count, size, outcome, reason, slots, end, seconds, line)

    def around(self, event: int) -> int:
        """The submit that an event prepares, waits for or ends."""
        started = max(int(self.events.searchsorted(event, "right")) - 1, 0)
        return min(started + int(event > self._ends[started]), len(self) - 1)

    def ending_in(self, outcomes: Sequence[str]) -> Indexes:
        return np.flatnonzero(np.array([way.value.outcome in outcomes for way in _ENDS])[self._ways])

    def _events(self, what: _Watch | NoteKind) -> Indexes:
        return self._seen.get(what, _NO_EVENTS)

    def _last_value(self, watch: _Watch, event: int) -> int | None:
        events = self._events(watch)
        before = int(events.searchsorted(event))
        return int(self._columns.value[events[before - 1]]) if before else None

    def _endings(self, pushes: Indexes) -> tuple[Indexes, Indexes]:
        """Each push's index in _ENDS, and where its wait ends."""
        columns, count = self._columns, len(self._columns.site)
        following = np.append(pushes, count)[1:]

        def first_of(events: Indexes) -> Indexes:
            if not len(events):
                return np.full(len(pushes), _NEVER)
            at = events.searchsorted(pushes, "right")
            return np.where(at < len(events), events.take(at, mode="clip").astype(np.int64), _NEVER)

        def first(*watched: _Watch | NoteKind) -> Indexes:
            return np.minimum.reduce([first_of(self._events(what)) for what in watched])

        # The wait is over once the queue is released or filled again, or recovery enables the queues anew.
        ends = np.minimum(following, first(*_ENABLING))
        queues = _extract(_field("REQ_PUSH", "QID"), columns.value[pushes])
        for queue in np.unique(queues).tolist():
            ends = np.where(queues == queue, np.minimum(ends, first(_RELEASES[queue])), ends)
        # What is read after a loss may be of another submit.
        lost = first(NoteKind.LOST)
        trusted = np.minimum(ends, lost)
        polled, over = first(_STATUS, *_COUNTS) < ends, ends < count
        too_long: Flags = np.zeros(len(pushes), np.bool_)
        if columns.time is not None:
            too_long = columns.time[ends - 1] - columns.time[pushes] >= TIMEOUT_SECONDS
        conditions = {
            _End.FAULT: (first(*_FAULTS) < trusted)
            | (first_of(self.reports.events_after("fault")) <= following),
            _End.IDLE: first(_IDLE) < trusted,
            _End.TIMEOUT: first_of(self.reports.events_after("hang")) <= following,
            _End.FINISH: (first(*_FINISHES) < trusted) & (first(_STATUS) >= ends),
            _End.CRASH: first(NoteKind.CRASH) <= ends,
            _End.LOCKED: first(NoteKind.UNANSWERED) <= ends,
            _End.IN_FLIGHT: ~over & self._growing,
            _End.LOST: lost <= ends,
            _End.ABANDONED: polled & (over | too_long),
            _End.WAITING: polled,
        }
        numbers = [_ENDS.index(way) for way in conditions]
        return np.select(list(conditions.values()), numbers, _ENDS.index(_End.UNSEEN)).astype(np.uint8), ends


def _sightings(
    columns: Columns, places: Places, earlier: Columns | None
) -> Iterator[tuple[_Watch | NoteKind, Indexes]]:
    """The watched accesses that `earlier` lacks, and the event that follows each new mark."""
    notes = columns.notes[len(earlier.notes) if earlier else 0 :]
    for kind in _MARKS:
        yield kind, notes["event"][notes["kind"] == kind].astype(np.int64)
    watches = _watches()
    of_place = np.zeros((len(places), 2), np.uint16)  # for a read and a write: a number in `watches`, from 1
    for number, ((register, write), _) in enumerate(watches, 1):
        if (place := places.find(mmio_register(register).key)) is not None:
            of_place[place, int(write)] = number
    of_site = of_place[places.of_site, columns.sites["flags"] & WRITE]
    for part in batches(len(columns.site), len(earlier.site) if earlier else 0):
        numbers = of_site.take(columns.site[part])
        order = np.argsort(numbers, kind="stable")
        edges = numbers[order].searchsorted(np.arange(1, len(watches) + 2, dtype=np.uint16)).tolist()
        for (_, own), start, stop in zip(watches, edges, edges[1:], strict=False):
            for watch in own if start < stop else ():
                events = order[start:stop] + part.start
                if watch.field:
                    values = _extract(_field(watch.register, watch.field), columns.value[events])
                    events = events[values == watch.value]
                yield watch, events


@cache
def _watches() -> list[tuple[tuple[str, bool], list[_Watch]]]:
    """Grouped by their register and direction."""
    groups: dict[tuple[str, bool], list[_Watch]] = {}
    for watches in (
        [_PUSH, _SIZES, _STATUS, _IDLE],
        _ENABLING,
        _COUNTS,
        _FINISHES,
        _FAULTS,
        _RELEASES,
        *_SLOTS,
    ):
        for watch in watches:
            groups.setdefault((watch.register, watch.write), []).append(watch)
    return list(groups.items())


def _field(register: str, name: str) -> Field:
    return next(field for field in mmio_register(register).fields if field.name == name)


def _extract(field: Field, words: NDArray[np.uint32]) -> Indexes:
    return words >> field.lsb & field.max_value
