"""The builder that scripts use: it chains layers into an H13 program. Its names are MIL's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.building import tables
from decoders.building.arguments import as_axes, as_halves, as_padding, as_shape, check_convolution
from decoders.building.builder import build_hwx, build_task
from decoders.building.layout import UNNAMED_BITS
from decoders.building.lowering import RELU, Lowering, fused, needed
from decoders.building.novelty import novelties
from decoders.building.placement import place
from decoders.building.plan import AXES, TENSOR_AXES, PlannedBuffer, Use
from decoders.containers import decode_program
from decoders.errors import BuildError
from decoders.meaning.steps import Apply, Combine, Fold, Function, Lookup, Offset, Operator, Scale, Step
from decoders.meaning.streams import (
    FIRST_TENSOR_SLOT,
    SLOT_COUNT,
    WEIGHTS_SLOT,
    Shape,
    dense_strides,
    format_shape,
)
from decoders.meaning.tensors import Tensor
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.weights.lookup import LookupTable

_ELEMENT_BYTES = {"float16": 2, "bool": 1}
_ADD, _SUBTRACT = Combine(Operator.ADD), Combine(Operator.ADD, negated=True)
_MULTIPLY = Combine(Operator.MULTIPLY)

RELATIONS = {
    "less": (1, 0, 0),
    "less_equal": (1, 1, 0),
    "equal": (0, 1, 0),
    "not_equal": (1, 0, 1),
    "greater_equal": (0, 1, 1),
    "greater": (0, 0, 1),
}
"""Each comparison's result where the difference is negative, zero and positive."""
ACTIVATIONS = ("relu", "abs", "square", "exp", "log", *tables.NAMED_TABLES)

Axes = int | Sequence[int]


@dataclass(frozen=True)
class LayerValue:
    """An input, or the result of a layer."""

    shape: Shape
    dtype: str
    buffer: PlannedBuffer = field(repr=False)


Operand = LayerValue | ArrayLike


