"""Checks what a user gives for a layer or a new shape, and says what is wrong with it."""

import operator
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.building.lowering import Padding
from decoders.building.plan import TENSOR_AXES, convolved_size, padding_for_same
from decoders.errors import BuildError
from decoders.meaning.streams import Shape, format_shape

_LARGEST_SIZE = (1 << 17) - 1  # no size field is wider
_WIDEST_STRIDED = 8


def whole_numbers(text: str) -> list[int] | None:
    """Those of `1x64x8x8`, `1,64,8,8` or `[1, 64, 8, 8]`; None for any other text."""
    parts = re.split(r"\s*[xX×*,]\s*|\s+", text.strip().strip("()[]").strip())
    return [int(part) for part in parts] if all(re.fullmatch(r"-?\d{1,18}", part) for part in parts) else None


def as_shape(shape: Sequence[int] | str) -> Shape:
    """N, C, H and W. A shorter shape gets leading 1s."""
    try:
        sizes = whole_numbers(shape) if isinstance(shape, str) else [operator.index(size) for size in shape]
    except TypeError:
        sizes = None
    if not sizes or len(sizes) > len(TENSOR_AXES):
        raise BuildError(f"{shape!r:.80} is no shape: give up to four sizes, NxCxHxW, such as 1x64x8x8")
    if not all(0 < size <= _LARGEST_SIZE for size in sizes):
        raise BuildError(
            f"each size must be from 1 to {_LARGEST_SIZE:,}, unlike {format_shape(tuple(sizes))}"
        )
    n, c, h, w = [1] * (len(TENSOR_AXES) - len(sizes)) + sizes
    return n, c, h, w


def as_axes(axis: int | Sequence[int]) -> str:
    """The letters of axes that are given by number, in a tensor's order."""
    numbers = np.ravel(axis).tolist()
    if not numbers or not all(isinstance(number, int) and -4 <= number < 4 for number in numbers):
        raise BuildError(f"{axis} is no axis: N, C, H and W are 0 to 3, or -4 to -1")
    return "".join(TENSOR_AXES[at] for at in sorted({number % 4 for number in numbers}))


def as_halves(values: ArrayLike, what: str) -> NDArray[np.float16]:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or not array.size:
        raise BuildError(f"{what} must be an array of real numbers")
    with np.errstate(over="ignore"):
        halves = array.astype("<f2")
    if not (finite := np.isfinite(halves)).all():
        raise BuildError(f"fp16 cannot hold {array[~finite].flat[0]:g}, which is in {what}")
    return halves


def check_convolution(shape: Shape, weights: tuple[int, ...], stride: int, groups: int) -> None:
    given = f"weights of {format_shape(weights)}"
    if len(weights) != 4:
        raise BuildError(f"{given} do not have the four axes of a kernel: output, input, y and x")
    if stride not in (1, 2):
        raise BuildError(f"the stride must be 1 or 2: no program of Apple's shows how {stride} is packed")
    if groups < 1 or shape[1] % groups or weights[0] % groups:
        raise BuildError(
            f"{shape[1]} input and {weights[0]} output channels do not make {groups} equal groups"
        )
    if weights[1] * groups != shape[1]:
        raise BuildError(
            f"{given} do not fit an input of {format_shape(shape)}: their second axis must be "
            f"{shape[1] // groups}, the input channels of one group"
        )
    if stride > 1 and weights[3] > _WIDEST_STRIDED:
        raise BuildError(
            f"a kernel wider than {_WIDEST_STRIDED} needs the second output column that a stride takes"
        )


def as_padding(pad: str | Sequence[int], shape: Shape, weights: tuple[int, ...], stride: int) -> Padding:
    (height, width), (kh, kw) = shape[2:], weights[2:]
    if pad == "same":
        return padding_for_same(height, kh, stride), padding_for_same(width, kw, stride)
    sizes = [0, 0, 0, 0] if pad == "valid" else whole_numbers(pad) if isinstance(pad, str) else list(pad)
    if sizes is None or len(sizes) != 4 or min(sizes) < 0:
        raise BuildError(f"{pad!r:.80} is no padding: give same, valid, or top, bottom, left and right")
    rows, columns = (sizes[0], sizes[1]), (sizes[2], sizes[3])
    if rows[1] >= kh or columns[1] >= kw:
        raise BuildError("the padding below and to the right must be smaller than the kernel")
    if min(convolved_size(height, kh, stride, rows), convolved_size(width, kw, stride, columns)) < 1:
        raise BuildError(
            f"a kernel of {kh}x{kw} does not fit a picture of {height}x{width} with this padding"
        )
    return rows, columns
