"""The submits in a trace, and how each one ended."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import QUEUES, mmio_register
from captures.trace.columns import Indexes, NoteKind
from captures.trace.events import Trace
from captures.trace.messages import LONGEST_MESSAGE
from decoders.fields.field import Field
from decoders.meaning.streams import SLOT_COUNT

TIMEOUT_SECONDS = 1.0
"""How long both drivers wait."""

_FINISH_EVENT = 5
_ENDINGS = {
    "idle": ("ok", "the task manager went idle"),
    "event": ("ok", "the finish event arrived"),
    "fault": ("fault", "a DART reported a bad address"),
    "timeout": ("hang", "the driver timed out"),
    "locked": ("hang", "a read never returned"),
    "lost": ("unknown", "events were lost while it ran"),
    "abandoned": ("hang", "the task manager never went idle, and the driver gave up"),
    "waiting": ("possible hang", "the log ends with the driver still waiting"),
    "unseen": ("unknown", "the log has no read of its progress"),
}
_RESULTS = {
    "ETIMEDOUT": ("hang", "the driver timed out"),
    "EIO": ("fault", "the driver reported a fault (EIO)"),
    "ECANCELED": ("refused", "the device is wedged by an earlier hang"),
}
_KERNEL_ERRORS = {"110": "ETIMEDOUT", "5": "EIO"}
_RESUMED_WITHIN = 1000  # lines of other threads


@dataclass(frozen=True)
class LoggedSubmit:
    """What the log does not show is None. strace and the kernel log show little more than the outcome."""

    event: int | None  # the write that starts the engine
    queue: int | None
    td_count: int | None
    td_size: int | None  # of the first task, in bytes
    outcome: str  # "ok", "hang", "possible hang", "fault", "refused", "failed" or "unknown"
    reason: str = ""
    slots: Mapping[int, int] = field(default_factory=dict)  # the device address of each slot in use
    end: int | None = None  # one past the last event of the wait
    seconds: float | None = None
    line: int | None = None  # counted from 1


def find_submits(trace: Trace) -> Sequence[LoggedSubmit]:
    pushes = Pushes(trace)
    return pushes if len(pushes) else _Reported(trace)


class Pushes(Sequence[LoggedSubmit]):
    """The submits that a log shows as register writes: columns for all, an object for the one asked for."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._found: dict[tuple[str, bool], Indexes] = {}
        self.events = self._accesses("REQ_PUSH", write=True)
        self._queues = _extract(_field("REQ_PUSH", "QID"), trace.value[self.events])
        if len(self.events):  # all the slow work happens here, so that asking for one submit is quick
            _ = self._slot_writes, self._endings, self._accesses("REQ_INFO", write=True)

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, index: int) -> LoggedSubmit:  # type: ignore[override]
        trace, event, queue = self._trace, int(self.events[index]), int(self._queues[index])
        sizes = self._accesses("REQ_INFO", write=True)
        count = size = seconds = None
        if before := int(sizes.searchsorted(event)):
            word = int(trace.value[sizes[before - 1]])
            count, words = (_field("REQ_INFO", name).extract(word) for name in ("TDCOUNT", "TDSIZE"))
            size = 4 * (words + 1)
        endings, ends = self._endings
        outcome, reason = list(_ENDINGS.values())[endings[index]]
        end = int(ends[index])
        if (time := trace.columns.time) is not None and np.isfinite(time[end - 1] - time[event]):
            seconds = round(float(time[end - 1] - time[event]), 9)
        line = int(trace.columns.line[event]) + 1
        return LoggedSubmit(
            event, queue, count, size, outcome, reason, self._slots(queue, event), end, seconds, line
        )

    def around(self, event: int) -> int:
        """The submit that an event prepares, waits for or ends."""
        started = max(int(self.events.searchsorted(event, "right")) - 1, 0)
        return min(started + int(event > self._endings[1][started]), len(self) - 1)

    def ending_in(self, outcomes: Sequence[str]) -> Indexes:
        chosen = np.array([outcome in outcomes for outcome, _ in _ENDINGS.values()])
        return np.flatnonzero(chosen[self._endings[0]])

    def _place(self, name: str) -> int | None:
        return self._trace.places.find(mmio_register(name).key)

    def _accesses(self, name: str, *, write: bool = False) -> Indexes:
        if (name, write) not in self._found:
            place = self._place(name)
            events = np.empty(0, np.int64) if place is None else self._trace.accesses(place)
            self._found[name, write] = (
                events[self._trace.is_write[events] == write] if len(events) else events
            )
        return self._found[name, write]

    def _reads_where(self, name: str, field_name: str, value: int) -> Indexes:
        reads = self._accesses(name)
        return reads[_extract(_field(name, field_name), self._trace.value[reads]) == value]

    @cached_property
    def _slot_writes(self) -> NDArray[np.int64]:
        """Each write to a slot table as one sorted number: its entry, then its event."""
        trace = self._trace
        entry_of = np.full(len(trace.places), -1, np.int16)
        for queue in np.unique(self._queues).tolist():
            for slot in range(SLOT_COUNT):
                if (place := self._place(f"BAR1[{queue},{slot}]")) is not None:
                    entry_of[place] = queue * SLOT_COUNT + slot
        entries = trace.by_place(entry_of)
        events = np.flatnonzero((entries >= 0) & trace.is_write)
        events = events[np.argsort(entries[events], kind="stable")]
        return entries[events].astype(np.int64) << 32 | events

    def _slots(self, queue: int, event: int) -> dict[int, int]:
        writes, entries = self._slot_writes, queue * SLOT_COUNT + np.arange(SLOT_COUNT)
        if not len(writes):
            return {}
        at = writes.searchsorted(entries << 32 | event) - 1
        addresses = self._trace.value[writes[at] & 0xFFFF_FFFF]
        used = np.flatnonzero((at >= 0) & (writes[at] >> 32 == entries) & (addresses != 0))
        return dict(zip(used.tolist(), addresses[used].tolist(), strict=True))

    @cached_property
    def _endings(self) -> tuple[Indexes, Indexes]:
        """Each submit's index in _ENDINGS, and where its wait ends."""
        trace, pushes = self._trace, self.events
        following = np.append(pushes[1:], len(trace))

        def first(events: Indexes) -> Indexes:
            return np.append(events, len(trace) + 1)[events.searchsorted(pushes, "right")]

        # The wait is over once the queue is released or filled again, or recovery enables the queues anew.
        ends = np.minimum.reduce(
            [following, *(first(self._accesses("TQ_EN", write=w)) for w in (False, True))]
        )
        for queue in range(QUEUES):
            if (own := self._queues == queue).any():
                ends[own] = np.minimum(ends, first(self._accesses(f"STATUS[{queue}]", write=True)))[own]

        def during(*groups: Indexes) -> NDArray[np.bool_]:
            return np.minimum.reduce([first(events) for events in groups]) < ends

        notes = trace.columns.notes

        def noted(chosen: Indexes, until: Indexes) -> NDArray[np.bool_]:
            return first(notes["event"][chosen].astype(np.int64)) <= until

        def of_kind(kind: NoteKind) -> Indexes:
            return np.flatnonzero(notes["kind"] == kind)

        reported = {at: _reported(trace, at).outcome for at in of_kind(NoteKind.SUBMIT).tolist()}
        hangs, faults = (
            np.array([at for at in reported if reported[at] == o], np.int64) for o in ("hang", "fault")
        )
        lines = ("IRQ_EVT1", "IRQ_EVT2")
        status_read = during(self._accesses("TM_STATUS"))
        polled = status_read | during(*(self._accesses(f"{line}_CNT") for line in lines))
        over = ends < len(trace)
        if (time := trace.columns.time) is not None:
            over |= time[ends - 1] - time[pushes] >= TIMEOUT_SECONDS
        finished = during(*(self._reads_where(f"{line}_DAT_INFO", "KIND", _FINISH_EVENT) for line in lines))
        conditions = {
            "fault": during(*(self._reads_where(f"dart{dart}.ERROR", "FLAG", 1) for dart in range(3)))
            | noted(faults, following),
            "idle": during(self._reads_where("TM_STATUS", "IDLE", 1)),
            "timeout": noted(hangs, following),
            "event": finished & ~status_read,
            "locked": noted(of_kind(NoteKind.UNANSWERED), ends),
            "lost": noted(of_kind(NoteKind.LOST), ends),
            "abandoned": polled & over,
            "waiting": polled,
        }
        order = list(_ENDINGS)
        return np.select(
            list(conditions.values()), list(map(order.index, conditions)), order.index("unseen")
        ), ends


