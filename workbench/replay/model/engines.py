"""The arithmetic of a task's meaning. Arrays have five axes: group, channel, depth, y and x."""

from collections.abc import Callable, Sequence
from typing import assert_never

import numpy as np

from decoders.meaning.description import Meaning
from decoders.meaning.steps import (
    Apply,
    Combine,
    Compare,
    Convolution,
    Fold,
    Function,
    Lookup,
    Offset,
    Operator,
    Reduce,
    Scale,
    Step,
)
from decoders.weights.codec import Kernel
from decoders.weights.curves import look_up
from decoders.weights.lookup import LookupTable
from decoders.weights.numerics import Halves, Wide, away16, round16, widen

_SUM_OVERFLOW = 32768
_OPERATORS: dict[Operator, np.ufunc] = {
    Operator.ADD: np.add,
    Operator.MULTIPLY: np.multiply,
    Operator.MAX: np.maximum,
    Operator.MIN: np.minimum,
}
_FOLDS: dict[Fold, np.ufunc] = {
    Fold.SUM: np.add,
    Fold.PRODUCT: np.multiply,
    Fold.MAX: np.maximum,
    Fold.MIN: np.minimum,
}
_FUNCTIONS: dict[Function, Callable[[Wide], Wide]] = {
    Function.RELU: lambda x: np.maximum(x, 0),
    Function.ABS: np.abs,
    Function.SQUARE: np.square,
    Function.RECIPROCAL: np.reciprocal,
    Function.RSQRT: lambda x: 1 / np.sqrt(np.maximum(x, 0)),
}


def compute(
    meaning: Meaning, sources: Sequence[np.ndarray], kernel: Kernel | None, pause: Callable[[], None]
) -> Halves:
    """A task's result along its own axes, before any lookup table. It must be in no doubt.

    `sources` are along the task's axes too. `pause` is called now and then, to let the user cancel.
    """
    value, *others = map(widen, sources)
    with np.errstate(all="ignore"):
        if meaning.convolution:
            value = _convolve(meaning.convolution, value.reshape(meaning.domain)[:, :, 0], kernel, pause)
        elif value.shape != meaning.domain:
            value = np.broadcast_to(value, meaning.domain)
        for step in meaning.steps:
            value = _take_step(step, value, others)
        return round16(away16(value) if meaning.ties_away else value)


def look_up_by_channel(values: Halves, tables: Sequence[LookupTable], owners: np.ndarray) -> Halves:
    """`owners` gives each channel's index in `tables`."""
    if len(set(tables)) == 1:
        return look_up(tables[0], values)
    for core, table in enumerate(tables):
        values[:, owners == core] = look_up(table, values[:, owners == core])
    return values


def _take_step(step: Step, value: Wide, others: Sequence[Wide]) -> Wide:
    match step:
        case Apply(function):
            return _FUNCTIONS[function](value)
        case Scale(factor):
            return value * factor if factor else np.zeros(value.shape)  # even where a sum has overflowed
        case Offset(amount):
            return value + amount
        case Combine(operator, negated, rectified, row):
            second = others[0] if row is None else others[0][:, :, :, row : row + 1]
            second = np.maximum(second, 0) if rectified else second
            return _OPERATORS[operator](value, -second if negated else second)
        case Reduce(fold):
            return _FOLDS[fold].reduce(value, axis=(2, 3, 4), keepdims=True)
        case Lookup():
            return value
        case Compare():
            raise AssertionError("a comparison is always in doubt")
    assert_never(step)


def _convolve(c: Convolution, source: Wide, kernel: Kernel | None, pause: Callable[[], None]) -> Wide:
    (height, width), (down, across) = c.size, c.stride
    padded = _padded(source, c)
    if not c.weighted:
        inputs = padded.reshape(c.groups, -1, c.inputs, height, width)
        total = _FOLDS[c.fold].reduce(inputs, axis=2) if c.fold else inputs[:, :, 0]
        return np.broadcast_to(total, (c.groups, c.outputs, height, width))[:, :, None]
    assert kernel
    total = np.zeros((c.groups, c.outputs, c.phases, height * width))
    for y, x in np.ndindex(*kernel.weights.shape[4:]):
        pause()
        window = padded[:, :, y::down, x::across][:, :, :height, :width]
        taps = widen(kernel.weights[..., y, x])
        if c.unicast:
            total += taps @ window.reshape(c.groups, c.outputs, c.inputs, -1)
        else:
            product = taps.reshape(c.groups, -1, c.inputs) @ window.reshape(c.groups, c.inputs, -1)
            total += product.reshape(total.shape)
    total[np.abs(total) >= _SUM_OVERFLOW] *= np.inf
    if kernel.bias is not None:
        total += widen(kernel.bias)[..., None]
    return total.swapaxes(2, 3).reshape(c.groups, c.outputs, 1, height, width * c.phases)


def _padded(source: Wide, c: Convolution) -> Wide:
    """The input positions that the kernel passes over. Those outside the input are 0."""
    (top, left), (height, width) = c.padding, c.span
    if (top, left, height, width) == (0, 0, *source.shape[2:]):
        return source
    padded = np.zeros((*source.shape[:2], height, width))
    inside = source[:, :, : max(height - top, 0), : max(width - left, 0)]
    padded[:, :, top : top + inside.shape[2], left : left + inside.shape[3]] = inside
    return padded
