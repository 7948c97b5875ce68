"""One layer as MIL text and a weight file, from an operation and the values of its parameters.

The operations and parameters have the names that `anewb new` gives them. The inputs are `x` and `z`, and
the output is `y`. Calls are spelt as in the MIL that joshuaswarren/mil-hwx-compiler got compiled.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders.errors import WorkbenchError
from workbench.coreml import parameters as p
from workbench.coreml.mil_writing import WEIGHTS_FILE, MilFunction, MilValue, Shape
from workbench.coreml.model import MIL_FILE
from workbench.coreml.parameters import Parameter, Setting, spelt
from workbench.coreml.weight_file import distinct_values, record_offsets, weight_file

_SCALAR_LITERAL = "0x1p-1"
SCALAR_OPERAND = float.fromhex(_SCALAR_LITERAL)

# Each function of one tensor, with the literals that it needs.
_UNARY: dict[str, dict[str, str]] = {
    **{name: {} for name in ("relu", "relu6", "sigmoid", "tanh", "silu", "exp", "abs", "sign", "sqrt")},
    **{name: {} for name in ("square", "erf", "exp2", "softplus", "sin", "cos")},
    "gelu": {"mode": 'string("EXACT")'},
    "leaky_relu": {"alpha": "fp16(0x1.47cp-7)"},
    **{name: {"epsilon": "fp16(0x0.0p+0)"} for name in ("rsqrt", "log", "inverse")},
}
_ARITHMETIC = ("add", "sub", "mul", "real_div", "maximum", "minimum", "pow")
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_REDUCTIONS = ("reduce_sum", "reduce_mean", "reduce_max", "reduce_min")
SIZES = (p.BATCH, p.CHANNELS, p.HEIGHT, p.WIDTH)
_ACTIVATION = p.choice("activation", "A function of the result", ["none", *_UNARY])


class NoSuchLayer(WorkbenchError):
    """The values of the parameters contradict each other."""


@dataclass(frozen=True)
class LayerSource:
    """`constants` are the shapes of the arrays in the weight file, by name and in its order."""

    mil: str
    inputs: dict[str, Shape]
    constants: dict[str, Shape]

    def arrays(self) -> dict[str, NDArray[np.float16]]:
        """No value is used twice, in one array or across them, while there are values left."""
        arrays, used = {}, 0
        for name, shape in self.constants.items():
            arrays[name] = distinct_values(shape, used)
            used += math.prod(shape)
        return arrays

    def files(self) -> dict[str, bytes]:
        """A layer with no constants has a weight file too, since other people's tools ask for one."""
        return {WEIGHTS_FILE: weight_file(self.arrays().values()), MIL_FILE: self.mil.encode()}

    @property
    def weight_bytes(self) -> int:
        return 2 * sum(map(math.prod, self.constants.values()))


@dataclass(frozen=True)
class LayerSettings:
    """An operation and its parameters. What is not in `given` has its default."""

    operation: str
    given: Mapping[str, Setting]

    def takes(self, parameter: Parameter) -> bool:
        return parameter.name in OPERATIONS[self.operation].parameters

    def numbers(self, parameter: Parameter, default: Shape | None = None) -> Shape:
        """`default` is for a parameter whose own depends on the others."""
        value = self.given.get(parameter.name) or default or parameter.read(parameter.default)
        assert isinstance(value, tuple)
        return value

    def number(self, parameter: Parameter, default: int | None = None) -> int:
        return self.numbers(parameter, (default,) if default else None)[0]

    def pair(self, parameter: Parameter) -> tuple[int, int]:
        return self.numbers(parameter)[0], self.numbers(parameter)[-1]

    def value(self, parameter: Parameter) -> Setting:
        return self.given.get(parameter.name, parameter.default)

    @property
    def shape(self) -> Shape:
        return self.numbers(p.SHAPE, tuple(self.number(size) for size in SIZES))

    @property
    def axes(self) -> Shape:
        shape = self.shape
        axes = self.numbers(p.AXIS, (max((at for at, size in enumerate(shape) if size > 1), default=-1),))
        if len({axis % len(shape) for axis in axes if -len(shape) <= axis < len(shape)}) < len(axes):
            raise NoSuchLayer(f"axis {spelt(axes)} does not name different axes of {spelt(shape)}")
        return axes

    @property
    def order(self) -> Shape:
        axes = tuple(range(len(self.shape)))
        order = self.numbers(p.PERM, (*axes[:-2], *axes[-2:][::-1]))
        if sorted(order) != list(axes):
            raise NoSuchLayer(f"perm {spelt(order)} is no order of the axes of {spelt(self.shape)}")
        return order

    @property
    def activation(self) -> str | None:
        return None if (name := spelt(self.value(_ACTIVATION))) == "none" else name

    def source(self) -> LayerSource:
        """Raises NoSuchLayer. It makes no arrays, so it is quick however large they are."""
        operation = OPERATIONS[self.operation]
        writer = _Writer(self, operation.input_type)
        call, mil, kind = operation.write(writer), writer.mil, operation.result_type
        result = mil.call("t" if self.activation else "y", kind, call.shape, self.operation, **call.arguments)
        if self.activation and kind == "bool":
            raise NoSuchLayer(f"{self.operation} gives truth values, which take no activation")
        if self.activation:
            result = mil.call(
                "y", kind, result.shape, self.activation, x=result.name, **_UNARY[self.activation]
            )
        return LayerSource(mil.text(result), writer.inputs, writer.constants)


