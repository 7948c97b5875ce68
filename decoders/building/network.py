"""Builds H13 programs layer by layer, choosing register values as Apple's compiler is seen to.

For a 64-channel add and a 77-wide ReLU or table, the registers equal those of programs that others have run
on an M1. For other shapes the tiling and L2 values follow the same pattern, and only the model has run them.
"""

import numpy as np
from numpy.typing import NDArray

from decoders.blob import round_up
from decoders.building.builder import build_hwx, build_task
from decoders.fields.values import parse_value
from decoders.meaning.description import CORE_COUNT
from decoders.meaning.registers import FP16, STREAM_FIELDS, Activation, MacOp, SecondSource, TaskType
from decoders.meaning.settings import builtin_field
from decoders.meaning.steps import Convolution
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    LINE_BYTES,
    SCRATCH_SLOT,
    WEIGHTS_SLOT,
    Place,
    Shape,
    Stream,
    dense_strides,
)
from decoders.meaning.tensors import Direction, Tensor
from decoders.weights.layout import FP16_BINARY_POINT, WEIGHT_BYTES, KernelLayout, stream_bytes
from decoders.weights.lookup import LookupTable

Values = dict[str, int]
_FP16_ONE, _FP32_ONE = 0x3C00, 0x3F80_0000
_L2_UNIT_BYTES, _TILE_WIDTH = 16, 128


def _each(prefix: str, **values: int) -> Values:
    return {f"{prefix}.{name}": value for name, value in values.items()}


_L2_DMA = {
    "AliasConvSrc": 1,
    "AliasConvRslt": 1,
    "AliasPlanarSrc": 1,
    "AliasPlanarRslt": 1,
    "DMAFmt": 1,
    "DMAInterleave": 1,
}
_PLANAR_FP16 = {"FmtMode": 1, "Truncate": 3, "MemFmt": 2, "Interleave": 1}
_CACHED = {"CacheHint": 2, "CacheHintReuse": 0xE, "CacheHintNoReuse": 0xC}
_EVERY_TASK = {
    **_each("Header", LogEvents=0x422, DebugLogEvents=0xFFF86A, SPL=1, TSR=1, TSE=1, SrcLoc=1, DstLoc=1),
    **_each("ChCfg", InFmt=FP16, OutFmt=FP16),
    **dict.fromkeys(("Din", "Dout", "Kw", "Kh", "Sx", "Sy", "Ox", "Oy", "Kd", "Sz", "Oz", "UnicastCin"), 1),
    **_each("TileDMASrc.DMAConfig", En=1, **_CACHED),
    **_each("TileDMASrc.Fmt", **_PLANAR_FP16),
    **_each("SourceCfg", SourceType=2, **_L2_DMA),
    **_each("ResultCfg", ResultType=2, L2BfrMode=1, **_L2_DMA),
    **_each("TileDMADst.DMAConfig", En=1, CacheHint=3, L2BfrMode=1),
    **_each("TileDMADst.Fmt", **_PLANAR_FP16),
}
_TWO_OPERANDS = {
    **_each("Src2DMAConfig", **_CACHED),
    **_each("Src2Fmt", Truncate=3, MemFmt=2),
    "TaskType": TaskType.BINARY,
    "Src2InFmt": FP16,
    "Source2DMA": 1,
    "DramSources": 3,
    "PatchWidth": 4,
    "BiasScale.Scale": _FP16_ONE,
    "SrcScale": _FP16_ONE,
    "FinalScale": _FP32_ONE,
}
_NEURAL = {
    **{f"CoeffDMAConfig[{core}].CacheHint": 2 for core in range(CORE_COUNT)},
    **{f"CoeffBfrSize[{core}].MemBfrSize": 1 for core in range(CORE_COUNT)},
    **{f"AuxDMAConfig[{index}].CacheHint": 2 for index in range(4)},
    **_each("Src2DMAConfig", CacheHint=2, CacheHintReuse=2, CacheHintNoReuse=2),
    **_each("Common.Cfg", ShPref=1, ShMax=1, AccDoubleBufEn=1),
    **_each("TileDMADst.Fmt", ZeroPadLast=1, ZeroPadFirst=1),
    "TaskInfo.NID": 1,
    "DramSources": 1,
    "PalettizedBits": 8,
    "Unknown20": 1,
    "PostScale.PostScale": _FP16_ONE,
}
_NEURAL_UNNAMED = {0x13840: 0x100}


