"""Finds how a task would read a tensor if that lay somewhere else."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from decoders.meaning.streams import LINE_BYTES, Place, Stream

_MOST_ELEMENTS = 1 << 23  # of a tensor whose elements are followed one by one


def moved_view(view: Stream, before: Stream, after: Stream) -> Stream | None:
    """The DRAM stream that reads from `after` the elements that `view` reads from `before`.

    None if it reads others too, or if no strides of whole lines give it.
    """
    if (view.place, view.slot, view.element_bytes) != (before.place, before.slot, before.element_bytes):
        return None
    if view.dims == after.dims and (
        view.place is Place.CHAINED or view.access(writes=False).region == before.access(writes=False).region
    ):
        return _like(view, after, after.base, after.dim_strides)
    sizes = view.elements, before.elements
    if view.place is Place.CHAINED or not (view.exact and min(sizes) > 0 and max(sizes) <= _MOST_ELEMENTS):
        return None
    held, wanted = _offsets(before).ravel(), _offsets(view)
    order = held.argsort()
    found = order[np.minimum(held.searchsorted(wanted, sorter=order), len(held) - 1)]
    if not np.array_equal(held[found], wanted):
        return None
    offsets = _offsets(after).ravel()[found]
    base = int(offsets.flat[0])
    steps = [
        int(offsets.take(1, axis).flat[0]) - base if count > 1 else None
        for axis, count in enumerate(view.dims)
    ]
    strides = tuple(
        usual if step is None else step for step, usual in zip(steps, after.dim_strides, strict=True)
    )
    if (
        any(size < 0 or size % LINE_BYTES for size in (base, *strides[:4]))
        or strides[4] != view.element_bytes
    ):
        return None
    moved = _like(view, after, base, strides)
    return moved if np.array_equal(_offsets(moved), offsets) else None


def _like(view: Stream, after: Stream, base: int, strides: tuple[int, ...]) -> Stream:
    group, plane, depth, row, element = strides
    return replace(
        view,
        place=Place.DRAM,
        slot=after.slot,
        base=base,
        strides=(group, plane, row, element),
        depth_stride=depth,
        interleave=1,
    )


def _offsets(stream: Stream) -> NDArray[np.int64]:
    """Of each element."""
    g, c, d, y, x = np.ix_(*map(np.arange, stream.dims))
    (group, plane, depth, row, element), lanes = stream.dim_strides, stream.interleave
    return (
        stream.base + g * group + c // lanes * plane + d * depth + y * row + (x * lanes + c % lanes) * element
    )
