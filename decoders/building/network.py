"""Assembles H13 programs task by task, with every stream placed by hand.

It serves the samples and tests that need a certain layout. Scripts use `layers.Builder`, which places them.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from decoders.blob import round_up
from decoders.building import layout
from decoders.building.builder import build_hwx, build_task
from decoders.building.lowering import BYPASS, DENSE, RELU
from decoders.building.placement import PlacedTask, store_kernel
from decoders.building.writer import Values, each
from decoders.meaning.description import Engine, Meaning
from decoders.meaning.registers import Activation, builtin_field
from decoders.meaning.steps import Combine, Convolution, Lookup, Operator, Step
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    LINE_BYTES,
    RESULT,
    SCRATCH_SLOT,
    SECOND_SOURCE,
    SOURCE,
    WEIGHTS_SLOT,
    Place,
    Shape,
    Stream,
    dense_strides,
)
from decoders.meaning.tensors import Direction, Tensor
from decoders.tasks.finish_event import EVENT_BITS
from decoders.weights.codec import Kernel
from decoders.weights.lookup import LookupTable

_COMBINES = {
    "add": Combine(Operator.ADD),
    "subtract": Combine(Operator.ADD, negated=True),
    "mul": Combine(Operator.MULTIPLY),
    "max": Combine(Operator.MAX),
    "min": Combine(Operator.MIN),
}


class Network:
    """Tensors take slots from 4 in the order declared. Tasks run in the order added.

    A task's `fields` set further raw values, over those chosen for it. `style` is the file's version.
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
        sources = _in_role(a, SOURCE), _in_role(b, SECOND_SOURCE)
        steps = (_COMBINES[operation],)
        self._add(
            Meaning(Engine.PLANAR, "", sources, _in_role(out, RESULT), steps=steps, domain=a.dims), fields
        )
        return out

    def activate(
        self, x: Stream, out: Stream, function: Activation | LookupTable, fields: Values | None = None
    ) -> Stream:
        """ReLU, a lookup table, or with `Activation.NONE` a copy."""
        return self._neural(x, out, BYPASS, function, fields)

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
        inputs, height, width = weights.shape[1:]
        c = replace(DENSE, inputs=inputs, unicast=inputs != x.shape[1], bias=bias is not None)
        c = replace(c, kernel=(height, width), padding=(height // 2, width // 2))
        return self._neural(x, out, c, function, fields, weights, bias)

    def hwx(self) -> bytes:
        tasks = [*map(_without_finish_event, self.tasks[:-1]), *self.tasks[-1:]]
        return build_hwx(tasks, self.tensors, bytes(self.weights), self.style)

    def _tensor(self, name: str, direction: Direction, shape: Shape) -> Stream:
        tensor = Tensor(name, direction, FIRST_TENSOR_SLOT + len(self.tensors), shape, dense_strides(shape))
        self.tensors.append(tensor)
        return Stream("", Place.DRAM, shape, 0, tensor.strides, tensor.slot)

    def _neural(
        self,
        x: Stream,
        out: Stream,
        c: Convolution,
        function: Activation | LookupTable,
        fields: Values | None,
        weights: NDArray | None = None,
        bias: NDArray | None = None,
    ) -> Stream:
        table = function if isinstance(function, LookupTable) else None
        steps: tuple[Step, ...] = (Lookup(),) if table else (RELU,) if function == Activation.RELU else ()
        c = layout.shared_out(replace(c, groups=out.shape[0], outputs=out.shape[1], size=out.shape[2:]))
        meaning = Meaning(
            Engine.NEURAL, "", (_in_role(x, SOURCE),), _in_role(out, RESULT), (), c, steps, x.dims
        )
        if packing := layout.packing_for(c, table=table is not None):
            kernel = Kernel.of(packing, () if weights is None else weights, bias, table)
            meaning = replace(
                meaning, packing=packing, kernels=store_kernel(self.weights, WEIGHTS_SLOT, packing, kernel)
            )
        self._add(meaning, fields)
        return out

    def _add(self, meaning: Meaning, fields: Values | None) -> None:
        """Each task is written as if it were alone, so that tests can put them in any order."""
        values = _as_in_macos_12(meaning, PlacedTask(meaning, layout.Position()).values())
        unnamed = layout.UNNAMED_BITS if meaning.convolution else {}
        values |= {builtin_field(name).full_name: value for name, value in (fields or {}).items()}
        self.tasks.append(build_task(values, unnamed, compact=self.style >= 9 and not meaning.convolution))


def _in_role(stream: Stream, role: str) -> Stream:
    """Compilers up to macOS 12 give a single group no stride."""
    group, *rest = stream.strides
    strides = group if stream.shape[0] > 1 else 0, rest[0], rest[1], rest[2]
    return replace(stream, role=role, strides=strides, depth_stride=group)


def _without_finish_event(task: bytes) -> bytes:
    field, words = builtin_field("Header.LogEvents"), np.frombuffer(task, "<u4").copy()
    words[field.address // 4] &= ~np.uint32(EVENT_BITS << field.lsb)
    return words.tobytes()


def _as_in_macos_12(meaning: Meaning, values: Values) -> Values:
    """With these idle bits, a 64-channel add and a 77-wide ReLU or table are programs that an M1 has run."""
    values = values | {"Header.LogEvents": 0x422}
    if not meaning.convolution:
        unused = ("KernelDMASrc.", "NE.", "TileDMADst.Fmt.ZeroPad")
        return {name: value for name, value in values.items() if not name.startswith(unused)}
    values |= {name: 1 for name in layout.IDLE_CORE_SIZES if name not in values}
    if not meaning.convolution.weighted:
        values |= {"NE.KernelCfg.KernelFmt": 0, "NE.MACCfg.BinaryPoint": 0}
        values |= each("Common.Cfg", ShPref=1, ShMax=1, AccDoubleBufEn=1)
    return values
