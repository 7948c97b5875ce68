"""The bundle file: a ZIP archive of a manifest, entries and data. docs/notebook.md describes it.

A bundle is untrusted. Its members are only ever looked up by names made here, and never unpacked.
"""

from __future__ import annotations

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import msgspec

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.content import Content, Revision, Uid, fold, to_json
from workbench.notebook.sharing.archives import ZIP_FAULTS
from workbench.notebook.store.blobs import CHUNK_BYTES
from workbench.notebook.store.capture_store import StoredCapture

VERSION = 2
_FORMAT = "ane-workbench-bundle"
_MANIFEST = "bundle.json"
_ENTRIES = "entries.jsonl"
_YEARS = range(1970, 9000)


class BundleError(WorkbenchError):
    """A file that is no bundle, or a damaged one."""


@dataclass(frozen=True)
class BundledEntry:
    uid: Uid
    origin: Uid
    revisions: tuple[Revision, ...]


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Manifest(_Heading):
    captures: tuple[StoredCapture, ...]


def is_archive(path: Path) -> bool:
    """Whether the file starts as a bundle does."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) == b"PK\x03\x04"


def tensor_blobs(content: Content) -> list[str]:
    """The hashes of the tensors that an entry keeps."""
    return list(filter(None, (content.run.inputs, content.run.outputs_data))) if content.run else []


def write_bundle(
    stream: BinaryIO,
    captures: Sequence[StoredCapture],
    entries: Iterable[BundledEntry],
    blobs: Iterable[tuple[str, Iterable[bytes]]],
) -> None:
    """The same project always gives the same bytes."""
    manifest = {"format": _FORMAT, "version": VERSION, "captures": to_json(captures)}
    with zipfile.ZipFile(stream, "w") as archive:

        def add(name: str, chunks: Iterable[bytes]) -> None:
            info = zipfile.ZipInfo(name)
            info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            with archive.open(info, "w", force_zip64=True) as member:
                member.writelines(chunks)

        add(_MANIFEST, [msgspec.json.format(msgspec.json.encode(manifest))])
        add(_ENTRIES, (msgspec.json.encode(to_json(entry)) + b"\n" for entry in entries))
        for sha256, chunks in blobs:
            add(_blob_name(sha256), chunks)


class Bundle:
    """A bundle that has been checked from end to end. `blobs` are the hashes of the data that it holds."""

    def __init__(self, archive: zipfile.ZipFile, name: str, progress: Progress) -> None:
        self._archive = archive
        self.name = name
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_BUNDLE_BYTES:
            raise LimitError(f"{name} expands past the limit of {limits.MAX_BUNDLE_BYTES:,} bytes")
        self.captures = self._read_manifest()
        self.entries: list[BundledEntry] = []
        wanted = {capture.sha256 for capture in self.captures}
        for number, line in enumerate(self._read_index(_ENTRIES).splitlines(), 1):
            progress(number, 0)
            if line.strip():
                entry, content = self._read_entry(line, number)
                self.entries.append(entry)
                wanted.update(tensor_blobs(content))
        present = set(archive.namelist())
        self.blobs = sorted(sha256 for sha256 in wanted if _blob_name(sha256) in present)
        sizes = {sha256: self._verify(sha256, progress) for sha256 in self.blobs}
        self.captures = [replace(c, size=sizes.get(c.sha256, c.size)) for c in self.captures]

    def chunks(self, sha256: str) -> Iterator[bytes]:
        return self._chunks(_blob_name(sha256))

    def _chunks(self, name: str) -> Iterator[bytes]:
        try:
            member = self._archive.getinfo(name)
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed in a way that bundles are not")
            with self._archive.open(member) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk
        except (*ZIP_FAULTS, OSError) as error:
            raise self._damaged(name, error) from error

    def _read_index(self, name: str) -> bytes:
        if name not in self._archive.namelist():
            raise BundleError(f"{self.name} is a ZIP archive, but not a bundle: it has no {name}")
        if self._archive.getinfo(name).file_size > limits.MAX_BUNDLE_INDEX_BYTES:
            raise LimitError(
                f"{self.name}: {name} expands past the limit of {limits.MAX_BUNDLE_INDEX_BYTES:,} bytes"
            )
        return b"".join(self._chunks(name)).removeprefix(b"\xef\xbb\xbf")

    def _read_manifest(self) -> list[StoredCapture]:
        data = self._read_index(_MANIFEST)
        try:
            heading = msgspec.json.decode(data, type=_Heading)
            if heading.format != _FORMAT or heading.version < 1:
                raise ValueError("it does not describe an ANE Workbench bundle")
            if heading.version > VERSION:
                raise BundleError(
                    f"{self.name} was written by a newer ANE Workbench (bundle version {heading.version}; "
                    f"this version reads up to {VERSION}): upgrade to import it"
                )
            captures = msgspec.json.decode(data, type=_Manifest).captures
            if not all(capture.sha256 and capture.added.year in _YEARS for capture in captures):
                raise ValueError("a capture has no hash, or an impossible date")
            return list(captures)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise self._damaged(_MANIFEST, error) from error

    def _read_entry(self, line: bytes, number: int) -> tuple[BundledEntry, Content]:
        try:
            stated = to_json(msgspec.json.decode(line, type=BundledEntry))
            entry = msgspec.convert(stated, BundledEntry)
            for revision in entry.revisions:  # the history shows each of them, not only their sum
                msgspec.convert({"kind": "note"} | revision.changes, Content)
                if revision.time.year not in _YEARS:
                    raise ValueError("a revision has an impossible date")
            return entry, fold(entry.revisions)
        except (msgspec.MsgspecError, ValueError, RecursionError, WorkbenchError) as error:
            raise self._damaged(f"{_ENTRIES}, line {number}", error) from error

    def _verify(self, sha256: str, progress: Progress) -> int:
        digest, size = hashlib.sha256(), 0
        for chunk in self.chunks(sha256):
            progress(size, 0)
            digest.update(chunk)
            size += len(chunk)
        if digest.hexdigest() != sha256:
            raise self._damaged(_blob_name(sha256), "it does not match its hash")
        return size

    def _damaged(self, place: str, cause: object) -> BundleError:
        return BundleError(f"the bundle {self.name} is damaged ({place}: {str(cause)[:300]})")


@contextmanager
def open_bundle(path: Path, progress: Progress = no_progress) -> Iterator[Bundle]:
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_FAULTS as error:
        raise BundleError(f"{path} is not a bundle, or it was cut short ({error})") from error
    except OSError as error:
        raise BundleError(f"cannot read {path}: {error.strerror}") from error
    with archive:
        yield Bundle(archive, str(path), progress)


def _blob_name(sha256: str) -> str:
    return f"data/{sha256}"
