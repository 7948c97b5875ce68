"""Lifts a program to a plan: it finds the buffers behind the addresses, and how each task walks them."""

from collections import defaultdict
from dataclasses import replace
from typing import NoReturn

import numpy as np

from decoders.building.memory import dense
from decoders.building.plan import AXES, BufferView, Location, PlannedBuffer, PlannedTask, Use
from decoders.building.reshaping.classes import Classes
from decoders.building.reshaping.frames import Frame, addressed, covering
from decoders.building.reshaping.merging import merged
from decoders.errors import BuildError, WeightsError
from decoders.explain.wiring import Operand, Wiring
from decoders.meaning.description import Meaning
from decoders.meaning.streams import FIRST_TENSOR_SLOT, KERNEL, Place, Stream
from decoders.meaning.tensors import Tensor
from decoders.program import Program
from decoders.progress import Progress
from decoders.weights.codec import Kernel, unpack


def lift(program: Program, progress: Progress) -> list[PlannedTask]:
    """Raises BuildError, naming the task, for one whose data cannot be followed."""
    lifter, tasks = _Lifter(program, progress), []
    for index in range(len(program.chain)):
        progress(index, len(program.chain))
        tasks.append(lifter.task(index))
    return merged(tasks)


def _refuse(task: int, reason: str) -> NoReturn:
    raise BuildError(f"task {task}: {reason}")


class _Lifter:
    def __init__(self, program: Program, progress: Progress) -> None:
        self.program, self.meanings = program, list(program.meanings)
        self.wiring = Wiring(program, progress)
        self.tensors = {tensor.slot: _tensor_frame(tensor) for tensor in program.tensors}
        self.constants: dict[Stream, Frame] = {}
        self.copies: dict[Stream, Frame] = {}  # by the stream that was kept in L2
        self.writers = Classes[int]()  # tasks that write parts of one buffer
        self.results = self._result_frames()

    def task(self, index: int) -> PlannedTask:
        meaning = self.meanings[index]
        sources = tuple(self._source(index, operand) for operand in self.wiring.sources[index])
        spare = meaning.convolution.phases - 1 if meaning.convolution else 0
        result = self._view(index, self._result_frame(index), meaning.result, spare)
        matrix, kernel = self._matrix(index), self._kernel(index)
        return PlannedTask(
            sources,
            result,
            meaning.steps,
            meaning.convolution,
            weights=kernel.layer_weights if kernel and kernel.weights.size else None,
            bias=kernel.layer_bias if kernel else None,
            table=kernel.tables[0] if kernel and kernel.tables else None,
            matrix=matrix,
            origins=(index,),
            before=meaning,
            new_weights=False,
        )

    def _result_frames(self) -> dict[int, Frame]:
        """Of the buffers between tasks, by the task that stands for their writers."""
        reads: list[tuple[Stream, list[int]]] = []
        for index, meaning in enumerate(self.meanings):
            for operand in self.wiring.sources[index]:
                parts = (part.origin.writer for part in operand.parts if not part.copy_of)
                reads.append((operand.stream, [writer for writer in parts if writer is not None]))
            if rows := _matrix_stream(meaning):
                origins = self.wiring.kernels[index]
                reads.append((rows, [origin.writer for origin in origins if origin.writer is not None]))
            if index and self._repeats_the_last(index):
                self.writers.join(index - 1, index)
        for _, writers in reads:
            for writer in writers[1:]:
                self.writers.join(writers[0], writer)
        written, read = defaultdict(list), defaultdict(list)
        for index, meaning in enumerate(self.meanings):
            written[self.writers.of(index)].append(addressed(meaning.result))
        for stream, writers in reads:
            if writers and stream.place is self.meanings[writers[0]].result.place:
                read[self.writers.of(writers[0])].append(addressed(stream))
        frames = {}
        for writer, results in written.items():
            c = self.meanings[writer].convolution
            pads_rows = c is not None and c.phases > 1 and bool(read[writer])
            frames[writer] = _between_tasks(covering([] if pads_rows else results, read[writer]))
        return frames

    def _repeats_the_last(self, index: int) -> bool:
        """Whether a convolution is the last task's on the next picture of a batch."""
        last, this = self.meanings[index - 1 : index + 1]
        if not (this.convolution and this.convolution.weighted and this.convolution == last.convolution):
            return False
        origins = [origin for operand in self.wiring.sources[index] for origin in operand.origins]
        writers = (
            origin.writer for origin in origins + self.wiring.kernels[index] if origin.writer is not None
        )
        fed = self.writers.of(index - 1) in map(self.writers.of, writers)
        moved = replace(last.result, base=this.result.base) == this.result != last.result
        return moved and not fed and (this.sources != last.sources or this.convolution.weights_are_tensor)

    def _result_frame(self, index: int) -> Frame:
        slot = self.meanings[index].result.slot
        if slot is not None and slot in self.tensors:
            return self.tensors[slot]
        if slot is not None and (slot >= FIRST_TENSOR_SLOT or slot in self.program.sections):
            _refuse(index, f"it writes slot {slot}, which holds no declared tensor")
        return self.results[self.writers.of(index)]

    def _source(self, index: int, operand: Operand) -> BufferView:
        stream, part = operand.stream, operand.parts[0]
        writer = None if part.origin.writer is None else self.meanings[part.origin.writer].result
        copy = part.copy_of.stream.kept if part.copy_of else writer and writer.kept
        if copy and stream.place is Place.L2:
            return replace(self._view(index, self.copies[copy], stream), kept=True)
        return self._view(index, self._frame(index, stream, part.origin.writer), stream)

    def _frame(self, index: int, stream: Stream, writer: int | None) -> Frame:
        if stream.slot in self.program.sections:
            return self._constant(index, stream)
        if stream.slot is not None and stream.slot in self.tensors:
            return self.tensors[stream.slot]
        if writer is None:
            _refuse(index, f"its {stream.role} is neither a tensor nor the result of an earlier task")
        return self._result_frame(writer)

    def _view(self, index: int, frame: Frame, stream: Stream, spare_columns: int = 0) -> BufferView:
        view = frame.view(addressed(stream), spare_columns)
        if view is None:
            _refuse(index, f"its {stream.role} does not run along the axes of the tensor that it lies in")
        if stream.kept:
            if not view.whole:
                _refuse(index, f"it leaves only a part of its {stream.role} in L2")
            self.copies[stream.kept] = Frame.of_copy(view, stream.kept)
        return replace(view, kept=bool(stream.kept))

    def _constant(self, index: int, stream: Stream) -> Frame:
        assert stream.slot is not None
        if stream not in self.constants:
            data = self.program.sections[stream.slot].read(stream.base, stream.end - stream.base)
            if len(data) < stream.end - stream.base or stream.interleave > 1:
                _refuse(index, "its constant operand cannot be read from the file's weights")
            values = np.ndarray(stream.dims, stream.dtype, data, strides=stream.dim_strides)
            buffer = replace(_buffer(stream, Use.CONSTANT), location=_location(stream), values=values)
            self.constants[stream] = Frame.of(buffer, stream)
        return self.constants[stream]

    def _matrix(self, index: int) -> BufferView | None:
        meaning = self.meanings[index]
        if not (meaning.convolution and meaning.convolution.weights_are_tensor):
            return None
        if (rows := _matrix_stream(meaning)) is None:
            _refuse(index, "its weights are a tensor, but its cores do not read that row by row")
        return self._view(index, self._frame(index, rows, self.wiring.kernels[index][0].writer), rows)

    def _kernel(self, index: int) -> Kernel | None:
        """None also where the capture lacks it, which matters only if it must be packed anew."""
        meaning, sections = self.meanings[index], self.program.sections
        if meaning.packing is None or (slot := meaning.kernels[0].slot) not in sections:
            return None
        try:
            kernel = unpack(meaning.packing, [sections[slot].read(k.base, k.size) for k in meaning.kernels])
        except WeightsError:
            return None
        if len(set(kernel.tables)) > 1:
            _refuse(index, "its cores have different lookup tables")
        return kernel


