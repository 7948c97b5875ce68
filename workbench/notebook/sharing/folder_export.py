"""Writing a text export. It changes only files of its own, and none that holds what the project lacks."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from captures.replacing import replacing
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.content import fold
from workbench.notebook.project import Project
from workbench.notebook.sharing.exchange import CaptureChoice, Exported, Outgoing, free_uid
from workbench.notebook.sharing.folder import FORMAT, MARKER, VERSION, Folder, folder_members
from workbench.notebook.sharing.members import blob_name
from workbench.notebook.sharing.pages import page_stem, page_text, slug
from workbench.notebook.sharing.shared import SharedEntry, with_hand_edit
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.cells import to_json

_AS_THEY_ARE = b"# Captures go by their hashes, so git must not change their line ends.\n%b -text -diff\n" % (
    b"?" * 64
)


def export_folder(
    project: Project, path: Path, captures: CaptureChoice = "stored", progress: Progress = no_progress
) -> Exported:
    if path.exists() and not path.is_dir():
        raise WorkbenchError(f"{path} is a file, and a text export is a folder: choose another name")
    outgoing, folder = Outgoing(project, captures), Folder(folder_members(path), progress)
    present, not_written = folder.members.sizes, list(folder.faults)
    if any(fault.startswith(MARKER) for fault in folder.faults):
        raise WorkbenchError(f"nothing was written to {path}: {folder.faults[0]}")
    try:
        if MARKER not in present:
            _write(path / MARKER, [_json({"format": FORMAT, "version": VERSION}, indent=1)])
        for sha256, chunks in outgoing.blobs(progress) if captures != "none" else ():
            if not os.path.lexists(path / "data" / ".gitattributes"):
                _write(path / "data" / ".gitattributes", [_AS_THEY_ARE])
            if blob_name(sha256) not in present:
                _write(path / blob_name(sha256), chunks)
        for capture in outgoing.captures:
            if capture.sha256 not in folder.captures:
                _write_capture(path, capture)
        names = {c.sha256: c.name for c in (*outgoing.captures, *folder.captures.values())}
        for done, entry in enumerate(_as_filed(outgoing.entries, folder, not_written)):
            progress(done, len(outgoing.entries))
            filed = folder.entries.get(entry.uid)
            _write_entry(path, entry, names, filed.page if filed else None)
    except OSError as error:
        raise WorkbenchError(f"cannot write {error.filename or path}: {error.strerror}") from error
    return replace(outgoing.summary(), not_written=not_written)


def _as_filed(
    entries: Sequence[SharedEntry], folder: Folder, not_written: list[str]
) -> Iterator[SharedEntry]:
    """The entries that may be written, each under the uid that the folder knows it by.

    The two sides of a conflict have other uids in each project, so they are told apart by their histories.
    """
    families = defaultdict(list)
    for entry in entries:
        families[entry.origin].append(entry)
    uids: dict[str, str] = {}
    behind = set(folder.faulty_uids)
    for uid, filed in sorted(folder.entries.items(), key=lambda item: -len(item[1].entry.revisions)):
        family = families[filed.entry.origin]
        if uid in behind or not family:
            continue
        history = with_hand_edit(filed.entry, filed.edit, family)
        holders = sorted((own for own in family if own.continues(history)), key=lambda own: own.uid != uid)
        if holder := next((own for own in holders if own.uid not in uids), None):
            uids[holder.uid] = uid
        elif not holders:
            behind.add(uid)
            name = filed.page or f"history/{uid}.jsonl"
            not_written.append(f"{name}: it has changes that the project lacks; import the folder first")
    taken = {*folder.entries, *uids.values()}
    for entry in entries:
        if entry.uid in uids:
            yield replace(entry, uid=uids[entry.uid])
        elif entry.uid not in behind:
            taken.add(uid := free_uid(entry, taken))
            yield replace(entry, uid=uid)


def _write_entry(root: Path, entry: SharedEntry, capture_names: dict[str, str], old_page: str | None) -> None:
    content, page = fold(entry.revisions), None
    if not content.deleted:
        capture_name = capture_names.get(content.anchor.capture, "") if content.anchor else ""
        names = (f"{page_stem(content, capture_name)}-{entry.uid[:digits]}.md" for digits in (8, 32))
        page = next(
            (name for name in names if name == old_page or not os.path.lexists(root / name)), old_page
        )
        if page is None:
            raise WorkbenchError(f"{root} has another file named after entry {entry.uid}: move it")
        _update(root / page, page_text(entry, content, capture_name).encode())
    if old_page and old_page != page:
        (root / old_page).unlink()
    lines = [_json({"origin": entry.origin}), *(_json(to_json(revision)) for revision in entry.revisions)]
    _update(root / "history" / f"{entry.uid}.jsonl", b"".join(lines))


def _write_capture(root: Path, capture: StoredCapture) -> None:
    """Two people may add one capture at two times, so a record is named after all that it says."""
    record = _json({key: value for key, value in to_json(capture).items() if key != "stored"}, indent=1)
    path = (
        root / "captures" / f"{slug(capture.name) or 'capture'}-{hashlib.sha256(record).hexdigest()[:8]}.json"
    )
    if not os.path.lexists(path):
        _write(path, [record])


def _json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode() + b"\n"


def _update(path: Path, data: bytes) -> None:
    """A file that says the same is left alone, also if git has given it other line ends."""
    if path.is_symlink() or not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != data:
        _write(path, [data])


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    """Whole or not at all, and never through a link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, durable=False) as stream:
        stream.writelines(chunks)
