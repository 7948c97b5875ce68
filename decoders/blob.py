"""Immutable bytes made of pieces, so that editing a mapped file of gigabytes copies only the edit."""

from __future__ import annotations

import hashlib
import io
import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

Buffer = bytes | bytearray | memoryview | mmap.mmap
_PAGE_BYTES = 1 << 16
_BULK_BYTES = 1 << 20  # a read this long is part of a pass over the whole


class Blob:
    """A read-only sequence of bytes that shares memory with the buffers it was made from."""

    def __init__(self, *pieces: Buffer | Blob) -> None:
        views: list[memoryview] = []
        for piece in pieces:
            views += piece._views if isinstance(piece, Blob) else _as_views(piece)
        self._views: tuple[memoryview, ...] = tuple(views)
        self._starts = [0, *accumulate(map(len, views))]
        self._size = self._starts[-1]

    def __len__(self) -> int:
        return self._size

    def __bytes__(self) -> bytes:
        whole = self._views[0].obj if len(self._views) == 1 else None
        if isinstance(whole, bytes) and len(whole) == self._size:
            return whole
        if self._size <= _BULK_BYTES:
            return b"".join(self._views)
        copy = io.BytesIO()
        for chunk in self.chunks(_BULK_BYTES):  # one long copy would keep every other thread waiting
            copy.write(chunk)
        return copy.getvalue()

    def slice(self, offset: int, size: int | None = None) -> Blob:
        """Up to `size` bytes from `offset`, or all the rest, without copying."""
        end = self._size if size is None else offset + size
        first = max(bisect_right(self._starts, offset) - 1, 0)
        views = list(self._views[first : bisect_left(self._starts, end)])
        if views:
            views[-1] = views[-1][: end - self._starts[first + len(views) - 1]]
            views[0] = views[0][max(offset - self._starts[first], 0) :]
        return Blob(*views)

    def read(self, offset: int, size: int) -> bytes:
        """A copy of up to `size` bytes from `offset`."""
        part = self.slice(offset, size)
        data = bytes(part)
        for view in part._views:
            _release(view)
        return data

    def view(self) -> memoryview:
        """All the bytes as one buffer. It copies only if the blob has several pieces."""
        return self._views[0] if len(self._views) == 1 else memoryview(bytes(self))

    def replace(self, offset: int, data: Buffer | Blob) -> Blob:
        """A blob with `data` laid over the bytes at `offset`."""
        return self.splice(offset, len(data), data)

    def splice(self, offset: int, size: int, data: Buffer | Blob) -> Blob:
        """A blob with `data`, of any length, in the place of `size` bytes at `offset`."""
        return Blob(self.slice(0, offset), data, self.slice(offset + size))

    def replace_all(self, edits: Iterable[tuple[int, bytes]]) -> Blob:
        """`replace` for many (offset, data) edits inside the blob, copying only the pages that they touch."""
        pages: dict[int, bytearray] = {}
        for offset, data in edits:
            for start in range(offset - offset % _PAGE_BYTES, offset + len(data), _PAGE_BYTES):
                if start not in pages:
                    pages[start] = bytearray(self.read(start, _PAGE_BYTES))
                part = data[max(start - offset, 0) : start + _PAGE_BYTES - offset]
                at = max(offset - start, 0)
                pages[start][at : at + len(part)] = part
        pieces: list[Blob | bytes] = []
        end = 0
        for start, page in sorted(pages.items()):
            pieces += [self.slice(end, start - end), bytes(page)]
            end = start + len(page)
        return Blob(*pieces, self.slice(end))

    def chunks(self, size: int = 1 << 24) -> Iterator[memoryview]:
        """The bytes in order, at most `size` at a time."""
        for view in self._views:
            for start in range(0, len(view), size):
                yield (chunk := view[start : start + size])
                _release(chunk)

    def release(self) -> None:
        """After many small reads: hand back the pages of any mapped file, so that they do not add up."""
        for view in {id(view.obj): view for view in self._views if len(view) >= _BULK_BYTES}.values():
            _release(view)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()


def _as_views(data: Buffer) -> list[memoryview]:
    """None if it is empty."""
    view = memoryview(data).toreadonly()
    return [view.cast("B")] if view.nbytes else []


def _release(view: memoryview) -> None:
    """Hand a mapped file's pages back after a bulk read, so that a pass over it leaves none resident."""
    if len(view) >= _BULK_BYTES and isinstance(view.obj, mmap.mmap) and memoryview(view.obj).readonly:
        view.obj.madvise(mmap.MADV_DONTNEED)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
