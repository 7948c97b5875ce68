"""The submits that strace or the kernel log reports in words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from captures.trace.columns import Columns, Indexes, NoteKind, extended
from captures.trace.lines import Lines
from captures.trace.messages import LONGEST_MESSAGE, message_in
from captures.trace.outcomes import BAD_ADDRESS, RUNNING, TIMED_OUT, TROUBLE, Ending, LoggedSubmit

_ERRORS = {
    "ETIMEDOUT": TIMED_OUT,
    "EIO": Ending("fault", "the driver reported a fault (EIO)"),
    "ECANCELED": Ending("refused", "the device is wedged by an earlier hang"),
}
_UNFINISHED = Ending("possible hang", "the call had not returned when the log ended")
_KERNEL_ERRORS = {"110": "ETIMEDOUT", "5": "EIO"}
_OUTCOMES = ("ok", RUNNING.outcome, *TROUBLE)
_RESUMED_WITHIN = 1000  # lines of other threads
_FAULTS_WITHIN_SECONDS = 1  # of each other, if they are of one submit
_REPORT = np.dtype([("first", "<u4"), ("last", "<u4"), ("outcome", "u1")])  # `first` and `last` are notes


class _Line(NamedTuple):
    note: int
    is_fault: bool
    text: str

    def seconds_after(self, other: _Line) -> float:
        """0 if the log does not say."""
        now, before = (re.search(r"\[ *(\d+\.\d+)\]", line.text) for line in (self, other))
        return abs(float(now[1]) - float(before[1])) if now and before else 0


class Reports(Sequence[LoggedSubmit]):
    """The faults of a submit and the line on its failure make one. `earlier` is of the log when shorter."""

    def __init__(self, columns: Columns, lines: Lines, growing: bool, earlier: Reports | None = None) -> None:
        self._notes, self._lines, self._growing = columns.notes, lines, growing
        settled = earlier._settled if earlier else np.empty(0, _REPORT)
        seen = len(earlier._notes) if earlier is not None else 0
        new = seen + np.flatnonzero(np.isin(self._notes["kind"][seen:], (NoteKind.SUBMIT, NoteKind.FAULT)))
        waiting = [*(earlier._waiting if earlier else ()), *new.tolist()]
        found = np.array(
            [(a, b, _OUTCOMES.index(self._submit(a, b).outcome)) for a, b in self._grouped(waiting)], _REPORT
        )
        may_change = found["outcome"] == _OUTCOMES.index(RUNNING.outcome)
        may_change &= found["last"] >= len(self._notes) - _RESUMED_WITHIN
        may_change[-1:] = True
        count = int(may_change.argmax()) if len(found) else 0
        self._settled: np.ndarray = extended(settled, found[:count])
        self._waiting: list[int] = [note for note in waiting if note >= found["first"][count]]
        self._all = np.append(self._settled, found[count:])

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: int) -> LoggedSubmit:  # type: ignore[override]
        first, last, _ = self._all[index].item()
        return self._submit(first, last)

    def ending_in(self, outcomes: Sequence[str]) -> Indexes:
        return np.flatnonzero(np.array([outcome in outcomes for outcome in _OUTCOMES])[self._all["outcome"]])

    def events_after(self, outcome: str) -> Indexes:
        """For each report of this outcome, the event that follows it."""
        return self._notes["event"][self._all["first"][self.ending_in([outcome])]]

    def _line(self, note: int) -> _Line:
        number, _, kind = self._notes[note].item()
        return _Line(note, kind == NoteKind.FAULT, self._lines.line(number)[:LONGEST_MESSAGE])

    def _grouped(self, notes: list[int]) -> Iterator[tuple[int, int]]:
        """The first and last note of each submit."""
        group: list[_Line] = []
        for line in map(self._line, notes):
            if group and not _continues(group[-1], line):
                yield group[0].note, group[-1].note
                group = []
            group.append(line)
        if group:
            yield group[0].note, group[-1].note

    def _submit(self, first: int, last: int) -> LoggedSubmit:
        line = self._line(last)
        submit = LoggedSubmit(None, None, None, None, *BAD_ADDRESS, line=int(self._notes["line"][first]) + 1)
        if line.is_fault:
            return submit
        queue = seconds = None
        if "ioctl(" in line.text:
            call = self._resumption(line) if "<unfinished" in line.text else line.text
            result = re.search(r"\)\s+= (?:0\b|-1 (E[A-Z0-9]+))", call)
            ending = _ending(result[1]) if result else RUNNING if self._growing else _UNFINISHED
            seconds = float(took[1]) if (took := re.search(r"<(\d+\.\d+)>", call)) else None
        elif "refusing" in line.text:
            ending = _ending("ECANCELED")
        else:
            code = re.search(r"failed(?: w/|:)? -(\d+)", line.text)
            ending = _ending(_KERNEL_ERRORS.get(code[1], f"error {code[1]}") if code else "an error")
            queue = int(named[1]) if (named := re.search(r"\(q(\d) ", line.text)) else None
        if first != last:
            ending = Ending(BAD_ADDRESS.outcome, f"{BAD_ADDRESS.reason}, and then {ending.reason}")
        return replace(submit, queue=queue, seconds=seconds, outcome=ending.outcome, reason=ending.reason)

    def _resumption(self, line: _Line) -> str:
        """The other half of a call that `strace -f` split, or "" if it has not come."""

        def thread(text: str) -> str | None:
            found = re.match(r"\W*(?:pid\s+)?(\d+)[\]\s]", text)
            return found[1] if found else None

        following = self._notes[line.note + 1 : line.note + 1 + _RESUMED_WITHIN]
        for number in following["line"][following["kind"] == NoteKind.MESSAGE].tolist():
            other = self._lines.line(number)[:LONGEST_MESSAGE]
            if "ioctl resumed>" in other and thread(other) == thread(line.text):
                return other
        return ""


def _continues(before: _Line, line: _Line) -> bool:
    if not before.is_fault or "refusing" in line.text:
        return False
    message = message_in(line.text)
    longest = _FAULTS_WITHIN_SECONDS if line.is_fault or message is None else message.wait_seconds
    return line.seconds_after(before) <= longest


def _ending(error: str | None) -> Ending:
    return (
        _ERRORS.get(error, Ending("failed", f"it gave {error}")) if error else Ending("ok", "it returned 0")
    )
