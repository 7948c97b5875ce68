"""Programs of one layer, by the operation's name. The inputs are `x` and `z`, and the output is `y`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.building.arguments import as_axes, as_shape
from decoders.building.layers import ACTIVATIONS, RELATIONS, Axes, Builder, LayerValue, Operand
from decoders.building.plan import TENSOR_AXES
from decoders.building.tables import Function
from decoders.errors import BuildError
from decoders.meaning.streams import format_shape
from decoders.program import Program
from decoders.progress import Progress, no_progress


@dataclass(frozen=True, eq=False)
class LayerRecipe:
    """What is None is left to the operation, and what the operation does not take must be None."""

    op: str
    shape: Sequence[int] | str
    weights: NDArray | None = None  # for an operation of two operands, the second as a constant
    bias: NDArray | None = None
    stride: int | None = None
    groups: int | None = None
    pad: str | Sequence[int] | None = None
    axis: Axes | None = None
    activation: str | None = None
    other: Sequence[int] | str | None = None  # the shape of `z`, or for `tile` that of the result
    perm: Sequence[int] | None = None
    value: float | None = None  # a number as the second operand, or a leaky ReLU's slope
    outputs: int | None = None  # this and the next shape the weights that are made up where none are given
    kernel: tuple[int, int] | None = None
    function: Function | None = None  # for `table`
    span: tuple[float, float] | None = None  # the lowest and highest input of that table


class Built(NamedTuple):
    program: Program
    notes: list[str]


class Operation(NamedTuple):
    takes: tuple[str, ...]  # the members of `LayerRecipe` that it uses, besides the shape and the activation
    make: Callable[[Builder, LayerValue, LayerRecipe], LayerValue]
    input_dtype: str = "float16"


def build_layer(layer: LayerRecipe, name: str = "program.hwx", progress: Progress = no_progress) -> Built:
    """Raises BuildError, with the reason, for what cannot be built."""
    operation = OPERATIONS.get(layer.op)
    if operation is None:
        raise BuildError(f"cannot build {layer.op!r}: the operations are {', '.join(OPERATIONS)}")
    builder = Builder()
    try:
        for member in fields(layer):
            unused = member.name not in ("op", "shape", "activation", *operation.takes)
            if unused and getattr(layer, member.name) is not None:
                raise BuildError(f"it takes no {member.name}")
        y = operation.make(builder, builder.input("x", layer.shape, operation.input_dtype), layer)
        builder.output("y", builder.activation(y, layer.activation) if layer.activation else y)
        return Built(builder.build(name, progress), builder.notes)
    except BuildError as error:
        raise BuildError(f"cannot build {layer.op}: {error}") from None


def _second(builder: Builder, x: LayerValue, layer: LayerRecipe) -> Operand:
    given = [operand for operand in (layer.weights, layer.value) if operand is not None]
    if len(given) + (layer.other is not None) > 1:
        raise BuildError("give its second operand one way only: as a shape, as weights or as a value")
    return given[0] if given else builder.input("z", layer.other or x.shape)


def _binary(method: Callable[[Builder, LayerValue, Operand], LayerValue]) -> Operation:
    return Operation(("other", "weights", "value"), lambda b, x, layer: method(b, x, _second(b, x, layer)))


def _compare(relation: str, builder: Builder, a: LayerValue, b: Operand) -> LayerValue:
    return builder.compare(a, relation, b)


def _activation(name: str) -> Operation:
    return Operation((), lambda builder, x, _: builder.activation(x, name))


def _leaky_relu(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    return builder.leaky_relu(x) if layer.value is None else builder.leaky_relu(x, layer.value)


def _axis(x: LayerValue, layer: LayerRecipe) -> Axes:
    """By default the last that is longer than 1."""
    if layer.axis is not None:
        return layer.axis
    return max((axis for axis, size in enumerate(x.shape) if size > 1), default=-1)


def _along(method: Callable[[Builder, LayerValue, Axes], LayerValue]) -> Operation:
    return Operation(("axis",), lambda builder, x, layer: method(builder, x, _axis(x, layer)))


def _layer_norm(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    """As in MIL, gamma and beta have the shape of the axes that are normalised."""
    axes = as_axes(_axis(x, layer))
    shape = [size if axis in axes else 1 for axis, size in zip(TENSOR_AXES, x.shape, strict=True)]
    gamma, beta = (
        given.reshape(shape) if given is not None and given.size == np.prod(shape) else given
        for given in (layer.weights, layer.bias)
    )
    return builder.layer_norm(x, _axis(x, layer), gamma, beta)


def _weights(builder: Builder, layer: LayerRecipe, shape: tuple[int, ...]) -> NDArray:
    """Those given, or else random ones of this shape, which are the same every time."""
    if layer.weights is not None:
        if layer.outputs is not None or layer.kernel is not None:
            raise BuildError("the weights give the outputs and the kernel already")
        return layer.weights
    if min(shape) < 1 or 2 * math.prod(shape) > limits.MAX_TENSOR_BYTES:
        raise BuildError(f"weights of {format_shape(shape)} are none, or past the limit of a tensor")
    builder.notes.append(f"No weights were given, so they are random ones of {format_shape(shape)}.")
    return np.random.default_rng(0).standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[1:]))


def _conv(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    stride, groups = (1 if given is None else given for given in (layer.stride, layer.groups))
    outputs = x.shape[1] if layer.outputs is None else layer.outputs
    weights = _weights(
        builder, layer, (outputs, max(x.shape[1] // max(groups, 1), 1), *(layer.kernel or (1, 1)))
    )
    return builder.conv(x, weights, layer.bias, stride=stride, groups=groups, pad=layer.pad or "same")


def _linear(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    weights = _weights(builder, layer, (x.shape[3] if layer.outputs is None else layer.outputs, x.shape[3]))
    return builder.linear(x, weights[:, :, 0, 0] if weights.shape[2:] == (1, 1) else weights, layer.bias)


def _matmul(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    """`x @ z`, or `x @ weights`. Weights with a kernel's four axes are by output and input."""
    weights, width = layer.weights, x.shape[3]
    if weights is None and layer.outputs is None:
        if layer.bias is not None:
            raise BuildError("a bias needs weights")
        return builder.matmul(x, builder.input("z", layer.other or (*x.shape[:2], width, width)))
    if layer.other is not None:
        raise BuildError("give its second operand one way only: as a shape or as weights")
    if weights is not None and weights.ndim == 2 and len(weights) == width:
        return builder.linear(x, weights.T, layer.bias)
    return _linear(builder, x, layer)