class _Reported(Sequence[LoggedSubmit]):
    """The submits that strace or the kernel log reports."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._notes = np.flatnonzero(trace.columns.notes["kind"] == NoteKind.SUBMIT)

    def __len__(self) -> int:
        return len(self._notes)

    def __getitem__(self, index: int) -> LoggedSubmit:  # type: ignore[override]
        return _reported(self._trace, int(self._notes[index]))


def _reported(trace: Trace, note: int) -> LoggedSubmit:
    number = int(trace.columns.notes["line"][note])
    line = trace.lines.line(number)[:LONGEST_MESSAGE]
    queue = seconds = None
    if "ioctl(" in line:
        line = _resumption(trace, note, line) if "<unfinished" in line else line
        result = re.search(r"\)\s+= (?:0\b|-1 (E[A-Z0-9]+))", line)
        error = result[1] or "" if result else None
        seconds = float(took[1]) if (took := re.search(r"<(\d+\.\d+)>", line)) else None
    elif "refusing" in line:
        error = "ECANCELED"
    else:
        code = re.search(r"failed(?: w/|:) -(\d+)", line)
        error = _KERNEL_ERRORS.get(code[1], f"error {code[1]}") if code else "an error"
        queue = int(named[1]) if (named := re.search(r"\(q(\d) ", line)) else None
    if error is None:
        outcome, reason = "possible hang", "the call had not returned when the log ended"
    else:
        outcome, reason = (
            _RESULTS.get(error, ("failed", f"it gave {error}")) if error else ("ok", "it returned 0")
        )
    return LoggedSubmit(None, queue, None, None, outcome, reason, seconds=seconds, line=number + 1)


def _resumption(trace: Trace, note: int, line: str) -> str:
    """The other half of a call that `strace -f` split, or "" if it never came."""

    def thread(text: str) -> str | None:
        found = re.match(r"\W*(?:pid\s+)?(\d+)[\]\s]", text)
        return found[1] if found else None

    following = trace.columns.notes[note + 1 : note + 1 + _RESUMED_WITHIN]
    for number in following["line"][following["kind"] == NoteKind.MESSAGE].tolist():
        other = trace.lines.line(number)[:LONGEST_MESSAGE]
        if "ioctl resumed>" in other and thread(other) == thread(line):
            return other
    return ""


def _field(register: str, name: str) -> Field:
    return next(field for field in mmio_register(register).fields if field.name == name)


def _extract(field: Field, words: Indexes) -> Indexes:
    return words >> field.lsb & field.max_value
