"""Captures by content hash: stored in the project, or referenced if they are very large."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from decoders import limits
from decoders.progress import Progress, no_progress
from workbench.files import output_file
from workbench.folders import cache_folder
from workbench.notebook.store.blobs import CHUNK_BYTES, Blobs
from workbench.notebook.store.cells import Count, Digest, GenerationName, Line, Time, now, storable, to_json
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import BlobRow, CaptureRow, LocationRow


class MissingCapture(ProjectError):
    """A referenced capture whose file has gone. `CaptureStore.locate` finds it again."""


@dataclass(frozen=True)
class StoredCapture:
    """`kind` is a program's own kind, `trace`, `recording` and so on. If not `stored`, it is referenced."""

    sha256: Digest
    name: Line
    size: Count
    kind: Line
    generation: GenerationName
    compiler: Line
    synthetic: bool
    added: Time
    stored: bool

    @property
    def bare_generation(self) -> str | None:
        """What to open it with: a bare chain does not say its own generation."""
        return None if self.generation in ("", "H13") or self.kind == "hwx" else self.generation

    def has_hash(self, digits: str) -> bool:
        """Whether its hash starts with these 8 or more digits."""
        return len(digits) >= 8 and self.sha256.startswith(digits)


class CaptureStore:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    def add(
        self,
        source: Path | bytes,
        capture: object,
        *,
        name: str = "",
        store: bool | None = None,
        progress: Progress = no_progress,
    ) -> StoredCapture:
        """Keep a file, or pasted bytes. `capture` is the Program or Trace that was loaded from it.

        Adding it again only notes where it is now. It reads the whole file, so call it from a worker.
        """
        if isinstance(source, bytes):
            sha256, size = self._blobs.put(source), len(source)
        else:
            sha256, size = self.identify(source, progress), source.stat().st_size
            if size <= limits.MAX_STORED_BYTES if store is None else store:
                self._blobs.put_chunks(sha256, read_chunks(source), lambda done, _: progress(done, size))
            name = name or source.name
        row = {
            "sha256": sha256,
            "name": storable(name or getattr(capture, "name", "") or "capture")[:255],
            "size": size,
            "kind": storable(getattr(capture, "kind", "") or type(capture).__name__.lower()),
            "generation": getattr(capture, "generation", "H13"),
            "compiler": storable(getattr(capture, "compiler", None) or "")[:255],
            "synthetic": bool(getattr(capture, "synthetic", False)),
            "added": to_json(now()),
        }
        with self._database.write() as connection:
            connection.execute(insert(CaptureRow).on_conflict_do_nothing(), row)
        if isinstance(source, Path):
            self._remember(sha256, source)
        return self.get(sha256)

    def identify(self, path: Path, progress: Progress = no_progress) -> str:
        """A file's SHA-256. A referenced file is not read again while its size and time are unchanged."""
        try:
            status = path.stat()
            if not path.is_file():
                raise ProjectError(f"cannot keep {path} in the project: it is not a regular file")
            if status.st_size > limits.MAX_STORED_BYTES:
                with self._database.read() as connection:
                    known = connection.scalar(
                        select(LocationRow.sha256)
                        .join(CaptureRow)
                        .where(LocationRow.path == bytes(path.resolve()), CaptureRow.size == status.st_size)
                        .where(LocationRow.mtime_ns == status.st_mtime_ns)
                    )
                if known:
                    return known
            digest = hashlib.sha256()
            for number, chunk in enumerate(read_chunks(path)):
                progress(number * CHUNK_BYTES, status.st_size)
                digest.update(chunk)
        except OSError as error:
            raise ProjectError(f"cannot read {path}: {error.strerror}") from error
        return digest.hexdigest()

    def all(self) -> list[StoredCapture]:
        """Oldest first."""
        with self._database.read() as connection:
            rows = connection.execute(_CAPTURES.order_by(CaptureRow.added, CaptureRow.name))
            return [_capture(row) for row in rows]

    def get(self, sha256: str) -> StoredCapture:
        with self._database.read() as connection:
            row = connection.execute(_CAPTURES.where(CaptureRow.sha256 == sha256)).first()
            if row is None:
                raise MissingCapture(f"the project has no capture {sha256[:12]}: import its file")
            return _capture(row)

    def named(self, text: str) -> list[StoredCapture]:
        """The captures with this file name, or whose hash starts with these 8 or more digits."""
        return [c for c in self.all() if c.name == text or c.has_hash(text)]

    def file(self, sha256: str, progress: Progress = no_progress) -> Path:
        """A file that holds the capture now: the user's own if it is unchanged, else a copy in the cache.

        Raises MissingCapture for a referenced capture that is not where it was, nor renamed nearby.
        """
        capture, known = self.get(sha256), self.locations(sha256)
        if found := self._first_match(capture, known, progress):
            return found
        if capture.stored:
            return self._extract(capture, progress)
        folders = dict.fromkeys(path.parent for path in (*known, self._database.path))
        nearby = (path for folder in folders for path in folder.glob("*"))
        if found := self._first_match(capture, nearby, progress):
            with suppress(ProjectError):  # a read-only project can still show it
                self._remember(sha256, found)
            return found
        last_seen = f", last seen at {known[0]}" if known else ""
        raise MissingCapture(
            f"the project only refers to {capture.name} ({capture.size:,} bytes{last_seen}), and that file "
            "has moved or changed. Open it, or run `anewb import --locate FOLDER`, and its notes come back"
        )

    def locations(self, sha256: str | None = None) -> list[Path]:
        """Where a capture, or any capture, has been seen on this machine."""
        query = select(LocationRow.path)
        with self._database.read() as connection:
            paths = connection.scalars(query.where(LocationRow.sha256 == sha256) if sha256 else query)
            return [Path(os.fsdecode(path)) for path in paths]

    def locate(self, place: Path, progress: Progress = no_progress) -> list[tuple[StoredCapture, Path]]:
        """Look for the referenced captures in a file, or anywhere under a folder, whatever their names."""
        wanted = {capture.sha256: capture for capture in self.all() if not capture.stored}
        sizes = {capture.size for capture in wanted.values()}
        found = []
        for number, path in enumerate(place.rglob("*") if place.is_dir() else [place]):
            progress(number, 0)
            if capture := wanted.pop(self._hash_if_sized(path, sizes, progress), None):
                self._remember(capture.sha256, path)
                found.append((capture, path))
            if not wanted:
                break
        return found

    def _first_match(self, capture: StoredCapture, paths: Iterable[Path], progress: Progress) -> Path | None:
        return next(
            (p for p in paths if self._hash_if_sized(p, {capture.size}, progress) == capture.sha256), None
        )

    def _hash_if_sized(self, path: Path, sizes: set[int], progress: Progress) -> str:
        with suppress(OSError, ProjectError):
            if path.stat().st_size in sizes and not self._database.owns(path):
                return self.identify(path, progress)
        return ""

    def _remember(self, sha256: str, path: Path) -> None:
        if path.resolve().is_relative_to(cache_folder().resolve()):
            return
        row = {"sha256": sha256, "path": bytes(path.resolve()), "mtime_ns": path.stat().st_mtime_ns}
        with self._database.write() as connection:
            connection.execute(insert(LocationRow).prefix_with("OR REPLACE"), row)

    def _extract(self, capture: StoredCapture, progress: Progress) -> Path:
        # The name may have come from a bundle, so only its harmless characters reach the file system.
        name = re.sub(r"[^\w .+()-]", "_", capture.name)[-60:].strip(". ") or "capture"
        path = cache_folder() / "captures" / capture.sha256 / name
        if self._first_match(capture, [path], progress) is None:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)  # a copy that has been damaged
            except OSError as error:
                raise ProjectError(f"cannot make {path.parent}: {error.strerror}") from error
            with output_file(path) as stream:
                for chunk in self._blobs.chunks(capture.sha256):
                    progress(stream.tell(), capture.size)
                    stream.write(chunk)
        return path


_CAPTURES = select(CaptureRow, BlobRow.size.is_not(None).label("stored")).outerjoin(
    BlobRow, BlobRow.sha256 == CaptureRow.sha256
)


def _capture(row: Any) -> StoredCapture:
    return msgspec.convert(row._asdict(), StoredCapture, strict=False)


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
