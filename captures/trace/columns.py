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
"""A site's `name`, `caller` or `cpu` where the log gives none."""

SITE = np.dtype(
    [
        ("address", "<u8"),  # with a name: the bytes past that register
        ("pc", "<u8"),  # 0 if not logged
        ("count", "<u4"),  # of its events
        ("name", "<i4"),  # in `strings`: the tracer, a tab, and the register
        ("caller", "<i4"),  # in `strings`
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
    device_base: int | None = None  # the ANE's base, if a kernel message names the device
    synthetic: bool = False
    warnings: tuple[str, ...] = ()


def batches(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BATCH, count)) for start in range(0, count, BATCH))


def gather(table: NDArray[Any], indexes: Indexes) -> NDArray[Any]:
    """`table[indexes]`, without NumPy's 8-byte copy of all the indexes."""
    table = np.ascontiguousarray(table)
    result = np.empty(len(indexes), table.dtype)
    for part in batches(len(indexes)):
        table.take(indexes[part], out=result[part], mode="clip")
    return result
