"""A program before it has addresses: buffers with named axes, and tasks that walk along them.

The builder makes a plan from layers, and reshaping lifts one from a program.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import product
from typing import NamedTuple, NoReturn

from numpy.typing import NDArray

from decoders.building.layout import most_outputs
from decoders.errors import BuildError
from decoders.meaning.description import CORE_COUNT, Meaning
from decoders.meaning.steps import Combine, Convolution, Reduce, Step
from decoders.meaning.streams import Dims, Place
from decoders.weights.lookup import LookupTable

AXES = "GCDHW"
"""Of a task and of a buffer: group, channel, depth, height and width. A tensor's N is G."""
TENSOR_AXES, FOLDED_AXES = "GCHW", "DHW"
LOOPS = "AB"
"""Further axes of a planned task. The hardware has none, so each of their indices becomes a task."""


class Use(Enum):
    INPUT = auto()
    OUTPUT = auto()
    CONSTANT = auto()  # among the weights
    SCRATCH = auto()  # between tasks, in DRAM
    TEMPORARY = auto()  # between tasks, in L2 if there is room


class Location(NamedTuple):
    place: Place
    slot: int | None
    base: int
    strides: Mapping[str, int]  # bytes, by the buffer's axes
    size: int


@dataclass(eq=False)
class PlannedBuffer:
    extents: dict[str, int]  # for each of AXES
    use: Use = Use.TEMPORARY
    contiguous: str = "W"  # the axis along which elements are neighbours
    element_bytes: int = 2
    interleaved: str = ""  # an axis whose elements are woven into the rows, as the cores' lanes read weights
    interleave: int = 1
    slot: int | None = None  # of a tensor or a constant
    location: Location | None = None  # where it lies already, and may stay
    values: NDArray | None = None  # of a constant, by AXES

    def view(self, **axes: str) -> BufferView:
        """All of it. Each of the task's axes is given the buffer's that it walks; by default its own."""
        spans = {mine: Span(its, self.extents[its]) for mine, its in (axes or _SAME).items()}
        return BufferView(self, spans, transposed=axes.get("C") == self.contiguous)


_SAME = {axis: axis for axis in TENSOR_AXES}


class Span(NamedTuple):
    """How one of a task's axes runs through a buffer."""

    axis: str
    size: int
    step: int = 1
    own_size: bool = False  # in a reshape, it is a part that does not grow in step with the buffer


@dataclass(frozen=True)
class BufferView:
    buffer: PlannedBuffer
    spans: Mapping[str, Span]  # by the task's axes. Along the others it is broadcast, or reduced
    starts: Mapping[str, int] = field(default_factory=dict)  # by the buffer's axes
    transposed: bool = False  # this and the next count only where sizes of 1 leave a choice
    repeated: str = ""
    kept: bool = False  # the first such view leaves a copy of the buffer in L2, and later ones read that

    def size(self, axis: str) -> int:
        return self.spans[axis].size if axis in self.spans else 1

    @property
    def elements(self) -> int:
        return math.prod(span.size for span in self.spans.values())

    @property
    def whole(self) -> bool:
        return self.elements == math.prod(self.buffer.extents.values())

    def part(self, axis: str, start: int, size: int) -> BufferView:
        """From `start` along one of the task's axes."""
        if self.size(axis) == 1:
            return self
        span = self.spans[axis]
        starts = {**self.starts, span.axis: self.starts.get(span.axis, 0) + start * span.step}
        return replace(self, spans={**self.spans, axis: span._replace(size=size)}, starts=starts)


