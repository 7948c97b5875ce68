"""Where each task's operands come from: a tensor, constants, or the results of earlier tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from decoders.errors import WeightsError
from decoders.explain.views import AXES, CHANNEL, COLUMN, DEPTH, ROW, StridedView, stored_axis
from decoders.meaning.dataflow import Dataflow, Read
from decoders.meaning.description import Meaning
from decoders.meaning.steps import Combine, Fold, Operator
from decoders.meaning.streams import KERNEL, Place, Stream
from decoders.meaning.tensors import Tensor
from decoders.program import Program
from decoders.progress import Progress
from decoders.weights.codec import unpack
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from decoders.weights.numerics import Halves

_MOST_READ_VALUES = 1 << 16  # constants are looked at only to tell one kind of layer from another
_LONGEST_TRAIL = 8  # tasks through which axes are followed back
_STACKED_WEIGHTS = {(1, 1): Combine(Operator.ADD), (1, -1): Combine(Operator.ADD, negated=True)}
_STACKED_FOLDS = {
    Fold.SUM: Operator.ADD,
    Fold.PRODUCT: Operator.MULTIPLY,
    Fold.MAX: Operator.MAX,
    Fold.MIN: Operator.MIN,
}


class Producer(NamedTuple):
    """A task's result. With no `writer`, what a slot held at the start; with neither, nothing."""

    writer: int | None
    slot: int | None = None


@dataclass(frozen=True)
class OperandPart:
    """The bytes of an operand, from `start`, that one task put there."""

    start: int
    origin: Producer
    copy_of: Operand | None = None  # the writer's source, if this is the copy that it left in L2


@dataclass(frozen=True)
class Operand:
    stream: Stream
    parts: tuple[OperandPart, ...]  # by address

    @property
    def origins(self) -> list[Producer]:
        found = (part.copy_of.origins if part.copy_of else [part.origin] for part in self.parts)
        return list(dict.fromkeys(origin for origins in found for origin in origins))


class Along(NamedTuple):
    """What a reduction folds, or a broadcast repeats."""

    length: int
    axes: tuple[tuple[Producer, str], ...] = ()  # in the operand, then in what that was made from

    def agrees(self, other: Along) -> bool:
        """Axes can be compared only in a tensor that both go back to."""
        theirs = dict(other.axes)
        return self.length == other.length and all(theirs.get(at, axes) == axes for at, axes in self.axes)

    def __str__(self) -> str:
        return self.axes[0][1] if self.axes and self.length > 1 else f"{self.length} at a time"


