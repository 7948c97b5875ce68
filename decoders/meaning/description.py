"""The meaning of a task: the one description that everything else asks. It is the same for every chip."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from decoders.meaning.harmless import Excuse
from decoders.meaning.steps import Convolution, Lookup, Step
from decoders.meaning.streams import KERNEL, Dims, KernelStream, Place, Region, Stream, StreamAccess
from decoders.weights.packing import Packing

CORE_COUNT = 16


class Engine(StrEnum):
    NEURAL = "NE"  # the neural cores, which convolve
    PLANAR = "PE"  # element-wise operations and reductions
    UNKNOWN = "unknown"


class Remark(NamedTuple):
    """Something to say about a task, with the full name of the field or register that it concerns."""

    field: str
    text: str

    def __str__(self) -> str:
        return f"{self.field}: {self.text}"


@dataclass(frozen=True)
class Meaning:
    """Two meanings are equal if their tasks compute the same from the same places."""

    engine: Engine
    operation: str = field(compare=False)  # in a few words, made from the rest
    sources: tuple[Stream, ...]
    result: Stream
    kernels: tuple[KernelStream, ...] = ()  # what each core fetches, for the cores that do
    convolution: Convolution | None = None  # on the neural cores; it comes before the steps
    steps: tuple[Step, ...] = ()
    domain: Dims = (0, 0, 0, 0, 0)  # what it works through: its input after broadcast and transpose
    packing: Packing | None = None  # of `kernels`; None if the task needs nothing from them
    shared_table: KernelStream | None = None  # a lookup table for all cores, in place of one in each kernel
    ties_away: bool = False  # the result's ties round away from zero, not to even
    doubts: tuple[Remark, ...] = ()  # what is not understood. With any, the rest may be wrong
    hangs: tuple[Remark, ...] = field(default=(), compare=False)  # what is recorded as hanging the chip
    oddities: tuple[Remark, ...] = field(default=(), compare=False)  # harmless, perhaps, but never compiled
    tile: tuple[int, int] = field(default=(0, 0), compare=False)  # rows and columns worked on at once
    excuses: frozenset[Excuse] = field(default=frozenset(), compare=False, repr=False)

    @property
    def streams(self) -> tuple[Stream, ...]:
        return (*self.sources, self.result)

    @property
    def fetches(self) -> tuple[KernelStream, ...]:
        """The weights and tables that it reads."""
        return (*self.kernels, self.shared_table) if self.shared_table else self.kernels

    @cached_property
    def table(self) -> KernelStream | None:
        """The stream that starts with its lookup table: the shared one, or the first core's."""
        if Lookup() not in self.steps:
            return None
        return self.shared_table or next(iter(self.kernels), None)

    @property
    def macs(self) -> int:
        """The layer's multiply-accumulates. A task without weights has none."""
        c = self.convolution
        if c is None or not c.weighted:
            return 0
        height, width = c.size[0], c.size[1] * c.phases
        if c.phases > 1 and width - 1 == self.domain[4] + 2 * c.padding[1] - c.kernel[1] + 1:
            width -= 1  # the last step computes a column that the layer does not have
        return c.groups * c.outputs * height * width * c.inputs * c.kernel[0] * c.kernel[1]

    @cached_property
    def accesses(self) -> tuple[StreamAccess, ...]:
        """In order. A source that is kept in L2 is there before the next one is read."""
        found = []
        for source in self.sources:
            found.append(source.access(writes=False))
            if source.kept:
                found.append(source.kept.access(writes=True))
        for slot in dict.fromkeys(kernel.slot for kernel in self.fetches):
            ranges = tuple((k.base, k.base + k.size) for k in self.fetches if k.slot == slot)
            found.append(StreamAccess(KERNEL, False, True, Region(Place.DRAM, slot, 0, ranges)))
        results = (self.result, self.result.kept) if self.result.kept else (self.result,)
        return (*found, *(result.access(writes=True) for result in results))

    @cached_property
    def reach(self) -> dict[int | None, int]:
        """For each slot that it reads or writes, one past the last byte. None stands for a missing slot."""
        ends = [(stream.slot, stream.end) for stream in self.streams if stream.place is Place.DRAM]
        ends += [(kernel.slot, kernel.base + kernel.size) for kernel in self.fetches]
        return dict(sorted(ends, key=lambda pair: pair[1]))
