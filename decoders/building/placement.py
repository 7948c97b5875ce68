"""Turns a plan into meanings: it splits the tasks, places the buffers and packs the weights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from decoders import limits
from decoders.blob import round_up
from decoders.building import layout
from decoders.building.memory import MemoryPlan, dense
from decoders.building.plan import AXES, BufferView, Location, PlannedBuffer, PlannedTask, Use
from decoders.building.writer import Values, field_values
from decoders.errors import BuildError, LimitError
from decoders.meaning.description import Engine, Meaning
from decoders.meaning.steps import Lookup
from decoders.meaning.streams import (
    LINE_BYTES,
    RESULT,
    SECOND_SOURCE,
    SOURCE,
    WEIGHTS_SLOT,
    KernelStream,
    Place,
    Stream,
)
from decoders.progress import Progress, no_progress
from decoders.weights.codec import Kernel, pack
from decoders.weights.packing import Packing, WeightType


@dataclass(frozen=True)
class PlacedTask:
    meaning: Meaning
    position: layout.Position
    l2_start: int = 0  # L2 is free from here on
    origin: int | None = None  # the task of an existing program that it is, or is a further copy of

    def values(self) -> Values:
        """Every field that is not 0."""
        chosen = layout.habits(self.meaning, self.position) | layout.patch_shape(self.meaning)
        return chosen | layout.tiling(self.meaning, self.l2_start) | field_values(self.meaning)


@dataclass(frozen=True)
class Placement:
    tasks: list[PlacedTask]
    sections: dict[int, bytes]  # the weights, by slot. Empty where those of the existing program still serve
    locations: dict[PlannedBuffer, Location]
    scratch_bytes: int


def store_kernel(section: bytearray, slot: int, packing: Packing, kernel: Kernel) -> tuple[KernelStream, ...]:
    """Add each core's stream to a section of weights. Cores that fetch only a table share one copy."""
    streams: list[KernelStream] = []
    for core, data in enumerate(pack(packing, kernel)):
        if core and not packing.inputs:
            streams.append(streams[0]._replace(core=core))
        else:
            streams.append(KernelStream(core, slot, len(section), round_up(len(data), LINE_BYTES)))
            section += data.ljust(streams[-1].size, b"\0")
    return tuple(streams)


def place(plan: Sequence[PlannedTask], progress: Progress = no_progress) -> Placement:
    """Raises BuildError for what the hardware cannot do, with the task's number if it had one."""
    if (count := sum(task.count for task in plan)) > limits.MAX_TASKS:
        raise LimitError(f"it would take {count:,} tasks, past the limit of {limits.MAX_TASKS:,}")
    tasks = [
        replace(part, origins=task.origins[min(index, len(task.origins) - 1) :][:1])
        for task in plan
        for index, part in enumerate(task.split())
    ]
    return _Placer(tasks).place(progress)


class _Placer:
    def __init__(self, tasks: list[PlannedTask]) -> None:
        self.tasks, self.memory = tasks, MemoryPlan(tasks)
        self.sections: dict[int, bytearray] = defaultdict(bytearray)
        self.stored: dict[object, tuple[KernelStream, ...]] = {}
        self.writers: dict[PlannedBuffer, int] = {}
        self.constants = list(
            dict.fromkeys(v.buffer for task in tasks for v in task.sources if v.buffer.use is Use.CONSTANT)
        )

    def place(self, progress: Progress) -> Placement:
        repack = any(map(_needs_packing, self.tasks)) or not all(buffer.location for buffer in self.constants)
        for buffer in self.constants:
            stays = None if repack else buffer.location
            self.memory.locations[buffer] = stays or self._store_constant(buffer)
        placed = []
        for index, task in enumerate(self.tasks):
            progress(index, len(self.tasks))
            try:
                placed.append(self._placed(index, task, repack))
            except BuildError as error:
                task.refuse(error)
            self.writers[task.result.buffer] = index
        sections = {slot: bytes(data) for slot, data in self.sections.items()}
        return Placement(placed, sections, self.memory.locations, self.memory.scratch_bytes)

    def _store_constant(self, buffer: PlannedBuffer) -> Location:
        assert buffer.values is not None
        slot = buffer.slot or WEIGHTS_SLOT
        location = dense(buffer, Place.DRAM, slot, len(self.sections[slot]))
        data, strides = bytearray(location.size), [location.strides[axis] for axis in AXES]
        np.ndarray(buffer.values.shape, buffer.values.dtype, data, strides=strides)[...] = buffer.values
        self.sections[slot] += data
        return location

    def _placed(self, index: int, task: PlannedTask, repack: bool) -> PlacedTask:
        roles = zip((SOURCE, SECOND_SOURCE), task.sources, strict=False)
        sources = tuple(self._stream(index, task, role, view) for role, view in roles)
        meaning = replace(
            _operation(task), sources=sources, result=self._stream(index, task, RESULT, task.result)
        )
        writer = None
        if task.matrix and meaning.packing:
            meaning = replace(meaning, kernels=self._matrix_streams(task.matrix, meaning.packing))
            writer = self.writers.get(task.matrix.buffer)
        elif meaning.packing:
            meaning = replace(meaning, kernels=self._kernel_streams(task, meaning.packing, repack))
        position = layout.Position(index == 0, index == len(self.tasks) - 1, writer)
        return PlacedTask(meaning, position, self.memory.l2_ends[index], next(iter(task.origins), None))

    def _kernel_streams(self, task: PlannedTask, packing: Packing, repack: bool) -> tuple[KernelStream, ...]:
        old = task.before.kernels if task.before else ()
        if not repack:
            return old
        if (packing.inputs and task.weights is None) or (packing.table and task.table is None):
            raise BuildError("its weights must be packed anew, but the file does not hold them")
        slot = (old[0].slot if old else None) or WEIGHTS_SLOT
        kernel = Kernel.of(packing, () if task.weights is None else task.weights, task.bias, task.table)
        if task.weights is None:
            return store_kernel(self.sections[slot], slot, packing, kernel)
        values = (array.tobytes() for array in (task.weights, task.bias) if array is not None)
        key = slot, packing, task.table, *(sha256(data).digest() for data in values)
        if key not in self.stored:  # the tasks for the pictures of a batch share theirs
            self.stored[key] = store_kernel(self.sections[slot], slot, packing, kernel)
        return self.stored[key]

    def _matrix_streams(self, matrix: BufferView, packing: Packing) -> tuple[KernelStream, ...]:
        """Each core reads its rows straight from the tensor."""
        location = self.memory.locations[matrix.buffer]
        if matrix.size("W") > 1 and matrix.spans["W"].axis != matrix.buffer.contiguous:
            raise BuildError("the rows of its weights would not lie in one piece")
        step = location.strides[matrix.spans["C"].axis] if "C" in matrix.spans else 0
        base = _base(matrix, location)
        return tuple(
            KernelStream(core, location.slot, base + core * step, packing.least_bytes(core))
            for core in range(packing.busy_cores)
        )

    def _stream(self, index: int, task: PlannedTask, role: str, view: BufferView) -> Stream:
        stream = _stream_at(task, role, view, self.memory.locations[view.buffer])
        keeper, copy = self.memory.copies.get(view.buffer, (len(self.tasks), None))
        if not view.kept or copy is None or index < keeper:
            return stream
        if index > keeper:
            return _stream_at(task, role, view, copy)
        return stream if role == SECOND_SOURCE else replace(stream, kept=_stream_at(task, role, view, copy))


