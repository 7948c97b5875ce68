"""A log's own text, kept in compressed blocks so that any line is a millisecond away."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import zstandard
from numpy.typing import NDArray

from captures.trace.columns import Columns, Flags, Indexes
from decoders.progress import Progress

BLOCK_BYTES = 1 << 18
BLOCK = np.dtype([("lines", "<u8"), ("end", "<u8")])
"""How many lines, and how many compressed bytes, there are up to the end of a block."""

_KEPT_BLOCKS = 64


class Lines(Protocol):
    def line(self, number: int) -> str:
        """One line, counted from 0."""

    def blocks(self, first: int = 0) -> Iterator[str]:
        """The text from line `first` on, in pieces of whole lines that each end in LF."""


def compress_lines(text: bytes, ends: Indexes) -> list[tuple[int, bytes]]:
    """The line count and compressed bytes of each block of `text`. `ends` is where its LFs are."""
    compressor, view = zstandard.ZstdCompressor(level=1), memoryview(text)
    blocks, start, first = [], 0, 0
    while first < len(ends):
        last = min(int(ends.searchsorted(start + BLOCK_BYTES)), len(ends) - 1)
        blocks.append((last + 1 - first, compressor.compress(view[start : ends[last] + 1])))
        start, first = int(ends[last]) + 1, last + 1
    return blocks


def lines_containing(lines: Lines, text: str, first: int, progress: Progress) -> Flags:
    """Which lines hold `text`, in any case, from line `first` on."""
    found, wanted = [np.empty(0, np.bool_)], text.lower()
    for block in lines.blocks(first):
        progress(0, 0)
        lowered = block.lower()
        if wanted in lowered:
            found.append(np.array([wanted in line for line in lowered.split("\n")[:-1]]))
        else:
            found.append(np.zeros(block.count("\n"), np.bool_))
    return np.concatenate(found)


class StoredLines:
    def __init__(self, index: NDArray[np.void], data: NDArray[np.uint8]) -> None:
        self.index, self.data = index, data
        self._line_ends = index["lines"]
        self._recent: dict[int, list[str]] = {}

    def line(self, number: int) -> str:
        block = bisect_right(self._line_ends, number)
        if (lines := self._recent.get(block)) is None:
            if len(self._recent) >= _KEPT_BLOCKS:
                self._recent = {}
            lines = self._recent[block] = self._block(block).split("\n")
        return lines[number - self._first_line(block)]

    def blocks(self, first: int = 0) -> Iterator[str]:
        start = bisect_right(self._line_ends, first)
        for block in range(start, len(self.index)):
            skipped = first - self._first_line(block) if block == start else 0
            yield self._block(block).split("\n", skipped)[-1]

    def _first_line(self, block: int) -> int:
        return int(self._line_ends[block - 1]) if block else 0

    def _block(self, block: int) -> str:
        ends = self.index["end"]
        return zstandard.decompress(self.data[ends[block - 1] if block else 0 : ends[block]].data).decode()


Log = tuple[Columns, StoredLines]
"""What importing a log gives, and what the cache keeps."""
