"""Reading a text export: the notebook as a folder, for git. docs/formats.md describes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from captures.text import find_encoding
from decoders import limits
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.content import Content, Revision, Uid
from workbench.notebook.sharing.bundle import check_heading
from workbench.notebook.sharing.members import BundleError, FolderMembers, Members, check_size, verified_blobs
from workbench.notebook.sharing.pages import FOLDERS, hand_edit, page_uid
from workbench.notebook.sharing.shared import (
    FAULTS,
    Shared,
    SharedEntry,
    check_capture,
    checked_entry,
    tensor_blobs,
)
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.cells import storable

VERSION = 1
FORMAT = "ane-workbench-notebook"
MARKER = "anewb-notebook.json"

_HISTORY = re.compile(r"history/([0-9a-f]{32})\.jsonl")
_CAPTURE = re.compile(r"captures/.*-[0-9a-f]{8}\.json")
_PAGE = re.compile(rf"(?:{'|'.join(FOLDERS.values())})/[^.].*\.md", re.DOTALL)
_CONFLICT = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)")
_FAULTS_SHOWN = 20


class _HistoryHeading(msgspec.Struct):
    origin: Uid


@dataclass
class Filed:
    """An entry as a folder has it. A deleted one has no page."""

    entry: SharedEntry
    content: Content
    page: str | None = None
    edit: dict[str, Any] = field(default_factory=dict)


class Folder:
    """All that can be read of a text export. `faults` says what is wrong with each other file of ours."""

    def __init__(self, members: Members, progress: Progress = no_progress) -> None:
        self.members = members
        self.entries: dict[str, Filed] = {}
        self.captures: dict[str, StoredCapture] = {}
        self.faults: list[str] = []
        self.faulty_uids: set[str] = set()
        self.foreign_pages: list[str] = []
        kinds = ((_HISTORY, self._read_history), (_PAGE, self._read_page), (_CAPTURE, self._read_capture))
        files = [(name, read) for pattern, read in kinds for name in members.sizes if pattern.fullmatch(name)]
        if MARKER in members.sizes:
            check_size(members, [MARKER], limits.MAX_LINE_BYTES)
            with self._noting_faults(MARKER):
                check_heading(
                    members, MARKER, _without_conflicts(self._text(MARKER)).encode(), FORMAT, VERSION
                )
        check_size(members, [name for name, _ in files], limits.MAX_BUNDLE_INDEX_BYTES)
        for done, (name, read) in enumerate(files):
            progress(done, len(files))
            with self._noting_faults(name):
                read(name)

    def _read_history(self, name: str) -> None:
        uid = Path(name).stem
        self.faulty_uids.add(uid)  # until it has been read
        lines = enumerate(_without_conflicts(self._text(name)).split("\n"), 1)
        written = [(number, line) for number, line in lines if line.strip()] or [(1, "")]
        origin = _decoded(*written[0], _HistoryHeading).origin
        revisions = tuple(_decoded(number, line, Revision) for number, line in written[1:])
        try:
            self.entries[uid] = Filed(*checked_entry(SharedEntry(uid, origin, revisions)))
        except FAULTS as error:
            raise ValueError(error) from error
        self.faulty_uids.remove(uid)

    def _read_page(self, name: str) -> None:
        text = self._text(name)
        if (uid := page_uid(text)) is None:
            self.foreign_pages.append(name)
            return
        filed, was_faulty = self.entries.get(uid), uid in self.faulty_uids
        self.faulty_uids.add(uid)
        _without_conflicts(text, filed.content.text if filed else "")
        if was_faulty:
            return
        if filed is None:
            raise ValueError(f"history/{uid}.jsonl, which belongs to it, is missing")
        if filed.page:
            raise ValueError(f"it is the same entry as {filed.page}: remove one of the two")
        try:
            filed.page, filed.edit = name, hand_edit(text, filed.entry, filed.content)
        except FAULTS as error:
            raise ValueError(error) from error
        self.faulty_uids.remove(uid)

    def _read_capture(self, name: str) -> None:
        stated = _decoded(1, _without_conflicts(self._text(name)), dict[str, Any])
        capture = msgspec.convert(stated | {"stored": False}, StoredCapture)
        check_capture(capture)
        self.captures.setdefault(capture.sha256, capture)

    def _text(self, name: str) -> str:
        data = b"".join(self.members.chunks(name))
        try:
            return storable(data.decode(find_encoding(data) or "utf-8").removeprefix("\ufeff"))
        except UnicodeDecodeError as error:
            if _PAGE.fullmatch(name) and page_uid(data.decode(errors="replace")) is None:
                return ""
            line = data.count(b"\n", 0, error.start) + 1
            raise ValueError(f"line {line} is not UTF-8: save the file as UTF-8") from None

    @contextmanager
    def _noting_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            self.faults.append(f"{name}: {str(error)[:300]}")


def is_text_export(path: Path) -> bool:
    return (path / MARKER).is_file()


def folder_members(path: Path) -> FolderMembers:
    return FolderMembers(path, [*FOLDERS.values(), "history", "captures", "data"])


def read_folder(members: Members, progress: Progress = no_progress) -> Shared:
    """A text export, checked from end to end. Raises BundleError, naming every file that is at fault."""
    if MARKER not in members.sizes:
        raise BundleError(f"{members.name} is not a text export: it has no plain file called {MARKER}")
    folder = Folder(members, progress)
    if faults := folder.faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] if len(faults) > _FAULTS_SHOWN else []
        raise BundleError(
            "\n  ".join([f"nothing was imported from {members.name}:", *faults[:_FAULTS_SHOWN], *more])
        )
    filed = sorted(
        folder.entries.values(), key=lambda f: (f.entry.revisions[0].time, f.entry.uid != f.entry.origin)
    )
    wanted = {*folder.captures, *(sha256 for each in filed for sha256 in tensor_blobs(each.content))}
    sizes = verified_blobs(members, wanted, progress)
    skipped = [f"{name} is no entry: write new ones with `anewb note add`" for name in folder.foreign_pages]
    skipped += [
        f"the file of entry {each.entry.uid[:8]} is gone; the entry stays until you delete it"
        for each in filed
        if not (each.page or each.content.deleted)
    ]
    return Shared(
        members,
        [replace(c, size=sizes.get(c.sha256, c.size)) for c in folder.captures.values()],
        [each.entry for each in filed],
        [*sizes],
        {each.entry.uid: each.edit for each in filed},
        skipped,
    )


def _decoded(line_number: int, text: str, kind: type[Any]) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise ValueError(f"line {line_number}: {error}") from error


def _without_conflicts(text: str, recorded: str = "") -> str:
    """The text, unless a merge has left its marks there. Those in an entry's `recorded` text are its own."""
    own = recorded.split("\n")
    lines = enumerate(text.split("\n"), 1)
    if marked := [str(number) for number, line in lines if _CONFLICT.match(line) and line not in own]:
        raise ValueError(f"git conflict markers on line {', '.join(marked[:10])}: resolve the merge first")
    return text
