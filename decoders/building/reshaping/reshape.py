"""A new input shape for a program, as one list of patches."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from numpy.typing import NDArray

from decoders.building.arguments import as_halves, as_shape
from decoders.building.disagreements import disagreements, walks_its_tensors
from decoders.building.novelty import novelties
from decoders.building.placement import Placement, place
from decoders.building.plan import TENSOR_AXES, PlannedTask, Use
from decoders.building.reshaping.lifting import lift
from decoders.building.reshaping.patching import set_fields, task_patches
from decoders.building.reshaping.resizing import NewWeights, Resizing
from decoders.building.writer import Values, addressing
from decoders.errors import BuildError, LimitError, WeightsError
from decoders.explain.explanation import explain
from decoders.explain.values import UNKNOWN
from decoders.meaning.registers import INPUT_SIZES, OUTPUT_SIZES, STREAM_FIELDS
from decoders.meaning.streams import Place, Shape, dense_strides, format_shape
from decoders.meaning.tensors import Tensor
from decoders.patches import DeclareTensors, Patch, SetBits, SpliceWeights
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.wording import counted

_REARRANGING = ("transpose", "reshape", "identity")


class Reshaped(NamedTuple):
    patches: list[Patch]
    tensors: list[tuple[Tensor, Tensor]]  # those that changed, before and after
    notes: list[str]

    @property
    def lines(self) -> list[str]:
        """What was done, in words."""
        if not self.patches:
            return ["The program has this shape already"]
        changed = [
            f"{old.name}: {format_shape(old.shape)} → {format_shape(new.shape)}" for old, new in self.tensors
        ]
        fields = sum(isinstance(patch, SetBits) for patch in self.patches)
        return [*changed, f"{counted(fields, 'field')} set to match"]


def reshape(
    program: Program,
    shape: Sequence[int] | str | None,
    *,
    weights: NDArray | None = None,
    bias: NDArray | None = None,
    task: int | None = None,
    progress: Progress = no_progress,
) -> Reshaped:
    """`weights` and `bias` are for the layer of `task`, or else the first that has weights.

    `shape` may start with `NAME=` to choose the input, and None keeps its shape. Raises BuildError, naming
    the task, for what cannot follow.
    """
    program.require_intact("reshape")
    program.require_h13("reshape")
    try:
        name, shape = _named(shape)
        tensor = main_input(program, name)
        wanted = tensor.shape if shape is None else as_shape(shape)
        patches = _undoing_hand_edits(program)
        sound = program.patched(*patches)
        _require_understood(sound, progress)
        plan = lift(sound, progress)
        new = _new_weights(plan, weights, bias, task)
        if wanted == tensor.shape and weights is None and bias is None:
            return Reshaped(patches, [], [])
        more, tensors, notes = _resized(sound, plan, tensor, wanted, new, progress)
        _require_sound(sound.patched(*more))
    except (BuildError, LimitError, WeightsError) as error:
        raise type(error)(f"cannot reshape {program.name}: {error}") from None
    return Reshaped(patches + more, tensors, notes)


def has_stored_weights(program: Program) -> bool:
    convolutions = (meaning.convolution for _, meaning in program.meanings.distinct())
    return any(c and c.weighted and not c.weights_are_tensor for c in convolutions)


def _named(shape: Sequence[int] | str | None) -> tuple[str | None, Sequence[int] | str | None]:
    if isinstance(shape, str) and "=" in shape:
        name, _, sizes = shape.rpartition("=")
        return name, sizes
    return None, shape


def main_input(program: Program, name: str | None = None) -> Tensor:
    """The one of this name, or else `x`, or else the one that is most like an output."""
    inputs = [tensor for tensor in program.tensors if tensor.direction == "input"]
    if name is not None and all(tensor.name != name for tensor in inputs):
        raise BuildError(f"it has no input {name!r}, only {', '.join(tensor.name for tensor in inputs)}")
    if not inputs:
        raise BuildError("it has no input")
    outputs = {tensor.shape for tensor in program.tensors if tensor.direction == "output"}
    return max(
        inputs, key=lambda t: (t.name == (name or "x"), t.shape in outputs, math.prod(t.shape), -t.slot)
    )


def _undoing_hand_edits(program: Program) -> list[Patch]:
    """A lone task whose sizes or strides were set by hand first gets those of its tensors back."""
    meaning, tensors = program.meaning(0), {tensor.slot: tensor for tensor in program.tensors}
    if not (found := next(disagreements(program), None)):
        return []
    if len(program.chain) > 1 or not walks_its_tensors(program):
        raise BuildError(f"task {found.task}: {found.message}; undo that edit first")
    source, c = tensors[meaning.sources[0].slot or 0], meaning.convolution
    result, groups = tensors[meaning.result.slot or 0].shape if c else source.shape, c.groups if c else 1
    values = Values()
    for names, (n, channels, height, width) in ((INPUT_SIZES, source.shape), (OUTPUT_SIZES, result)):
        dims = (groups, channels // groups) if c and c.weighted else (n, channels)
        phases = c.phases if c and names is OUTPUT_SIZES else 1
        values |= dict(zip(names, (*dims, 1, height, -(-width // phases)), strict=True))
    declared = []
    for stream in meaning.streams:
        shape = result if stream is meaning.result else source.shape
        group, plane, row, element = strides = dense_strides(shape, stream.element_bytes)
        declared.append(replace(tensors[stream.slot or 0], shape=shape, strides=strides))
        step = group // groups if c and c.weighted else group
        placed = replace(stream, base=0, strides=(step, plane, row, element), depth_stride=group)
        values |= addressing(STREAM_FIELDS[stream.role].dram, placed)
    return [*set_fields(program.chain[0], values), DeclareTensors(tuple(dict.fromkeys(declared)))]


def _require_understood(program: Program, progress: Progress) -> None:
    for index, meaning in program.meanings.distinct():
        if meaning.doubts:
            raise BuildError(f"task {index} is not understood: {meaning.doubts[0]}")
    if len(program.chain) > 1:
        for layer in explain(program, progress).layers:
            if layer.op == UNKNOWN:
                raise BuildError(f"task {layer.tasks[0]} belongs to no layer that `explain` knows")


def _require_sound(program: Program) -> None:
    for index, meaning in program.meanings.distinct():
        for remark in (*meaning.doubts, *meaning.hangs):
            raise BuildError(f"task {index} cannot take the new shape: {remark}")
    for found in disagreements(program):
        raise BuildError(f"task {found.task} cannot take the new shape: {found.message}")


def _new_weights(
    plan: Sequence[PlannedTask], weights: NDArray | None, bias: NDArray | None, task: int | None
) -> NewWeights:
    if weights is None and bias is None:
        return NewWeights(-1)
    weighted = (t for t in plan if t.convolution and t.convolution.weighted and not t.matrix)
    layer = next((t for t in weighted if task is None or task in t.origins), None)
    if layer is None:
        raise BuildError("no task has weights" if task is None else f"task {task} has no weights")
    if weights is not None:
        weights = as_halves(weights, "the weights")
        weights = weights[:, :, None, None] if weights.ndim == 2 else weights
        if weights.ndim != 4:
            raise BuildError(f"weights of {format_shape(weights.shape)} are not by output, input, y and x")
    return NewWeights(
        layer.origins[0], weights, None if bias is None else as_halves(bias, "the bias").ravel()
    )


def _resized(
    program: Program, plan: list[PlannedTask], main: Tensor, shape: Shape, new: NewWeights, progress: Progress
) -> Reshaped:
    buffers = {
        v.buffer.slot: v.buffer for t in plan for v in t.reads if v.buffer.use in (Use.INPUT, Use.OUTPUT)
    }
    if main.slot not in buffers:
        raise BuildError(f"no task reads {main.name}")
    # Its like grow with it, and so do the other parts of a concatenation. The rest are broadcast.
    parts = [task.sources[0].buffer for task in plan if not task.result.whole]
    first = buffers[main.slot]
    inputs = [
        first,
        *(b for b in buffers.values() if b.use is Use.INPUT and (b.extents == first.extents or b in parts)),
    ]
    resizing = Resizing(plan, inputs, dict(zip(TENSOR_AXES, shape, strict=True)), new)
    placement = place(resizing.plan, progress)
    patches, scratch_bytes = task_patches(program, placement)
    for slot, data in placement.sections.items():
        old = program.sections[slot]
        if bytes(old) != data:
            patches.append(SpliceWeights(0, len(old), data, slot))
    tensors = [(tensor, _declared(tensor, placement)) for tensor in program.tensors]
    patches.append(DeclareTensors(tuple(after for _, after in tensors), scratch_bytes))
    notes = (
        resizing.notes + _guessed_order(program, main, shape, progress) + _moved_out_of_l2(program, placement)
    )
    notes += novelties(task.meaning for task in placement.tasks)
    return Reshaped(patches, [(before, after) for before, after in tensors if before != after], notes)


def _guessed_order(program: Program, main: Tensor, shape: Shape, progress: Progress) -> list[str]:
    """Several transposes of a tensor with axes of size 1 make the same tasks, and may even be a mere copy."""
    single = [new for old, new in zip(main.shape, shape, strict=True) if old == 1]
    if len(single) < 2 or max(single) == 1:
        return []
    if all(layer.op not in _REARRANGING for layer in explain(program, progress).layers):
        return []
    return [
        "The tasks do not show where a transpose takes axes of size 1, so the order of those that grew is "
        "a guess: check the result's shape."
    ]


def _declared(tensor: Tensor, placement: Placement) -> Tensor:
    for buffer, location in placement.locations.items():
        if buffer.slot == tensor.slot and buffer.location is None:
            n, c, h, w = (buffer.extents[axis] for axis in TENSOR_AXES)
            group, plane, row, element = (location.strides[axis] for axis in TENSOR_AXES)
            return replace(tensor, shape=(n, c, h, w), strides=(group, plane, row, element))
    return tensor


def _moved_out_of_l2(program: Program, placement: Placement) -> list[str]:
    moved = [
        str(index)
        for index, task in enumerate(placement.tasks)
        if task.meaning.result.place is Place.DRAM
        and program.meaning(task.origin or 0).result.place is not Place.DRAM
    ]
    return (
        [f"L2 is too small for the result of task {', '.join(moved)}, which now goes to scratch memory."]
        if moved
        else []
    )
