"""Where a task's data comes from and goes to."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from operator import mul
from typing import NamedTuple

from decoders.blob import round_up

Shape = tuple[int, int, int, int]  # groups (or N), channels, height, width
Dims = tuple[int, int, int, int, int]  # groups, channels, depth, height, width

SOURCE, SECOND_SOURCE, RESULT = ROLES = ("source", "source 2", "result")
KERNEL = "kernel"  # the role of a read of weights or of a lookup table
COMMANDS_SLOT, WEIGHTS_SLOT, SCRATCH_SLOT, FIRST_TENSOR_SLOT = 0, 1, 3, 4
SLOT_COUNT = 32
PAGE_BYTES = 0x4000  # a buffer is its declared size rounded up to this
QUEUE_NID = 0x40  # the network id under which both drivers queue a chain, and by which ABI 1 knows its end
LINE_BYTES = 64  # the unit of DRAM addresses and strides
L2_BYTES, L2_LINE_BYTES = 2 << 20, 16
_MOST_RUNS = 16384  # past this, the gaps in a stream are no longer followed


class Place(StrEnum):
    DRAM = "DRAM"
    L2 = "L2"  # resident in the tile memory
    CHAINED = "chained"  # handed from one task straight to the next
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Stream:
    """One source of a task, or its result, as it is stored: after any broadcast, reduction and transpose.

    Element (g, c, d, y, x) lies at `base` plus each index times its stride. With an `interleave` of I, the
    channels lie in planes of I, element by element: (c, x) is at (c // I) * plane + (x * I + c % I) * bytes.
    """

    role: str  # one of ROLES
    place: Place
    shape: Shape
    base: int = 0  # byte offset in the slot, or in L2
    strides: Shape = (0, 0, 0, 2)  # bytes; the last is the size of an element, 2 for fp16 and 1 for uint8
    slot: int | None = None  # DRAM only; None also where the task names no slot
    exact: bool = True  # False where the layout in memory is only partly understood
    depth: int = 1  # a fifth axis, between channels and height
    depth_stride: int = 0
    interleave: int = 1
    transposed: bool = False  # its channels are the task's width, and its width the task's channels
    repeated: str = ""  # the task's axes, of "CDHW", along which its one element is broadcast
    kept: Stream | None = None  # the copy of a DRAM stream that the task leaves in L2

    @property
    def dims(self) -> Dims:
        groups, channels, height, width = self.shape
        return groups, channels, self.depth, height, width

    @property
    def dim_strides(self) -> Dims:
        group, plane, row, element = self.strides
        return group, plane, self.depth_stride, row, element

    @property
    def element_bytes(self) -> int:
        return self.strides[3]

    @property
    def dtype(self) -> str:
        return "float16" if self.element_bytes == 2 else "uint8"

    @property
    def elements(self) -> int:
        return math.prod(self.shape) * self.depth

    @property
    def rows(self) -> ByteRuns:
        """Its memory as runs of consecutive bytes, from `base`."""
        groups, channels, height, width = self.shape
        group, plane, row, element = self.strides
        counts = groups, -(-channels // self.interleave), self.depth, height
        return ByteRuns(width * self.interleave * element, counts, (group, plane, self.depth_stride, row))

    @property
    def end(self) -> int:
        """One past its last byte in the slot, or in L2."""
        return self.base + self.rows.extent

    def ranges(self) -> list[tuple[int, int]]:
        """The (start, end) byte ranges of whole lines that it touches: one, unless it leaves gaps."""
        return [(self.base + start, self.base + end) for start, end in self.rows.ranges(self.place)]

    def access(self, *, writes: bool) -> StreamAccess:
        rows = self.rows
        if self.place is Place.CHAINED:  # it has no layout, only a size
            rows = ByteRuns(self.elements * self.element_bytes, (1, 1, 1, 1), (0, 0, 0, 0))
        return StreamAccess(self.role, writes, self.exact, Region(self.place, self.slot, self.base, rows))


class ByteRuns(NamedTuple):
    """Runs of `length` bytes, repeated along four axes."""

    length: int
    counts: Shape
    strides: Shape

    @property
    def extent(self) -> int:
        if not self.length or 0 in self.counts:
            return 0
        return sum(map(mul, self.counts, self.strides)) - sum(self.strides) + self.length

    def ranges(self, place: Place) -> list[tuple[int, int]]:
        """The ascending (start, end) of its runs, as whole lines of that memory."""
        if not self.extent:
            return []
        length, starts = round_up(self.length, LINE_BYTES if place is Place.DRAM else L2_LINE_BYTES), [0]
        for stride, count in sorted(zip(self.strides, self.counts, strict=True)):
            if stride <= length or len(starts) * count > _MOST_RUNS:
                length += stride * (count - 1)
            elif count > 1:
                starts = [start + stride * step for step in range(count) for start in starts]
        return [(start, start + length) for start in sorted(starts)]


class KernelStream(NamedTuple):
    """The weights, or lookup table, that one core fetches."""

    core: int
    slot: int | None
    base: int
    size: int


class StreamAccess(NamedTuple):
    """One read or write of a task, as whole lines."""

    role: str  # one of ROLES, or KERNEL
    writes: bool
    exact: bool
    region: Region


class Region(NamedTuple):
    place: Place
    slot: int | None
    base: int
    pattern: ByteRuns | tuple[tuple[int, int], ...]  # or (start, end) ranges from `base`


def extent(shape: Shape, strides: Shape) -> int:
    """The bytes from a tensor's first element to the end of its last."""
    if 0 in shape:
        return 0
    return sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True)) + strides[3]


def dense_strides(shape: Shape, element_bytes: int = 2) -> Shape:
    """The compiler's usual layout: rows padded to whole lines, and no other gap."""
    row = round_up(element_bytes * shape[3], LINE_BYTES)
    return shape[1] * shape[2] * row, shape[2] * row, row, element_bytes


def format_shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def format_bytes(count: float) -> str:
    """`64 B`, `1.5 KiB`, `4 MiB`: three significant digits."""
    units = ["B", "KiB", "MiB", "GiB", "TiB"]
    while count >= 1024 and len(units) > 1:
        count, units = count / 1024, units[1:]
    return f"{count:.0f} {units[0]}" if count >= 100 else f"{count:.3g} {units[0]}"
