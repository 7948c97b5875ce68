"""Where each weight, bias and lookup table of a task lies in its kernel slot.

Output channel (round * cores + core) * lanes + lane belongs to one core. A core's stream holds its
table, then for each group and round the lanes' biases and their weights, padded to a line after each group.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decoders.blob import Blob, round_up
from decoders.meaning.settings import Settings
from decoders.meaning.streams import LINE_BYTES
from decoders.meaning.task import CORE_COUNT, FP16, Activation, Convolution
from decoders.weights.lookup import TABLE_BYTES

WEIGHT_BYTES = 2
FP16_BINARY_POINT = 28


@dataclass(frozen=True)
class KernelLayout:
    """Offsets are in bytes from the start of the kernel slot."""

    convolution: Convolution
    bases: Mapping[int, int]  # where each busy core's stream starts

    @property
    def shape(self) -> tuple[int, int, int, int, int]:
        """Group, output channel, input channel, y, x."""
        c = self.convolution
        return c.groups, c.outputs, c.inputs, *c.kernel

    def weight_offsets(self) -> NDArray[np.int64]:
        c = self.convolution
        taps = np.arange(c.bias, _values_a_channel(c)) * (c.lanes * WEIGHT_BYTES)
        return (self.bias_offsets()[:, :, None] + taps).reshape(self.shape)

    def bias_offsets(self) -> NDArray[np.int64]:
        """By group and output channel: where the channel's values start, with its bias if it has one."""
        c = self.convolution
        rest, lane = np.divmod(np.arange(c.outputs), c.lanes)
        turn, core = np.divmod(rest, c.cores)
        cores = range(c.busy_cores)
        starts = np.array([self.bases[k] + table_bytes(c) for k in cores])[core]
        starts += (turn * _values_a_channel(c) * c.lanes + lane) * WEIGHT_BYTES
        return starts + np.arange(c.groups)[:, None] * np.array([_group_bytes(c, k) for k in cores])[core]


def table_bytes(convolution: Convolution) -> int:
    return TABLE_BYTES if convolution.activation == Activation.TABLE else 0


def stream_bytes(convolution: Convolution, core: int) -> int:
    """How much a core must fetch."""
    weights = convolution.groups * _group_bytes(convolution, core) if convolution.weighted else 0
    return table_bytes(convolution) + weights


def read_halves(slot: Blob, offsets: NDArray[np.int64]) -> NDArray[np.float16]:
    """The fp16 values at these even offsets, all inside `slot`. Only the span that they cover is touched."""
    start, end = int(offsets.min()), int(offsets.max()) + WEIGHT_BYTES
    return np.frombuffer(slot.slice(start, end - start).view(), "<f2")[(offsets - start) // WEIGHT_BYTES]


def unknown_packing(s: Settings, c: Convolution) -> tuple[str, str] | None:
    """The field that makes a task's weights lie in a way that is not understood, and how. None if known."""
    if s["KernelFmt"] != FP16:
        return "NE.KernelCfg.KernelFmt", "weights other than fp16"
    for name, what in (
        ("PalettizedEn", "palettised"),
        ("SparseFmt", "sparse"),
        ("GroupKernelReuse", "shared"),
    ):
        if s[name]:
            return f"NE.KernelCfg.{name}", f"{what} weights"
    if c.kernel not in ((1, 1), (3, 3)):
        return "Common.ConvCfg.Kw", f"the packing of a {c.kernel[0]}x{c.kernel[1]} kernel"
    for name in ("Sx", "Sy", "Ox", "Oy"):
        if s[name] != 1:
            return f"Common.ConvCfg.{name}", "the packing of a strided kernel"
    if c.cores > CORE_COUNT:
        return "Common.Cfg.ActiveNE", f"more than {CORE_COUNT} cores"
    if c.lanes > 1 and c.outputs % (c.cores * c.lanes):
        return "Common.Cout.Cout", f"output channels that do not fill {c.cores} cores of {c.lanes} lanes"
    return None


def _values_a_channel(c: Convolution) -> int:
    return c.bias + c.inputs * c.kernel[0] * c.kernel[1]


def _group_bytes(c: Convolution, core: int) -> int:
    rounds = len(range(core * c.lanes, c.outputs, c.cores * c.lanes))
    return round_up(rounds * c.lanes * _values_a_channel(c) * WEIGHT_BYTES, LINE_BYTES)
