"""Captures by content hash: stored in the project, or referenced if they are very large."""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from captures.kinds import CaptureKind, kind_of
from captures.replacing import replacing
from captures.source import CaptureBytes
from decoders import limits
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.folders import cache_folder, is_own_copy, originals_folder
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
        source: Path | bytes | CaptureBytes,
        capture: Any,
        *,
        name: str = "",
        store: bool | None = None,
        progress: Progress = no_progress,
    ) -> StoredCapture:
        """Keep a file, or pasted bytes. `capture` is the Program or Trace that was loaded from it.

        Adding it again only notes where it is now. It reads the whole file, so call it from a worker.
        """
        kind = kind_of(capture)
        is_known = kind is not CaptureKind.OTHER
        if isinstance(source, bytes):
            source, store = CaptureBytes.from_bytes(source, capture.name if is_known else ""), True
        elif isinstance(source, Path):
            source = _open(source)
        sha256, size = self._identify(source, progress)
        if size <= limits.MAX_STORED_BYTES if store is None else store:
            self._blobs.put_chunks(
                sha256, source.stored_chunks(CHUNK_BYTES), lambda done, _: progress(done, size)
            )
        is_program, has_generation = (
            kind is CaptureKind.PROGRAM,
            kind in (CaptureKind.PROGRAM, CaptureKind.TRACE),
        )
        row = {
            "sha256": sha256,
            "name": storable(name or source.name or "capture")[:255],
            "size": size,
            "kind": storable(capture.kind)
            if is_known and kind is not CaptureKind.TRACE
            else kind.name.lower(),
            "generation": capture.generation if has_generation else "H13",
            "compiler": storable(capture.compiler or "")[:255] if is_program else "",
            "synthetic": has_generation and bool(capture.synthetic),
            "added": to_json(now()),
        }
        with self._database.write() as connection:
            connection.execute(insert(CaptureRow).on_conflict_do_nothing(), row)
        if source.path and source.stat:
            self._remember(sha256, source.path, source.stat)
        return self.get(sha256)

    def identify(self, path: Path, progress: Progress = no_progress) -> str:
        """A file's SHA-256. A referenced file is not read again while its size and time are unchanged."""
        return self._identify(_open(path), progress)[0]

    def needs_copy(self, sha256: str) -> bool:
        """Whether only the user's own file holds the capture."""
        capture = self.get(sha256)
        return not capture.stored and not _place_in(self._originals, capture).exists()

    def keep_copy(self, sha256: str, source: CaptureBytes) -> None:
        """Keep a referenced capture beside the user's data, so that its edits can always be laid on it."""
        path = _place_in(self._originals, self.get(sha256))
        try:
            _write(path, source.stored_chunks(CHUNK_BYTES))
        except OSError as error:
            raise ProjectError(
                f"cannot keep a copy of {source.name} in {path.parent}: {error.strerror}"
            ) from error

    def drop_copies(self, keeping: Collection[str]) -> None:
        for folder in self._originals.glob("*"):
            if folder.name not in keeping:
                shutil.rmtree(folder, ignore_errors=True)

    @property
    def _originals(self) -> Path:
        return originals_folder() / hashlib.sha256(bytes(self._database.path.resolve())).hexdigest()[:16]

    def _identify(self, source: CaptureBytes, progress: Progress) -> tuple[str, int]:
        """The hash and the size."""
        if source.path and source.stat and source.size > limits.MAX_STORED_BYTES:
            with self._database.read() as connection:
                known = connection.scalar(
                    select(LocationRow.sha256)
                    .join(CaptureRow)
                    .where(LocationRow.path == bytes(source.path.resolve()), CaptureRow.size == source.size)
                    .where(LocationRow.mtime_ns == source.stat.st_mtime_ns)
                )
            if known:
                return known, source.size
        digest, size = hashlib.sha256(), 0
        for chunk in source.stored_chunks(CHUNK_BYTES):
            progress(size, source.size)
            digest.update(chunk)
            size += len(chunk)
        return digest.hexdigest(), size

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
        if found := self._first_match(capture, [*known, _place_in(self._originals, capture)], progress):
            return found
        if capture.stored:
            return self._extract(capture, lambda: self._blobs.chunks(sha256), progress)
        if longer := self.longer_file(sha256, progress):
            return self._extract(capture, lambda: _first_chunks(_open(longer), capture.size), progress)
        folders = dict.fromkeys(path.parent for path in (*known, self._database.path))
        nearby = (path for folder in folders for path in folder.glob("*"))
        if found := self._first_match(capture, nearby, progress):
            with suppress(ProjectError):  # a read-only project can still show it
                self._remember(sha256, found, found.stat())
            return found
        last_seen = f", last seen at {known[0]}" if known else ""
        raise MissingCapture(
            f"the project only refers to {capture.name} ({capture.size:,} bytes{last_seen}), and that file "
            "has moved or changed. Open it, or run `anewb import --locate FOLDER`, and its notes come back"
        )

    def longer_file(self, sha256: str, progress: Progress = no_progress) -> Path | None:
        """The file of a log, if more has been written to it since."""
        capture = self.get(sha256)
        for path in self.locations(sha256) if capture.kind == "trace" else ():
            with suppress(OSError, WorkbenchError):
                is_longer = path.stat().st_size > capture.size
                if is_longer and starts_among(_open(path), {sha256: capture.size}, progress):
                    return path
            progress(0, 0)  # a cancellation is a WorkbenchError too
        return None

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
                self._remember(capture.sha256, path, path.stat())
                found.append((capture, path))
            if not wanted:
                break
        return found

    def _first_match(self, capture: StoredCapture, paths: Iterable[Path], progress: Progress) -> Path | None:
        return next(
            (p for p in paths if self._hash_if_sized(p, {capture.size}, progress) == capture.sha256), None
        )

    def _hash_if_sized(self, path: Path, sizes: set[int], progress: Progress) -> str:
        with suppress(OSError, WorkbenchError):
            if path.stat().st_size in sizes and not self._database.owns(path):
                return self.identify(path, progress)
        progress(0, 0)  # a cancellation is a WorkbenchError too
        return ""

    def _remember(self, sha256: str, path: Path, status: os.stat_result) -> None:
        if is_own_copy(path):
            return
        row = {"sha256": sha256, "path": bytes(path.resolve()), "mtime_ns": status.st_mtime_ns}
        with self._database.write() as connection:
            connection.execute(insert(LocationRow).prefix_with("OR REPLACE"), row)

    def _extract(
        self, capture: StoredCapture, content: Callable[[], Iterable[bytes]], progress: Progress
    ) -> Path:
        """Another process may be making or reading the same copy, so none is ever removed, only replaced."""

        def chunks() -> Iterator[bytes]:
            for number, chunk in enumerate(content()):
                progress(number * CHUNK_BYTES, capture.size)
                yield chunk

        path = _place_in(cache_folder() / "captures", capture)
        if self._first_match(capture, [path], progress):
            return path
        try:
            return _write(path, chunks())
        except OSError as error:
            with suppress(OSError):  # the cache's disk may be the one that is full
                atexit.register(
                    shutil.rmtree, folder := tempfile.mkdtemp(prefix="anewb-"), ignore_errors=True
                )
                return _write(Path(folder, path.name), chunks())
            raise ProjectError(f"cannot write {path}: {error.strerror}") from error


