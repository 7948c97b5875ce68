"""Synthetic programs for the demo, the tests and the benchmarks. Each function returns an HWX file."""

import numpy as np
from numpy.typing import NDArray

from decoders.building.builder import build_hwx
from decoders.building.layers import Builder
from decoders.building.network import Network
from decoders.meaning.registers import Activation
from decoders.meaning.streams import Shape, Stream
from decoders.weights.lookup import KNOT_COUNT, LookupTable, TableKind

_VECTOR: Shape = (1, 64, 1, 1)
_ROW: Shape = (1, 1, 1, 77)
_PICTURE: Shape = (1, 1, 128, 128)


def elementwise(operation: str, shape: Shape = _VECTOR, style: int = 5) -> bytes:
    """`out = a <operation> b`. As in real files, the output's slot is first up to compiler 5, then last."""
    net = Network(style)
    out = net.output("out", shape) if style <= 5 else None
    a, b = net.input("a", shape), net.input("b", shape)
    net.combine(operation, a, b, out or net.output("out", shape))
    return net.hwx()


def add() -> bytes:
    """Also the known-good program that tests a device: its registers are those of one run on an M1."""
    return elementwise("add")


def multiply() -> bytes:
    return elementwise("mul")


def relu() -> bytes:
    return _activation(Activation.RELU)


def sigmoid() -> bytes:
    return _activation(sigmoid_table())


def sigmoid_table() -> LookupTable:
    """Knots from -8 to 8, and beyond them lines that reach 0 and 1 at the limits."""
    knots = 1 / (1 + np.exp(-np.linspace(-8, 8, KNOT_COUNT)))
    slope = knots[0] / 2
    lines = [slope, 10 * slope, slope, 1 - 10 * slope]
    return LookupTable.of(np.array([-10, 10, 0, 1, *knots, *lines]), 1, TableKind.AROUND_ZERO)


def edges() -> bytes:
    """A Sobel filter, which finds vertical edges."""
    net = Network()
    out, picture = net.output("edges", _PICTURE), net.input("picture", _PICTURE)
    net.convolve(picture, np.outer([1, 2, 1], [-1, 0, 1]).reshape(1, 1, 3, 3), out)
    return net.hwx()


def matvec() -> bytes:
    """The orthonormal 64-point discrete cosine transform."""
    size = _VECTOR[1]
    matrix = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5)) * np.sqrt(2 / size)
    matrix[0] /= np.sqrt(2)
    net = Network()
    out, signal = net.output("spectrum", _VECTOR), net.input("signal", _VECTOR)
    net.convolve(signal, matrix.reshape(size, size, 1, 1), out)
    return net.hwx()


def chain() -> bytes:
    """An unsharp mask: `sharp = max(0, picture + gain * (picture - blur(picture)))`."""
    net = Network()
    out = net.output("sharp", _PICTURE)
    picture, gain = net.input("picture", _PICTURE), net.input("gain", _PICTURE)
    blur = np.outer([1, 2, 1], [1, 2, 1]).reshape(1, 1, 3, 3) / 16
    blurred = net.convolve(picture, blur, net.scratch(_PICTURE))
    detail = net.combine("subtract", picture, blurred, net.scratch(_PICTURE))
    boosted = net.combine("mul", detail, gain, blurred)  # scratch is reused, as compilers do
    net.activate(net.combine("add", picture, boosted, detail), out, Activation.RELU)
    return net.hwx()


def cnn_layer() -> bytes:
    """A 3x3 convolution of 128 channels on 112x112 pixels: each weight is used 12,544 times."""
    shape: Shape = (1, 128, 112, 112)
    random = np.random.default_rng(0)
    net = Network()
    out, features = net.output("out", shape), net.input("features", shape)
    net.convolve(features, _random_weights(random, 128, 128, 3), out, np.zeros(128), Activation.RELU)
    return net.hwx()


def transformer_token(width: int = 1024) -> bytes:
    """One decoder block on one token: each weight is used once.

    It is the first token, whose attention is its own value, and there is no normalisation.
    """
    shape: Shape = (1, width, 1, 1)
    random = np.random.default_rng(0)
    net = Network()
    out, query, key, value = (net.output(name, shape) for name in ("out", "query", "key", "value"))
    token = net.input("token", shape)

    def project(x: Stream, to: Stream, function: Activation = Activation.NONE) -> Stream:
        return net.convolve(x, _random_weights(random, to.shape[1], x.shape[1], 1), to, function=function)

    for projection in (query, key, value):
        project(token, projection)
    attended = net.combine("add", token, project(value, net.scratch(shape)), net.scratch(shape))
    hidden = project(attended, net.scratch((1, 4 * width, 1, 1)), Activation.RELU)
    net.combine("add", attended, project(hidden, net.scratch(shape)), out)
    return net.hwx()


def softmax() -> bytes:
    """Along each of 8 rows of 64 scores."""
    builder = Builder()
    builder.output("probabilities", builder.softmax(builder.input("scores", (8, 1, 64))))
    return bytes(builder.build().data)


def attention(tokens: int = 16, width: int = 32) -> bytes:
    """A layer norm and one head with random weights: `tokens + softmax(q @ k.T / sqrt(width)) @ v`."""
    random, builder = np.random.default_rng(0), Builder()
    x = builder.input("tokens", (tokens, width))
    normed = builder.layer_norm(x)
    q, k, v = (builder.linear(normed, _random_weights(random, width, width, 1)[:, :, 0, 0]) for _ in range(3))
    scores = builder.mul(builder.matmul(q, builder.transpose(k)), width**-0.5)
    builder.output("out", builder.add(x, builder.matmul(builder.softmax(scores), v)))
    return bytes(builder.build().data)


def long_chain(count: int, variety: int = 1) -> bytes:
    """`count` element-wise tasks in a row, of `variety` different kinds, for work at scale."""
    net = Network()
    out, a, b = net.output("out", _VECTOR), net.input("a", _VECTOR), net.input("b", _VECTOR)
    for index in range(min(variety, count)):
        operation = ("mul", "add", "max", "min")[index % 4]
        net.combine(operation, a, b, out, {"BiasScale.Bias": index // 4})
    return build_hwx([net.tasks[index % len(net.tasks)] for index in range(count)], net.tensors)


def _activation(function: Activation | LookupTable) -> bytes:
    net = Network()
    out = net.output("y", _ROW)
    net.activate(net.input("x", _ROW), out, function)
    return net.hwx()


def _random_weights(random: np.random.Generator, outputs: int, inputs: int, side: int) -> NDArray:
    uniform = random.random((outputs, inputs, side, side), np.float32) - 0.5
    return uniform * np.float32(np.sqrt(12 / inputs) / side)
