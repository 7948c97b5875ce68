"""Tensors as they lie in memory. Two tasks often see the same bytes with other shapes and strides."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

from decoders.meaning.streams import Stream
from decoders.meaning.tensors import Tensor

AXES = "NCDHW"
GROUP, CHANNEL, DEPTH, ROW, COLUMN = range(5)
Index = tuple[int, ...]


@dataclass(frozen=True)
class StridedView:
    base: int
    dims: Index
    strides: Index
    interleave: int = 1

    @classmethod
    def of_stream(cls, stream: Stream) -> StridedView:
        return cls(stream.base, stream.dims, stream.dim_strides, stream.interleave)

    @classmethod
    def of_tensor(cls, tensor: Tensor) -> StridedView:
        shape, strides = tensor.shape, tensor.strides
        return cls(0, (*shape[:2], 1, *shape[2:]), (*strides[:2], 0, *strides[2:]))

    def address(self, index: Index) -> int:
        plane, lane = divmod(index[CHANNEL], self.interleave)
        steps = index[GROUP], plane, index[DEPTH], index[ROW], index[COLUMN] * self.interleave + lane
        return self.base + sum(step * stride for step, stride in zip(steps, self.strides, strict=True))

    def index(self, address: int) -> Index | None:
        """Of the element that starts at an address, if one does."""
        left, steps = address - self.base, [0] * len(AXES)
        counts = [*self.dims]
        counts[CHANNEL] = -(-counts[CHANNEL] // self.interleave)
        counts[COLUMN] *= self.interleave
        for axis in sorted(range(len(AXES)), key=self.strides.__getitem__, reverse=True):
            if counts[axis] > 1 and self.strides[axis]:
                steps[axis] = min(max(left, 0) // self.strides[axis], counts[axis] - 1)
                left -= steps[axis] * self.strides[axis]
        steps[COLUMN], lane = divmod(steps[COLUMN], self.interleave)
        steps[CHANNEL] = steps[CHANNEL] * self.interleave + lane
        return None if left else tuple(steps)

    def count_along(self, axes: Collection[int]) -> int:
        return math.prod(self.dims[axis] for axis in axes)

    def axes_in(self, other: StridedView, axes: Collection[int]) -> list[int] | None:
        """The axes of `other` that run through the same bytes as these axes here, if whole axes do."""
        if (self.dims, self.strides, self.interleave) == (other.dims, other.strides, other.interleave):
            return [axis for axis in axes if self.dims[axis] > 1]
        if self.interleave > 1 or other.interleave > 1:
            return None
        spans = [self._span(axis) for axis in axes if self.dims[axis] > 1]
        found = [
            axis
            for axis, (step, end) in enumerate(map(other._span, range(len(AXES))))
            if step < end and any(step < mine_end and mine < end for mine, mine_end in spans)
        ]
        return found if other.count_along(found) == self.count_along(axes) else None

    def _span(self, axis: int) -> tuple[int, int]:
        return self.strides[axis], self.strides[axis] * self.dims[axis]


def stored_axis(stream: Stream, axis: int) -> int:
    """From one of the task's axes to the stream's, or back."""
    return {CHANNEL: COLUMN, COLUMN: CHANNEL}.get(axis, axis) if stream.transposed else axis
