"""How a task's kernel is packed into one stream for each core. It names no register and no chip.

A core's stream holds its lookup table, its palette, and then each group's rounds, padded to a line after
each group. In a round every core computes a few consecutive output channels, one in each lane. The round
holds the lanes' biases, then their weights for each input channel and each tap.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders.blob import round_up
from decoders.weights.lookup import TABLE_BYTES

HALF_BYTES = 2
GROUP_ALIGNMENT = 64
PALETTE_BYTES = 64
LENGTH_BYTES = 3  # in a sparse round, the size of the masks and values that follow


class WeightType(StrEnum):
    """How one weight is stored. The values are NumPy's names."""

    FP16 = "float16"
    INT8 = "int8"
    UINT8 = "uint8"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.value).newbyteorder("<")


@dataclass(frozen=True)
class Sparse:
    """Zeros are left out: each mask is followed by one value for each of its set bits."""

    mask_bits: int  # 8 or 16
    least_slots: int  # a tap takes this many bits of the masks even where fewer lanes are in use
    palette: bool = False  # no values follow: a set bit stands for the first entry of the core's palette


class Rounds(NamedTuple):
    """Rounds that are alike. Round r gives core k the channels from first + (r*cores + k)*lanes."""

    first: int
    number: int
    cores: int
    lanes: int

    @property
    def channels(self) -> slice:
        """The last of them may lie past the task's outputs. They are stored as zeros."""
        return slice(self.first, self.first + self.number * self.cores * self.lanes)


@dataclass(frozen=True)
class Packing:
    """Channel counts are for one group, and pairs are (y, x)."""

    groups: int
    outputs: int
    inputs: int  # for each output channel; 0 where the streams hold no weights, only a table
    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)  # the hardware's step: across, it is `phases` times the layer's
    phases: int = 1  # the output columns that one step computes, each with a copy of the kernel
    cores: int = 1
    lanes: int = 1
    bias: bool = False
    table: bool = False  # each core's stream starts with a lookup table
    weight_type: WeightType = WeightType.FP16
    sparse: Sparse | None = None

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Of the layer's weights: output channel over all groups, input channel, y, x."""
        return self.groups * self.outputs, self.inputs, *self.kernel

    @cached_property
    def stored_shape(self) -> tuple[int, int, int, int, int, int]:
        """Of the weights that the cores use: group, output channel, phase, input channel, y, x."""
        height, width = self.kernel
        return self.groups, self.outputs, self.phases, self.inputs, height, width + self.phases - 1

    @cached_property
    def rounds(self) -> tuple[Rounds, ...]:
        """The rounds that fill every lane, then one that shares what is left evenly between the cores."""
        full, left = divmod(self.outputs, self.cores * self.lanes)
        rounds = [Rounds(0, full, self.cores, self.lanes)] if full else []
        if left:
            lanes = -(-left // self.cores)
            rounds.append(Rounds(self.outputs - left, 1, -(-left // lanes), lanes))
        return tuple(rounds)

    @property
    def busy_cores(self) -> int:
        """The cores that own an output channel: those from 0 up to this."""
        return self.rounds[0].cores if self.rounds else 0

    def owners(self) -> NDArray[np.int64]:
        """The core that computes each output channel of a group."""
        owners = [np.tile(np.arange(r.cores).repeat(r.lanes), r.number) for r in self.rounds]
        return np.concatenate([np.zeros(0, np.int64), *owners])[: self.outputs]

    @cached_property
    def padded_kernel(self) -> tuple[int, int]:
        """The stored kernel, filled up with zeros to whole steps."""
        height, width = self.stored_shape[4:]
        return round_up(height, self.stride[0]), round_up(width, self.stride[1])

    @cached_property
    def taps(self) -> int:
        """The weights that a round holds for one lane and phase."""
        height, width = self.padded_kernel
        return self.inputs * height * width

    @property
    def table_bytes(self) -> int:
        return TABLE_BYTES if self.table else 0

    def bias_bytes(self, rounds: Rounds) -> int:
        """Of one core in one round."""
        return HALF_BYTES * rounds.lanes * self.phases if self.bias else 0

    def round_bytes(self, rounds: Rounds) -> int:
        """Of one core in one round, unless the weights are sparse."""
        weights = self.taps * rounds.lanes * self.phases
        return self.bias_bytes(rounds) + weights * self.weight_type.dtype.itemsize

    @cached_property
    def group_bytes(self) -> tuple[int, ...]:
        """Of each busy core for one group, unless the weights are sparse."""
        runs = [(r.cores, r.number * self.round_bytes(r)) for r in self.rounds]
        sizes = (sum(size for cores, size in runs if core < cores) for core in range(self.busy_cores))
        return tuple(round_up(size, GROUP_ALIGNMENT) for size in sizes)

    def least_bytes(self, core: int) -> int:
        """How much a core must fetch: exactly this, or for sparse weights this if all are zero."""
        if core >= self.busy_cores:
            return 0
        if not self.sparse:
            return self.table_bytes + self.groups * self.group_bytes[core]
        mask_bytes = self.sparse.mask_bits // 8
        mine = (r for r in self.rounds if core < r.cores)
        size = sum(r.number * (self.bias_bytes(r) + LENGTH_BYTES + self.masks(r) * mask_bytes) for r in mine)
        palette = PALETTE_BYTES if self.sparse.palette else 0
        return self.table_bytes + palette + self.groups * round_up(size, GROUP_ALIGNMENT)

    def slots(self, rounds: Rounds) -> int:
        """The bits of the sparse masks that one tap takes."""
        assert self.sparse
        return max(rounds.lanes * self.phases, self.sparse.least_slots)

    def masks(self, rounds: Rounds) -> int:
        """The sparse masks of one core in one round."""
        assert self.sparse
        return -(-self.taps * self.slots(rounds) // self.sparse.mask_bits)

    @property
    def has_zero_size(self) -> bool:
        counts = self.groups, self.outputs, self.cores, self.lanes, self.phases, *self.stride, *self.kernel
        return min(counts) < 1 or (self.sparse is not None and not self.inputs)

    @property
    def unknown(self) -> str:
        """What about this packing no file of Apple's has shown, so that its order is a guess; or ""."""
        if self.has_zero_size:
            return "a kernel with a size or a step of 0"
        if not self.inputs:
            return ""
        if max(self.stride) > 2:
            return "a stride above 2"
        if self.phases > 1 and self.phases != self.stride[1]:
            return "output columns that are upsampled"
        if self.phases > 1 and any(r.lanes > 1 for r in self.rounds):
            return "a wide kernel on several lanes"
        if any(r.lanes > 1 and (self.outputs - r.first) % self.cores for r in self.rounds[-1:]):
            return f"{self.outputs} output channels, which do not share out evenly between {self.cores} cores"
        if self.weight_type is not WeightType.FP16 and (self.bias or self.sparse):
            return "8-bit weights that are sparse or have a bias"
        if self.sparse and self.sparse.palette and self.table:
            return "a palette together with a lookup table"
        return ""