class _Call(NamedTuple):
    shape: Shape  # of its result
    arguments: dict[str, str]


class _Writer:
    """Each public method declares what one kind of operation needs, and gives its call."""

    def __init__(self, layer: LayerSettings, input_type: str) -> None:
        self.layer, self.mil = layer, MilFunction()
        self.inputs: dict[str, Shape] = {}
        self.constants: dict[str, Shape] = {}
        self.x = self._input("x", input_type, layer.shape)

    def unary(self) -> _Call:
        return _Call(self.x.shape, {"x": "x", **_UNARY.get(self.layer.operation, {})})

    def binary(self) -> _Call:
        if self.layer.value(p.OPERAND) == "scalar":
            return _Call(self.x.shape, {"x": "x", "y": self.mil.scalar("z", "fp16", _SCALAR_LITERAL)})
        other = self._operand(self.layer.numbers(p.OTHER, self.x.shape))
        return _Call(_broadcast(self.x.shape, other.shape), {"x": "x", "y": other.name})

    def conv(self) -> _Call:
        layer, mil = self.layer, self.mil
        if len(self.x.shape) != 4:
            raise NoSuchLayer(f"conv needs a shape of NxCxHxW, not {spelt(self.x.shape)}")
        batch, channels, *area = self.x.shape
        outputs, groups, pad = layer.number(p.OUTPUTS, channels), layer.number(p.GROUPS), layer.value(p.PAD)
        kernel, stride = layer.pair(p.KERNEL), layer.pair(p.STRIDE)
        if channels % groups or outputs % groups:
            raise NoSuchLayer(f"{groups} groups do not divide both {channels} channels and {outputs} outputs")
        pad_type, sides = (pad, (0, 0, 0, 0)) if isinstance(pad, str) else ("custom", pad)
        padding = (kernel[0] - 1, kernel[1] - 1) if pad == "same" else (sum(sides[:2]), sum(sides[2:]))
        result = [(area[i] + padding[i] - kernel[i]) // stride[i] + 1 for i in range(2)]
        if min(result) < 1:
            raise NoSuchLayer(
                f"a {spelt(kernel)} kernel does not fit in {spelt(tuple(area))} with that padding"
            )
        arguments = {
            "pad_type": mil.scalar("pt", "string", f'"{pad_type}"'),
            "strides": mil.integers("st", stride),
            "pad": mil.integers("pd", sides),
            "dilations": mil.integers("dl", (1, 1)),
            "groups": mil.scalar("gp", "int32", groups),
            "weight": self._stored("w", (outputs, channels // groups, *kernel)).name,
            **self._bias(outputs),
            "x": "x",
        }
        return _Call((batch, outputs, *result), dict(sorted(arguments.items())))

    def matmul(self) -> _Call:
        """A constant matrix is stored a row for each output, which is the form that is known to compile."""
        layer, shape = self.layer, self.x.shape
        if len(shape) < 2 or layer.value(p.OPERAND) == "scalar":
            raise NoSuchLayer("matmul needs two matrices")
        constant, inner = layer.value(p.OPERAND) == "weights", shape[-1]
        other = layer.numbers(
            p.OTHER, (*(() if constant else shape[:-2]), inner, layer.number(p.OUTPUTS, inner))
        )
        if other[-2:] != (inner, layer.number(p.OUTPUTS, other[-1])):
            raise NoSuchLayer(f"other must end in the input's width and the outputs, and is {spelt(other)}")
        arguments = {
            "transpose_x": self.mil.scalar("tx", "bool", "false"),
            "transpose_y": self.mil.scalar("ty", "bool", "true" if constant else "false"),
            "x": "x",
            "y": self._operand((*other[:-2], other[-1], inner) if constant else other).name,
        }
        return _Call((*_broadcast(shape[:-2], other[:-2]), shape[-2], other[-1]), arguments)

    def linear(self) -> _Call:
        *rows, inner = self.x.shape
        outputs = self.layer.number(p.OUTPUTS, inner)
        weight = self._stored("w", (outputs, inner))
        return _Call((*rows, outputs), {**self._bias(outputs), "weight": weight.name, "x": "x"})

    def reduction(self) -> _Call:
        axes, keep, shape = self.layer.axes, self.layer.number(p.KEEP_DIMS), self.x.shape
        reduced = {axis % len(shape) for axis in axes}
        result = tuple(
            1 if at in reduced else size for at, size in enumerate(shape) if keep or at not in reduced
        )
        keep_dims = "bool(true)" if keep else "bool(false)"
        return _Call(result, {"x": "x", "axes": self.mil.integers("axes", axes), "keep_dims": keep_dims})

    def softmax(self) -> _Call:
        if len(axes := self.layer.axes) != 1:
            raise NoSuchLayer(f"softmax takes one axis, not {spelt(axes)}")
        return _Call(self.x.shape, {"x": "x", "axis": self.mil.scalar("axis", "int32", axes[0])})

    def layer_norm(self) -> _Call:
        axes = self.mil.integers("axes", self.layer.axes)
        return _Call(self.x.shape, {"x": "x", "axes": axes, "epsilon": "fp32(0.00001)"})

    def transpose(self) -> _Call:
        order = self.layer.order
        return _Call(
            tuple(self.x.shape[at] for at in order), {"perm": self.mil.integers("perm", order), "x": "x"}
        )

    def tile(self) -> _Call:
        shape, result = self.x.shape, self.layer.numbers(p.OTHER, self.x.shape)
        if len(result) != len(shape) or any(map(operator.mod, result, shape)):
            raise NoSuchLayer(f"{spelt(shape)} cannot be repeated to make {spelt(result)}")
        repeats = tuple(map(operator.floordiv, result, shape))
        return _Call(result, {"x": "x", "reps": self.mil.integers("reps", repeats)})

    def cast(self) -> _Call:
        return _Call(self.x.shape, {"dtype": self.mil.scalar("dt", "string", '"fp16"'), "x": "x"})

    def _operand(self, shape: Shape) -> MilValue:
        is_constant = self.layer.value(p.OPERAND) == "weights"
        return self._stored("w", shape) if is_constant else self._input("z", "fp16", shape)

    def _input(self, name: str, element_type: str, shape: Shape) -> MilValue:
        self.inputs[name] = shape
        return self.mil.input(name, element_type, shape)

    def _bias(self, outputs: int) -> dict[str, str]:
        return {"bias": self._stored("b", (outputs,)).name} if self.layer.number(p.BIAS) else {}

    def _stored(self, name: str, shape: Shape) -> MilValue:
        self.constants[name] = shape
        return MilValue(self.mil.stored(name, shape, record_offsets(self.constants.values())[-1]), shape)


def _broadcast(left: Shape, right: Shape) -> Shape:
    rank = max(len(left), len(right))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape for shape in (left, right)), strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise NoSuchLayer(f"{spelt(left)} and {spelt(right)} do not broadcast")
    return tuple(map(max, pairs))


@dataclass(frozen=True)
class MilOperation:
    write: Callable[[_Writer], _Call]
    own_parameters: tuple[Parameter, ...] = ()
    input_type: str = "fp16"
    result_type: str = "fp16"

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {each.name: each for each in (*SIZES, p.SHAPE, *self.own_parameters, _ACTIVATION)}


OPERATIONS = {
    "conv": MilOperation(_Writer.conv, (p.OUTPUTS, p.KERNEL, p.STRIDE, p.GROUPS, p.PAD, p.BIAS)),
    "matmul": MilOperation(_Writer.matmul, (p.OUTPUTS, p.OPERAND, p.OTHER)),
    "linear": MilOperation(_Writer.linear, (p.OUTPUTS, p.BIAS)),
    **dict.fromkeys(_ARITHMETIC, MilOperation(_Writer.binary, (p.OPERAND, p.OTHER))),
    **dict.fromkeys(_COMPARISONS, MilOperation(_Writer.binary, (p.OPERAND, p.OTHER), result_type="bool")),
    **dict.fromkeys(_UNARY, MilOperation(_Writer.unary)),
    **dict.fromkeys(_REDUCTIONS, MilOperation(_Writer.reduction, (p.AXIS, p.KEEP_DIMS))),
    "softmax": MilOperation(_Writer.softmax, (p.AXIS,)),
    "layer_norm": MilOperation(_Writer.layer_norm, (p.AXIS,)),
    "transpose": MilOperation(_Writer.transpose, (p.PERM,)),
    "tile": MilOperation(_Writer.tile, (p.OTHER,)),
    "cast": MilOperation(_Writer.cast, input_type="bool"),
    "logical_not": MilOperation(_Writer.unary, input_type="bool", result_type="bool"),
}
