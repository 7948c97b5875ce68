"""What editing sizes by hand leaves behind: tasks at odds with their tensors, or with themselves."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from decoders.meaning.description import Engine, Meaning
from decoders.meaning.registers import INPUT_SIZES, OUTPUT_SIZES, STREAM_FIELDS
from decoders.meaning.steps import Reduce
from decoders.meaning.streams import RESULT, Place, Shape, Stream, format_shape
from decoders.meaning.tensors import Tensor
from decoders.program import Program

_AXIS_NAMES = ("groups", "planes", "slices", "rows")


class Disagreement(NamedTuple):
    task: int
    field: str
    message: str


def disagreements(program: Program) -> Iterator[Disagreement]:
    """Tasks that are alike share theirs, at the first of them."""
    for index, remarks in program.meanings.answers(_of_task, program.tensors).items():
        yield from (Disagreement(index, *remark) for remark in remarks)
    if len(program.chain) == 1:  # a longer chain may have been cut short on purpose
        result = program.meaning(0).result
        output = _tensor_of(result, program.tensors)
        if output and 0 < result.elements < math.prod(output.shape):
            count = f"{result.elements:,} of the {math.prod(output.shape):,} values"
            message = f"it writes only {count} that {output.name} is declared with, as {_shape(output)}"
            yield Disagreement(0, _blamed(result, output), message)


def walks_its_tensors(program: Program) -> bool:
    """Whether a lone task's axes are surely its tensors', so that either can be set from the other."""
    meaning, shapes = program.meaning(0), {tensor.slot: tensor.shape for tensor in program.tensors}
    c, streams = meaning.convolution, meaning.streams
    if len(program.chain) > 1 or any(s.transposed or s.repeated or s.slot not in shapes for s in streams):
        return False
    if c is None:
        return not any(isinstance(step, Reduce) for step in meaning.steps)
    return not c.weights_are_tensor if c.weighted else len({shapes[s.slot or 0] for s in streams}) == 1


def intended_shape(program: Program) -> Shape | None:
    """The input's shape as a lone task has it, where a reshape can make all else follow that."""
    return program.meaning(0).sources[0].shape if walks_its_tensors(program) else None


def reshape_advice(program: Program) -> str:
    if shape := intended_shape(program):
        return f"To make all else follow, reshape it: `anewb edit --shape {format_shape(shape)}`"
    return "To change a shape so that all else follows, undo that and reshape it: `anewb edit --shape`"


def _of_task(meaning: Meaning, tensors: tuple[Tensor, ...]) -> tuple[tuple[str, str], ...]:
    if meaning.engine is Engine.UNKNOWN or not all(stream.elements for stream in meaning.streams):
        return ()
    found = [_contradiction(meaning)]
    for stream in meaning.streams:
        tensor = _tensor_of(stream, tensors)
        found += [_overlap(stream), _excess(meaning, stream, tensor) if tensor else None]
    return tuple(filter(None, found))


def _tensor_of(stream: Stream, tensors: tuple[Tensor, ...]) -> Tensor | None:
    wanted = stream.slot, "output" if stream.role == RESULT else "input"
    return next((tensor for tensor in reversed(tensors) if (tensor.slot, tensor.direction) == wanted), None)


def _shape(tensor: Tensor) -> str:
    return format_shape(tensor.shape)


def _blamed(stream: Stream, tensor: Tensor) -> str:
    """The first size that is not the tensor's, or else its base, or the stride of its channels."""
    group, channels, _, height, width = OUTPUT_SIZES if stream.role == RESULT else INPUT_SIZES
    sizes = zip((group, channels, height, width), stream.shape, tensor.shape, strict=True)
    dram = STREAM_FIELDS[stream.role].dram
    return next((name for name, mine, its in sizes if mine != its), dram.base if stream.base else dram.plane)


def _excess(meaning: Meaning, stream: Stream, tensor: Tensor) -> tuple[str, str] | None:
    groups, channels, depth, height, width = stream.dims
    if meaning.convolution and stream.role == RESULT:
        width -= meaning.convolution.phases - 1  # a spare column may fall into the row's padding
    values = (groups if stream.strides[0] else 1) * channels * depth * height * width
    declared = f"{tensor.name} is declared as {_shape(tensor)}"
    if values > math.prod(tensor.shape):
        return _blamed(stream, tensor), f"the {stream.role} is {format_shape(stream.shape)}, but {declared}"
    if stream.exact and stream.end > tensor.size:
        reach = f"reaches byte {stream.end:#x}, but {declared} and ends at {tensor.size:#x}"
        return _blamed(stream, tensor), f"the {stream.role} {reach}"
    return None


def _overlap(stream: Stream) -> tuple[str, str] | None:
    """Each axis must step over all that the shorter strides cover. A source may repeat along its groups."""
    if stream.place not in (Place.DRAM, Place.L2) or not stream.exact:
        return None
    fields = STREAM_FIELDS[stream.role]
    _, *names = fields.dram if stream.place is Place.DRAM else fields.l2
    covered, counts, strides = stream.rows
    for stride, count, axis, name in sorted(zip(strides, counts, _AXIS_NAMES, names, strict=True)):
        if count > 1 and (stride or axis != "groups" or stream.role == RESULT):
            if stride < covered:
                spacing = f"each takes {covered} bytes, but they are {stride} apart"
                return name, f"the {stream.role}'s {axis} overlap: {spacing}"
            covered += stride * (count - 1)
    return None


def _contradiction(meaning: Meaning) -> tuple[str, str] | None:
    c, (_, *given), result = meaning.convolution, meaning.domain, meaning.result
    if c is None:
        _, channels, depth, height, width = result.dims
        made = (width, depth, height, channels) if result.transposed else (channels, depth, height, width)
        axes = 1 if any(isinstance(step, Reduce) for step in meaning.steps) else len(made)
        for name, size, output in list(zip(OUTPUT_SIZES[1:], given, made, strict=True))[:axes]:
            if size != output:
                return name, f"it is {output}, which contradicts the input's {size} in an element-wise task"
        return None
    kernel = c.kernel[0], c.kernel[1] + c.phases - 1
    axes_of_window = zip(OUTPUT_SIZES[3:], given[2:], c.size, kernel, c.stride, c.padding, strict=True)
    for name, size, outputs, taps, stride, padding in axes_of_window:
        beyond = (outputs - 1) * stride + taps - padding - size  # the padding after the input
        # Past the input an M1 is recorded as reading zeros, so one output there passes for an edge.
        if stride and taps and not -stride < beyond <= taps:
            window = f"a kernel of {taps}, a stride of {stride} and a padding of {padding}"
            return name, f"it is {outputs}, which contradicts the input's {size} with {window}"
    return None