def _matrix_stream(meaning: Meaning) -> Stream | None:
    """The weights of a matrix product, as the rows of a tensor."""
    c, packing, kernels = meaning.convolution, meaning.packing, meaning.kernels
    if not (c and c.weights_are_tensor and packing and kernels):
        return None
    first, step = kernels[0], kernels[1].base - kernels[0].base if len(kernels) > 1 else 0
    plain = (c.groups, c.kernel, c.stride) == (1, (1, 1), (1, 1)) and not (
        c.bias or packing.table or packing.sparse
    )
    even = all(kernel.base == first.base + kernel.core * step for kernel in kernels[: packing.busy_cores])
    if not plain or not even or c.outputs > c.cores * c.lanes:
        return None
    shape, lanes = (1, c.outputs, 1, c.inputs), packing.rounds[0].lanes
    return Stream(KERNEL, Place.DRAM, shape, first.base, (0, step, 0, 2), first.slot, interleave=lanes)


def _buffer(stream: Stream, use: Use) -> PlannedBuffer:
    return PlannedBuffer(
        dict(zip(AXES, stream.dims, strict=True)),
        use,
        element_bytes=stream.element_bytes,
        interleaved="C" if stream.interleave > 1 else "",
        interleave=stream.interleave,
        slot=stream.slot,
    )


def _location(stream: Stream) -> Location:
    strides = dict(zip(AXES, stream.dim_strides, strict=True))
    size = dense(_buffer(stream, Use.CONSTANT), stream.place).size
    return Location(stream.place, stream.slot, stream.base, strides, size)


def _between_tasks(stream: Stream) -> Frame:
    return Frame.of(_buffer(stream, Use.SCRATCH if stream.place is Place.DRAM else Use.TEMPORARY), stream)


def _tensor_frame(tensor: Tensor) -> Frame:
    stream = Stream(
        "", Place.DRAM, tensor.shape, 0, tensor.strides, tensor.slot, depth_stride=tensor.strides[0]
    )
    buffer = _buffer(stream, Use.INPUT if tensor.direction == "input" else Use.OUTPUT)
    return Frame.of(replace(buffer, location=_location(stream)), stream)
