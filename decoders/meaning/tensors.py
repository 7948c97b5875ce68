"""A program's inputs and outputs, and how to find them from its tasks where nothing declares them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, TypeGuard
from weakref import WeakKeyDictionary

from decoders.blob import round_up
from decoders.meaning.description import Meaning
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    KERNEL,
    LINE_BYTES,
    PAGE_BYTES,
    SCRATCH_SLOT,
    Place,
    Shape,
    Stream,
    extent,
)
from decoders.meaning.task import Meanings

Direction = Literal["input", "output"]


@dataclass(frozen=True)
class Tensor:
    name: str  # `slot5` where the container names none
    direction: Direction
    slot: int
    shape: Shape  # N, C, H, W
    strides: Shape  # bytes
    dtype: str = "float16"

    @property
    def size(self) -> int:
        """Its bytes in the slot, padding included."""
        return max(self.shape[0] * self.strides[0], extent(self.shape, self.strides))


_derived: WeakKeyDictionary[Meanings, tuple[Tensor, ...]] = WeakKeyDictionary()  # a replay asks many times


def derive_tensors(meanings: Meanings) -> tuple[Tensor, ...]:
    """A slot is an input if it is read before any write, as a source or as weights, and an output if written.

    A slot that holds only constant weights or tables is no tensor.
    """
    if meanings not in _derived:
        _derived[meanings] = _tensors_of(meanings)
    return _derived[meanings]


def _tensors_of(meanings: Meanings) -> tuple[Tensor, ...]:
    views: dict[tuple[Direction, int], list[Stream]] = defaultdict(list)
    for parts in meanings.answers(_tensor_parts).values():
        for direction, slot, view in parts:
            if direction == "output" or ("output", slot) not in views:
                views[direction, slot].append(view)
    tensors = []
    for (direction, slot), of_slot in sorted(views.items()):
        in_place = direction == "output" and ("input", slot) in views
        shape, strides = _covering(list(dict.fromkeys(of_slot)))
        name = f"slot{slot}@output" if in_place else f"slot{slot}"
        tensors.append(
            Tensor(name, direction, slot, shape, strides, "float16" if strides[3] == 2 else "uint8")
        )
    return tuple(tensors)


def derive_slot_sizes(meanings: Meanings) -> dict[int, int]:
    """The buffer that each of the scratch and tensor slots needs for its tasks' DMA to stay inside."""
    ends: dict[int, int] = defaultdict(int)
    for reach in meanings.answers(_reach).values():
        for slot, end in reach.items():
            if slot is not None and slot >= SCRATCH_SLOT:
                ends[slot] = max(ends[slot], end, 1)
    return {slot: round_up(end, PAGE_BYTES) for slot, end in sorted(ends.items())}


def _reach(meaning: Meaning) -> dict[int | None, int]:
    return meaning.reach


def _tensor_parts(meaning: Meaning) -> tuple[tuple[Direction, int, Stream], ...]:
    """What a task reads of tensors, then what it writes, each in memory order."""
    streams: list[tuple[Direction, Stream]] = [
        ("input", source) for source in (*meaning.sources, *_weights_as_stream(meaning))
    ]
    streams.append(("output", meaning.result))
    return tuple(
        (direction, stream.slot, _in_memory_order(stream) if stream.elements else stream)
        for direction, stream in streams
        if _is_tensor(stream.slot)
    )


def _is_tensor(slot: int | None) -> TypeGuard[int]:
    return slot is not None and slot >= FIRST_TENSOR_SLOT


def _weights_as_stream(meaning: Meaning) -> list[Stream]:
    """Weights that are a tensor: a row for each output where each core has just one, or else one long row."""
    c, kernels = meaning.convolution, meaning.kernels
    if not (c and c.weights_are_tensor and kernels and _is_tensor(kernels[0].slot)):
        return []
    base = min(kernel.base for kernel in kernels)
    row = kernels[1].base - base if len(kernels) > 1 else kernels[0].size
    shape = (1, 1, len(kernels), c.inputs * c.kernel[0] * c.kernel[1])
    evenly = all(kernel.base == base + row * index for index, kernel in enumerate(kernels))
    if not (evenly and c.groups * c.outputs == len(kernels) and row >= 2 * shape[3]):
        row = max(kernel.base + kernel.size for kernel in kernels) - base
        shape = (1, 1, 1, row // 2)
    return [Stream(KERNEL, Place.DRAM, shape, base, (0, 0, row, 2), kernels[0].slot)]


def _covering(views: list[Stream]) -> tuple[Shape, Shape]:
    """The tensor of which these streams are pieces, as when tasks write a concatenation in turn."""
    model = max(views, key=lambda view: (view.exact, view.elements, view.shape[0] == 1))
    shape = list(model.shape)
    axes = [axis for axis in range(4) if model.strides[axis] and (axis or model.shape[0] > 1)]
    for view in views:
        if view.strides[1:] == model.strides[1:] and view.exact == model.exact:
            rest = view.base
            for axis in sorted(axes, key=lambda axis: (-model.strides[axis], model.shape[axis] == 1)):
                start, rest = divmod(rest, model.strides[axis])
                shape[axis] = max(shape[axis], start + view.shape[axis])
    group, plane, row, element = model.strides
    if shape[0] == 1:  # compilers leave the stride of a single group as anything, often 0
        group = shape[1] * plane
    return (shape[0], shape[1], shape[2], shape[3]), (group, plane, row, element)


def _in_memory_order(stream: Stream) -> Stream:
    """The same bytes as a plain tensor. It undoes the swapping of strides by which tasks rename axes."""
    length, counts, strides = stream.rows
    long = sorted(
        ((stride, count) for stride, count in zip(strides, counts, strict=True) if count > 1), reverse=True
    )
    places = [axis for axis, count in enumerate(stream.shape[:3]) if count > 1]
    if stream.depth > 1 or stream.interleave > 1:
        places = [0, 1, 2][-len(long) :] if long else []
    if len(long) > len(places):  # it has all five axes, so it is given as its lines
        long, places = [(LINE_BYTES, -(-stream.rows.extent // LINE_BYTES))], [2]
        length = LINE_BYTES
    axes = dict(zip(places, long, strict=True))
    shape, steps, inner = [1, 1, 1], [0, 0, 0], round_up(length, LINE_BYTES)
    for axis in (2, 1, 0):
        # The stride of an axis of length 1 places nothing. It is kept if it could be the whole tensor's.
        steps[axis], shape[axis] = axes.get(axis, (max(inner, stream.strides[axis]), 1))
        if axis not in axes and any(steps[axis] > axes[outer][0] for outer in axes if outer < axis):
            steps[axis] = inner
        inner = steps[axis] * shape[axis]
    element = stream.element_bytes
    return Stream(
        stream.role,
        stream.place,
        (shape[0], shape[1], shape[2], length // element),
        stream.base,
        (steps[0], steps[1], steps[2], element),
        stream.slot,
        stream.exact,
    )