class Wiring:
    def __init__(self, program: Program, progress: Progress) -> None:
        self.program, self.meanings = program, program.meanings
        self.inputs = {tensor.slot: tensor for tensor in program.tensors if tensor.direction == "input"}
        flow = Dataflow(self.meanings, progress)
        self.final_writers = flow.final_writers
        reads: dict[tuple[int, str], list[Read]] = defaultdict(list)
        for read in flow.reads:
            reads[read.task, read.role].append(read)
        self.sources: list[list[Operand]] = []
        """By task."""
        self.kernels: list[list[Producer]] = []
        for task, meaning in enumerate(self.meanings):
            operands: list[Operand] = []
            for stream in meaning.sources:
                parts = [self._part(read) for read in sorted(reads[task, stream.role], key=_start)]
                if not parts:  # it reads what its own first source has just left in L2, or no bytes at all
                    parts = [OperandPart(stream.base, Producer(None), operands[0] if operands else None)]
                operands.append(Operand(stream, tuple(parts)))
            self.sources.append(operands)
            self.kernels.append([self._part(read).origin for read in reads[task, KERNEL]])

    def output(self, slot: int) -> Tensor | None:
        return next((t for t in self.program.tensors if (t.slot, t.direction) == (slot, "output")), None)

    def view(self, origin: Producer, place: Place) -> StridedView | None:
        """An origin as it lies in that memory."""
        if origin.writer is None:
            return StridedView.of_tensor(self.inputs[origin.slot]) if origin.slot in self.inputs else None
        result = self.meanings[origin.writer].result
        return StridedView.of_stream(result.kept if result.kept and place is Place.L2 else result)

    def second_operand(self, task: int, step: Combine) -> Operand:
        """Where a step takes one row of source 2 and other tasks wrote the other row, only that row."""
        operand = self.sources[task][1]
        if step.row is None:
            return operand
        view = StridedView.of_stream(operand.stream)
        rows = [index[ROW] if (index := view.index(part.start)) else None for part in operand.parts]
        if set(rows) != {0, 1}:
            return operand
        parts = (part for part, row in zip(operand.parts, rows, strict=True) if row == step.row)
        return replace(operand, parts=tuple(parts))

    def stacked(self, task: int) -> tuple[Operand, Combine, Operand] | None:
        """The cores combine two tensors element by element by taking them as alternate channels of one."""
        c, operand = self.meanings[task].convolution, self.sources[task][0]
        if not c or (c.kernel, c.stride, c.inputs, len(operand.parts)) != ((1, 1), (1, 1), 2, 2) or c.bias:
            return None
        base, plane = operand.stream.base, operand.stream.strides[1]
        if [part.start for part in operand.parts] != [base, base + plane] or (
            c.outputs > 1 and not c.unicast
        ):
            return None
        if c.weighted:
            weights = self.small_weights(task)
            rows = set() if weights is None else {tuple(row.ravel().tolist()) for row in weights}
            step = _STACKED_WEIGHTS.get(rows.pop()) if len(rows) == 1 else None
        else:
            step = Combine(_STACKED_FOLDS[c.fold]) if c.fold else None
        first, second = (replace(operand, parts=(part,)) for part in operand.parts)
        return (first, step, second) if step else None

    def folded(self, task: int) -> Along:
        """What a task's reduction runs along."""
        meaning, operands = self.meanings[task], self.sources[task]
        if convolution := meaning.convolution:
            whole = convolution.inputs == meaning.sources[0].shape[1]
            return self._along(operands[0], [CHANNEL]) if whole else Along(convolution.inputs)
        return self._along(max(operands, key=_elements), [DEPTH, ROW, COLUMN])

    def broadcast(self, task: int, step: Combine) -> Along | None:
        """What the smaller of two operands is repeated along, if one is."""
        first, second = self.sources[task]
        if step.row is None and not (first.stream.repeated or second.stream.repeated):
            return None
        small, large = (second, first) if step.row is not None or second.stream.repeated else (first, second)
        axes = {AXES.index(name) for name in small.stream.repeated}
        return self._along(large, axes if step.row is None else axes | {DEPTH, ROW, COLUMN})

    def table(self, task: int) -> LookupTable | None:
        """A task's lookup table, unless the capture lacks it or its cores have different ones."""
        meaning = self.meanings[task]
        streams = [meaning.shared_table] if meaning.shared_table else meaning.kernels
        tables = {self._constant(stream.slot, stream.base, TABLE_BYTES) for stream in streams}
        return LookupTable(data) if len(tables) == 1 and (data := tables.pop()) else None

    def small_weights(self, task: int) -> Halves | None:
        """By output, input, y and x. None if there are many, or the capture lacks them."""
        meaning = self.meanings[task]
        if meaning.packing is None or np.prod(meaning.packing.shape) > _MOST_READ_VALUES:
            return None
        streams = [self._constant(kernel.slot, kernel.base, kernel.size) for kernel in meaning.kernels]
        try:
            return unpack(meaning.packing, streams).layer_weights
        except WeightsError:
            return None

    def constant_row(self, operand: Operand, row: int) -> Halves | None:
        """One row of an operand that is constants, or a plain copy of them."""
        stream, (origin, *others) = operand.stream, operand.origins
        if origin.writer is not None and only_moves(copier := self.meanings[origin.writer]):
            if copier.result.dims != stream.dims or copier.sources[0].dims != stream.dims:
                return None
            stream = copier.sources[0]
        if others or stream.place is not Place.DRAM or stream.interleave > 1 or stream.element_bytes != 2:
            return None
        if not 0 < stream.elements <= _MOST_READ_VALUES or row >= stream.dims[ROW]:
            return None
        data = self._constant(stream.slot, stream.base, stream.end - stream.base)
        return np.ndarray(stream.dims, "<f2", data, 0, stream.dim_strides)[:, :, :, row] if data else None

    def _constant(self, slot: int | None, start: int, size: int) -> bytes:
        """Empty unless the capture holds all of it."""
        section = self.program.sections.get(slot) if slot is not None else None
        return section.read(start, size) if section is not None and start + size <= len(section) else b""

    def _part(self, read: Read) -> OperandPart:
        if read.writer is None:
            return OperandPart(read.start, Producer(None, None if read.unwritten else read.slot))
        origin, writer = Producer(read.writer), self.meanings[read.writer]
        for operand in reversed(self.sources[read.writer]) if read.place is Place.L2 else ():
            if _holds(operand.stream.kept, read.start) and not _holds(_in_l2(writer.result), read.start):
                return OperandPart(read.start, origin, operand)
        return OperandPart(read.start, origin)

    def _along(self, operand: Operand, task_axes: Collection[int]) -> Along:
        length = StridedView.of_stream(operand.stream).count_along(
            [stored_axis(operand.stream, a) for a in task_axes]
        )
        trail: list[tuple[Producer, str]] = []
        while len(trail) < _LONGEST_TRAIL and (found := self._in_origin(operand, task_axes)):
            origin, axes = found
            trail.append((origin, "".join(AXES[axis] for axis in sorted(axes))))
            if origin.writer is None or not self.sources[origin.writer]:
                break
            result, operand = (
                self.meanings[origin.writer].result,
                max(self.sources[origin.writer], key=_elements),
            )
            if _task_dims(operand.stream) != _task_dims(result):
                break
            task_axes = [stored_axis(result, axis) for axis in axes]
        return Along(length, tuple(trail))

    def _in_origin(self, operand: Operand, task_axes: Collection[int]) -> tuple[Producer, list[int]] | None:
        """The same axes, as those of the tensor that an operand is a view of."""
        stream, part = operand.stream, operand.parts[0]
        axes: list[int] | None = [stored_axis(stream, axis) for axis in task_axes]
        if part.copy_of and (kept := part.copy_of.stream.kept):
            axes = StridedView.of_stream(stream).axes_in(StridedView.of_stream(kept), axes or ())
            stream, part = part.copy_of.stream, part.copy_of.parts[0]
        original = self.view(part.origin, stream.place)
        if axes is None or original is None:
            return None
        axes = StridedView.of_stream(stream).axes_in(original, axes)
        return None if axes is None else (part.origin, axes)


def _task_dims(stream: Stream) -> list[int]:
    return [stream.dims[stored_axis(stream, axis)] for axis in range(len(AXES))]


def only_moves(meaning: Meaning) -> bool:
    """Whether a task is known to rearrange its source and no more."""
    convolution = meaning.convolution
    folds = convolution and (convolution.weighted or (convolution.fold and convolution.inputs > 1))
    return not (meaning.doubts or meaning.steps or folds)


def _in_l2(result: Stream) -> Stream | None:
    return result if result.place is Place.L2 else result.kept


def _holds(stream: Stream | None, address: int) -> bool:
    return stream is not None and any(start <= address < end for start, end in stream.ranges())


def _start(read: Read) -> int:
    return read.start


def _elements(operand: Operand) -> int:
    return operand.stream.elements
