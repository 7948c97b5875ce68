"""A log's own text, kept in compressed blocks so that any line is a millisecond away."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import zstandard
from numpy.typing import NDArray

from captures.trace.columns import Columns

BLOCK_BYTES = 1 << 18
BLOCK = np.dtype([("lines", "<u8"), ("end", "<u8")])
"""How many lines, and how many compressed bytes, there are up to the end of a block."""

_KEPT_BLOCKS = 64


class Lines(Protocol):
    def line(self, number: int) -> str:
        """One line, counted from 0."""

    def blocks(self) -> Iterator[str]:
        """All the text, in pieces of whole lines that each end in LF."""


def compress_lines(text: bytes) -> list[tuple[int, bytes]]:
    """The line count and compressed bytes of each block of `text`, which ends in LF."""
    compressor, view = zstandard.ZstdCompressor(level=1), memoryview(text)
    blocks, start = [], 0
    while start < len(text):
        end = text.find(b"\n", start + BLOCK_BYTES) + 1 or len(text)
        count = np.count_nonzero(np.frombuffer(view[start:end], np.uint8) == ord("\n"))
        blocks.append((int(count), compressor.compress(view[start:end])))
        start = end
    return blocks


class StoredLines:
    def __init__(self, index: NDArray[np.void], data: NDArray[np.uint8]) -> None:
        self.index, self.data = index, data
        self._line_ends = index["lines"].astype(np.int64)
        self._recent: dict[int, list[str]] = {}

    def line(self, number: int) -> str:
        block = int(self._line_ends.searchsorted(number, "right"))
        if (lines := self._recent.get(block)) is None:
            if len(self._recent) >= _KEPT_BLOCKS:
                self._recent = {}
            lines = self._recent[block] = self._block(block).split("\n")
        return lines[number - (int(self._line_ends[block - 1]) if block else 0)]

    def blocks(self) -> Iterator[str]:
        return map(self._block, range(len(self.index)))

    def _block(self, block: int) -> str:
        ends = self.index["end"]
        return zstandard.decompress(self.data[ends[block - 1] if block else 0 : ends[block]].data).decode()


Log = tuple[Columns, StoredLines]
"""What importing a log gives, and what the cache keeps."""
