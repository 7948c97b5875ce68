"""The chip's fp16 arithmetic, as measured in sbryngelson/ane-guide. Work is done in float64."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Wide = NDArray[np.float64]
Halves = NDArray[np.float16]

INFINITY = 65536.0  # what the datapath makes of an infinity that it reads
_MANTISSA_BITS, _SMALLEST_EXPONENT = 11, -13  # of fp16, as frexp counts


def widen(halves: ArrayLike) -> Wide:
    """Read fp16 values: the chip has no NaN, and takes one as it takes infinity."""
    with np.errstate(invalid="ignore"):
        wide = np.array(halves, np.float64, ndmin=1)
    return np.maximum(np.fmin(wide, INFINITY, out=wide), -INFINITY, out=wide)


def round16(values: Wide) -> Halves:
    """To nearest, ties to even. Zero comes out positive."""
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    bits = halves.view(np.uint16)
    bits[bits == 0x8000] = 0
    return halves


def away16(values: Wide) -> Wide:
    """To the nearest fp16 with ties away from zero, as the table's interpolator rounds."""
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1], _SMALLEST_EXPONENT) - _MANTISSA_BITS)
    return np.copysign(np.floor(np.abs(values) / step + 0.5) * step, values)