def _operation(task: PlannedTask) -> Meaning:
    """All of a task's meaning but its streams."""
    nowhere = Stream(RESULT, Place.UNKNOWN, (0, 0, 0, 0))
    c = task.sized_convolution
    if c is None:
        return Meaning(Engine.PLANAR, "", (), nowhere, steps=task.steps, domain=task.domain)
    if task.matrix:
        lanes = task.matrix.buffer.interleave
        c = replace(
            layout.shared_out(replace(c, outputs=-(-c.outputs // lanes))), outputs=c.outputs, lanes=lanes
        )
    else:
        c = layout.shared_out(c, transposed=_is_transposed(task.result))
    old = task.before.packing if task.before else None
    packing = layout.packing_for(
        c,
        table=Lookup() in task.steps,
        weight_type=old.weight_type if old else WeightType.FP16,
        sparse=old.sparse if old else None,
    )
    if packing and packing.unknown:
        raise BuildError(f"no program of Apple's shows how to pack {packing.unknown}")
    return Meaning(Engine.NEURAL, "", (), nowhere, (), c, task.steps, task.domain, packing)


def _needs_packing(task: PlannedTask) -> bool:
    packing = None if task.matrix else _operation(task).packing
    return packing is not None and (task.new_weights or not task.before or packing != task.before.packing)


def _is_transposed(view: BufferView) -> bool:
    """The stored width is the task's W or its C. It must be along the buffer's rows, or 1."""
    along_rows = [
        axis for axis, span in view.spans.items() if span.axis == view.buffer.contiguous and span.size > 1
    ]
    for transposed in (view.transposed, not view.transposed):
        width = "C" if transposed else "W"
        if along_rows == [width] or (not along_rows and view.size(width) == 1):
            return transposed
    raise BuildError("neither its width nor its channels would lie along the rows of its data")


def _base(view: BufferView, location: Location) -> int:
    buffer = view.buffer
    planes = {
        axis: at // buffer.interleave if axis == buffer.interleaved else at
        for axis, at in view.starts.items()
    }
    return location.base + sum(location.strides[axis] * at for axis, at in planes.items())


def _stream_at(task: PlannedTask, role: str, view: BufferView, location: Location) -> Stream:
    buffer, transposed, c = view.buffer, _is_transposed(view), task.convolution
    sizes = {axis: view.size(axis) for axis in AXES}
    strides = dict.fromkeys(AXES, location.size)
    for axis, span in view.spans.items():
        if span.axis != buffer.contiguous:
            strides[axis] = location.strides[span.axis] * span.step
    if sizes["G"] == 1 and (task.size("G") > 1 or location.place is Place.L2):
        sizes["G"], strides["G"] = task.size("G"), 0
    repeated = ""
    if c and role == RESULT:
        sizes["W"] = round_up(sizes["W"], c.phases)  # the spare column falls into the row's padding
    elif not c and role != RESULT:
        axes = "C" if task.shifts_and_scales and role == SECOND_SOURCE else "CDHW"
        repeated = "".join(a for a in axes if sizes[a] == 1 and (task.size(a) > 1 or a in view.repeated))
    plane, width = ("W", "C") if transposed else ("C", "W")
    return Stream(
        role,
        location.place,
        (sizes["G"], sizes[plane], sizes["H"], sizes[width]),
        _base(view, location),
        (strides["G"], strides[plane], strides["H"], buffer.element_bytes),
        location.slot,
        depth=sizes["D"],
        depth_stride=strides["D"] if "D" in view.spans else strides["G"] or location.size,
        interleave=buffer.interleave,
        transposed=transposed,
        repeated=repeated,
    )
