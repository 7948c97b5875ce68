"""Moves a task's streams to other places in DRAM, and leaves its other bits as they are. H13 only."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from decoders.blob import round_up
from decoders.building.writer import stream_values
from decoders.editing import TaskPatch, edit_chain
from decoders.errors import LimitError
from decoders.generations import H13
from decoders.meaning.description import Meaning
from decoders.meaning.registers import DRAM_FORMATS, STREAM_FIELDS, WIDEST_TILE, StreamType, builtin_field
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    L2_LINE_BYTES,
    LINE_BYTES,
    RESULT,
    SECOND_SOURCE,
    SLOT_COUNT,
    SOURCE,
    Place,
    Shape,
    Stream,
    dense_strides,
)
from decoders.meaning.tensors import Direction, Tensor
from decoders.patches import SetBits
from decoders.tasks.chain import Chain, Task
from decoders.tasks.finish_event import finish_corrections
from decoders.tasks.framing import link, walk

# What Apple's compiler sets for a stream in DRAM, beside its address and its format.
_TRANSFERS = {
    SOURCE: {
        "L2.SourceCfg.SourceType": StreamType.DRAM,
        "L2.SourceCfg.Dependent": 0,
        "TileDMASrc.DMAConfig.En": 1,
        "Header.SrcLoc": 1,
        "Header.SPL": 1,
    },
    SECOND_SOURCE: {
        "L2.SourceCfg.Source2DMA": 1,
        "TileDMASrc.DMAConfig.En": 1,
        "TileDMASrc.Fmt.Interleave": 1,
        "Header.SrcLoc": 1,
        "Header.SPL": 1,
    },
    RESULT: {
        "L2.ResultCfg.ResultType": StreamType.DRAM,
        "TileDMADst.DMAConfig.En": 1,
        "Header.DstLoc": 1,
        "Header.TSR": 1,
        "Header.TSE": 1,
    },
}


def result_name(task: int) -> str:
    return f"task{task}"


def result_shape(meaning: Meaning) -> Shape:
    """A task's result as NCHW. The groups of a convolution are channels."""
    groups, channels, height, width = flat_shape(meaning.result)
    if meaning.convolution and meaning.convolution.weighted and not meaning.result.transposed:
        return 1, groups * channels, height, width
    return groups, channels, height, width


def axis_order(stream: Stream) -> list[int]:
    """Its five axes as a tensor has them. In DRAM, a task may have renamed them by swapping strides."""
    order = list(range(5))
    if stream.place is Place.DRAM and stream.exact and stream.interleave == 1:
        long = [axis for axis in range(4) if stream.dims[axis] > 1]
        for place, axis in zip(long, sorted(long, key=lambda axis: -stream.dim_strides[axis]), strict=True):
            order[place] = axis
    return order


def flat_shape(stream: Stream) -> Shape:
    """As a tensor, with any depth counted into its height."""
    groups, channels, depth, height, width = (stream.dims[axis] for axis in axis_order(stream))
    return groups, channels, depth * height, width


def in_own_buffer(stream: Stream, slot: int, base: int = 0) -> Stream:
    """The same elements in DRAM, laid out as usual. One whose layout is in doubt keeps its strides."""
    if stream.place is Place.DRAM and not stream.exact:
        return replace(stream, slot=slot, base=base)
    stream = replace(stream, exact=True)
    strides, size = dict[int, int](), round_up(stream.shape[3] * stream.element_bytes, LINE_BYTES)
    for axis in reversed(axis_order(stream)[:4]):
        strides[axis] = size
        size *= stream.dims[axis]
    return replace(
        stream,
        place=Place.DRAM,
        slot=slot,
        base=base,
        strides=(strides[0], strides[1], strides[3], stream.element_bytes),
        depth_stride=strides[2],
        interleave=1,
    )


def tensor_for(stream: Stream, name: str, direction: Direction, shape: Shape | None = None) -> Tensor:
    """The tensor of a stream that `in_own_buffer` gave. `shape` may count its groups as channels."""
    assert stream.slot is not None
    if not stream.exact:
        return Tensor(name, direction, stream.slot, stream.shape, stream.strides, stream.dtype)
    shape = shape or flat_shape(stream)
    return Tensor(
        name, direction, stream.slot, shape, dense_strides(shape, stream.element_bytes), stream.dtype
    )


def free_slot(taken: Container[int]) -> int:
    for slot in range(FIRST_TENSOR_SLOT, SLOT_COUNT):
        if slot not in taken:
            return slot
    raise LimitError(
        f"it would need more than the {SLOT_COUNT - FIRST_TENSOR_SLOT} slots that tensors can have"
    )


def setting(task: int, values: dict[str, int]) -> list[SetBits]:
    return [SetBits.of_field(task, builtin_field(name), int(value)) for name, value in values.items()]


def rerouted(task: Task, meaning: Meaning, moved: Iterable[Stream]) -> list[SetBits]:
    """The edits that make a task use these DRAM streams in place of its own of the same roles.

    Where a stream lay in L2, it now passes through the same part of L2.
    """
    before, values = {stream.role: stream for stream in meaning.streams}, dict[str, int]()
    in_dram = {role for role, stream in before.items() if stream.place is Place.DRAM}
    for stream in moved:
        old = before[stream.role]
        wanted, had = (stream_values(each, meaning.domain[0]).items() for each in (stream, old))
        values |= dict(sorted(wanted - had))
        if old.place is not Place.DRAM:
            in_dram.add(stream.role)
            values |= _TRANSFERS[stream.role] | _room_in_l2(task, stream)
            if stream.role != RESULT:
                values["Common.Cfg.DramSources"] = (
                    1 if SECOND_SOURCE not in in_dram else 3 if SOURCE in in_dram else 2
                )
        if stream.role == SECOND_SOURCE and SOURCE not in in_dram:
            values["TileDMASrc.Fmt.FmtMode"] = DRAM_FORMATS[stream.element_bytes]["FmtMode"]
    return setting(task.index, values)


def _room_in_l2(task: Task, stream: Stream) -> dict[str, int]:
    """A source of one short row is staged whole, and a channel stride too short for that hangs an M1."""
    name, (height, width) = STREAM_FIELDS[stream.role].l2.plane, stream.shape[2:]
    lines = -(-width * stream.element_bytes // L2_LINE_BYTES)
    too_short = (task.value(builtin_field(name)) or 0) < lines
    return (
        {name: lines} if stream.role == SOURCE and height == 1 and width <= WIDEST_TILE and too_short else {}
    )


def chain_of(chain: Chain, tasks: range, patches: Sequence[TaskPatch], first: Sequence[bytes] = ()) -> Chain:
    """These tasks alone, with these edits and after any `first` ones. The last raises the finish event."""
    data, shift = [*first, *(chain[task].data for task in tasks)], len(first) - tasks.start
    part = _patched(
        _walk(link(data, H13)[0], len(data[0])), [replace(p, task=p.task + shift) for p in patches]
    )
    last = len(part) - 1
    return _patched(part, [SetBits.of_field(last, *pair) for pair in finish_corrections(part).items()])


def _patched(chain: Chain, patches: Sequence[TaskPatch]) -> Chain:
    while patches:
        edited, patches = edit_chain(chain, patches)
        chain = _walk(edited.data, edited.first_size)
    return chain


def _walk(text: bytes, first_size: int) -> Chain:
    return walk(text, H13, first_size=first_size)
