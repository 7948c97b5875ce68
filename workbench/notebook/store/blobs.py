"""Bytes stored under their SHA-256, in compressed chunks, so that no transaction is long."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator

import msgspec
from sqlalchemy import delete, func, select
from sqlalchemy.dialects.sqlite import insert

from decoders.progress import Progress, no_progress
from workbench.notebook.store.connection import ProjectError, damaged
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import BlobRow, ChunkRow

CHUNK_BYTES = 4 << 20


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def size(self, sha256: str) -> int | None:
        """None unless the blob is stored."""
        with self._database.read() as connection:
            size = connection.scalar(select(BlobRow.size).where(BlobRow.sha256 == sha256))
            return msgspec.convert(size, int | None)

    def put(self, data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        self.put_chunks(sha256, (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES)))
        return sha256

    def put_chunks(self, sha256: str, chunks: Iterable[bytes], progress: Progress = no_progress) -> None:
        """Store chunks of CHUNK_BYTES, unless the blob is there. Raises ProjectError for another hash."""
        if self.size(sha256) is not None:
            return
        digest, size, count = hashlib.sha256(), 0, 0
        try:
            for chunk in chunks:
                progress(size, 0)
                row = {"sha256": sha256, "number": count, "data": zlib.compress(chunk, 1)}
                with self._database.write() as connection:
                    if connection.scalar(select(BlobRow.size).where(BlobRow.sha256 == sha256)) is not None:
                        return  # another writer finished it first
                    connection.execute(insert(ChunkRow).prefix_with("OR REPLACE"), row)
                digest.update(chunk)
                size, count = size + len(chunk), count + 1
            if digest.hexdigest() != sha256:
                raise ProjectError("the data changed while it was being stored: try again")
        except Exception:
            self._discard(sha256)
            raise
        with self._database.write() as connection:
            mine = ChunkRow.sha256 == sha256
            connection.execute(delete(ChunkRow).where(mine, ChunkRow.number >= count))
            if connection.scalar(select(func.count()).where(mine)) != count:
                raise ProjectError("another program stopped storing the same data: try again")
            connection.execute(insert(BlobRow).on_conflict_do_nothing(), {"sha256": sha256, "size": size})

    def chunks(self, sha256: str) -> Iterator[bytes]:
        """The blob's bytes in order. Raises ProjectError, at the latest at the end, if they are damaged."""
        size = self.size(sha256)
        if size is None:
            raise ProjectError(f"the project does not hold the data {sha256[:12]}")
        digest = hashlib.sha256()
        for number in range(-(-size // CHUNK_BYTES)):
            with self._database.read() as connection:
                where = (ChunkRow.sha256 == sha256, ChunkRow.number == number)
                packed = connection.scalar(select(ChunkRow.data).where(*where))
            try:
                chunk = zlib.decompressobj().decompress(packed or b"", CHUNK_BYTES)
            except (zlib.error, TypeError):
                break
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != sha256:
            raise damaged(self._database.path, f"the stored data {sha256[:12]} no longer matches its hash")

    def get(self, sha256: str) -> bytes:
        return b"".join(self.chunks(sha256))

    def _discard(self, sha256: str) -> None:
        """Drop the chunks of a blob that was not finished."""
        unfinished = ~select(BlobRow.sha256).where(BlobRow.sha256 == sha256).exists()
        with self._database.write() as connection:
            connection.execute(delete(ChunkRow).where(ChunkRow.sha256 == sha256, unfinished))
