"""Gives each buffer of a plan its place: in L2 while there is room, else in scratch memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from decoders import limits
from decoders.blob import round_up
from decoders.building.plan import BufferView, Location, PlannedBuffer, PlannedTask, Use
from decoders.errors import LimitError
from decoders.meaning.streams import (
    L2_BYTES,
    L2_LINE_BYTES,
    LINE_BYTES,
    SCRATCH_SLOT,
    Place,
    format_bytes,
    format_shape,
)

_RESIDENT_BYTES = L2_BYTES // 2  # the rest is left to what only passes through


def dense(buffer: PlannedBuffer, place: Place, slot: int | None = None, base: int = 0) -> Location:
    """Rows are padded to whole lines. In DRAM a channel's rows lie together, and in L2 a row's channels."""
    order, line = ("WHDCG", LINE_BYTES) if place is Place.DRAM else ("WCHDG", L2_LINE_BYTES)
    strides = {buffer.contiguous: buffer.element_bytes}
    size = round_up(buffer.extents[buffer.contiguous] * buffer.element_bytes * buffer.interleave, line)
    for axis in order.replace(buffer.contiguous, ""):
        strides[axis] = size
        size *= -(-buffer.extents[axis] // (buffer.interleave if axis == buffer.interleaved else 1))
    if size > limits.MAX_TENSOR_BYTES:
        shape = format_shape(tuple(extent for axis, extent in buffer.extents.items() if axis != "D"))
        raise LimitError(
            f"a tensor of {shape} takes {format_bytes(size)}, past the limit of "
            f"{format_bytes(limits.MAX_TENSOR_BYTES)}"
        )
    return Location(place, slot, base, strides, size)


@dataclass
class _Arena:
    """One memory, handed out by first fit in the order of the tasks."""

    place: Place
    slot: int | None
    limit: int
    top: int = 0
    live: list[tuple[Location, int]] = field(default_factory=list)  # each with the last task to use it

    def take(self, buffer: PlannedBuffer, last: int) -> Location | None:
        location = dense(buffer, self.place, self.slot)
        for taken, _ in sorted(self.live, key=lambda entry: entry[0].base):
            if location.base + location.size <= taken.base:
                break
            location = location._replace(base=taken.base + taken.size)
        if location.base + location.size > self.limit:
            return None
        self.live.append((location, last))
        self.top = max(self.top, location.base + location.size)
        return location

    def release_before(self, task: int) -> None:
        self.live = [entry for entry in self.live if entry[1] >= task]

    @property
    def end(self) -> int:
        return max((location.base + location.size for location, _ in self.live), default=0)


class MemoryPlan:
    """The tasks must have been split. Constants are left to whoever stores the weights."""

    def __init__(self, tasks: Sequence[PlannedTask]) -> None:
        self.locations: dict[PlannedBuffer, Location] = {}
        self.copies: dict[
            PlannedBuffer, tuple[int, Location]
        ] = {}  # in L2, each with the task that leaves it
        self.l2_ends: list[int] = []  # for each task, where the free part of L2 starts
        self._l2 = _Arena(Place.L2, None, _RESIDENT_BYTES)
        self._scratch = _Arena(Place.DRAM, SCRATCH_SLOT, limits.MAX_JOB_BYTES)
        uses = [(index, view) for index, task in enumerate(tasks) for view in task.views]
        last = {view.buffer: index for index, view in uses}
        last_kept = {view.buffer: index for index, view in uses if view.kept}
        for index, task in enumerate(tasks):
            self._l2.release_before(index)
            self._scratch.release_before(index)
            for view in (task.result, *task.reads):
                if view.buffer not in self.locations and view.buffer.use is not Use.CONSTANT:
                    self.locations[view.buffer] = self._place(view.buffer, last[view.buffer])
            for view in (task.sources[0], task.result):
                if view.kept and view.buffer not in self.copies:
                    self._keep(view, index, last_kept[view.buffer])
            self.l2_ends.append(self._l2.end)

    @property
    def scratch_bytes(self) -> int:
        return self._scratch.top

    def _place(self, buffer: PlannedBuffer, last: int) -> Location:
        if buffer.use in (Use.INPUT, Use.OUTPUT):
            return buffer.location or dense(buffer, Place.DRAM, buffer.slot)
        resident = self._l2.take(buffer, last) if buffer.use is Use.TEMPORARY else None
        if location := resident or self._scratch.take(buffer, last):
            return location
        raise LimitError(f"its scratch memory is past the limit of {format_bytes(limits.MAX_JOB_BYTES)}")

    def _keep(self, view: BufferView, index: int, last: int) -> None:
        location = self.locations.get(view.buffer)
        in_dram = location is None or location.place is Place.DRAM
        if (
            in_dram
            and view.whole
            and view.buffer.interleave == 1
            and (copy := self._l2.take(view.buffer, last))
        ):
            self.copies[view.buffer] = index, copy
