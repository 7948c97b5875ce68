"""A program's inputs and outputs, and how to find them from its tasks where nothing declares them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, TypeGuard

from decoders.blob import round_up
from decoders.meaning.streams import FIRST_TENSOR_SLOT, PAGE_BYTES, SCRATCH_SLOT, Shape, Stream, extent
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


def derive_tensors(meanings: Meanings) -> tuple[Tensor, ...]:
    """A slot is an input if it is read before any write, and an output if it is written."""
    streams: dict[tuple[Direction, int], list[Stream]] = defaultdict(list)
    for _, meaning in meanings.distinct():
        for source in meaning.sources:
            if _is_tensor(source.slot) and ("output", source.slot) not in streams:
                streams["input", source.slot].append(source)
        if _is_tensor(meaning.result.slot):
            streams["output", meaning.result.slot].append(meaning.result)
    tensors = []
    for (direction, slot), parts in sorted(streams.items()):
        in_place = direction == "output" and ("input", slot) in streams
        shape, strides = _covering(parts)
        dtype = "float16" if strides[3] == 2 else "unknown 8-bit"
        tensors.append(Tensor(f"slot{slot}" + "@output" * in_place, direction, slot, shape, strides, dtype))
    return tuple(tensors)


def derive_slot_sizes(meanings: Meanings) -> dict[int, int]:
    """The buffer that each of the scratch and tensor slots needs for its tasks' DMA to stay inside."""
    ends: dict[int, int] = defaultdict(int)
    for _, meaning in meanings.distinct():
        reached = [(stream.slot, stream.end) for stream in meaning.streams]
        for slot, end in reached + [(kernel.slot, kernel.base + kernel.size) for kernel in meaning.kernels]:
            if slot is not None and slot >= SCRATCH_SLOT:
                ends[slot] = max(ends[slot], end, 1)
    return {slot: round_up(end, PAGE_BYTES) for slot, end in sorted(ends.items())}


def _is_tensor(slot: int | None) -> TypeGuard[int]:
    return slot is not None and slot >= FIRST_TENSOR_SLOT


def _covering(parts: list[Stream]) -> tuple[Shape, Shape]:
    """The tensor of which these streams are pieces, as when tasks write a concatenation in turn."""
    model = max(parts, key=lambda stream: (stream.exact, stream.elements))
    shape = list(model.shape)
    axes = [axis for axis in range(4) if model.strides[axis] and (axis or model.shape[0] > 1)]
    for part in parts:
        if part.strides[1:] == model.strides[1:] and part.exact == model.exact:
            rest = part.base
            for axis in sorted(axes, key=lambda axis: -model.strides[axis]):
                start, rest = divmod(rest, model.strides[axis])
                shape[axis] = max(shape[axis], start + part.shape[axis])
    group, plane, row, element = model.strides
    if shape[0] == 1:  # compilers leave the stride of a single group as anything, often 0
        group = max(shape[1] * plane, shape[2] * row)
    return (shape[0], shape[1], shape[2], shape[3]), (group, plane, row, element)
