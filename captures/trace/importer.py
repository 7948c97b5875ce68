"""Importing a log: its pieces are parsed side by side, and joined in order."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from captures.source import CaptureBytes
from captures.trace.bulk import BulkReader
from captures.trace.joining import Joiner
from captures.trace.lines import Log
from captures.trace.parsing import Piece, parse_piece
from decoders.errors import DecodeError
from decoders.progress import Progress

PIECE_BYTES = 4 << 20

_MOST_WORKERS = 4
_SMALL_BYTES = 1 << 18


def import_log(
    source: CaptureBytes,
    progress: Progress,
    on_damage: Callable[[DecodeError], None],
    on_start: Callable[[Log], None] | None = None,
) -> Log:
    """`on_start` is given the first events of a log that takes more than one piece."""
    joiner = Joiner(source.name)
    for piece in parsed(source.text_chunks(progress, size=PIECE_BYTES, on_damage=on_damage), BulkReader()):
        if on_start and joiner.event_count and piece.line_count > 1:
            on_start(joiner.copy())
            on_start = None
        joiner.add(piece)
    return joiner.finish()


def parsed(texts: Iterable[bytes], reader: BulkReader) -> Iterator[Piece]:
    """In order. NumPy and zstandard release the interpreter's lock, so threads run side by side."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    waiting: deque[Future[Piece]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for text in texts:
            if len(text) < _SMALL_BYTES and not waiting:
                yield parse_piece(text, reader)
                continue
            waiting.append(pool.submit(parse_piece, text, reader))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
