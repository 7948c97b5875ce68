"""Reading a log while it is being written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from captures.source import CaptureBytes
from captures.tailing import SavedPipe, Tail
from captures.text import SNIFF_BYTES, Cleaner, find_encoding
from captures.trace import importer
from captures.trace.bulk import BulkReader
from captures.trace.events import Trace
from captures.trace.joining import Joiner
from captures.trace.lines import Log
from decoders.errors import WorkbenchError
from decoders.fields.table import FieldTable
from decoders.progress import Progress, no_progress

_TELLING_BYTES = 512  # a serial line can start with noise, so fewer do not show that a file is no text


class NotALog(WorkbenchError):
    """What was to be followed is compressed, or is no text."""


class GrowingLog:
    """A log that is given in pieces of any size. A half-written line waits for its end."""

    def __init__(self, name: str, notices: tuple[str, ...] = ()) -> None:
        self._name, self._notices = name, notices
        self._joiner, self._reader = Joiner(name), BulkReader()
        self._head = b""  # what has come, until it shows the encoding
        self.encoding: str | None = None
        self._size = 0
        self._cleaner: Cleaner | None = None
        self._trace: Trace | None = None

    def add(self, chunks: Iterator[bytes]) -> bool:
        """Whether they completed any line."""
        added = False
        for piece in importer.parsed(filter(None, map(self._whole_lines, chunks)), self._reader):
            self._joiner.add(piece)
            added = True
        return added

    def so_far(self, table: FieldTable, base: int | None = None) -> Trace:
        """Its cost depends on what was added since the last call, and not on what came before."""
        log, earlier = self._joiner.so_far(), self._trace
        if earlier is not None and earlier.table is table and earlier.given_base == base:
            self._trace = earlier.grown(log, self._size)
        else:
            self._trace = replace(self._trace_of(log, table, base), followed=True)
        return self._trace

    def finish(self, table: FieldTable, base: int | None = None, damage: tuple[str, ...] = ()) -> Trace:
        """What reading all of it at once would give."""
        cleaner = self._cleaner or Cleaner(find_encoding(self._head) or "utf-8", self._name)
        for piece in importer.parsed(filter(None, (cleaner.add(self._head), cleaner.finish())), self._reader):
            self._joiner.add(piece)
        return replace(self._trace_of(self._joiner.finish(), table, base), damage=damage)

    def _trace_of(self, log: Log, table: FieldTable, base: int | None) -> Trace:
        return Trace(self._name, *log, table, base, log_bytes=self._size, notices=self._notices)

    def _whole_lines(self, chunk: bytes) -> bytes:
        self._size += len(chunk)
        if self._cleaner is None:
            head = self._head = self._head + chunk
            if CaptureBytes.from_bytes(head, self._name).compression:
                raise NotALog(f"{self._name} is compressed, and only plain text can be followed")
            has_line = len(head) >= 4 and (b"\n" in head or b"\r" in head or len(head) > SNIFF_BYTES)
            if (encoding := find_encoding(head)) is None and len(head.strip(b"\0")) >= _TELLING_BYTES:
                raise NotALog(f"{self._name} is not text, and only a log can be followed")
            if encoding is None or not has_line:
                return b""
            self.encoding = encoding
            self._cleaner, chunk, self._head = Cleaner(encoding, self._name), head, b""
        return self._cleaner.add(chunk)


class Growth(NamedTuple):
    trace: Trace
    source: CaptureBytes  # the bytes that it was read from
    started_again: bool  # the file holds another log now, of which this is the start


class Follower:
    """Follows a file, or a pipe through the file in which it is saved. One thread may use it at a time.

    With `known_bytes`, the caller has read so much already, and is given nothing until the file changes.
    """

    def __init__(self, source: Path | SavedPipe, known_bytes: int = 0) -> None:
        self.pipe = source if isinstance(source, SavedPipe) else None
        self.path = source.path if isinstance(source, SavedPipe) else source
        self.name = source.name
        self.ended = False
        self._tail = Tail(self.path)
        self._tail.skip_to(known_bytes)
        self._log: GrowingLog | None = None  # None where the file is to be read from its start
        self._owes_trace = not known_bytes

    @property
    def has_news(self) -> bool:
        """Whether `poll` may have something to give. Asking costs next to nothing."""
        pipe_ended = self.pipe is not None and self.pipe.ended.is_set()
        changed = self._tail.size != self._tail.offset or self._interruption() is not None
        return not self.ended and (self._owes_trace or pipe_ended or changed)

    def poll(
        self, table: FieldTable, base: int | None = None, progress: Progress = no_progress
    ) -> Growth | None:
        """None if no line has come. After a cancellation, call `rewind`.

        A log that has ended, or has made way for another, is given once more with `trace.followed` false.
        """
        if not self.has_news:
            return None
        interruption = None
        if is_first := self._log is None:
            interruption = self._interruption()
            notices = (f"the file was {interruption}, so events count from 0 again",) if interruption else ()
            self._tail, self._log = Tail(self.path), GrowingLog(self.name, notices)
        log, pipe = self._log, self.pipe
        assert log is not None
        # These are asked before the read, so that it gets all that was written before them.
        ended, is_over = pipe is not None and pipe.ended.is_set(), self._interruption() is not None
        grew = log.add(self._chunks(progress))
        self.ended, self._owes_trace = ended, False
        if ended or is_over:
            trace = log.finish(table, base, (str(pipe.failure),) if pipe and pipe.failure else ())
            self._log = None
        elif grew or is_first:
            trace = log.so_far(table, base)
        else:
            return None
        _ = trace.places  # the first look at an event would wait for them
        source = CaptureBytes(self.name, self._tail.reader(), self._tail.offset)
        source.path, source.stat = self.path, self._tail.status
        return Growth(trace, source, interruption is not None)

    def rewind(self) -> None:
        self._log, self._owes_trace, self.ended = None, True, False

    def close(self) -> None:
        self.ended = True
        if self.pipe:
            self.pipe.close()

    def _interruption(self) -> str | None:
        return "replaced" if self._tail.was_replaced else "truncated" if self._tail.was_truncated else None

    def _chunks(self, progress: Progress) -> Iterator[bytes]:
        start, end = self._tail.offset, self._tail.size
        for chunk in self._tail.chunks(importer.PIECE_BYTES):
            progress(self._tail.offset - start, end - start)
            yield chunk
