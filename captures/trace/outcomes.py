"""A submit as a log shows it, and the ways in which one can end."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

TROUBLE = ("hang", "possible hang", "fault", "refused", "failed")
"""The outcomes that call for a look."""


class Ending(NamedTuple):
    outcome: str
    reason: str


RUNNING = Ending("running", "the log is still growing, and shows no end to it yet")
TIMED_OUT = Ending("hang", "the driver timed out")
BAD_ADDRESS = Ending("fault", "a DART reported a bad address")


@dataclass(frozen=True)
class LoggedSubmit:
    """What the log does not show is None. strace and the kernel log show little more than the outcome."""

    event: int | None  # the write that starts the engine
    queue: int | None
    td_count: int | None
    td_size: int | None  # of the first task, in bytes
    outcome: str  # "ok", "running", "unknown", or one of TROUBLE
    reason: str = ""
    slots: Mapping[int, int] = field(default_factory=dict)  # the device address of each slot in use
    end: int | None = None  # one past the last event of the wait
    seconds: float | None = None
    line: int | None = None  # counted from 1
