"""Where a task's data comes from and goes to."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from decoders.blob import round_up

Shape = tuple[int, int, int, int]  # groups (or N), channels, height, width

COMMANDS_SLOT, WEIGHTS_SLOT, SCRATCH_SLOT, FIRST_TENSOR_SLOT = 0, 1, 3, 4
SLOT_COUNT = 32
PAGE_BYTES = 0x4000  # a buffer is its declared size rounded up to this
QUEUE_NID = 0x40  # the network id under which both drivers queue a chain, and by which ABI 1 knows its end
LINE_BYTES = 64  # the unit of DRAM addresses and strides
_MOST_RANGES = 4096


class Place(StrEnum):
    DRAM = "DRAM"
    L2 = "L2"  # resident in the tile memory
    CHAINED = "chained"  # handed from one task straight to the next
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Stream:
    """One source of a task, or its result."""

    role: str  # "source", "source 2" or "result"
    place: Place
    shape: Shape
    base: int = 0  # byte offset in the slot, or in L2
    strides: Shape = (0, 0, 0, 2)  # bytes; DRAM only
    slot: int | None = None  # DRAM only; None also where the header does not enable the slot
    exact: bool = True  # False where the layout in memory is only partly understood

    @property
    def end(self) -> int:
        """One past its last byte in the slot."""
        return self.base + extent(self.shape, self.strides)

    def ranges(self) -> list[tuple[int, int]]:
        """The (start, end) byte ranges of whole lines that it touches: one, unless it leaves gaps."""
        if 0 in self.shape:
            return []
        length, starts = round_up(self.shape[3] * self.strides[3], LINE_BYTES), [self.base]
        for stride, count in sorted(zip(self.strides[:3], self.shape[:3], strict=True)):
            if stride <= length or len(starts) * count > _MOST_RANGES:
                length += stride * (count - 1)
            else:
                starts = [start + stride * step for step in range(count) for start in starts]
        return [(start, start + length) for start in sorted(starts)]

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


class KernelStream(NamedTuple):
    """The weights, or lookup table, that one core fetches."""

    core: int
    slot: int | None
    base: int
    size: int


def extent(shape: Shape, strides: Shape) -> int:
    """The bytes from a tensor's first element to the end of its last."""
    if 0 in shape:
        return 0
    return sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True)) + strides[3]


def dense_strides(shape: Shape, element_bytes: int = 2) -> Shape:
    """The compiler's usual layout: rows padded to whole lines, and no other gap."""
    row = round_up(element_bytes * shape[3], LINE_BYTES)
    return shape[1] * shape[2] * row, shape[2] * row, row, element_bytes


def format_shape(shape: Shape) -> str:
    return "x".join(map(str, shape))


def format_bytes(count: float) -> str:
    """`64 B`, `1.5 KiB`, `4 MiB`: three significant digits."""
    units = ["B", "KiB", "MiB", "GiB", "TiB"]
    while count >= 1024 and len(units) > 1:
        count, units = count / 1024, units[1:]
    return f"{count:.0f} {units[0]}" if count >= 100 else f"{count:.3g} {units[0]}"
