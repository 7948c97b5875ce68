"""MIL's weight files, and values for them that can be told apart wherever the compiler puts them.

The layout is that of coremltools' MILBlob: a header, then for each array a record and its data.
"""

import math
import struct
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from decoders.blob import round_up

_ALIGNMENT = 64
_HEADER = struct.Struct("<II56x")  # arrays, version
_RECORD = struct.Struct("<IIQQ40x")  # mark, element type, bytes, where the data starts
_VERSION, _MARK, _FP16 = 2, 0xDEADBEEF, 1

# Bit patterns of the normal fp16 numbers, those nearest to 1 first so that a small layer's sums stay finite.
_RUNS = ((0x2000, 0x4000), (0x0400, 0x2000), (0x4000, 0x7C00))
_SIGN = 0x8000
DISTINCT_VALUES = 61_417
"""All but a few of them. It is a prime, so that where values must repeat, no two channels are alike."""


def record_offsets(shapes: Iterable[tuple[int, ...]]) -> list[int]:
    """Where the record of each fp16 array lies, which is the offset by which MIL text names the array."""
    offsets, end = [], _HEADER.size
    for shape in shapes:
        offsets.append(round_up(end, _ALIGNMENT))
        end = offsets[-1] + _RECORD.size + 2 * math.prod(shape)
    return offsets


def weight_file(arrays: Collection[NDArray[np.float16]]) -> bytes:
    data = bytearray(_HEADER.pack(len(arrays), _VERSION))
    for array, offset in zip(arrays, record_offsets(array.shape for array in arrays), strict=True):
        data += bytes(offset - len(data)) + _RECORD.pack(_MARK, _FP16, array.nbytes, offset + _RECORD.size)
        data += array.astype("<f2").tobytes()
    return bytes(data)


def distinct_values(shape: tuple[int, ...], start: int = 0) -> NDArray[np.float16]:
    """Values number `start` on. The first 8,192 have the bits 0x2000 plus their number."""
    runs = [np.arange(first, end, dtype=np.uint16) | sign for first, end in _RUNS for sign in (0, _SIGN)]
    cycle = np.roll(np.concatenate(runs)[:DISTINCT_VALUES], -start)
    return np.resize(cycle, math.prod(shape)).view(np.float16).reshape(shape)
