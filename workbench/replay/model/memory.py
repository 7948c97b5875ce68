"""The bytes that tasks read and write: the buffers in the slots, and L2."""

from collections.abc import Mapping

import numpy as np

from decoders.blob import Blob, Buffer
from decoders.meaning.streams import L2_BYTES, KernelStream, Place, Stream

Slots = Mapping[int, Buffer | Blob]
"""Each bound slot's bytes. Those that tasks write must be writable buffers."""


class Memory:
    """Values have a stream's `dims`. Every stream must lie inside its buffer."""

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self._l2 = np.zeros(L2_BYTES, np.uint8)
        self._l2_written = np.zeros(L2_BYTES, np.bool_)
        self._views: dict[int, tuple[Stream, np.ndarray]] = {}
        self._handed_on: np.ndarray | None = None

    def read(self, stream: Stream) -> np.ndarray | None:
        """None for a stream in L2, or from the task before, that no task has left there."""
        if stream.place is Place.CHAINED:
            handed = self._handed_on
            fits = handed is not None and (handed.shape, handed.dtype.name) == (stream.dims, stream.dtype)
            return handed if fits else None
        if stream.place is Place.L2 and not self._written(stream).all():
            return None
        planes = self._planes(stream).copy()
        return planes.reshape(len(planes), -1, *planes.shape[3:])[:, : stream.shape[1]]

    def fetch(self, stream: KernelStream) -> Buffer:
        assert stream.slot is not None
        return Blob(self.slots[stream.slot]).slice(stream.base, stream.size).view()

    def is_writable(self, stream: Stream) -> bool:
        if stream.slot is None:
            return True
        buffer = self.slots[stream.slot]
        return not isinstance(buffer, Blob) and not memoryview(buffer).readonly

    def write_result(self, stream: Stream, values: np.ndarray) -> None:
        self._handed_on = values if stream.place is Place.CHAINED else None
        if stream.place is Place.L2:
            self.keep(stream, values)
        elif stream.slot is not None:
            planes = self._planes(stream)
            for lane in range(stream.interleave):
                channels = values[:, lane :: stream.interleave]
                planes[:, : channels.shape[1], lane] = channels
        if stream.kept:
            self.keep(stream.kept, values)

    def keep(self, stream: Stream, values: np.ndarray) -> None:
        """Put values in L2. Where several fall on the same bytes, it is unknown which stays."""
        overlapping = any(
            count > 1 and not step for count, step in zip(stream.dims, stream.dim_strides, strict=True)
        )
        self._planes(stream)[:, :, 0] = values.reshape(stream.dims)
        self._written(stream)[...] = not overlapping

    def _planes(self, stream: Stream) -> np.ndarray:
        """Tasks that are alike share their streams, so each view is made once."""
        if id(stream) not in self._views:
            buffer = self._l2.data if stream.slot is None else self.slots[stream.slot]
            if isinstance(buffer, Blob):
                view = _view(stream, buffer.slice(stream.base, stream.end - stream.base).view(), 0)
            else:
                view = _view(stream, buffer, stream.base)
            self._views[id(stream)] = stream, view
        return self._views[id(stream)][1]

    def _written(self, stream: Stream) -> np.ndarray:
        """A flag for each byte of a stream in L2."""
        length, counts, strides = stream.rows
        return np.ndarray((*counts, length), np.bool_, self._l2_written.data, stream.base, (*strides, 1))


def _view(stream: Stream, buffer: Buffer, offset: int) -> np.ndarray:
    """By group, plane, channel of the plane, depth, y and x."""
    (groups, planes, depth, height), (group, plane, depth_stride, row) = stream.rows[1:]
    lanes, element = stream.interleave, stream.element_bytes
    shape = groups, planes, lanes, depth, height, stream.shape[3]
    strides = group, plane, element, depth_stride, row, lanes * element
    return np.ndarray(shape, "<f2" if element == 2 else "u1", buffer, offset, strides)
