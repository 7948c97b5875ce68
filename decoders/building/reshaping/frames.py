"""How a buffer of an existing program lies in memory, and which of its axes a task's stream walks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from decoders.building.plan import AXES, BufferView, PlannedBuffer, Span
from decoders.meaning.streams import Place, Stream, dense_strides


def task_axis(stored: str, *, transposed: bool) -> str:
    """The task's name for an axis as it is stored, and the reverse."""
    return {"C": "W", "W": "C"}.get(stored, stored) if transposed else stored


def addressed(stream: Stream) -> Stream:
    """A result that is handed straight on has no strides. It gets some, so that its reader can be matched."""
    if stream.place is not Place.CHAINED:
        return stream
    group, plane, row, element = dense_strides(stream.shape, stream.element_bytes)
    return replace(stream, strides=(group * stream.depth, plane, row, element), depth_stride=group)


def covering(*accesses: Sequence[Stream]) -> Stream:
    """The stream of which all are parts: the largest, or one more axis over the equal parts of a list."""
    streams = [stream for parts in accesses for stream in parts]
    return max([*streams, *filter(None, map(_stacked, accesses))], key=lambda stream: stream.elements)


def _stacked(parts: Sequence[Stream]) -> Stream | None:
    bases = sorted({part.base for part in parts})
    if len(bases) < 2 or len({part.shape for part in parts}) > 1 or parts[0].shape[0] > 1:
        return None
    (_, c, h, w), (_, plane, row, element) = parts[0].shape, parts[0].strides
    strides = bases[1] - bases[0], plane, row, element
    return replace(parts[0], base=bases[0], shape=(len(bases), c, h, w), strides=strides)


@dataclass(frozen=True)
class Frame:
    buffer: PlannedBuffer
    base: int
    strides: Mapping[str, int]  # of the buffer's axes that are longer than 1

    @classmethod
    def of(cls, buffer: PlannedBuffer, stream: Stream) -> Frame:
        """The buffer's axes are those in which the stream is stored."""
        strides = zip(AXES, stream.dim_strides, strict=True)
        return cls(buffer, stream.base, {axis: step for axis, step in strides if buffer.extents[axis] > 1})

    @classmethod
    def of_copy(cls, view: BufferView, copy: Stream) -> Frame:
        """Of the copy in L2 that a task leaves of all that it reads or writes."""
        stored = dict(zip(AXES, copy.dim_strides, strict=True))
        spans = view.spans.items()
        strides = {span.axis: stored[task_axis(mine, transposed=copy.transposed)] for mine, span in spans}
        return cls(view.buffer, copy.base, strides)

    def view(self, stream: Stream, spare_columns: int = 0) -> BufferView | None:
        """None if the stream does not run along the buffer's axes, or leaves them."""
        buffer, starts = self.buffer, self._starts(stream.base - self.base)
        if starts is None or (stream.interleave, stream.element_bytes) != (
            buffer.interleave,
            buffer.element_bytes,
        ):
            return None
        sizes, strides = (dict(zip(AXES, dims, strict=True)) for dims in (stream.dims, stream.dim_strides))
        room = buffer.extents["W"] - starts.get("W", 0)
        if strides["H"] == sizes["W"] * stream.element_bytes and sizes["H"] * sizes["W"] <= room:
            sizes |= {"H": 1, "W": sizes["H"] * sizes["W"]}  # one long row that is read as several
        elif sizes["W"] - spare_columns <= room:
            sizes["W"] = min(sizes["W"], room)
        spans: dict[str, Span] = {}
        for stored, size in sizes.items():
            if size > 1 and strides[stored]:
                span = Span("W", size) if stored == "W" else self._span(size, strides[stored])
                if span is None or any(span.axis == other.axis for other in spans.values()):
                    return None
                if starts.get(span.axis, 0) + (size - 1) * span.step >= buffer.extents[span.axis]:
                    return None
                spans[task_axis(stored, transposed=stream.transposed)] = span
        return BufferView(buffer, spans, starts, stream.transposed, stream.repeated)

    def _span(self, size: int, stride: int) -> Span | None:
        for axis, step in self._outermost_first():
            if axis != "W" and stride % step == 0:
                return Span(axis, size, stride // step)
        return None

    def _starts(self, offset: int) -> dict[str, int] | None:
        starts = {}
        for axis, step in self._outermost_first():
            index, offset = divmod(offset, step)
            index *= self.buffer.interleave if axis == self.buffer.interleaved else 1
            if not 0 <= index < self.buffer.extents[axis]:
                return None
            if index:
                starts[axis] = index
        return None if offset else starts

    def _outermost_first(self) -> list[tuple[str, int]]:
        return sorted(
            ((axis, step) for axis, step in self.strides.items() if step), key=lambda item: -item[1]
        )