@dataclass(frozen=True, eq=False)
class PlannedTask:
    """One task, or several that are alike if it has loops or more weights than one can hold."""

    sources: tuple[BufferView, ...]
    result: BufferView
    steps: tuple[Step, ...] = ()
    convolution: Convolution | None = None  # its channel counts and size are taken from the views
    weights: NDArray | None = None  # output, input, y, x
    bias: NDArray | None = None
    table: LookupTable | None = None
    matrix: BufferView | None = None  # in place of `weights`, a tensor: outputs along C and inputs along W
    origins: tuple[int, ...] = ()  # the tasks of an existing program that it was lifted from
    before: Meaning | None = None  # what such a task meant
    new_weights: bool = True  # they are not those that `before` fetches

    @property
    def views(self) -> tuple[BufferView, ...]:
        return (*self.reads, self.result)

    @property
    def reads(self) -> tuple[BufferView, ...]:
        return (*self.sources, self.matrix) if self.matrix else self.sources

    @property
    def reduces(self) -> bool:
        return any(isinstance(step, Reduce) for step in self.steps)

    @property
    def shifts_and_scales(self) -> bool:
        """Then source 2 has two rows, whatever the task's height."""
        return any(isinstance(step, Combine) and step.row is not None for step in self.steps)

    def refuse(self, reason: object) -> NoReturn:
        raise BuildError(f"task {self.origins[0]}: {reason}" if self.origins else str(reason)) from None

    def size(self, axis: str) -> int:
        """Of what it works through."""
        if self.convolution and axis not in LOOPS:
            return self.sources[0].size(axis)
        views = (self.sources[0], self.result) if self.shifts_and_scales else self.views
        return max(view.size(axis) for view in views)

    @property
    def domain(self) -> Dims:
        groups, channels, depth, height, width = map(self.size, AXES)
        if c := self.sized_convolution:
            groups, channels = c.groups, groups * channels // c.groups
        return groups, channels, depth, height, width

    @property
    def sized_convolution(self) -> Convolution | None:
        """Its groups are the task's G, or else equal parts of its channels."""
        c, source, result = self.convolution, self.sources[0], self.result
        if c is None:
            return None
        parts = c.groups if c.weighted and source.size("G") == 1 else 1
        outputs, channels = result.size("C") // parts, source.size("C") // parts
        return replace(
            c,
            groups=source.size("G") * parts,
            outputs=outputs,
            inputs=channels // outputs if c.unicast else channels,
            size=(result.size("H"), -(-result.size("W") // c.phases)),
        )

    @property
    def count(self) -> int:
        """The tasks that it becomes."""
        return math.prod(map(self.size, LOOPS)) * len(self._output_starts)

    def split(self) -> Iterator[PlannedTask]:
        """As Apple's compiler does it, the highest channels come first."""
        starts, outputs = self._output_starts, self.result.size("C")
        for indices in product(*(range(self.size(loop)) for loop in LOOPS)):
            task = self
            for loop, index in zip(LOOPS, indices, strict=True):
                task = task._looped(loop, index)
            for start in reversed(starts):
                yield task._outputs(start, min(starts.step, outputs - start)) if len(starts) > 1 else task

    @property
    def _output_starts(self) -> range:
        c, outputs = self.sized_convolution, self.result.size("C")
        if self.matrix:
            return range(0, outputs, CORE_COUNT * self.matrix.buffer.interleave)
        return range(0, outputs, most_outputs(c) if c and c.groups == 1 else outputs)

    def _looped(self, loop: str, index: int) -> PlannedTask:
        return replace(
            self,
            sources=tuple(view.part(loop, index, 1) for view in self.sources),
            result=self.result.part(loop, index, 1),
            matrix=self.matrix and self.matrix.part(loop, index, 1),
        )

    def _outputs(self, start: int, count: int) -> PlannedTask:
        return replace(
            self,
            sources=(replace(self.sources[0], kept=True),),
            result=self.result.part("C", start, count),
            matrix=self.matrix and self.matrix.part("C", start, count),
            weights=None if self.weights is None else self.weights[start : start + count],
            bias=None if self.bias is None else self.bias[start : start + count],
        )


def interleave_for(rows: int) -> int:
    """The lanes in which a matrix of this many rows is read as weights: each core gets as many."""
    return next((lanes for lanes in (8, 4, 2) if rows % (CORE_COUNT * lanes) == 0), 1)


def padding_for_same(size: int, kernel: int, stride: int) -> tuple[int, int]:
    """Before and after, as MIL's `same` has it."""
    total = max((-(-size // stride) - 1) * stride + kernel - size, 0)
    return total // 2, total - total // 2


def convolved_size(size: int, kernel: int, stride: int, padding: tuple[int, int]) -> int:
    return (size + sum(padding) - kernel) // stride + 1
