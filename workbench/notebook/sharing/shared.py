"""What a bundle and a text export both hold, once it has been checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from decoders.errors import WorkbenchError
from workbench.notebook.entries.content import Content, Revision, Uid, changes_between, fold
from workbench.notebook.sharing.members import Members
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.cells import to_json

FAULTS = (msgspec.MsgspecError, ValueError, RecursionError, WorkbenchError)
"""What checking someone else's JSON can raise."""

_YEARS = range(1970, 9000)
_BY_HAND = "edited by hand in a text export"


@dataclass(frozen=True)
class SharedEntry:
    uid: Uid
    origin: Uid
    revisions: tuple[Revision, ...]

    def continues(self, start: Sequence[Revision]) -> bool:
        return self.revisions[: len(start)] == start


@dataclass(frozen=True)
class Shared:
    """`blobs` are the hashes of the data that `members` holds. `edits` are changes by hand, by uid."""

    members: Members
    captures: Sequence[StoredCapture]
    entries: Sequence[SharedEntry]
    blobs: Sequence[str]
    edits: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    skipped: Sequence[str] = ()


def checked_entry(stated: SharedEntry) -> tuple[SharedEntry, Content]:
    """The entry as a project can store it, and what it adds up to. Raises one of FAULTS."""
    entry = msgspec.convert(to_json(stated), SharedEntry)
    for revision in entry.revisions:  # the history shows each of them, not only their sum
        msgspec.convert({"kind": "note"} | revision.changes, Content)
        if revision.time.year not in _YEARS:
            raise ValueError("a revision has an impossible date")
    return entry, fold(entry.revisions)


def check_capture(capture: StoredCapture) -> None:
    if not capture.sha256 or capture.added.year not in _YEARS:
        raise ValueError("a capture has no hash, or an impossible date")


def tensor_blobs(content: Content) -> list[str]:
    """The hashes of the tensors that an entry keeps."""
    return list(filter(None, (content.run.inputs, content.run.outputs_data))) if content.run else []


def with_hand_edit(
    entry: SharedEntry, changes: dict[str, Any] | None, known: Iterable[SharedEntry] = ()
) -> tuple[Revision, ...]:
    """The entry's history, with an edit by hand as one more revision.

    Everyone who imports the edit must get the same history, so it has no time or author of its own. If one of
    the `known` histories has taken earlier edits of the same file, this one follows them.
    """
    if not changes:
        return entry.revisions

    def edited(history: tuple[Revision, ...], by: dict[str, Any]) -> tuple[Revision, ...]:
        return (*history, Revision(history[-1].time, "unknown", by, _BY_HAND))

    wanted = fold(edited(entry.revisions, changes))
    for history in (other.revisions for other in known if other.continues(entry.revisions)):
        end = len(entry.revisions)
        while end < len(history) and history[end].reason == _BY_HAND:
            end += 1
            if fold(history[:end]) == wanted:
                return history[:end]
        if len(entry.revisions) < end == len(history):
            return edited(history, changes_between(fold(history), wanted))
    return edited(entry.revisions, changes)