def starts_among(
    source: CaptureBytes, sizes: Mapping[str, int], progress: Progress = no_progress
) -> set[str]:
    """Of some captures, given as their hashes and sizes, those that `source` starts with."""
    digest, done, hashes = hashlib.sha256(), 0, set()
    for size in sorted(set(sizes.values())):
        for chunk in _first_chunks(source, size, done):
            progress(done, source.size)
            digest.update(chunk)
            done += len(chunk)
        hashes.add(digest.hexdigest())
    return hashes.intersection(sizes)


def _first_chunks(source: CaptureBytes, size: int, start: int = 0) -> Iterator[bytes]:
    return (source.stored_bytes(at, min(CHUNK_BYTES, size - at)) for at in range(start, size, CHUNK_BYTES))


def _open(path: Path) -> CaptureBytes:
    if os.path.exists(path) and not path.is_file():
        raise ProjectError(f"cannot keep {path} in the project: it is not a regular file")
    return CaptureBytes.from_path(path.absolute())


def _place_in(folder: Path, capture: StoredCapture) -> Path:
    # The name may have come from a bundle, so only its harmless characters reach the file system.
    name = re.sub(r"[^\w .+()-]", "_", capture.name)[-60:].strip(". ") or "capture"
    return folder / capture.sha256 / name


def _write(path: Path, chunks: Iterable[bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.writelines(chunks)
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
