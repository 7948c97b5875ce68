"""Two runs of fp16 values from the weights, and how they differ."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from decoders.blob import Blob
from decoders.layer_weights.reading import read_arrays
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.weights.packing import HALF_BYTES
from decoders.weights.sparse import Halves

Spans = tuple[tuple[int, int], ...]  # start and end, in bytes
TABLE, WEIGHTS, UNUSED = "lookup table", "weights", "unused weights"
CHUNK_BYTES = 1 << 22


@dataclass(frozen=True, slots=True)
class StoredValues:
    """Bytes of a section, read as fp16 as they lie."""

    section: Blob
    slot: int | None  # None for a section that no slot points at
    spans: Spans
    copies: tuple[int, ...] = ()  # where each core's copy of a lookup table starts, if they are all alike

    @property
    def data(self) -> Blob:
        return Blob(*(self.section.slice(start, end - start) for start, end in self.spans))

    @property
    def shape(self) -> tuple[int, ...]:
        return (-(-len(self.data) // HALF_BYTES),)

    def chunks(self, count: int) -> Iterator[Halves]:
        """`count` values in order, a part at a time. Past the end they are 0."""
        data = self.data
        for start in range(0, count * HALF_BYTES, CHUNK_BYTES):
            size = min(CHUNK_BYTES, count * HALF_BYTES - start)
            yield np.frombuffer(data.read(start, size).ljust(size, b"\0"), "<f2")


@dataclass(frozen=True, slots=True)
class TaskValues:
    """A task's weights in logical order. They are unpacked when needed, since a model's do not fit memory."""

    program: Program
    task: int
    shape: tuple[int, ...]

    def matrix(self) -> Halves:
        return matrix_of(self.program, self.task)


Values = StoredValues | TaskValues


def matrix_of(program: Program, task: int) -> Halves:
    """A row for each output channel: its bias if it has one, then its weights. Raises WeightsError."""
    weights, bias, _ = read_arrays(program, task)
    assert weights is not None
    rows = weights.reshape(len(weights), math.prod(weights.shape[1:]))
    return rows if bias is None else np.column_stack((bias, rows))


@dataclass(frozen=True, slots=True)
class WeightsDifference:
    """`differing` is None where one side has no such values, or the shapes differ."""

    name: str
    values: tuple[Values | None, Values | None]
    differing: int | None = None
    total: int = 0
    largest: float = 0.0  # of the differences between finite values
    first: tuple[float, float] | None = None  # the first two values that differ
    first_index: int = 0

    def amount(self, things: str = "values") -> str:
        """`3 of 9 values differ by up to 0.5`, or "" if they could not be counted."""
        if self.differing is None:
            return ""
        verb, by = ("differs", "by") if self.differing == 1 else ("differ", "by up to")
        size = f" {by} {self.largest:.4g}" if self.largest else ""
        return f"{self.differing:,} of {self.total:,} {things} {verb}{size}"

    def __str__(self) -> str:
        if self.differing is not None:
            return self.amount(f"{TABLE} entries" if self.name == TABLE else self.name)
        if all(self.values):
            return f"{self.name}: {self.text(0)} against {self.text(1)}"
        return f"{self.name} on the {'left' if self.values[0] else 'right'} only"

    def text(self, side: int) -> str:
        if self.first is None:
            return self.size_text(side)
        return f"{self.first[side]:.5g}" if self.differing == 1 else f"{self.first[side]:.5g}, …"

    def size_text(self, side: int) -> str:
        values = self.values[side]
        return f"{'x'.join(map(str, values.shape))} values" if values else "none"


def stored_difference(
    name: str,
    left: StoredValues | None,
    right: StoredValues | None,
    progress: Progress = no_progress,
    *,
    padded: bool = False,
) -> WeightsDifference | None:
    """None if they are equal. If `padded`, the shorter counts as going on in zeros."""
    if left is None or right is None or (left.shape != right.shape and not padded):
        return WeightsDifference(name, (left, right)) if left or right else None
    total = max(*left.shape, *right.shape)
    chunks = zip(left.chunks(total), right.chunks(total), strict=True)
    return counted_difference(name, (left, right), chunks, total, progress)


def counted_difference(
    name: str,
    values: tuple[Values, Values],
    chunks: Iterable[tuple[Halves, Halves]],
    total: int,
    progress: Progress = no_progress,
) -> WeightsDifference | None:
    differing, largest, first, first_index, done = 0, 0.0, None, 0, 0
    for a, b in chunks:
        progress(done, total)
        differs = a.view(np.uint16) != b.view(np.uint16)
        if count := int(np.count_nonzero(differs)):
            if first is None:
                at = int(differs.argmax())
                first, first_index = (float(a[at]), float(b[at])), done + at
            with np.errstate(invalid="ignore"):
                sizes = np.abs(a[differs].astype(np.float64) - b[differs])
            largest = max(largest, float(sizes.max(initial=0, where=np.isfinite(sizes))))
            differing += count
        done += len(differs)
    return (
        WeightsDifference(name, values, differing, total, largest, first, first_index) if differing else None
    )


def same_bytes(left: Blob, right: Blob, progress: Progress = no_progress) -> bool:
    """Whether two blobs are equal but for zeros at the end of the longer."""
    size = max(len(left), len(right))
    for start in range(0, size, CHUNK_BYTES):
        progress(start, size)
        a, b = left.read(start, CHUNK_BYTES), right.read(start, CHUNK_BYTES)
        if a.ljust(len(b), b"\0") != b.ljust(len(a), b"\0"):
            return False
    return True