class Builder:
    """Each layer takes values and gives a new one. Shapes are N, C, H, W, and shorter ones get leading 1s.

    What cannot be built raises WorkbenchError, with the reason. `notes` holds what is worth knowing about the
    rest: the errors of tables, and after `build` the shapes that are unlike any of Apple's.
    """

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._lowering = Lowering()
        self._tensors: dict[str, LayerValue] = {}
        self._made: set[PlannedBuffer] = set()

    def input(self, name: str, shape: Sequence[int] | str, dtype: str = "float16") -> LayerValue:
        """`dtype` is `float16` or `bool`."""
        if dtype not in _ELEMENT_BYTES:
            raise BuildError(f"an input is float16 or bool, not {dtype}")
        buffer = PlannedBuffer(_extents(as_shape(shape)), Use.INPUT, element_bytes=_ELEMENT_BYTES[dtype])
        return self._declare(name, self._value(buffer, dtype))

    def output(self, name: str, value: LayerValue) -> None:
        buffer = self._buffer(value)
        if buffer.use in (Use.INPUT, Use.OUTPUT):
            buffer = self._lowering.neural(buffer)
            buffer.element_bytes = value.buffer.element_bytes
        self._declare(name, self._value(buffer, value.dtype))
        buffer.use = Use.OUTPUT

    def add(self, a: LayerValue, b: Operand) -> LayerValue:
        """Here and below, `b` may be a number or an array, and either side is broadcast as in NumPy."""
        number = _number(b)
        return self._combine(a, b, _ADD) if number is None else self._planar(a, Offset(number))

    def sub(self, a: LayerValue, b: Operand) -> LayerValue:
        number = _number(b)
        return self._combine(a, b, _SUBTRACT) if number is None else self._planar(a, Offset(-number))

    def mul(self, a: LayerValue, b: Operand) -> LayerValue:
        number = _number(b)
        return self._combine(a, b, _MULTIPLY) if number is None else self._planar(a, Scale(number))

    def real_div(self, a: LayerValue, b: Operand) -> LayerValue:
        """It multiplies by the reciprocal."""
        if isinstance(b, LayerValue):
            return self.mul(a, self.activation(b, "inverse"))
        with np.errstate(divide="ignore"):
            return self.mul(a, as_halves(1 / as_halves(b, "the divisor").astype(float), "1 / the divisor"))

    def pow(self, a: LayerValue, b: Operand) -> LayerValue:
        """For a positive base, since it works through the logarithm."""
        return self.activation(self.mul(self._look_up(a, tables.LOG2), b), "exp2")

    def maximum(self, a: LayerValue, b: Operand) -> LayerValue:
        number = _number(b)
        return self._combine(a, b, Combine(Operator.MAX)) if number is None else self.clip(a, low=number)

    def minimum(self, a: LayerValue, b: Operand) -> LayerValue:
        number = _number(b)
        return self._combine(a, b, Combine(Operator.MIN)) if number is None else self.clip(a, high=number)

    def compare(self, a: LayerValue, relation: str, b: Operand) -> LayerValue:
        """A bool. `relation` is less, less_equal, equal, not_equal, greater_equal or greater."""
        if relation not in RELATIONS:
            raise BuildError(f"there is no comparison {relation!r}: choose from {', '.join(RELATIONS)}")
        return self._truth(self.sub(a, b), RELATIONS[relation])

    def logical_not(self, x: LayerValue) -> LayerValue:
        return self._truth(x, RELATIONS["equal"])

    def cast(self, x: LayerValue) -> LayerValue:
        """To float16."""
        return self._value(self._lowering.planar([self._buffer(x)]))

    def broadcast(self, x: LayerValue, shape: Sequence[int] | str) -> LayerValue:
        wanted = as_shape(shape)
        if _broadcast(x.shape, wanted) != wanted:
            raise BuildError(f"{format_shape(x.shape)} cannot be broadcast to {format_shape(wanted)}")
        return self._value(self._lowering.planar([self._buffer(x)], (), **_extents(wanted)))

    def activation(self, x: LayerValue, function: str) -> LayerValue:
        """One of `ACTIVATIONS`, such as relu, sigmoid, gelu, exp or rsqrt."""
        match function:
            case "relu":
                return self._value(self._lowering.neural(self._buffer(x), [RELU]))
            case "abs":
                return self._planar(x, Apply(Function.ABS))
            case "square":
                return self.mul(x, x)
            case "exp":
                return self._look_up(x, tables.EXP2, Scale(tables.LOG2_E))
            case "log":
                return self.mul(self._look_up(x, tables.LOG2), math.log(2))
        if function not in tables.NAMED_TABLES:
            raise BuildError(f"there is no activation {function!r}: choose from {', '.join(ACTIVATIONS)}")
        return self._look_up(x, tables.NAMED_TABLES[function])

    def leaky_relu(self, x: LayerValue, alpha: float = 0.01) -> LayerValue:
        return self._look_up(x, tables.leaky_table(float(as_halves(alpha, "alpha"))))

    def clip(self, x: LayerValue, low: float = -math.inf, high: float = math.inf) -> LayerValue:
        if not low <= high:
            raise BuildError(f"cannot clip from {low:g} to {high:g}")
        return self._look_up(x, tables.clip_table(low, high))

    def table(
        self,
        x: LayerValue,
        function: tables.Function | tables.FittedTable,
        low: float = -8.0,
        high: float = 8.0,
    ) -> LayerValue:
        """Any function of one number, as a lookup table from `low` to `high`. Its error joins `notes`."""
        fit = function if isinstance(function, tables.FittedTable) else tables.fit_table(function, low, high)
        self.notes.append(f"A function became a lookup table: {fit}.")
        return self._look_up(x, fit.table)

    def conv(
        self,
        x: LayerValue,
        weights: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        stride: int = 1,
        groups: int = 1,
        pad: Literal["same", "valid"] | str | Sequence[int] = "same",
    ) -> LayerValue:
        """`weights` is by output channel, input channel, y and x. `pad` may be top, bottom, left, right."""
        kernel = as_halves(weights, "the weights")
        kernel = kernel[:, :, None, None] if kernel.ndim == 2 else kernel
        check_convolution(x.shape, kernel.shape, stride, groups)
        padding = as_padding(pad, x.shape, kernel.shape, stride)
        offsets = _bias(bias, len(kernel))
        return self._value(self._lowering.convolve(self._wide(x), kernel, offsets, stride, groups, padding))

    def linear(self, x: LayerValue, weights: ArrayLike, bias: ArrayLike | None = None) -> LayerValue:
        """`x @ weights.T + bias`, with `weights` by output and input."""
        matrix = as_halves(weights, "the weights")
        if matrix.ndim != 2 or matrix.shape[1] != x.shape[3]:
            raise BuildError(
                f"weights of {format_shape(matrix.shape)} do not fit an input of {format_shape(x.shape)}: "
                f"each output needs {x.shape[3]} of them"
            )
        return self._value(self._lowering.linear(self._wide(x), matrix, _bias(bias, len(matrix))))

    def matmul(self, a: LayerValue, b: Operand) -> LayerValue:
        """`a @ b`, over H and W. A constant `b` has two axes."""
        if not isinstance(b, LayerValue):
            return self.linear(a, as_halves(b, "the weights").T)
        if a.shape[3] != b.shape[2]:
            raise BuildError(
                f"cannot multiply matrices of {format_shape(a.shape)} and {format_shape(b.shape)}"
            )
        _broadcast((*a.shape[:2], 1, 1), (*b.shape[:2], 1, 1))
        return self._value(self._lowering.matmul(self._wide(a), self._wide(b)))

    def transpose(self, x: LayerValue, perm: Sequence[int] = (0, 1, 3, 2)) -> LayerValue:
        if len(perm) != len(TENSOR_AXES) or len(as_axes(perm)) != len(TENSOR_AXES):
            raise BuildError(f"a permutation names each of the four axes once, and {tuple(perm)} does not")
        return self._value(
            self._lowering.transpose(self._wide(x), "".join(TENSOR_AXES[axis] for axis in perm))
        )

    def reduce_sum(self, x: LayerValue, axis: Axes = -1) -> LayerValue:
        """Here and below, `axis` may be several, and they are kept with size 1."""
        return self._reduce(x, axis, Fold.SUM)

    def reduce_mean(self, x: LayerValue, axis: Axes = -1) -> LayerValue:
        return self._reduce(x, axis, Fold.SUM, after=_mean(x, axis))

    def reduce_max(self, x: LayerValue, axis: Axes = -1) -> LayerValue:
        return self._reduce(x, axis, Fold.MAX)

    def reduce_min(self, x: LayerValue, axis: Axes = -1) -> LayerValue:
        return self._reduce(x, axis, Fold.MIN)

    def softmax(self, x: LayerValue, axis: Axes = -1) -> LayerValue:
        shifted = self._combine(x, self.reduce_max(x, axis), _SUBTRACT, Scale(tables.LOG2_E))
        powers = self.activation(shifted, "exp2")
        return self.mul(self._reduce(powers, axis, Fold.SUM, after=[Apply(Function.RECIPROCAL)]), powers)

    def layer_norm(
        self,
        x: LayerValue,
        axis: Axes = -1,
        gamma: Operand | None = None,
        beta: Operand | None = None,
        epsilon: float = 1e-5,
    ) -> LayerValue:
        centred = self.sub(x, self.reduce_mean(x, axis))
        after = [*_mean(x, axis), Offset(epsilon), Apply(Function.RSQRT)]
        y = self.mul(centred, self._reduce(centred, axis, Fold.SUM, [Apply(Function.SQUARE)], after))
        y = y if gamma is None else self.mul(y, gamma)
        return y if beta is None else self.add(y, beta)

    def build(self, name: str = "program.hwx", progress: Progress = no_progress) -> Program:
        """All that leads to an output. As in Apple's files, slots follow the tensors' names."""
        plan = fused(needed(self._lowering.tasks))
        if not plan:
            raise BuildError("the program has no output: name one with output()")
        used = {view.buffer for task in plan for view in task.views}
        tensors: list[Tensor] = []
        for tensor_name, value in sorted(self._tensors.items(), key=lambda item: item[0].encode()):
            if value.buffer not in used:
                raise BuildError(f"the input {tensor_name} leads to no output")
            value.buffer.slot = slot = FIRST_TENSOR_SLOT + len(tensors)
            direction: Literal["input", "output"] = "input" if value.buffer.use is Use.INPUT else "output"
            strides = dense_strides(value.shape, value.buffer.element_bytes)
            dtype = "uint8" if value.dtype == "bool" else value.dtype
            tensors.append(Tensor(tensor_name, direction, slot, value.shape, strides, dtype))
        placement = place(plan, progress)
        tasks: list[bytes] = []
        for task in placement.tasks:
            progress(len(tasks), len(placement.tasks))
            tasks.append(build_task(task.values(), UNNAMED_BITS, compact=not task.meaning.kernels))
        notices = novelties(task.meaning for task in placement.tasks)
        self.notes += [notice for notice in notices if notice not in self.notes]
        return decode_program(
            build_hwx(tasks, tensors, placement.sections.get(WEIGHTS_SLOT, b""), style=9), name
        )

    def _declare(self, name: str, value: LayerValue) -> LayerValue:
        if not name or "\0" in name or name in self._tensors:
            raise BuildError(f"each tensor needs a name of its own, and {name!r} is none")
        if FIRST_TENSOR_SLOT + len(self._tensors) == SLOT_COUNT:
            raise BuildError(f"a program has slots for {len(self._tensors)} inputs and outputs at most")
        self._tensors[name] = value
        return value

    def _value(self, buffer: PlannedBuffer, dtype: str = "float16") -> LayerValue:
        self._made.add(buffer)
        return LayerValue(as_shape([buffer.extents[axis] for axis in TENSOR_AXES]), dtype, buffer)

    def _buffer(self, value: LayerValue) -> PlannedBuffer:
        if not isinstance(value, LayerValue) or value.buffer not in self._made:
            raise BuildError("a layer's first operand must be an input or a result of this builder")
        return value.buffer

    def _wide(self, operand: Operand) -> PlannedBuffer:
        """An operand in fp16."""
        if isinstance(operand, LayerValue):
            return self._buffer(self.cast(operand) if operand.dtype == "bool" else operand)
        values = as_halves(operand, "a constant")
        extents = _extents(as_shape(values.shape or (1,)))
        return PlannedBuffer(extents, Use.CONSTANT, values=values.reshape(list(extents.values())))

    def _planar(self, x: LayerValue, *steps: Step) -> LayerValue:
        return self._value(self._lowering.planar([self._buffer(x)], steps))

    def _combine(self, a: LayerValue, b: Operand, *steps: Step) -> LayerValue:
        self._buffer(a)
        _broadcast(a.shape, b.shape if isinstance(b, LayerValue) else as_shape(np.shape(b)))
        return self._value(self._lowering.planar([self._wide(a), self._wide(b)], steps))

    def _look_up(self, x: LayerValue, table: LookupTable, *before: Step) -> LayerValue:
        return self._value(self._lowering.neural(self._buffer(x), [*before, Lookup()], table))

    def _truth(self, x: LayerValue, by_sign: tuple[int, int, int]) -> LayerValue:
        buffer = self._look_up(x, tables.step_table(*by_sign)).buffer
        buffer.element_bytes = _ELEMENT_BYTES["bool"]
        return self._value(buffer, "bool")

    def _reduce(
        self, x: LayerValue, axis: Axes, fold: Fold, before: Sequence[Step] = (), after: Sequence[Step] = ()
    ) -> LayerValue:
        axes = as_axes(axis)
        if len(axes) == len(TENSOR_AXES):
            if x.shape[0] > 1:
                raise BuildError(
                    "the planar engine folds three axes at most: reduce over N in a second layer"
                )
            axes = axes[1:]
        return self._value(self._lowering.reduce(self._wide(x), axes, fold, before, after))


def _extents(shape: Shape) -> dict[str, int]:
    sizes = dict(zip(TENSOR_AXES, shape, strict=True))
    return {axis: sizes.get(axis, 1) for axis in AXES}


def _number(operand: Operand) -> float | None:
    if isinstance(operand, LayerValue) or np.size(operand) != 1:
        return None
    return float(as_halves(operand, "a constant").item())


def _broadcast(a: Shape, b: Shape) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        raise BuildError(f"{format_shape(a)} and {format_shape(b)} cannot be broadcast together") from None


def _mean(x: LayerValue, axis: Axes) -> list[Step]:
    return [Scale(1 / math.prod(x.shape[TENSOR_AXES.index(name)] for name in as_axes(axis)))]


def _bias(bias: ArrayLike | None, outputs: int) -> NDArray | None:
    if bias is None:
        return None
    values = as_halves(bias, "the bias")
    if values.size != outputs:
        raise BuildError(f"the bias has {values.size} values, but there are {outputs} outputs")
    return values.ravel()
