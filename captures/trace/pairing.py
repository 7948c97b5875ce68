"""Counting each access once, where a tracer logs it twice. Only what came earlier decides a line's part."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import Flags, Indexes
from captures.trace.grammars import LineRole


class ReadPairing:
    def __init__(self) -> None:
        self.reads_have_values = False
        self.unanswered: dict[int, tuple[int, int]] = {}
        """By CPU, the line and address of a read that has begun and not returned."""
        self._writes_are_announced = False
        self._may_repeat = False

    def events(self, roles: NDArray[np.uint8]) -> tuple[Flags, Indexes]:
        """Which of the next accesses are events, and which are repetitions with nothing to repeat."""
        is_event = (roles != LineRole.BEFORE_READ) & (roles != LineRole.REPETITION)
        announced = np.logical_or.accumulate(roles == LineRole.BEFORE_WRITE) | self._writes_are_announced
        is_event &= ~(announced & (roles == LineRole.AFTER_WRITE))
        repeats = roles == LineRole.REPETITION
        strays = np.flatnonzero(repeats & np.append(not self._may_repeat, repeats[:-1]))
        self._writes_are_announced, self._may_repeat = bool(announced[-1]), not repeats[-1]
        self.reads_have_values |= bool((roles == LineRole.AFTER_READ).any())
        return is_event, strays

    def follow_reads(
        self, roles: NDArray[np.uint8], lines: Indexes, cpus: Indexes, addresses: NDArray[np.uint64]
    ) -> None:
        paired = (roles >= LineRole.BEFORE_READ) & (roles <= LineRole.AFTER_WRITE)
        for cpu in np.unique(cpus[paired]).tolist():
            last = np.flatnonzero(paired & (cpus == cpu))[-1]
            self.unanswered.pop(cpu, None)
            if roles[last] == LineRole.BEFORE_READ:
                self.unanswered[cpu] = int(lines[last]), int(addresses[last])
        answers = roles == LineRole.AFTER_READ
        for cpu, (line, address) in list(self.unanswered.items()):  # its task may have moved to another CPU
            if (answers & (addresses == address) & (lines > line)).any():
                del self.unanswered[cpu]
