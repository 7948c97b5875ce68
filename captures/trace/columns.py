"""A trace as it was logged, before any register has a name. This is all that the cache holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Indexes = NDArray[np.integer[Any]]

WRITE = 1
WIDE = 2  # half of an 8-byte access
HIGH = 4  # its upper half, which was not logged by itself
VIRTUAL = 8  # the address is a kernel virtual one
RELATIVE = 16  # the address is an offset from the ANE's base

NONE = -1
"""A site's `name`, `caller`, `device` or `cpu` where the log gives none."""

SITE = np.dtype(
    [
        ("address", "<u8"),  # with a name: the bytes past that register
        ("pc", "<u8"),  # 0 if not logged
        ("name", "<i4"),  # in `strings`: the tracer, a tab, and the register
        ("caller", "<i4"),  # in `strings`
        ("device", "<i4"),  # in `strings`: the log's own label
        ("cpu", "<i2"),
        ("width", "u1"),
        ("flags", "u1"),
    ]
)
"""All of an access but its value and time. A log repeats few of these, so events share them."""

NOTE = np.dtype([("line", "<u4"), ("event", "<u4"), ("kind", "u1")])
"""A line that is no access, and the event that comes next."""

BATCH = 1 << 18
"""Events worked on at once: temporaries stay in the processor's cache, and cancelling is prompt."""


class NoteKind(IntEnum):
    TEXT = 0  # not understood
    MESSAGE = 1  # from the driver, strace or the tracer
    SUBMIT = 2  # a message that reports a submit
    LOST = 3  # the tracer dropped events here
    UNANSWERED = 4  # a read that never returned
    HEADING = 5  # the start of a program's task
    FAULT = 6  # a message that reports a bad address
    CRASH = 7  # the machine went down here
    PARTLY_READ = 8  # it holds more than could be read from it


@dataclass(frozen=True, eq=False)
class Columns:
    """`site`, `value`, `line` and `time` have one entry an event."""

    format: str
    site: Indexes
    value: NDArray[np.uint32]
    line: NDArray[np.uint32]  # counted from 0
    time: NDArray[np.float64] | None  # seconds; NaN where a line has none
    sites: NDArray[np.void]
    notes: NDArray[np.void]
    strings: tuple[str, ...] = ()
    reads: int = 0  # as logged: an 8-byte access counts once
    writes: int = 0
    unparsed_lines: int = 0
    device_base: int | None = None  # the ANE's base, if a kernel message names the device
    m2_clue: str | None = None  # the text that shows the log to be an M2's
    synthetic: bool = False
    warnings: tuple[str, ...] = ()


def batches(stop: int, first: int = 0) -> Iterator[slice]:
    return (slice(start, min(start + BATCH, stop)) for start in range(first, stop, BATCH))


class _Room(np.ndarray[Any, Any]):
    """The memory behind a column that `extended` made, with space to spare."""


def extended(column: NDArray[Any], more: NDArray[Any]) -> NDArray[Any]:
    """`column` followed by `more`, at a cost that on average depends on `more` alone.

    The result shares memory with `column`, so one column must always be extended by the same values.
    """
    if not len(column) or not len(more):
        return column if len(column) else more.astype(column.dtype, copy=False)
    room, count = column.base, len(column) + len(more)
    if not isinstance(room, _Room) or len(room) < count:
        room = _Room(2 * count, column.dtype)
        room[: len(column)] = column
    room[len(column) : count] = more
    return np.ndarray(count, column.dtype, room)


def gather(table: NDArray[Any], indexes: Indexes) -> NDArray[Any]:
    """`table[indexes]`, without NumPy's 8-byte copy of all the indexes."""
    table = np.ascontiguousarray(table)
    result = np.empty(len(indexes), table.dtype)
    for part in batches(len(indexes)):
        table.take(indexes[part], out=result[part], mode="clip")
    return result


def indexes_of(mask: Flags, first: int = 0) -> Indexes:
    """`first + np.flatnonzero(mask)`, in half the memory."""
    found, filled = np.empty(np.count_nonzero(mask), np.uint32), 0
    for part in batches(len(mask)):
        indexes = np.flatnonzero(mask[part])
        found[filled : filled + len(indexes)] = indexes + (first + part.start)
        filled += len(indexes)
    return found
