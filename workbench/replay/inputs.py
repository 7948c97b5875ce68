"""A replay's inputs: from what a user names to a tensor of fp16 values."""

import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.errors import WorkbenchError
from decoders.meaning.streams import Shape, format_shape
from workbench.arrays import ARRAY_MAGIC, read_arrays

InputValue = str | float | os.PathLike[str] | ArrayLike
"""A number, an array or a file; or as text also `ramp[:LOW:HIGH]`, `random[:SEED]` or `testcard`."""

RAMP_ENDS = (-4.0, 4.0)
_LARGEST = float(np.finfo(np.float16).max)


def input_values(value: InputValue, shape: Shape, default_seed: int = 0) -> NDArray[np.float16]:
    """`value` as a tensor of this NCHW shape."""
    if isinstance(value, str):
        array = _generated(value.strip(), shape, default_seed)
        return _from_file(Path(value), shape) if array is None else _fitted(array, shape, repr(value))
    if isinstance(value, os.PathLike):
        return _from_file(Path(value), shape)
    return _fitted(np.asarray(value), shape, "the array")


def is_generated(text: str) -> bool:
    """Whether it is a number or a pattern, and so names no file."""
    return bool(re.fullmatch(r"testcard|(ramp|random)(:[-+.\de]+)*|[-+]?\d[-+.\de]*", text))


def _generated(text: str, shape: Shape, default_seed: int) -> NDArray | None:
    if (number := _number(text)) is not None:
        return np.array(number)
    name, *arguments = text.lower().split(":")
    if name == "ramp":
        ends = [_number(argument) for argument in arguments] or list(RAMP_ENDS)
        if len(ends) != 2 or not all(end is not None and abs(end) <= _LARGEST for end in ends):
            raise WorkbenchError(f"{text!r} is not a ramp: write ramp, or ramp:LOW:HIGH such as ramp:0:1")
        return np.linspace(ends[0] or 0, ends[1] or 0, math.prod(shape), dtype=np.float32)
    if name == "random":
        if not re.fullmatch(r"(:[0-9]{1,20})?", text[len(name) :]):
            raise WorkbenchError(f"{text!r} has no seed: write random, or random:SEED with a whole number")
        generator = np.random.default_rng(int(arguments[0]) if arguments else default_seed)
        return 2 * generator.random(shape, np.float32) - 1
    return _test_card(*shape[2:]) if text.lower() == "testcard" else None


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _test_card(height: int, width: int) -> NDArray:
    """A disc, a square, a wedge and a chequerboard on a gradient, from 0 to 1."""
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]  # type: ignore[misc]
    card = 0.1 + 0.25 * x + 0 * y
    card[np.hypot(x - 0.28, y - 0.28) < 0.18] = 1
    card[(abs(x - 0.73) < 0.15) & (abs(y - 0.28) < 0.15)] = 0.75
    card[(y < 0.88) & (abs(x - 0.28) < 0.6 * (y - 0.56))] = 0.6
    board = (abs(x - 0.73) < 0.16) & (abs(y - 0.73) < 0.16)
    return np.where(board, ((x - 0.57) // 0.08 + (y - 0.57) // 0.08) % 2, card)


def _from_file(path: Path, shape: Shape) -> NDArray[np.float16]:
    if not os.path.isfile(path):
        raise WorkbenchError(
            f"{str(path)!r} is not a number, ramp, random[:SEED] or testcard, nor the name of a file"
        )
    try:
        with path.open("rb") as stream:
            is_array = stream.read(len(ARRAY_MAGIC)) == ARRAY_MAGIC
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror}") from error
    return _fitted(read_arrays(path)[""] if is_array else _picture(path, shape), shape, str(path))


def _picture(path: Path, shape: Shape) -> NDArray:
    """Scaled to the tensor, from 0 to 1: RGBA for 4 channels; else on white, as RGB for 3 or as grey."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    channels, height, width = shape[1:]
    try:
        with Image.open(path) as opened:
            picture = ImageOps.exif_transpose(opened) or opened
            if picture.mode.startswith(("I", "F")):  # more than 8 bits, which Pillow's conversions would clip
                full = 1 if picture.mode == "F" else 0xFFFF
                picture = Image.fromarray(np.asarray(picture, np.float32))
            else:
                full, picture = 0xFF, picture.convert("RGBA")
                if channels != 4:
                    page = Image.new("RGBA", picture.size, "white")
                    picture = Image.alpha_composite(page, picture).convert("RGB" if channels == 3 else "L")
            pixels = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR), np.float32)
    except UnidentifiedImageError:
        raise WorkbenchError(f"{path} is neither a .npy array nor a picture") from None
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise WorkbenchError(f"{path} is a damaged picture: {error}") from error
    return np.broadcast_to(np.moveaxis(np.atleast_3d(pixels), 2, 0) / full, shape)


def shaped(array: NDArray, shape: Shape, what: str) -> NDArray:
    """One that broadcasts to `shape`. Axes of length 1 may come and go; a flat array is taken in order."""
    if array.dtype.kind not in "biuf":
        raise WorkbenchError(f"{what} holds {array.dtype} values, not real numbers")
    if np.squeeze(array).shape in (tuple(size for size in shape if size != 1), (math.prod(shape),)):
        return array.reshape(shape)
    try:
        np.broadcast_to(array, shape)
    except ValueError:
        given = "x".join(map(str, array.shape))
        raise WorkbenchError(f"{what} is {given}, but the tensor is {format_shape(shape)} (NCHW)") from None
    return array


def _fitted(array: NDArray, shape: Shape, what: str) -> NDArray[np.float16]:
    array = shaped(array, shape, what)
    with np.errstate(over="ignore", invalid="ignore"):
        halves = array.astype(np.float16)
    if (overflowed := np.isinf(halves) & np.isfinite(array)).any():
        raise WorkbenchError(
            f"{what}: {array[overflowed].flat[0]:g} does not fit fp16, whose largest is {_LARGEST:g}"
        )
    return np.broadcast_to(halves, shape)
