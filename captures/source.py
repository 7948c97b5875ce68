"""Where a capture's bytes come from: a file, a pipe or memory, compressed or not."""

from __future__ import annotations

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
import stat
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from captures.coreml import refuse_model
from captures.opened_file import OpenedFile
from captures.text import SNIFF_BYTES, clean_chunks, find_encoding
from decoders import limits
from decoders.blob import Buffer
from decoders.errors import DecodeError, LimitError, WorkbenchError
from decoders.progress import Progress, no_progress

CHUNK_BYTES = 1 << 20

_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b\x08"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_ZSTD_INPUT_BYTES = 1024  # zstd expands at most 32,768-fold and cannot be told to stop early
_ZSTD_WINDOW_BYTES = 1 << 31

_ReadAt = Callable[[int, int], bytes]


class CaptureBytes:
    """A capture's content, with any compression taken off. It can be read any number of times.

    `head` and `text_head` are for recognising a format; `data`, `text`, `lines` and the chunk methods
    read all of it. `path` and `stat` are None unless it is a regular file.
    """

    def __init__(self, name: str, read_at: _ReadAt, size: int) -> None:
        self.name = name
        self.size = size  # as stored; 0 for a pipe, where it is not known
        self.path: Path | None = None
        self.stat: os.stat_result | None = None
        self._read_at = read_at
        self._file: OpenedFile | None = None

    @classmethod
    def from_bytes(cls, data: Buffer, name: str) -> CaptureBytes:
        view = memoryview(data)
        return cls(name, lambda offset, size: bytes(view[offset : offset + size]), len(view))

    @classmethod
    def from_path(cls, path: str | Path) -> CaptureBytes:
        """Open a file, a FIFO or, for `-`, standard input."""
        if str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise WorkbenchError("`-` reads standard input, but nothing is piped into it")
            return cls("stdin", _Spool(sys.stdin.buffer, "stdin").read_at, 0)
        try:
            file = open(path, "rb")  # noqa: SIM115 - closed with the source
        except (OSError, ValueError) as error:
            refuse_model(path)
            raise unreadable(path, error) from error
        name, status = Path(path).name, os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:  # tracefs files are regular, of size 0
            opened = OpenedFile(Path(path), file)
            source = cls(name, opened.read_at, opened.status.st_size)
            source.path, source.stat, source._file = opened.path, opened.status, opened
        else:
            source = cls(name, _Spool(file, name).read_at, 0)
            weakref.finalize(source, file.close)
        return source

    def stored_bytes(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes as they are stored, still compressed."""
        try:
            return self._read_at(offset, size)
        except OSError as error:
            raise WorkbenchError(f"cannot read {self.name}: {error.strerror or error}") from error

    def stored_chunks(self, size: int) -> Iterator[bytes]:
        """All the bytes as they are stored, `size` at a time."""
        stream = _Cursor(self.stored_bytes)
        return iter(lambda: stream.read(size), b"")

    def sha256(self) -> str:
        """Of the bytes as they are stored."""
        digest = hashlib.sha256()
        for chunk in self.stored_chunks(CHUNK_BYTES):
            digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def compression(self) -> str | None:
        start = self.stored_bytes(0, 16)
        return next((name for name, magic in _MAGIC.items() if magic.match(start)), None)

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB."""
        head = b""
        for chunk in self.chunks(size=SNIFF_BYTES, on_damage=lambda error: None):
            head += chunk
            if len(head) >= SNIFF_BYTES:
                break
        return head[:SNIFF_BYTES] or bytes(self.data())  # if damage left nothing, `data` names it

    @cached_property
    def encoding(self) -> str | None:
        """None if the content is not text."""
        return find_encoding(self.head)

    @cached_property
    def text_head(self) -> str:
        """`head` as clean text, whose last line may be cut; empty if the content is not text."""
        return b"".join(clean_chunks([self.head], self.encoding, self.name)).decode() if self.encoding else ""

    def chunks(
        self,
        progress: Progress = no_progress,
        *,
        size: int = CHUNK_BYTES,
        on_damage: Callable[[DecodeError], None] | None = None,
    ) -> Iterator[bytes]:
        """The content, about `size` bytes at a time.

        A cut or damaged compressed stream raises DecodeError after all that can be read of it; with
        `on_damage`, the error goes there instead.
        """
        stream = _Cursor(self.stored_bytes)
        pending: list[bytes] = []
        total = flushed = 0
        damage = None
        try:
            for piece in _expand(stream, self.compression, size):
                pending.append(piece)
                total += len(piece)
                if self.compression and total > limits.MAX_DECOMPRESSED_BYTES:
                    raise _past_limit(self.name, limits.MAX_DECOMPRESSED_BYTES)
                if total - flushed >= size:
                    progress(min(stream.offset, self.size or stream.offset), self.size)
                    yield b"".join(pending)
                    pending, flushed = [], total
        except _BrokenStream as error:
            message = f"{self.name}: the {self.compression} data {error} after {total:,} bytes of content"
            damage = DecodeError(f"{message}; copy the file again", stream.offset)
        if pending:
            yield b"".join(pending)
        if damage and on_damage:
            on_damage(damage)
        elif damage:
            raise damage

    def data(self, progress: Progress = no_progress) -> Buffer:
        """All the content as one buffer. From now on, nothing that is done to its file changes it."""
        if self._file:
            try:
                stored = self._file.whole(progress)
            except OSError as error:
                raise WorkbenchError(f"cannot read {self.name}: {error.strerror or error}") from error
            if not self.compression:
                return stored
        whole = io.BytesIO()
        for chunk in self.chunks(progress):
            if whole.tell() + len(chunk) > limits.MAX_IN_MEMORY_BYTES:
                raise _past_limit(self.name, limits.MAX_IN_MEMORY_BYTES, "; save it as a plain file first")
            whole.write(chunk)
        return whole.getvalue()

    def text_chunks(
        self,
        progress: Progress = no_progress,
        *,
        size: int = CHUNK_BYTES,
        on_damage: Callable[[DecodeError], None] | None = None,
    ) -> Iterator[bytes]:
        """Clean UTF-8, in pieces of whole lines."""
        chunks = self.chunks(progress, size=size, on_damage=on_damage)
        return clean_chunks(chunks, self.encoding or "utf-8", self.name)

    def lines(self, progress: Progress = no_progress) -> Iterator[str]:
        """Clean lines, without their ends."""
        for chunk in self.text_chunks(progress):
            yield from chunk.decode().removesuffix("\n").split("\n")

    def text(self, progress: Progress = no_progress) -> str:
        """All the content as clean text."""
        return b"".join(
            clean_chunks([bytes(self.data(progress))], self.encoding or "utf-8", self.name)
        ).decode()


def _past_limit(name: str, limit: int, advice: str = "") -> LimitError:
    return LimitError(
        f"{name} holds more than {limit:,} bytes, the limit for compressed or piped input{advice}"
    )


class _Spool:
    """Keeps what has come from a pipe in a temporary file, so that it can be read again."""

    def __init__(self, pipe: IO[bytes], name: str) -> None:
        self._pipe, self._name = pipe, name
        self._kept = tempfile.SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115 - closed with the spool
        self._ended = False
        weakref.finalize(self, self._kept.close)

    def read_at(self, offset: int, size: int) -> bytes:
        while not self._ended and (have := self._kept.seek(0, os.SEEK_END)) < offset + size:
            more = self._pipe.read(offset + size - have)
            if have + len(more) > limits.MAX_DECOMPRESSED_BYTES:
                raise _past_limit(self._name, limits.MAX_DECOMPRESSED_BYTES)
            self._kept.write(more)
            self._ended = not more
        self._kept.seek(offset)
        return self._kept.read(size)


class _Cursor(io.BufferedIOBase):
    """One reader's place in a source."""

    def __init__(self, read_at: _ReadAt) -> None:
        self._read_at = read_at
        self.offset = 0

    def read(self, size: int | None = -1) -> bytes:
        data = self._read_at(self.offset, CHUNK_BYTES if size is None or size < 0 else size)
        self.offset += len(data)
        return data


class _BrokenStream(Exception):
    """Compressed data that ends early or makes no sense."""


def _expand(stream: _Cursor, compression: str | None, size: int) -> Iterator[bytes]:
    try:
        if compression is None:
            yield from iter(lambda: stream.read(size), b"")
        elif compression == "zstd":
            yield from _expand_zstd(stream)
        else:
            with {"gzip": gzip.open, "xz": lzma.open, "bz2": bz2.open}[compression](stream) as file:  # type: ignore[operator]
                yield from iter(lambda: file.read1(size), b"")
    except EOFError:
        raise _BrokenStream("is cut short") from None
    except (OSError, zlib.error, lzma.LZMAError, MemoryError) as error:
        raise _BrokenStream(f"is damaged ({error or 'it asks for too much memory'})") from None


def _expand_zstd(stream: _Cursor) -> Iterator[bytes]:
    """zstandard's own stream reader takes a cut frame for a whole one, so frames are followed here."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW_BYTES)
    frame = decompressor.decompressobj()
    try:
        while data := stream.read(_ZSTD_INPUT_BYTES):
            while data:
                if frame.eof:
                    frame = decompressor.decompressobj()
                yield frame.decompress(data)
                data = frame.unused_data if frame.eof else b""
    except zstandard.ZstdError as error:
        raise _BrokenStream(f"is damaged ({error})") from None
    if not frame.eof:
        raise EOFError


def unreadable(path: str | Path, error: OSError | ValueError) -> WorkbenchError:
    """Why a file did not open. A ValueError is for a name that no file can have."""
    cause = error.strerror if isinstance(error, OSError) else None
    return WorkbenchError(f"cannot read {path}: {cause or error}")
