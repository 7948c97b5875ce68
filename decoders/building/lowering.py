"""The tasks that make up each kind of layer. Shapes have been checked, and buffers have a tensor's axes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import NDArray

from decoders.building.layout import phases_for
from decoders.building.plan import (
    AXES,
    LOOPS,
    TENSOR_AXES,
    BufferView,
    PlannedBuffer,
    PlannedTask,
    Use,
    convolved_size,
    interleave_for,
)
from decoders.meaning.description import CORE_COUNT
from decoders.meaning.steps import Apply, Combine, Convolution, Fold, Function, Reduce, Step
from decoders.weights.lookup import LookupTable

Padding = tuple[tuple[int, int], tuple[int, int]]  # top and bottom, left and right

BYPASS = Convolution(1, 1, 1, True, (1, 1), (0, 0), 1, 1, weighted=False, bias=False, fold=None)
"""Each output is its one input."""
DENSE = replace(BYPASS, unicast=False, weighted=True, fold=Fold.SUM)
RELU = Apply(Function.RELU)
_MOST_INPUTS = 0xFFFF  # of one output, with unicast


def like(x: PlannedBuffer, **extents: int) -> PlannedBuffer:
    """A buffer between tasks, with the extents of `x` but for those given."""
    return PlannedBuffer(x.extents | extents)


class Lowering:
    """Each method adds tasks, and returns the buffer that holds their result."""

    def __init__(self) -> None:
        self.tasks: list[PlannedTask] = []

    def neural(
        self, x: PlannedBuffer, steps: Sequence[Step] = (), table: LookupTable | None = None
    ) -> PlannedBuffer:
        """Element by element through the cores."""
        return self._add(PlannedTask((x.view(),), like(x).view(), tuple(steps), BYPASS, table=table))

    def planar(
        self, sources: Sequence[PlannedBuffer], steps: Sequence[Step] = (), **extents: int
    ) -> PlannedBuffer:
        """Element by element through the planar engine, with broadcast."""
        sizes = {axis: max(x.extents[axis] for x in sources) for axis in AXES} | extents
        # Apple's compiler first brings a constant into L2, and so a second source that is repeated.
        staged = [
            self.neural(x)
            if x.use is Use.CONSTANT or (at and x.use is Use.INPUT and x.extents != sizes)
            else x
            for at, x in enumerate(sources)
        ]
        return self._add(
            PlannedTask(tuple(x.view() for x in staged), PlannedBuffer(sizes).view(), tuple(steps))
        )

    def reduce(
        self, x: PlannedBuffer, axes: str, fold: Fold, before: Sequence[Step] = (), after: Sequence[Step] = ()
    ) -> PlannedBuffer:
        """The planar engine folds a task's D, H and W, so these axes are brought there."""
        out = like(x, **dict.fromkeys(axes, 1))
        if axes == "C" and fold is Fold.MAX and not before and not after and x.extents["C"] <= _MOST_INPUTS:
            return self._add(PlannedTask((x.view(),), out.view(), (), replace(BYPASS, fold=fold)))
        if "W" not in axes:
            x = self._turned(x, axes[-1])
        kept = [axis for axis in "WCHG" if axis not in axes]
        kept[1:] = sorted(kept[1:], key=lambda axis: x.extents[axis] == 1)
        folded = [axis for axis in reversed(axes) if axis != x.contiguous]
        walk = dict(zip("CG" + LOOPS, kept, strict=False))
        source = x.view(W=x.contiguous, **walk, **dict(zip("HD", folded, strict=False)))
        result = out.view(**walk) if walk else BufferView(out, {})
        return self._add(PlannedTask((source,), result, (*before, Reduce(fold), *after)))

    def transpose(self, x: PlannedBuffer, order: str) -> PlannedBuffer:
        """`order` names the axis of `x` that becomes each of the result's."""
        sources = dict(zip(TENSOR_AXES, order, strict=True))
        out = like(x, **{axis: x.extents[source] for axis, source in sources.items()})
        walk = {axis: axis for axis in TENSOR_AXES}
        if order[-1] != "W":
            wide = TENSOR_AXES[order.index("W")]
            group, height = (axis for axis in "GCH" if axis != wide)
            walk = {"G": group, "C": "W", "H": height, "W": wide}
        source = x.view(**{mine: sources[its] for mine, its in walk.items()})
        return self._add(PlannedTask((source,), out.view(**walk), (), BYPASS))

    def convolve(
        self,
        x: PlannedBuffer,
        weights: NDArray,
        bias: NDArray | None,
        stride: int,
        groups: int,
        padding: Padding,
    ) -> PlannedBuffer:
        outputs, _, *taps = weights.shape
        kernel, phases = (taps[0], taps[1]), phases_for((taps[0], taps[1]), stride)
        height, width = (
            convolved_size(x.extents[axis], size, stride, pad)
            for axis, size, pad in zip("HW", kernel, padding, strict=True)
        )
        depthwise = 1 < groups == outputs == x.extents["C"]
        c = replace(
            DENSE,
            groups=1 if depthwise else groups,
            unicast=depthwise,
            kernel=kernel,
            padding=(padding[0][0], padding[1][0]),
            bias=bias is not None,
            stride=(stride, stride * phases),
            phases=phases,
        )
        out, walk = like(x, C=outputs, H=height, W=width), {"A": "G", "C": "C", "H": "H", "W": "W"}
        self._add(PlannedTask((x.view(**walk),), out.view(**walk), (), c, weights, bias))
        return self.planar([out]) if width % phases else out  # a copy drops the spare column

    def linear(self, x: PlannedBuffer, weights: NDArray, bias: NDArray | None) -> PlannedBuffer:
        """A 1x1 convolution with x's width as its channels."""
        out, walk = like(x, W=len(weights)), {"A": "G", "C": "W", "H": "C", "W": "H"}
        source, c = self._turned(x, "H").view(**walk), replace(DENSE, bias=bias is not None)
        return self._add(PlannedTask((source,), out.view(**walk), (), c, weights[:, :, None, None], bias))

    def matmul(self, a: PlannedBuffer, b: PlannedBuffer) -> PlannedBuffer:
        """A 1x1 convolution of `b`, whose weights are the rows of `a`."""
        walk = {"A": "G", "B": "C", "C": "H", "W": "W"}
        lanes = interleave_for(a.extents["H"])
        if a.extents["H"] > CORE_COUNT or a.use is Use.CONSTANT:
            rows = {"G": "G", "C": "H", "H": "C", "W": "W"}
            woven = PlannedBuffer(a.extents, Use.SCRATCH, interleaved="H", interleave=lanes)
            a = self._add(PlannedTask((a.view(**rows),), woven.view(**rows)))
        elif a.use is Use.TEMPORARY:
            a.use = Use.SCRATCH  # the cores fetch weights from DRAM only
        out = like(b, H=a.extents["H"], **{axis: max(a.extents[axis], b.extents[axis]) for axis in "GC"})
        c = replace(DENSE, weights_are_tensor=True)
        return self._add(PlannedTask((b.view(**walk),), out.view(**walk), (), c, matrix=a.view(**walk)))

    def _turned(self, x: PlannedBuffer, axis: str) -> PlannedBuffer:
        """A copy whose elements are neighbours along another axis."""
        group, height = (other for other in "GCH" if other != axis)
        walk = {"G": group, "C": axis, "H": height, "W": "W"}
        turned = PlannedBuffer(x.extents, contiguous=axis)
        return self._add(PlannedTask((x.view(**walk),), turned.view(**walk), (), BYPASS))

    def _add(self, task: PlannedTask) -> PlannedBuffer:
        self.tasks.append(task)
        return task.result.buffer


