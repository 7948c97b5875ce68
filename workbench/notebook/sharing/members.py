"""The files of something that was shared: a ZIP archive or a folder. Neither is trusted."""

from __future__ import annotations

import hashlib
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.progress import Progress
from workbench.notebook.store.archives import ZIP_FAULTS
from workbench.notebook.store.blobs import CHUNK_BYTES


class BundleError(WorkbenchError):
    """A bundle or a text export that is damaged, or something that is neither."""


class Members(Protocol):
    """`sizes` has each member's name, with `/` between folders."""

    name: str
    sizes: Mapping[str, int]

    def chunks(self, member: str) -> Iterator[bytes]: ...


class ZipMembers:
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self.name = name
        self.sizes: Mapping[str, int] = {info.filename: info.file_size for info in archive.infolist()}

    def chunks(self, member: str) -> Iterator[bytes]:
        try:
            info = self._archive.getinfo(member)
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed in a way that bundles are not")
            with self._archive.open(info) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk
        except (*ZIP_FAULTS, OSError) as error:
            raise damaged(self, member, error) from error


class FolderMembers:
    """The plain files of a folder, and of some folders in it. A link could lead anywhere, so none counts."""

    def __init__(self, root: Path, folders: Sequence[str]) -> None:
        self.root = root
        self.name = str(root)
        self.sizes: Mapping[str, int] = dict(sorted(self._listed(folders)))

    def chunks(self, member: str) -> Iterator[bytes]:
        try:
            with open(os.open(self.root / member, os.O_RDONLY | os.O_NOFOLLOW), "rb") as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise BundleError(f"cannot read {self.root / member}: {error.strerror}") from error

    def _listed(self, folders: Sequence[str]) -> Iterator[tuple[str, int]]:
        count = 0
        for prefix in ("", *(f"{folder}/" for folder in folders)):
            path = self.root / prefix
            if prefix and path.is_symlink():
                raise BundleError(f"{path} is a link, and an export holds none: put the folder itself there")
            try:
                with os.scandir(path) as items:
                    for item in items:
                        if (count := count + 1) > limits.MAX_FOLDER_FILES:
                            raise LimitError(
                                f"{self.root} is past the limit of {limits.MAX_FOLDER_FILES:,} files"
                            )
                        if item.is_file(follow_symlinks=False):
                            yield prefix + item.name, item.stat().st_size
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise BundleError(f"cannot read {path}: {error.strerror}") from error


def damaged(members: Members, place: str, cause: object) -> BundleError:
    return BundleError(f"{members.name} is damaged ({place}: {str(cause)[:300]})")


def check_size(members: Members, names: Sequence[str], limit: int) -> None:
    if sum(members.sizes[name] for name in names) > limit:
        what = names[0] if len(names) == 1 else "it"
        raise LimitError(f"{members.name}: {what} expands past the limit of {limit:,} bytes")


def blob_name(sha256: str) -> str:
    return f"data/{sha256}"


def verified_blobs(members: Members, wanted: set[str], progress: Progress) -> dict[str, int]:
    """The size of each of these that is there. Raises BundleError for one that does not match its hash."""
    present = sorted(sha256 for sha256 in wanted if blob_name(sha256) in members.sizes)
    check_size(members, list(map(blob_name, present)), limits.MAX_BUNDLE_BYTES)
    sizes = {}
    for sha256 in present:
        digest, size = hashlib.sha256(), 0
        for chunk in members.chunks(blob_name(sha256)):
            progress(size, 0)
            digest.update(chunk)
            size += len(chunk)
        if digest.hexdigest() != sha256:
            raise damaged(members, blob_name(sha256), "it does not match its hash")
        sizes[sha256] = size
    return sizes
