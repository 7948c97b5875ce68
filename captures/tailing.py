"""The bytes of a file or a pipe, as they come."""

from __future__ import annotations

import os
import stat
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from captures.source import unreadable
from decoders import limits
from decoders.errors import LimitError, WorkbenchError

_CHECKED_BYTES = 1024
_PIPE_BYTES = 1 << 16


def is_pipe(path: Path) -> bool:
    """Whether reading it uses its content up: `-`, a FIFO, a serial port, or ftrace's `trace_pipe`."""
    if str(path) == "-":
        return True
    try:
        status = path.stat()
    except (OSError, ValueError):
        return False
    if stat.S_ISREG(status.st_mode):
        return not status.st_size and path.resolve().is_relative_to("/sys")
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode)


class Tail:
    """Reads a file onwards from where it stopped the last time."""

    def __init__(self, path: Path) -> None:
        self.path, self.offset = path, 0
        try:
            self._file = path.open("rb", buffering=0)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from error
        weakref.finalize(self, self._file.close)
        self._first = self._last = b""  # of what has been read

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def size(self) -> int:
        return self.status.st_size

    @property
    def was_truncated(self) -> bool:
        """Also if it has been written anew past its old length."""
        return not self._still_has(self.offset, self._first, self._last)

    @property
    def was_replaced(self) -> bool:
        """Whether another file has its name now. While none has, its writer may still add to it."""
        try:
            return not os.path.samestat(self.path.stat(), self.status)
        except OSError:
            return False

    def skip_to(self, offset: int) -> None:
        """Take the bytes before `offset` as read."""
        self.offset, checked = offset, min(offset, _CHECKED_BYTES)
        self._first, self._last = self._read(0, checked), self._read(offset - checked, checked)

    def chunks(self, size: int) -> Iterator[bytes]:
        """What has been added, up to the file's present end."""
        end = self.size
        while self.offset < end and (data := self._read(self.offset, min(size, end - self.offset))):
            if self.was_truncated:  # asked after the read, so that no byte of another log gets through
                return
            self.offset += len(data)
            self._first += data[: _CHECKED_BYTES - len(self._first)]
            self._last = (self._last + data[-_CHECKED_BYTES:])[-_CHECKED_BYTES:]
            yield data

    def reader(self) -> Callable[[int, int], bytes]:
        """Gives any of the bytes that have been read by now, for as long as the file still has them."""
        size, ends = self.offset, (self._first, self._last)

        def read_at(offset: int, count: int) -> bytes:
            data = self._read(offset, max(min(count, size - offset), 0))
            if not self._still_has(size, *ends):
                raise WorkbenchError(f"{self.path} has been truncated, and no longer holds this log")
            return data

        return read_at

    def _still_has(self, size: int, first: bytes, last: bytes) -> bool:
        now = self._read(0, len(first)), self._read(size - len(last), len(last))
        return self.size >= size and now == (first, last)

    def _read(self, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._file.fileno(), size, offset)
        except OSError as error:
            raise WorkbenchError(f"cannot read {self.path}: {error.strerror}") from error


class SavedPipe:
    """Copies a pipe into a new file, on a thread of its own, so that its writer never has to wait."""

    def __init__(self, pipe: Path, folder: Path) -> None:
        self.name = "stdin" if str(pipe) == "-" else pipe.name
        if str(pipe) == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise WorkbenchError("`-` reads standard input, but nothing is piped into it")
        self.ended = threading.Event()
        self.failure: WorkbenchError | None = None  # why it ended early
        self._closed = False
        try:
            folder.mkdir(parents=True, exist_ok=True)
            start = f"{self.name[:100]}-{time.strftime('%Y%m%d-%H%M%S')}-"
            descriptor, path = tempfile.mkstemp(".log", start, folder)
        except OSError as error:
            raise WorkbenchError(f"cannot save {self.name} in {folder}: {error.strerror}") from error
        self.path = Path(path)
        threading.Thread(target=self._copy, args=(pipe, descriptor), name="anewb-pipe", daemon=True).start()

    def close(self) -> None:
        """Save no more. A file that got nothing is removed."""
        self._closed = True
        if self.path.is_file() and not self.path.stat().st_size:
            self.path.unlink()

    def _copy(self, pipe: Path, descriptor: int) -> None:
        try:
            with open(descriptor, "wb") as saved, _unbuffered(pipe) as source:
                while (data := source.read(_PIPE_BYTES)) and not self._closed:
                    if saved.tell() + len(data) > limits.MAX_DECOMPRESSED_BYTES:
                        most = f"{limits.MAX_DECOMPRESSED_BYTES:,}"
                        raise LimitError(f"{self.name} gave more than {most} bytes, the limit for a pipe")
                    saved.write(data)
                    saved.flush()
        except OSError as error:
            self.failure = WorkbenchError(
                f"cannot copy {self.name} to {self.path}: {error.strerror or error}"
            )
        except LimitError as error:
            self.failure = error
        finally:
            self.ended.set()


def _unbuffered(pipe: Path) -> AbstractContextManager[IO[bytes]]:
    """A thread that waits inside a buffered read would block the interpreter's exit."""
    if str(pipe) == "-":
        return nullcontext(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    return pipe.open("rb", buffering=0)