def _transpose(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    """With `axis`, the two that are exchanged, or the one that is exchanged with W."""
    if layer.axis is None:
        return builder.transpose(x, layer.perm or (0, 1, 3, 2))
    axes, perm = [TENSOR_AXES.index(axis) for axis in as_axes(layer.axis)], [0, 1, 2, 3]
    if layer.perm is not None or len(axes) == 3:
        raise BuildError("give a permutation, or the one or two axes to exchange")
    if len(axes) == 4:
        return builder.transpose(x, np.ravel(layer.axis).tolist())
    first, second = (*axes, 3)[:2]
    perm[first], perm[second] = second, first
    return builder.transpose(x, perm)


def _tile(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    if layer.other is None:
        raise BuildError("it needs the other shape, to which the axes of size 1 are repeated")
    return builder.broadcast(x, as_shape(layer.other))


def _table(builder: Builder, x: LayerValue, layer: LayerRecipe) -> LayerValue:
    if layer.function is None:
        raise BuildError("it needs a function")
    return builder.table(x, layer.function, *layer.span or ())


OPERATIONS: dict[str, Operation] = {
    "conv": Operation(("weights", "bias", "stride", "groups", "pad", "outputs", "kernel"), _conv),
    "matmul": Operation(("weights", "bias", "other", "outputs"), _matmul),
    "linear": Operation(("weights", "bias", "outputs"), _linear),
    "softmax": _along(Builder.softmax),
    "layer_norm": Operation(("axis", "weights", "bias"), _layer_norm),
    "reduce_sum": _along(Builder.reduce_sum),
    "reduce_mean": _along(Builder.reduce_mean),
    "reduce_max": _along(Builder.reduce_max),
    "reduce_min": _along(Builder.reduce_min),
    "transpose": Operation(("perm", "axis"), _transpose),
    "tile": Operation(("other",), _tile),
    "add": _binary(Builder.add),
    "sub": _binary(Builder.sub),
    "mul": _binary(Builder.mul),
    "real_div": _binary(Builder.real_div),
    "pow": _binary(Builder.pow),
    "maximum": _binary(Builder.maximum),
    "minimum": _binary(Builder.minimum),
    **{relation: _binary(partial(_compare, relation)) for relation in RELATIONS},
    **{name: _activation(name) for name in ACTIVATIONS},
    "leaky_relu": Operation(("value",), _leaky_relu),
    "table": Operation(("function", "span"), _table),
    "logical_not": Operation((), lambda builder, x, _: builder.logical_not(x), "bool"),
    "cast": Operation((), lambda builder, x, _: builder.cast(x), "bool"),
}
