"""Exporting a project as a bundle, and merging what was shared into one."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from decoders.progress import Progress, no_progress
from workbench.files import output_file
from workbench.notebook.entries.content import NAMING_KINDS, fold
from workbench.notebook.entries.entry_store import select_entries
from workbench.notebook.entries.rows import EntryWriter, revision_of
from workbench.notebook.project import Project
from workbench.notebook.sharing.bundle import open_bundle, write_bundle
from workbench.notebook.sharing.members import blob_name
from workbench.notebook.sharing.shared import Shared, SharedEntry, tensor_blobs, with_hand_edit
from workbench.notebook.store.capture_store import StoredCapture, read_chunks
from workbench.notebook.store.cells import to_json
from workbench.notebook.store.models import CaptureRow, EntryRow, RevisionRow

CaptureChoice = Literal["stored", "all", "none"]


@dataclass(frozen=True)
class Exported:
    entries: int
    captures: int
    left_out: list[str]  # the captures that it only names
    not_written: list[str] = field(default_factory=list)  # files of a folder that hold what the project lacks

    def __str__(self) -> str:
        named = f" ({len(self.left_out)} by name and hash only)" if self.left_out else ""
        return f"Entries: {self.entries}; captures: {self.captures}{named}."


@dataclass
class Merged:
    """Counts, and the ids of the entries that came in as the other side of a conflict."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    captures: int = 0
    conflicts: list[int] = field(default_factory=list)
    unused_fields: list[str] = field(default_factory=list)  # why each does not fit the table
    skipped: list[str] = field(default_factory=list)  # files of a folder, each with the reason

    def __str__(self) -> str:
        conflicts = ", ".join(f"#{number}" for number in self.conflicts[:10])
        return (
            f"entries: {self.added} new, {self.updated} updated, {self.unchanged} unchanged, "
            f"{len(self.conflicts)} in conflict{conflicts and f' (both sides are kept; see {conflicts})'}; "
            f"captures: {self.captures} new"
        )


class Outgoing:
    """What a project shares: every entry with its history, and the bytes of the chosen captures."""

    def __init__(self, project: Project, captures: CaptureChoice) -> None:
        self._project = project
        with project.database.read() as connection:
            self.entries = list(_read_entries(connection).values())
            experiments = select_entries(connection, EntryRow.kind == "experiment")
        self.captures = [
            replace(capture, stored=captures == "all" or (captures == "stored" and capture.stored))
            for capture in project.captures.all()
        ]
        tensors = {sha256 for entry in experiments for sha256 in tensor_blobs(entry.content)}
        kept = {sha256 for sha256 in tensors if project.blobs.size(sha256) is not None}
        self._wanted = sorted(kept | {capture.sha256 for capture in self.captures if capture.stored})

    def blobs(self, progress: Progress) -> Iterator[tuple[str, Iterator[bytes]]]:
        return (
            (sha256, self._chunks(sha256, number, progress)) for number, sha256 in enumerate(self._wanted)
        )

    def summary(self) -> Exported:
        left_out = [capture.name for capture in self.captures if not capture.stored]
        return Exported(len(self.entries), len(self.captures), left_out)

    def _chunks(self, sha256: str, number: int, progress: Progress) -> Iterator[bytes]:
        blobs = self._project.blobs
        stored = blobs.size(sha256) is not None
        for chunk in blobs.chunks(sha256) if stored else read_chunks(self._project.captures.file(sha256)):
            progress(number, len(self._wanted))
            yield chunk


def export_bundle(
    project: Project, path: Path, captures: CaptureChoice = "stored", progress: Progress = no_progress
) -> Exported:
    outgoing = Outgoing(project, captures)
    with output_file(path, inputs=project.protected_files(path)) as stream:
        write_bundle(stream, outgoing.captures, outgoing.entries, outgoing.blobs(progress))
    return outgoing.summary()


def import_bundle(project: Project, path: Path, progress: Progress = no_progress) -> Merged:
    with open_bundle(path, progress) as shared:
        return merge(project, shared, progress)


def merge(project: Project, shared: Shared, progress: Progress = no_progress) -> Merged:
    """Its entries land together, or not at all."""
    for sha256 in shared.blobs:
        project.blobs.put_chunks(sha256, shared.members.chunks(blob_name(sha256)), progress)
    unused_before = project.fields.names().unused
    with project.database.write() as connection:
        new_captures = sum(_add_capture(connection, capture) for capture in shared.captures)
        merged = _merge_entries(EntryWriter(connection, project.path), shared, progress)
    merged.captures, merged.skipped = new_captures, list(shared.skipped)
    merged.unused_fields = [
        f"#{entry_id} is kept but not used: {reason}"
        for entry_id, reason in project.fields.names().unused.items()
        if entry_id not in unused_before
    ]
    return merged


def _add_capture(connection: Connection, capture: StoredCapture) -> int:
    row = {key: value for key, value in to_json(capture).items() if key != "stored"}
    return connection.execute(insert(CaptureRow).on_conflict_do_nothing(), row).rowcount


def _read_entries(connection: Connection) -> dict[int, SharedEntry]:
    histories = defaultdict(list)
    for revision in connection.execute(select(RevisionRow).order_by(RevisionRow.id)):
        histories[revision.entry_id].append(revision_of(revision))
    rows = connection.execute(select(EntryRow.id, EntryRow.uid, EntryRow.origin).order_by(EntryRow.id))
    return {row.id: SharedEntry(row.uid, row.origin, tuple(histories[row.id])) for row in rows}


def _merge_entries(writer: EntryWriter, shared: Shared, progress: Progress) -> Merged:
    """A history that continues one of ours extends it. One that parts from ours is added beside it."""
    before = _read_entries(writer.connection)
    entries, merged = dict(before), Merged()
    uids = {entry.uid for entry in entries.values()}
    families = defaultdict(list)  # the sides of one entry share its origin
    for number, entry in entries.items():
        families[entry.origin].append(number)
    next_id = max(entries, default=0) + 1
    for done, theirs in enumerate(shared.entries):
        progress(done, len(shared.entries))
        family = families[theirs.origin]
        history = with_hand_edit(theirs, shared.edits.get(theirs.uid), (entries[n] for n in family))
        theirs = replace(theirs, revisions=history)
        if any(entries[n].continues(history) for n in family):
            merged.unchanged += 1
        elif behind := next((n for n in family if theirs.continues(entries[n].revisions)), 0):
            entries[behind] = replace(entries[behind], revisions=theirs.revisions)
            merged.updated += 1
        else:
            if theirs.uid in uids:
                merged.conflicts.append(next_id)
            else:
                merged.added += 1
            entries[next_id] = replace(theirs, uid=free_uid(theirs, uids))
            uids.add(entries[next_id].uid)
            family.append(next_id)
            next_id += 1
    changed = {number: entry for number, entry in entries.items() if entry is not before.get(number)}
    for number in changed.keys() & before.keys():
        writer.extend(number, changed[number].revisions[len(before[number].revisions) :])
    writer.insert([(e.uid, e.origin, e.revisions) for number, e in changed.items() if number not in before])
    naming = (entry for entry in changed.values() if entry.revisions[0].changes.get("kind") in NAMING_KINDS)
    writer.relabel(fold(entry.revisions) for entry in naming)
    return merged


def free_uid(entry: SharedEntry, taken: set[str]) -> str:
    """Its own; or, for the other side of a conflict, one that every project derives alike."""
    uid = entry.uid
    while uid in taken:
        uid = hashlib.sha256(uid.encode() + msgspec.json.encode(to_json(entry.revisions))).hexdigest()[:32]
    return uid
