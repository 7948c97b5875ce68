"""The bundle file: a ZIP archive of a manifest, entries and data. docs/formats.md describes it.

A bundle is untrusted. Its members are only ever looked up by names made here, and never unpacked.
"""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import msgspec

from decoders import limits
from decoders.progress import Progress, no_progress
from workbench.notebook.sharing.members import (
    BundleError,
    FolderMembers,
    Members,
    ZipMembers,
    blob_name,
    check_size,
    damaged,
    verified_blobs,
)
from workbench.notebook.sharing.shared import (
    FAULTS,
    Shared,
    SharedEntry,
    check_capture,
    checked_entry,
    tensor_blobs,
)
from workbench.notebook.store.archives import ZIP_FAULTS
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.cells import to_json

VERSION = 2
_FORMAT = "ane-workbench-bundle"
_MANIFEST = "bundle.json"
_ENTRIES = "entries.jsonl"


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


def is_unpacked_bundle(path: Path) -> bool:
    """A browser may unpack a bundle as it downloads it."""
    return (path / _MANIFEST).is_file() and (path / _ENTRIES).is_file()


def write_bundle(
    stream: BinaryIO,
    captures: Sequence[StoredCapture],
    entries: Iterable[SharedEntry],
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
            add(blob_name(sha256), chunks)


@contextmanager
def open_bundle(path: Path, progress: Progress = no_progress) -> Iterator[Shared]:
    """A bundle, or the folder that it was unpacked to, checked from end to end."""
    if path.is_dir():
        yield _read(FolderMembers(path, ["data"]), progress)
        return
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_FAULTS as error:
        raise BundleError(f"{path} is not a bundle, or it was cut short ({error})") from error
    except OSError as error:
        raise BundleError(f"cannot read {path}: {error.strerror}") from error
    with archive:
        yield _read(ZipMembers(archive, str(path)), progress)


def check_heading(members: Members, member: str, data: bytes, format_name: str, newest: int) -> None:
    """Refuse a manifest of another format, or of a later version."""
    try:
        heading = msgspec.json.decode(data, type=_Heading)
        if heading.format != format_name or heading.version < 1:
            raise ValueError(f"its format is not {format_name}")
    except FAULTS as error:
        raise damaged(members, member, error) from error
    if heading.version > newest:
        raise BundleError(
            f"{members.name} was written by a newer ANE Workbench (version {heading.version}; "
            f"this version reads up to {newest}): upgrade to use it"
        )


def _read(members: Members, progress: Progress) -> Shared:
    check_size(members, list(members.sizes), limits.MAX_BUNDLE_BYTES)
    captures, entries = _read_manifest(members), []
    wanted = {capture.sha256 for capture in captures}
    for number, line in enumerate(_read_index(members, _ENTRIES).splitlines(), 1):
        progress(number, 0)
        if line.strip():
            try:
                entry, content = checked_entry(msgspec.json.decode(line, type=SharedEntry))
            except FAULTS as error:
                raise damaged(members, f"{_ENTRIES}, line {number}", error) from error
            entries.append(entry)
            wanted.update(tensor_blobs(content))
    sizes = verified_blobs(members, wanted, progress)
    return Shared(
        members, [replace(c, size=sizes.get(c.sha256, c.size)) for c in captures], entries, [*sizes]
    )


def _read_index(members: Members, name: str) -> bytes:
    if name not in members.sizes:
        raise BundleError(f"{members.name} is a ZIP archive, but not a bundle: it has no {name}")
    check_size(members, [name], limits.MAX_BUNDLE_INDEX_BYTES)
    return b"".join(members.chunks(name)).removeprefix(b"\xef\xbb\xbf")


def _read_manifest(members: Members) -> Sequence[StoredCapture]:
    data = _read_index(members, _MANIFEST)
    check_heading(members, _MANIFEST, data, _FORMAT, VERSION)
    try:
        captures = msgspec.json.decode(data, type=_Manifest).captures
        for capture in captures:
            check_capture(capture)
    except FAULTS as error:
        raise damaged(members, _MANIFEST, error) from error
    return captures
