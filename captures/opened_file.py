"""A regular file as it was when it was opened, whatever is done to it afterwards."""

from __future__ import annotations

import errno
import mmap
import os
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO

from decoders.errors import WorkbenchError
from decoders.progress import Progress

MAPPED_FROM_BYTES = 64 << 20
"""A smaller file is copied into memory, and one this large into a file that has no name, which is mapped."""

_PIECE_BYTES = 16 << 20
_SAMPLE_BYTES = 4096


class OpenedFile:
    """Reads give the bytes that it had then, or raise WorkbenchError. After `whole` they cannot fail.

    What is appended later is no part of it, and is no change: a log may still be growing.
    """

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self.status = path, os.fstat(file.fileno())
        self._file = file
        self._copy: bytes | mmap.mmap | None = None
        weakref.finalize(self, file.close)
        self._ends = self._read_ends()

    def read_at(self, offset: int, size: int) -> bytes:
        if self._copy is not None:
            return self._copy[offset : offset + size]
        data = os.pread(self._file.fileno(), max(min(size, self.status.st_size - offset), 0), offset)
        if len(data) < size or offset + size == self.status.st_size:
            self._require_unchanged()
        return data

    def whole(self, progress: Progress) -> bytes | mmap.mmap:
        """A private copy. A map of the file itself would change with it, and crash if it were cut short."""
        if self._copy is None:
            large = self.status.st_size >= MAPPED_FROM_BYTES
            copy = self._mapped_copy(progress) if large else self.read_at(0, self.status.st_size)
            self._require_unchanged()
            self._copy = copy
            self._file.close()
        return self._copy

    def _mapped_copy(self, progress: Progress) -> mmap.mmap:
        # /tmp is often in memory. /var/tmp is not, and on btrfs or XFS a copy there shares the file's blocks.
        for folder in (os.environ.get("TMPDIR") or "/var/tmp", None):
            with suppress(OSError), tempfile.TemporaryFile(dir=folder) as copy:
                self._copy_into(copy.fileno(), progress)
                return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
        memory = mmap.mmap(-1, self.status.st_size)  # the disks are full
        for offset in range(0, self.status.st_size, _PIECE_BYTES):
            progress(offset, self.status.st_size)
            memory.write(self.read_at(offset, _PIECE_BYTES))
        return memory

    def _copy_into(self, copy: int, progress: Progress) -> None:
        size, offset = self.status.st_size, 0
        os.ftruncate(copy, size)
        while (offset := self._next_data(offset)) < size:
            progress(offset, size)
            if not (copied := self._copy_piece(copy, offset, min(_PIECE_BYTES, size - offset))):
                break
            offset += copied

    def _next_data(self, offset: int) -> int:
        """A sparse file's holes are left as holes."""
        try:
            return os.lseek(self._file.fileno(), offset, os.SEEK_DATA)
        except OSError as error:
            return self.status.st_size if error.errno == errno.ENXIO else offset

    def _copy_piece(self, copy: int, offset: int, size: int) -> int:
        if sys.platform == "linux":
            with suppress(OSError, AttributeError):  # between file systems, or in a Python built without it
                return os.copy_file_range(self._file.fileno(), copy, size, offset, offset)
        return os.pwrite(copy, os.pread(self._file.fileno(), size, offset), offset)

    def _read_ends(self) -> list[bytes]:
        size = min(_SAMPLE_BYTES, self.status.st_size)
        return [os.pread(self._file.fileno(), size, offset) for offset in (0, self.status.st_size - size)]

    def _require_unchanged(self) -> None:
        now, then = os.fstat(self._file.fileno()), self.status
        untouched = (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns)
        if not (untouched or (now.st_size > then.st_size and self._read_ends() == self._ends)):
            raise WorkbenchError(f"{self.path} has changed since it was opened: open it again")
