"""Joins the tasks that each do a part of one layer, so that it can be split anew for its new shape."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from decoders.building.plan import LOOPS, BufferView, PlannedTask, Span

_Offsets = tuple[int, ...]  # where each task of a run starts along one axis


def merged(tasks: Sequence[PlannedTask]) -> list[PlannedTask]:
    """Tasks in a row that differ only in the parts that they work on become one."""
    plan = []
    for _, alike in groupby(tasks, _likeness):
        run = list(alike)
        whole = _whole(run) if len(run) > 1 else None
        plan += [whole] if whole else run
    return plan


def _likeness(task: PlannedTask) -> object:
    c = task.convolution and replace(task.convolution, outputs=0, cores=0, lanes=0)
    return c, task.steps, task.table, [view.buffer for view in task.views]


def _whole(run: list[PlannedTask]) -> PlannedTask | None:
    first, axes = run[0], dict[_Offsets, str]()
    result = _joined([task.result for task in run], axes, leads=True)
    reads = [_joined(views, axes, leads=False) for views in zip(*(task.reads for task in run), strict=True)]
    views = [view for view in reads if view]
    if not result or len(views) < len(reads) or result.elements != sum(task.result.elements for task in run):
        return None
    whole = replace(
        first,
        sources=tuple(views[: len(first.sources)]),
        result=result,
        matrix=views[-1] if first.matrix else None,
        origins=tuple(origin for task in run for origin in task.origins),
    )
    return whole if first.weights is None else _with_weights(whole, run)


def _joined(views: Sequence[BufferView], axes: dict[_Offsets, str], *, leads: bool) -> BufferView | None:
    """`axes` names the task's axis that moves in each way. The view that `leads` adds to it."""
    spans, starts = dict[str, Span](), dict[str, int]()
    for axis in views[0].buffer.extents:
        walks = [
            next(((name, s) for name, s in view.spans.items() if s.axis == axis), None) for view in views
        ]
        named = {walk[0] for walk in walks if walk}
        found = [view.starts.get(axis, 0) for view in views]
        if start := min(found):
            starts[axis] = start
        offsets = tuple(at - start for at in found)
        if not any(offsets):
            if len(set(walks)) > 1:
                return None
            spans.update(filter(None, walks))
            continue
        if leads:
            axes[offsets] = next(iter(named or (loop for loop in LOOPS if loop not in axes.values())), "")
        if not (name := axes.get(offsets)) or named - {name} or any(w and w[1].step > 1 for w in walks):
            return None
        ends = (at + (walk[1].size if walk else 1) for at, walk in zip(offsets, walks, strict=True))
        spans[name] = Span(axis, max(ends))
    return replace(views[0], spans=spans, starts=starts)


def _with_weights(whole: PlannedTask, run: list[PlannedTask]) -> PlannedTask | None:
    """The parts' weights by output channel. Parts that share their channels must share their weights."""
    channels = whole.result.spans.get("C")
    parts: dict[int, PlannedTask] = {}
    for task in run:
        twin = parts.setdefault(task.result.starts.get(channels.axis, 0) if channels else 0, task)
        if task.weights is None or _bytes(task) != _bytes(twin):
            return None
    ordered = [parts[start] for start in sorted(parts)]
    weights = np.concatenate([task.weights for task in ordered if task.weights is not None])
    biases = [task.bias for task in ordered if task.bias is not None]
    return replace(whole, weights=weights, bias=np.concatenate(biases) if biases else None, new_weights=True)


def _bytes(task: PlannedTask) -> list[bytes]:
    return [array.tobytes() for array in (task.weights, task.bias) if array is not None]
