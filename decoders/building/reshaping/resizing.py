"""Carries a new input shape through a plan. Axes that belong together change by one factor."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from decoders.building.plan import (
    FOLDED_AXES,
    BufferView,
    PlannedBuffer,
    PlannedTask,
    Span,
    Use,
    convolved_size,
    interleave_for,
    padding_for_same,
)
from decoders.building.reshaping.axes import Axis, SharedAxes, axis_of, mixes_channels, slides, with_own_sizes
from decoders.meaning.steps import Convolution, Fold, Reduce, Scale, Step
from decoders.meaning.streams import format_shape


@dataclass(frozen=True, eq=False)
class NewWeights:
    """For the layer that holds a task."""

    task: int
    weights: NDArray | None = None  # output, input, y, x
    bias: NDArray | None = None


class Resizing:
    """`extents` are the new ones of the input, which is the first of `inputs`. The others grow with it."""

    def __init__(
        self,
        plan: Sequence[PlannedTask],
        inputs: Sequence[PlannedBuffer],
        extents: Mapping[str, int],
        new: NewWeights,
    ) -> None:
        self.notes: list[str] = []
        self._new, self._axes = new, SharedAxes()
        self._factors: dict[Axis, Fraction] = {}
        self._buffers: dict[PlannedBuffer, PlannedBuffer] = {}
        self._parts: dict[Axis, dict[int, tuple[int, int]]] = defaultdict(dict)  # old and new sizes, by start
        main, plan = inputs[0], [with_own_sizes(task, alone=len(plan) == 1) for task in plan]
        for axis in (axis for axis, size in extents.items() if main.extents[axis] == 1 < size):
            for buffer in (buffer for buffer in inputs if buffer.extents[axis] == 1):
                self._axes.grow((buffer, axis), axis)
                self._axes.classes.join((main, axis), (buffer, axis))
        if self._axes.any_grows and any(task.reduces for task in plan):
            self.notes.append(
                "An axis of size 1 shows in no task, so one that grew is taken not to be reduced."
            )
        plan = [self._axes.follow(task, new_outputs=self._weights_for(task) is not None) for task in plan]
        for axis, size in extents.items():
            self._require(plan[0], (main, axis), Fraction(size, main.extents[axis]))
        windows = [self._derive(task) for task in plan]
        self._matrices = {task.matrix.buffer for task in plan if task.matrix}
        self.plan = [self._task(task, window) for task, window in zip(plan, windows, strict=True)]

    def _weights_for(self, task: PlannedTask) -> NDArray | None:
        return self._new.weights if self._new.task in task.origins else None

    def _factor(self, axis: Axis) -> Fraction:
        return self._factors.setdefault(self._axes.classes.of(axis), Fraction(1))

    def _require(self, task: PlannedTask, axis: Axis, factor: Fraction) -> None:
        if self._factors.setdefault(self._axes.classes.of(axis), factor) != factor:
            task.refuse("the new shape would give different sizes to axes that it needs to be equal")

    def _size(self, task: PlannedTask, view: BufferView, mine: str) -> int:
        if mine not in view.spans:
            return 1
        return _scaled(task, view.size(mine), self._factor(axis_of(view, mine)))

    def _set_size(self, task: PlannedTask, mine: str, size: int) -> None:
        if span := task.result.spans.get(mine):
            self._require(task, (task.result.buffer, span.axis), Fraction(size, span.size))

    def _derive(self, task: PlannedTask) -> Convolution | None:
        """Settle the sizes that a task's result does not share with its sources. Returns its new window."""
        self._fit_slices(task)
        self._append_parts(task)
        c, weights = task.convolution, self._weights_for(task)
        if c is None:
            return None
        if weights is not None and mixes_channels(task):
            self._set_size(task, "C", len(weights) // self._size(task, task.sources[0], "G"))
        kernel = c.kernel if weights is None else (weights.shape[2], weights.shape[3])
        paddings = [self._slide(task, c, at, taps) for at, taps in enumerate(kernel)]
        return replace(c, kernel=kernel, padding=(paddings[0], paddings[1]))

    def _fit_slices(self, task: PlannedTask) -> None:
        """A slice keeps its size, as far as that is still there."""
        for view in task.sources:
            for mine, span in view.spans.items():
                if span.own_size:
                    extent = view.buffer.extents[span.axis] * self._factor((view.buffer, span.axis))
                    size = min(span.size, int(extent) - view.starts.get(span.axis, 0))
                    self._require(task, axis_of(view, mine), Fraction(size, span.size))

    def _append_parts(self, task: PlannedTask) -> None:
        """Once all the parts of a concatenation are known, it is as long as they are together."""
        view = task.result
        for mine, span in view.spans.items():
            if span.own_size:
                parts, extent = self._parts[view.buffer, span.axis], view.buffer.extents[span.axis]
                parts[view.starts.get(span.axis, 0)] = span.size, self._size(task, view, mine)
                if sum(old for old, _ in parts.values()) == extent:
                    total = sum(new for _, new in parts.values())
                    self._require(task, (view.buffer, span.axis), Fraction(total, extent))

    def _start(self, task: PlannedTask, view: BufferView, span: Span) -> int:
        start, axis = view.starts.get(span.axis, 0), (view.buffer, span.axis)
        if span.own_size:
            return start + sum(new - old for at, (old, new) in self._parts[axis].items() if at < start)
        whole, within = divmod(start, span.step)
        return _scaled(task, whole, self._factor(axis)) * span.step + within

    def _slide(self, task: PlannedTask, c: Convolution, at: int, taps: int) -> int:
        """Padding that was `same` stays so, and any other keeps its amounts. Returns what comes before."""
        axis, stride, before = "HW"[at], c.layer_stride[at], c.padding[at]
        size, outputs = task.sources[0].size(axis), task.result.size(axis)
        new_size = self._size(task, task.sources[0], axis)
        if outputs == -(-size // stride) and before == padding_for_same(size, c.kernel[at], stride)[0]:
            padding = padding_for_same(new_size, taps, stride)
        else:
            padding = before, max((outputs - 1) * stride + c.kernel[at] - before - size, 0)
        if (new_outputs := convolved_size(new_size, taps, stride, padding)) < 1:
            task.refuse(f"its kernel of {taps} does not fit a size of {new_size}")
        if slides(task, axis):
            self._set_size(task, axis, new_outputs)
        return padding[0]

    def _task(self, old: PlannedTask, window: Convolution | None) -> PlannedTask:
        task = replace(
            old,
            sources=tuple(self._view(old, view) for view in old.sources),
            result=self._view(old, old.result),
            matrix=old.matrix and self._view(old, old.matrix),
            convolution=window,
        )
        if task.matrix and task.matrix.size("W") != task.sources[0].size("C"):
            task.refuse("the inner sizes of its two matrices would differ")
        task = replace(task, steps=_with_new_mean(old, task))
        return self._with_weights(task) if window and window.weighted and not task.matrix else task

    def _view(self, task: PlannedTask, view: BufferView) -> BufferView:
        buffer = self._buffer(task, view.buffer)
        walked = {span.axis for span in view.spans.values()}
        if any(
            old > 1 and old != buffer.extents[a] for a, old in view.buffer.extents.items() if a not in walked
        ):
            task.refuse("it works on one slice of an axis that changes, as for one head of several")
        starts = {**view.starts, **{span.axis: self._start(task, view, span) for span in view.spans.values()}}
        spans = {
            mine: Span(span.axis, self._size(task, view, mine), span.step)
            for mine, span in view.spans.items()
        }
        if any(span.size < 1 for span in spans.values()):
            task.refuse("the part that it reads would lie outside the new shape")
        return replace(view, buffer=buffer, spans=spans, starts=starts)

    def _buffer(self, task: PlannedTask, old: PlannedBuffer) -> PlannedBuffer:
        if old not in self._buffers:
            extents = {
                axis: _scaled(task, size, self._factor((old, axis))) for axis, size in old.extents.items()
            }
            new = self._buffers[old] = replace(old, extents=extents)
            if extents != old.extents:
                new.location = None
                if old.interleaved and old in self._matrices:
                    new.interleave = interleave_for(extents[old.interleaved])
                if old.use is Use.CONSTANT and old.values is not None:
                    new.values = _repeated(old.values, tuple(extents.values()))
                    self._note(task, "its constant operand was cut, or repeated from its start, to fit")
        return self._buffers[old]

    def _with_weights(self, task: PlannedTask) -> PlannedTask:
        c, given = task.sized_convolution, self._new.task in task.origins
        assert c
        channels = task.sources[0].size("G") * task.sources[0].size("C")
        if channels % c.groups or (task.result.size("G") * task.result.size("C")) % c.groups:
            task.refuse(f"its channels would not make {c.groups} equal groups")
        shape = c.groups * c.outputs, c.inputs, *c.kernel
        weights, bias = (self._new.weights, self._new.bias) if given else (None, None)
        if weights is not None and weights.shape != shape:
            task.refuse(f"it needs weights of {format_shape(shape)}, not {format_shape(weights.shape)}")
        if bias is not None and bias.shape != shape[:1]:
            task.refuse(f"its bias needs {shape[0]} values, not {bias.size}")
        if weights is None and task.weights is not None and task.weights.shape != shape:
            weights = self._fitted_weights(task, task.weights, shape)
        if bias is None and task.bias is not None and len(task.bias) != shape[0]:
            bias = _repeated(task.bias, shape[:1])
            self._note(
                task, f"its bias of {len(task.bias)} values was {_cut_or_repeated(len(task.bias), shape[0])}"
            )
        if weights is None and bias is None:
            return task
        bias = task.bias if bias is None else bias
        weights = task.weights if weights is None else weights
        c = replace(c, bias=bias is not None)
        return replace(task, convolution=c, weights=weights, bias=bias, new_weights=True)

    def _fitted_weights(self, task: PlannedTask, old: NDArray, shape: tuple[int, ...]) -> NDArray:
        (outputs, inputs), done = shape[:2], []
        weights = np.zeros(shape, old.dtype)
        weights[:, : old.shape[1]] = _repeated(old, (outputs, *old.shape[1:]))[:, :inputs]
        if inputs != old.shape[1]:
            fewer = inputs < old.shape[1]
            done.append(
                f"the input channels were {f'cut to the first {inputs}' if fewer else 'padded with zeros'}"
            )
        if outputs != len(old):
            done.append(f"the output channels were {_cut_or_repeated(len(old), outputs)}")
        sizes = f"{format_shape(old.shape)} to {format_shape(shape)}"
        self._note(task, f"no weights were given, so its old ones went from {sizes}: {' and '.join(done)}")
        return weights

    def _note(self, task: PlannedTask, text: str) -> None:
        self.notes.append(f"Task {task.origins[0]}: {text}.")


def _scaled(task: PlannedTask, size: int, factor: Fraction) -> int:
    if (scaled := size * factor).denominator != 1:
        task.refuse(f"a size of {size} would become {float(scaled):.6g}, which is no whole number")
    return int(scaled)


def _repeated(values: NDArray, shape: tuple[int, ...]) -> NDArray:
    return values[np.ix_(*(np.arange(new) % old for new, old in zip(shape, values.shape, strict=True)))]


def _cut_or_repeated(old: int, new: int) -> str:
    return f"cut to the first {new}" if new < old else "repeated from the first"


def _with_new_mean(old: PlannedTask, new: PlannedTask) -> tuple[Step, ...]:
    """A sum that is scaled by 1 over its count is a mean, and stays one."""
    steps, c = list(old.steps), old.convolution
    if Reduce(Fold.SUM) in steps:
        at, axes = steps.index(Reduce(Fold.SUM)) + 1, FOLDED_AXES
    elif c and c.fold is Fold.SUM and not c.weighted and mixes_channels(old):
        at, axes = 0, "C"
    else:
        return old.steps
    before, after = (math.prod(map(task.size, axes)) for task in (old, new))
    scale = steps[at] if at < len(steps) else None
    if before != after and isinstance(scale, Scale) and math.isclose(scale.factor * before, 1, rel_tol=1e-3):
        steps[at] = Scale(1 / after)
    return tuple(steps)
