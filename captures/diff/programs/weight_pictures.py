"""A difference in weights as matrices small enough to draw, sampled so that the differences stay in sight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captures.diff.programs.values import TaskValues, Values, WeightsDifference
from decoders.layer_weights.grids import sampling_steps
from decoders.meaning.streams import LINE_BYTES
from decoders.weights.packing import HALF_BYTES

Matrix = NDArray[np.float32]
_WINDOW = 1 << 22  # of values with no known packing, as many as are pictured


@dataclass(frozen=True)
class WeightPicture:
    title: str
    shape: tuple[int, int]
    sample: Matrix  # all of the matrix, or one value from each block of it


def pictures_of(
    difference: WeightsDifference,
) -> tuple[WeightPicture | None, WeightPicture | None, WeightPicture | None]:
    """The left, the right, and where their shapes agree the right less the left."""
    start = difference.first_index // _WINDOW * _WINDOW
    left, right = (
        _matrix(values, start, difference.total) if values else None for values in difference.values
    )
    if left is None or right is None or difference.differing is None:
        return _sampled("Left", left), _sampled("Right", right), None
    with np.errstate(invalid="ignore"):
        change = np.where(left == right, 0, right - left)
    rows, columns = _most_changed(np.nan_to_num(np.abs(change)))
    return (
        WeightPicture("Left", left.shape, left[rows, columns]),
        WeightPicture("Right", left.shape, right[rows, columns]),
        WeightPicture("Right − left", left.shape, change[rows, columns]),
    )


def describe_axes(difference: WeightsDifference) -> str:
    if all(isinstance(values, TaskValues) for values in difference.values if values):
        return "A row is an output channel: its bias if it has one, then its weights."
    start = difference.first_index // _WINDOW * _WINDOW
    end = min(start + _WINDOW, difference.total)
    part = f" Values {start:,} to {end:,} are shown." if difference.total > _WINDOW else ""
    return f"The packing is not known, so the bytes are read as fp16, in order.{part}"


def _matrix(values: Values, start: int, total: int) -> Matrix:
    if isinstance(values, TaskValues):
        return values.matrix().astype(np.float32)
    count = min((total or values.shape[0]) - start, _WINDOW)
    width = LINE_BYTES // HALF_BYTES
    while 4 * width * width < count:
        width *= 2
    size = max(-(-count // width), 1) * width * HALF_BYTES
    data = values.data.read(start * HALF_BYTES, size).ljust(size, b"\0")
    return np.frombuffer(data, "<f2").astype(np.float32).reshape(-1, width)


def _sampled(title: str, matrix: Matrix | None) -> WeightPicture | None:
    if matrix is None:
        return None
    row_step, column_step = sampling_steps(matrix.shape)
    return WeightPicture(title, matrix.shape, matrix[::row_step, ::column_step])


def _most_changed(size: Matrix) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of the largest value in each block."""
    high, wide = sampling_steps(size.shape)
    padded = np.pad(size, ((0, -size.shape[0] % high), (0, -size.shape[1] % wide)), constant_values=-1)
    blocks = padded.reshape(len(padded) // high, high, -1, wide).swapaxes(1, 2)
    down, across = np.divmod(blocks.reshape(*blocks.shape[:2], -1).argmax(axis=2), wide)
    rows, columns = np.indices(down.shape)
    return rows * high + down, columns * wide + across