def needed(tasks: Sequence[PlannedTask]) -> list[PlannedTask]:
    """Without the tasks that lead to no output."""
    wanted, kept = set[PlannedBuffer](), []
    for task in reversed(tasks):
        if task.result.buffer.use is Use.OUTPUT or task.result.buffer in wanted:
            wanted.update(view.buffer for view in task.reads)
            kept.append(task)
    return kept[::-1]


def fused(tasks: Sequence[PlannedTask]) -> list[PlannedTask]:
    """With each activation folded into the task before or after it, where one can take it."""
    readers = Counter(view.buffer for task in tasks for view in task.reads)
    private = {buffer for buffer, count in readers.items() if buffer.use is Use.TEMPORARY and count == 1}
    writers: dict[PlannedBuffer, PlannedTask] = {}  # in the order that they run
    for task in tasks:
        for at, view in enumerate(task.sources):
            writer = writers.get(view.buffer)
            if writer and view.buffer in private and (both := _fusion(writer, task, at)):
                del writers[view.buffer]
                task = both
        writers[task.result.buffer] = task
    return list(writers.values())


def _fusion(first: PlannedTask, second: PlannedTask, source: int) -> PlannedTask | None:
    combines = first.steps[0] if len(first.steps) == 1 and isinstance(first.steps[0], Combine) else None
    if second.convolution == BYPASS and second.steps:
        c = first.convolution
        weighted = c and c.weighted and not first.steps and not (first.matrix and second.table)
        if weighted or (combines and second.steps == (RELU,)):
            result = replace(first.result, buffer=second.result.buffer)
            return replace(first, result=result, steps=first.steps + second.steps, table=second.table)
    elif source == 1 and first.convolution == BYPASS and first.steps == (RELU,) and second.sources[1].whole:
        step, *rest = second.steps
        if isinstance(step, Combine) and first.result.buffer.extents == second.result.buffer.extents:
            sources = second.sources[0], first.sources[0]
            return replace(second, sources=sources, steps=(replace(step, rectified=True), *rest))
    return None
