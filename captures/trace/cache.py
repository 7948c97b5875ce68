"""Imported logs, kept so that reopening maps them instead of parsing them.

An entry is one file: a checksum, a JSON header and page-aligned arrays. Whatever is wrong with one (another
version, a changed source, a cut or a flipped bit) makes it a miss, and failing to write one is no error.
"""

from __future__ import annotations

import hashlib
import json
import mmap
import os
import struct
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.replacing import replacing
from captures.source import CaptureBytes
from captures.trace import grammars, messages
from captures.trace.columns import NOTE, SITE, Columns
from captures.trace.lines import BLOCK, Log, StoredLines
from decoders import limits
from decoders.blob import round_up

SMALLEST_BYTES = 256 << 10
"""A log with less text than this is read again as quickly as it is found here."""

_VERSION = 2  # raise it when a log would import differently; a change of pattern is noticed unaided
_START = struct.Struct("<8sII")  # magic, the header's checksum and size
_MAGIC = b"ANEWBTRC"
_PAGE_BYTES = 4096
_SAMPLE_BYTES = 4096
_ABANDONED_SECONDS = 3600
_RECORDS = {"sites": SITE, "notes": NOTE, "blocks": BLOCK}


def fetch(folder: Path | None, source: CaptureBytes) -> Log | None:
    if (path := _entry(folder, source)) is None:
        return None
    try:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        magic, checksum, size = _START.unpack_from(data)
    except (OSError, ValueError, struct.error):
        return None
    text = data[_START.size : _START.size + size]
    if (
        magic != _MAGIC
        or zlib.crc32(text) != checksum
        or (header := json.loads(text))["stamp"] != _stamp(source)
    ):
        return None
    arrays: dict[str, Any] = {}
    offset = round_up(_START.size + size, _PAGE_BYTES)
    for name, (dtype, count, checksum) in header["arrays"].items():
        dtype = _RECORDS.get(name) or np.dtype(dtype)
        if offset + count * dtype.itemsize > len(data):
            return None
        arrays[name] = np.frombuffer(data, dtype, count, offset)
        if _checksum(arrays[name]) != checksum:
            return None
        offset = round_up(offset + arrays[name].nbytes, _PAGE_BYTES)
    with suppress(OSError):
        _mark_used(path)
    lines = StoredLines(arrays.pop("blocks"), arrays.pop("text"))
    about: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in header["about"].items()
    }
    return Columns(**arrays, **about), lines


def store(folder: Path | None, source: CaptureBytes, log: Log) -> None:
    columns, lines = log
    if (path := _entry(folder, source)) is None or not _worth_keeping(source, lines):
        return
    parts = {**vars(columns), "blocks": lines.index, "text": lines.data}
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    header = {
        "stamp": _stamp(source),
        "about": {name: part for name, part in parts.items() if name not in arrays},
        "arrays": {name: (array.dtype.str, len(array), _checksum(array)) for name, array in arrays.items()},
    }
    text = json.dumps(header).encode()
    pieces = [memoryview(_START.pack(_MAGIC, zlib.crc32(text), len(text)) + text)]
    pieces += [array.view(np.uint8).data for array in arrays.values()]
    size = sum(round_up(len(piece), _PAGE_BYTES) for piece in pieces)
    if size <= limits.MAX_TRACE_CACHE_BYTES:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.unlink(missing_ok=True)
            _make_room(path.parent, size)
            _write(path, pieces)
            _mark_used(path)


def _entry(folder: Path | None, source: CaptureBytes) -> Path | None:
    if folder is None or source.path is None:
        return None
    return folder / f"{hashlib.sha256(os.fsencode(source.path.resolve())).hexdigest()[:32]}.trace"


def _worth_keeping(source: CaptureBytes, lines: StoredLines) -> bool:
    return source.size >= SMALLEST_BYTES or len(lines.index) > 1


def _stamp(source: CaptureBytes) -> list[Any]:
    """As the file was when it was opened. The change time moves even where a tool puts the other back."""
    status = source.stat
    assert status is not None
    places = (0, source.size // 2, max(source.size - _SAMPLE_BYTES, 0))
    sample = b"".join(source.stored_bytes(offset, _SAMPLE_BYTES) for offset in places)
    patterns = repr(([grammar.pattern for grammar in grammars.GRAMMARS], messages.ANY_MESSAGE)).encode()
    times = [status.st_mtime_ns, status.st_ctime_ns]
    return [_VERSION, zlib.crc32(patterns), status.st_size, status.st_ino, *times, zlib.crc32(sample)]


def _checksum(array: NDArray[Any]) -> int:
    """The CRC of each page's sum. It runs at the speed of memory, which a CRC of every byte does not."""
    data = array.view(np.uint8)
    whole = len(data) - len(data) % _PAGE_BYTES
    sums = data[:whole].view(np.uint64).reshape(-1, _PAGE_BYTES // 8).sum(axis=1)
    return zlib.crc32(data[whole:].data, zlib.crc32(sums.data))


def _mark_used(path: Path) -> None:
    """The entries that go first are those used longest ago. The file system's own clock is too coarse."""
    os.utime(path, ns=(time.time_ns(), time.time_ns()))


def _make_room(folder: Path, size: int) -> None:
    entries = []
    for path in folder.iterdir():
        with suppress(OSError):  # another process may be tidying too
            status = path.stat()
            if path.suffix == ".trace":
                entries.append((status.st_mtime_ns, status.st_size, path))
            elif path.suffix == ".part" and status.st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
    for _, used, path in sorted(entries, reverse=True):
        size += used
        if size > limits.MAX_TRACE_CACHE_BYTES:
            path.unlink(missing_ok=True)


def _write(path: Path, pieces: Iterable[memoryview]) -> None:
    with replacing(path, durable=False) as file:
        for piece in pieces:
            file.write(piece)
            file.write(bytes(-len(piece) % _PAGE_BYTES))
