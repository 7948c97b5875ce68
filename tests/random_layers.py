"""Random chains of layers, each made twice: by the builder and in NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

import workbench
from decoders.building.layers import Builder

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "abs": np.abs,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}
REDUCTIONS = {"reduce_sum": np.sum, "reduce_mean": np.mean, "reduce_max": np.max, "reduce_min": np.min}


def halves(shape, seed=0, scale=1.0):
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype(np.float16).astype(float)


def convolved(x, weights, bias=None, stride=1, groups=1, pad="same"):
    pads = [(0, 0), (0, 0)]
    for size, taps in zip(x.shape[2:], weights.shape[2:], strict=True):
        total = max((math.ceil(size / stride) - 1) * stride + taps - size, 0) if pad == "same" else 0
        pads.append((total // 2, total - total // 2))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, pads), weights.shape[2:], (2, 3))
    parts = zip(
        np.split(windows[:, :, ::stride, ::stride], groups, 1), np.split(weights, groups), strict=True
    )
    y = np.concatenate([np.einsum("nihwyx,oiyx->nohw", part, kernel) for part, kernel in parts], 1)
    return y if bias is None else y + np.reshape(bias, (-1, 1, 1))


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


def replayed(program, **inputs):
    """The one output, of a program in which `check` finds nothing. Other inputs are given by name."""
    assert workbench.check(program) == []
    done = workbench.run(program, inputs)
    assert done.ok, done.message
    (output,) = done.arrays.values()
    return output.astype(float)


def assert_close(got, expected, tolerance=0.02):
    assert got.shape == expected.shape
    assert np.abs(got - expected).max() <= tolerance * max(np.abs(expected).max(), 1)


@dataclass
class Layer:
    name: str
    build: Callable = field(repr=False)  # (builder, value) -> value
    compute: Callable = field(repr=False)  # array -> array
    fixed: tuple = ()  # the axes whose size its weights or constants depend on
    order: tuple = (0, 1, 2, 3)  # where each axis of its result comes from; None for a new size
    least: tuple = (1, 1, 1, 1)  # the smallest input that it works on, and gives a steady result for


@st.composite
def _conv(draw, shape):
    channels = shape[1]
    groups = draw(st.sampled_from([1, 1, *(g for g in (2, 4, channels) if channels % g == 0)]))
    outputs = groups * draw(st.sampled_from([1, 1, 3, 16, 24, 32] if groups < 8 else [1]))
    kernel = draw(st.sampled_from([(1, 1), (3, 3), (1, 3), (2, 2), (5, 5), (1, 9)]))
    stride = draw(st.sampled_from([1, 1, 2] if kernel[1] < 9 else [1]))
    fits = kernel[0] < shape[2] and kernel[1] < shape[3]
    pad = draw(st.sampled_from(["same", "valid"] if fits and kernel != (2, 2) else ["same"]))
    size = (outputs, channels // groups, *kernel)
    weights, bias = (
        halves(size, 1, math.prod(size[1:]) ** -0.5),
        halves(outputs, 2) if draw(st.booleans()) else None,
    )
    options = {"stride": stride, "groups": groups, "pad": pad}
    return Layer(
        f"conv {size} {options} bias={bias is not None}",
        lambda b, x: b.conv(x, weights, bias, **options),
        lambda x: convolved(x, weights, bias, **options),
        (1,),
        (0, None, 2, 3),
        (1, 1, *kernel) if pad == "valid" else (1, 1, 1, 1),
    )


@st.composite
def _linear(draw, shape):
    outputs = draw(st.sampled_from([2, 7, 32, 48]))
    weights, bias = halves((outputs, shape[3]), 3, shape[3] ** -0.5), halves(outputs, 4)
    return Layer(
        f"linear {weights.shape}",
        lambda b, x: b.linear(x, weights, bias),
        lambda x: x @ weights.T + bias,
        (3,),
        (0, 1, 2, None),
    )


def _long_axes(shape):
    return [axis for axis, size in enumerate(shape) if size > 1] or [3]


@st.composite
def _along(draw, shape):
    name = draw(st.sampled_from([*REDUCTIONS, "softmax", "layer_norm"]))
    choices = _long_axes(shape)
    if name == "layer_norm":  # of a few values, it would magnify the rounding of earlier layers
        choices = [axis for axis in choices if shape[axis] >= 5]
        name, choices = (name, choices) if choices else ("softmax", _long_axes(shape))
    axes = tuple(sorted(draw(st.sets(st.sampled_from(choices), min_size=1, max_size=3))))
    least = tuple(5 if axis in axes and name == "layer_norm" else 1 for axis in range(4))
    functions = {"softmax": softmax, "layer_norm": layer_norm}
    function = functions.get(name) or (lambda x, axis: REDUCTIONS[name](x, axis, keepdims=True))
    order = tuple(None if axis in axes and name in REDUCTIONS else axis for axis in range(4))
    return Layer(
        f"{name} {axes}",
        lambda b, x: getattr(b, name)(x, axes),
        lambda x: function(x, axes),
        (),
        order,
        least,
    )


@st.composite
def _binary(draw, shape):
    name = draw(st.sampled_from(list(BINARY)))
    function, second = BINARY[name], draw(st.sampled_from(["number", "constant", "activation", "reduced"]))
    if second == "activation":
        return Layer(
            f"{name} relu",
            lambda b, x: getattr(b, name)(x, b.activation(x, "relu")),
            lambda x: function(x, np.maximum(x, 0)),
        )
    if second == "reduced":
        axis = draw(st.sampled_from(_long_axes(shape)))
        return Layer(
            f"{name} mean {axis}",
            lambda b, x: getattr(b, name)(b.reduce_mean(x, axis), x),
            lambda x: function(x.mean(axis, keepdims=True), x),
        )
    size = [size if second == "constant" and draw(st.booleans()) else 1 for size in shape]
    constant, fixed = halves(size, 5), tuple(axis for axis in range(4) if size[axis] > 1)
    return Layer(
        f"{name} {size}", lambda b, x: getattr(b, name)(x, constant), lambda x: function(x, constant), fixed
    )


@st.composite
def _plain(draw, shape):
    steady = (name for name in ACTIVATIONS if name != "gelu")  # its table errs to one side, which sums add up
    kind = draw(st.sampled_from([*steady, "transpose", "transpose", "matmul"]))
    if kind == "transpose":
        perm = tuple(draw(st.permutations(range(4))))
        return Layer(
            f"transpose {perm}", lambda b, x: b.transpose(x, perm), lambda x: x.transpose(perm), (), perm
        )
    if kind == "matmul":
        return Layer(
            "x @ x.T",
            lambda b, x: b.mul(b.matmul(x, b.transpose(x)), 0.125),
            lambda x: x @ x.swapaxes(2, 3) / 8,
            (),
            (0, 1, 2, 2),
        )
    return Layer(kind, lambda b, x: b.activation(x, kind), ACTIVATIONS[kind])


def shapes(least=1):
    sizes = ((1, 1, 2, 3), (1, 2, 3, 8, 16, 20), (1, 2, 5, 16, 17, 32), (1, 3, 8, 31, 40))
    return st.tuples(*(st.sampled_from([size for size in axis if size >= least]) for axis in sizes))


@dataclass
class Chain:
    shape: tuple
    layers: list

    def program(self):
        builder = Builder()
        value = builder.input("x", self.shape)
        for layer in self.layers:
            value = layer.build(builder, value)
        builder.output("y", value)
        return builder.build()

    def expected(self, x):
        for layer in self.layers:
            x = layer.compute(x).astype(np.float16).astype(float)
        return x

    def takes(self, shape):
        x = np.ones(shape)
        for layer in self.layers:
            if np.less(x.shape, layer.least).any():
                return False
            x = layer.compute(x)
        return True

    @property
    def fixed_axes(self):
        """The input's axes that cannot change without changing the layers."""
        origins, fixed = [0, 1, 2, 3], set()
        for layer in self.layers:
            fixed.update(origins[axis] for axis in layer.fixed)
            origins = [None if axis is None else origins[axis] for axis in layer.order]
        if any(
            layer.name.startswith("transpose") for layer in self.layers
        ):  # no task shows where it puts them
            fixed.update(axis for axis, size in enumerate(self.shape) if size == 1)
        return fixed - {None}


@st.composite
def chains(draw, shapes, longest=3):
    chain = Chain(draw(shapes), [])
    for _ in range(draw(st.integers(1, longest))):
        shape = chain.expected(np.ones(chain.shape)).shape
        chain.layers.append(
            draw(st.one_of(kind(shape) for kind in (_conv, _linear, _along, _binary, _plain)))
        )
    return chain