class Network:
    """Tensors take slots from 4 in the order declared. Layers run in the order added.

    A layer's `fields` set further raw values, over those chosen for it.
    """

    def __init__(self, style: int = 5) -> None:
        self.style = style
        self.tensors: list[Tensor] = []
        self.tasks: list[bytes] = []
        self.weights = bytearray()
        self._scratch_bytes = 0

    def input(self, name: str, shape: Shape) -> Stream:
        return self._tensor(name, "input", shape)

    def output(self, name: str, shape: Shape) -> Stream:
        return self._tensor(name, "output", shape)

    def scratch(self, shape: Shape) -> Stream:
        stream = Stream("", Place.DRAM, shape, self._scratch_bytes, dense_strides(shape), SCRATCH_SLOT)
        self._scratch_bytes = round_up(stream.end, LINE_BYTES)
        return stream

    def combine(
        self, operation: str, a: Stream, b: Stream, out: Stream, fields: Values | None = None
    ) -> Stream:
        """`add`, `subtract`, `mul`, `max` or `min`, element by element."""
        subtract = operation == "subtract"
        channel = _l2_channel(a)
        plane = a.shape[1] * channel
        values = (
            _TWO_OPERANDS | _addressing(b, "source 2") | _l2_strides("Source2", channel, plane + 2, plane)
        )
        values |= _l2_strides("Source", channel, plane + 2, plane) | {
            "PE.Cfg.OpMode": 0 if subtract else parse_value(builtin_field("PE.Cfg.OpMode"), operation),
            "SecSrc": SecondSource.MINUS if subtract else SecondSource.PLUS,
            "Source2Base.Addr": plane + 4,
            "ResultBase.Addr": 2 * plane + 6,
        }
        return self._add(a, out, values | (fields or {}), {}, compact=self.style >= 9)

    def activate(
        self, x: Stream, out: Stream, function: Activation | LookupTable, fields: Values | None = None
    ) -> Stream:
        """ReLU, a lookup table, or with `Activation.NONE` a copy."""
        groups, channels = out.shape[:2]
        layer = Convolution(groups, channels, 1, True, (1, 1), (0, 0), 1, 1, False, False, _mode(function))
        values = {"MACCfg.OpMode": MacOp.BYPASS, "KernelMode": 1} | self._fetch(layer, function)[0]
        return self._neural(x, out, layer, values | (fields or {}))

    def convolve(
        self,
        x: Stream,
        weights: NDArray,
        out: Stream,
        bias: NDArray | None = None,
        function: Activation | LookupTable = Activation.NONE,
        fields: Values | None = None,
    ) -> Stream:
        """`weights` is by output channel, input channel, y and x, with groups one after the other.

        It is depthwise if it has one input channel and `x` has several. The picture keeps its size.
        """
        (groups, outputs), (inputs, height, width) = out.shape[:2], weights.shape[1:]
        cores = min(CORE_COUNT, 1 << (outputs - 1).bit_length())
        lanes = next((n for n in (32, 16, 8, 4, 2) if outputs % (cores * n) == 0), 1)
        kernel, padding, unicast = (height, width), (height // 2, width // 2), inputs != x.shape[1]
        layer = Convolution(
            groups,
            outputs,
            inputs,
            unicast,
            kernel,
            padding,
            cores,
            lanes,
            True,
            bias is not None,
            _mode(function),
        )
        values, layout = self._fetch(layer, function)
        halves = np.frombuffer(self.weights, "<f2")
        halves[layout.weight_offsets() // WEIGHT_BYTES] = weights.reshape(layout.shape)
        if bias is not None:
            halves[layout.bias_offsets() // WEIGHT_BYTES] = bias.reshape(groups, outputs)
        values |= {"KernelFmt": FP16, "BinaryPoint": FP16_BINARY_POINT, "BiasMode": layer.bias}
        return self._neural(x, out, layer, values | (fields or {}))

    def hwx(self) -> bytes:
        return build_hwx(self.tasks, self.tensors, bytes(self.weights), self.style)

    def _tensor(self, name: str, direction: Direction, shape: Shape) -> Stream:
        tensor = Tensor(name, direction, FIRST_TENSOR_SLOT + len(self.tensors), shape, dense_strides(shape))
        self.tensors.append(tensor)
        return Stream("", Place.DRAM, shape, 0, tensor.strides, tensor.slot)

    def _fetch(self, layer: Convolution, function: Activation | LookupTable) -> tuple[Values, KernelLayout]:
        """Make room in the weights for each core's stream, and return the values that fetch them."""
        values, bases = Values(), {}
        table = function.data if isinstance(function, LookupTable) else b""
        for core in range(layer.busy_cores):
            if size := stream_bytes(layer, core):
                bases[core] = len(self.weights)
                self.weights += table.ljust(size, b"\0")
                values |= {
                    f"CoeffDMAConfig[{core}].En": 1,
                    f"CoeffBaseAddr[{core}].Addr": bases[core] // LINE_BYTES,
                    f"CoeffBfrSize[{core}].MemBfrSize": size // LINE_BYTES,
                    "MasterEnable": 1,
                    "KBase0": WEIGHTS_SLOT,
                    "KBE0": 1,
                }
        return values, KernelLayout(layer, bases)

    def _neural(self, x: Stream, out: Stream, layer: Convolution, values: Values) -> Stream:
        channel = _l2_channel(x)
        plane = x.shape[1] * channel
        chosen = _NEURAL | _l2_strides("Source", channel, plane, plane)
        chosen |= _each(
            "ConvCfg", Kh=layer.kernel[0], Kw=layer.kernel[1], Py=layer.padding[0], Px=layer.padding[1]
        )
        chosen |= {
            "ResultBase.Addr": plane * layer.kernel[0],
            "OCGSize": layer.lanes.bit_length() - 1,
            "ActiveNE": layer.cores.bit_length() - 1,
            "ENE": layer.cores.bit_length(),
            "UnicastEn": layer.unicast,
            "UnicastCin": layer.inputs if layer.unicast else 1,
            "NonlinearMode": layer.activation,
        }
        return self._add(x, out, chosen | values, _NEURAL_UNNAMED)

    def _add(
        self, x: Stream, out: Stream, values: Values, unnamed: dict[int, int], compact: bool = False
    ) -> Stream:
        sizes = dict(zip(("NumGroups", "Cin.Cin", "Hin", "Win"), x.shape, strict=True))
        sizes |= dict(zip(("Cout.Cout", "Hout", "Wout"), out.shape[1:], strict=True)) | {"TileHeight": 1}
        chosen = _EVERY_TASK | sizes | _addressing(x, "source") | _addressing(out, "result") | values
        self.tasks.append(build_task(chosen, unnamed, compact=compact))
        return out


def _mode(function: Activation | LookupTable) -> Activation:
    return Activation.TABLE if isinstance(function, LookupTable) else function


def _addressing(stream: Stream, role: str) -> Values:
    slot, enable, *_, (base, group, plane, depth, row), _ = STREAM_FIELDS[role]
    group_bytes, plane_bytes, row_bytes, _ = stream.strides
    in_bytes = {
        base: stream.base,
        group: group_bytes if stream.shape[0] > 1 else 0,
        depth: group_bytes,
        plane: plane_bytes,
        row: row_bytes,
    }
    return {slot: stream.slot or 0, enable: 1} | {name: size // LINE_BYTES for name, size in in_bytes.items()}


def _l2_channel(stream: Stream) -> int:
    """The L2 units that one channel of one row of a tile takes."""
    return round_up(min(stream.shape[3], _TILE_WIDTH) * WEIGHT_BYTES, _L2_UNIT_BYTES) // _L2_UNIT_BYTES


def _l2_strides(stream: str, channel: int, row: int, depth: int) -> Values:
    strides = {"Channel": channel, "Row": row, "Depth": depth, "Group": depth}
    return {f"L2.{stream}{axis}Stride.Stride": stride for axis, stride in strides.items()}
