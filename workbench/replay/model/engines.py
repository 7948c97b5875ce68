"""The arithmetic of the planar engine and of the neural cores, for tasks that `coverage` lets through."""

from collections.abc import Callable, Sequence

import numpy as np

from decoders.blob import Blob
from decoders.meaning.settings import Settings
from decoders.meaning.streams import Shape
from decoders.meaning.task import Activation, Convolution, MacOp, SecondSource
from decoders.weights.layout import KernelLayout, read_halves
from decoders.weights.lookup import LookupTable
from workbench.replay.model.numerics import Halves, Wide, round16, widen
from workbench.replay.model.table import look_up

PLANAR_OPERATIONS: tuple[Callable[[Wide, Wide], Wide], ...] = (
    np.add,
    np.multiply,
    np.maximum,
    np.minimum,
    lambda a, b: np.square(a + b),
)
_SUM_OVERFLOW = 32768


def planar(s: Settings, sources: Sequence[Halves]) -> Halves:
    pre, scale, bias = widen([s.number(name) for name in ("SrcScale", "BiasScale.Scale", "BiasScale.Bias")])
    value = pre * widen(sources[0])
    if len(sources) > 1:
        second = widen(sources[1])
        value = PLANAR_OPERATIONS[s["PE.Cfg.OpMode"]](
            value, -second if s["SecSrc"] == SecondSource.MINUS else second
        )
    return round16(np.abs(value) if s["Cond"] else value * scale + bias)


def neural(
    s: Settings, layout: KernelLayout, kernel: Blob, source: Halves, shape: Shape, pause: Callable[[], None]
) -> Halves:
    """The result before its activation. `pause` is called between steps, to let the user cancel."""
    c = layout.convolution
    padded = _padded(widen(source), c, shape)
    if c.weighted:
        total = _convolve(padded, widen(read_halves(kernel, layout.weight_offsets())), c, shape, pause)
        total[np.abs(total) >= _SUM_OVERFLOW] *= np.inf
        if c.bias:
            total += widen(read_halves(kernel, layout.bias_offsets()))[:, :, None, None]
    else:
        total = (
            padded + widen(s.number("AccBias.AccBias")) if s["MACCfg.OpMode"] == MacOp.CONVOLUTION else padded
        )
    (scale,) = widen(s.number("PostScale.PostScale"))
    return round16(total * scale if scale else np.zeros(shape))


def activate(values: Halves, c: Convolution, tables: Sequence[LookupTable]) -> Halves:
    """`tables` has each busy core's own table, if the activation is one."""
    if c.activation == Activation.RELU:
        return np.maximum(values, np.float16(0))
    owners = np.arange(c.outputs) // c.lanes % c.cores
    for table in dict.fromkeys(tables):
        channels = np.array([other == table for other in tables])[owners]
        values[:, channels] = look_up(table, values[:, channels])
    return values


def _padded(source: Wide, c: Convolution, shape: Shape) -> Wide:
    """The input positions that the kernel passes over. Those outside the input are 0."""
    (top, left), height, width = c.padding, shape[2] + c.kernel[0] - 1, shape[3] + c.kernel[1] - 1
    if (top, left, height, width) == (0, 0, *source.shape[2:]):
        return source
    padded = np.zeros((*source.shape[:2], height, width))
    inside = source[:, :, : max(height - top, 0), : max(width - left, 0)]
    padded[:, :, top : top + inside.shape[2], left : left + inside.shape[3]] = inside
    return padded


def _convolve(padded: Wide, weights: Wide, c: Convolution, shape: Shape, pause: Callable[[], None]) -> Wide:
    height, width = shape[2:]
    total = np.zeros((c.groups, c.outputs, height * width))
    for y, x in np.ndindex(*c.kernel):
        pause()
        window, taps = padded[:, :, y : y + height, x : x + width], np.ascontiguousarray(weights[..., y, x])
        if c.unicast:
            total += np.einsum("goi,goip->gop", taps, window.reshape(c.groups, c.outputs, c.inputs, -1))
        else:
            total += taps @ window.reshape(c.groups, c.inputs, -1)
    return total.reshape(shape)
