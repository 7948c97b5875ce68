"""Adding, changing and reading entries."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, func, select

from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import (
    NAMING_KINDS,
    WRITTEN_KINDS,
    Content,
    Entry,
    Kind,
    Measurement,
    Revision,
    changes_between,
    clean_tags,
    current_author,
    fold,
)
from workbench.notebook.entries.rows import ENTRIES, EntryWriter, entry_of, read_history
from workbench.notebook.store.cells import now, storable
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import EntryRow
from workbench.replay.job import Source


class EntryStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        text: str,
        kind: str = "note",
        *,
        anchor: Anchor | None = None,
        status: str = "",
        tags: Iterable[str] = (),
        cites: Iterable[int] = (),
        reason: str = "",
        measurement: Measurement | None = None,
    ) -> Entry:
        """Write an entry in Markdown. `cites` are the ids of the entries that are its evidence."""
        content = Content(
            _written_kind(kind), text, status, clean_tags(tags), anchor, measurement=measurement
        )
        return self.add_content(replace(content, cites=self.uids(cites)), reason)

    def add_content(self, content: Content, reason: str = "") -> Entry:
        content = _completed(content)
        _check(content)  # so that a refusal does not create the project
        with self._database.write() as connection:
            entry_id = create_entry(EntryWriter(connection, self._database.path), content, reason)
            return read_entry(connection, entry_id)

    def edit(self, entry_id: int, *, reason: str = "", **changes: Any) -> Entry:
        """Change `text`, `tags`, `kind`, `status`, `anchor`, `cites` or `measurement`."""
        if "cites" in changes:
            changes["cites"] = self.uids(number for number in changes["cites"] if number != entry_id)
        if "tags" in changes:
            changes["tags"] = clean_tags(changes["tags"])
        if "kind" in changes:
            changes["kind"] = _written_kind(changes["kind"])
        self.get(entry_id)
        with self._database.write() as connection:
            before = read_entry(connection, entry_id).content
            if before.kind in NAMING_KINDS and changes.keys() - {"text", "tags"}:
                raise ProjectError(f"#{entry_id} defines a {before.kind}: change it with `anewb field`")
            if before.run and changes.get("status", before.status) != before.status:
                raise ProjectError(f"#{entry_id} is a recorded replay, and its result cannot be changed")
            after = _completed(replace(before, **changes))
            if (after.cites, after.measurement) != (before.cites, before.measurement):
                check_hardware_claim(connection, after)
            if (
                after.status != before.status
                and after.status in ("confirmed", "rejected")
                and not reason.strip()
            ):
                raise ProjectError(f"give the reason why #{entry_id} is {after.status}")
            return revise_entry(EntryWriter(connection, self._database.path), entry_id, after, reason)

    def cite(self, entry_id: int, evidence: Iterable[int], *, remove: bool = False) -> Entry:
        """Add entries, usually experiments, to what this one rests on; or take them away."""
        uids = self.uids(evidence)
        if self.get(entry_id).uid in uids:
            raise ProjectError(f"#{entry_id} cannot be its own evidence")
        with self._database.write() as connection:
            content = read_entry(connection, entry_id).content
            cites = [u for u in content.cites if u not in uids] if remove else [*content.cites, *uids]
            content = replace(content, cites=tuple(dict.fromkeys(cites)))
            check_hardware_claim(connection, content)
            return revise_entry(EntryWriter(connection, self._database.path), entry_id, content)

    def get(self, entry_id: int) -> Entry:
        with self._database.read() as connection:
            return read_entry(connection, entry_id)

    def uids(self, ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.get(entry_id).uid for entry_id in ids))

    def where(self, *conditions: ColumnElement[bool]) -> list[Entry]:
        """The entries that are not deleted and meet the conditions, oldest first."""
        with self._database.read() as connection:
            return select_entries(connection, ~EntryRow.deleted, *conditions)

    def of_kind(self, kind: str) -> list[Entry]:
        return self.where(EntryRow.kind == kind)

    def newest(self, kinds: Iterable[str], count: int) -> list[Entry]:
        query = ENTRIES.where(~EntryRow.deleted, EntryRow.kind.in_(kinds)).order_by(EntryRow.id.desc())
        with self._database.read() as connection:
            return [entry_of(row) for row in connection.execute(query.limit(count))]

    def on_capture(self, sha256: str) -> list[Entry]:
        """The entries on a capture, or on its tasks, events or bytes."""
        return self.where(EntryRow.capture == sha256, EntryRow.address.is_(None))

    def tags(self) -> list[str]:
        """Every tag in use."""
        with self._database.read() as connection:
            lists = connection.scalars(select(EntryRow.tags).where(~EntryRow.deleted).distinct())
            return sorted({tag for tags in lists for tag in tags.split()})

    def history(self, entry_id: int) -> list[Revision]:
        with self._database.read() as connection:
            return read_history(connection, entry_id)

    def cited(self, entry: Entry) -> list[Entry]:
        """The entry's evidence."""
        return self.where(EntryRow.uid.in_(entry.content.cites)) if entry.content.cites else []

    def citing(self, entry: Entry) -> list[Entry]:
        """The entries that rest on this one."""
        return self.where(func.instr(EntryRow.detail, f'"{entry.uid}"') > 0)

    def other_sides(self, entry: Entry) -> list[Entry]:
        """The versions of this entry that an import could not merge with it."""
        return self.where(EntryRow.origin == entry.origin, EntryRow.id != entry.id)

    def basis(self, entry: Entry) -> str:
        """`hardware` if it is or rests on a result from silicon, `model` if only on simulated ones."""
        with self._database.read() as connection:
            return _basis([entry, *_evidence(connection, entry.content)])


def select_entries(connection: Connection, *conditions: ColumnElement[bool]) -> list[Entry]:
    return [entry_of(row) for row in connection.execute(ENTRIES.where(*conditions).order_by(EntryRow.id))]


def read_entry(connection: Connection, entry_id: int) -> Entry:
    found = select_entries(connection, EntryRow.id == entry_id) if 0 < entry_id < 1 << 63 else []
    if not found:
        raise ProjectError(f"the project has no entry #{entry_id}")
    return found[0]


def create_entry(writer: EntryWriter, content: Content, reason: str = "") -> int:
    uid = uuid.uuid4().hex
    revision = Revision(now(), current_author(), changes_between(None, content), storable(reason))
    check_hardware_claim(writer.connection, content)
    return writer.insert([(uid, uid, [revision])])[0]


def revise_entry(writer: EntryWriter, entry_id: int, content: Content, reason: str = "") -> Entry:
    changes = changes_between(read_entry(writer.connection, entry_id).content, content)
    if changes or reason:
        writer.extend(entry_id, [Revision(now(), current_author(), changes, storable(reason))])
    return read_entry(writer.connection, entry_id)


def check_hardware_claim(connection: Connection, content: Content) -> None:
    """Refuse a field or a benchmark that claims hardware evidence and cites only the software model."""
    claims = (content.definition and content.definition.evidence == "hardware") or (
        content.measurement and content.measurement.source is Source.HARDWARE
    )
    if claims and content.cites:
        cited = _evidence(connection, content)
        if _basis(cited) != "hardware" and any(e.content.run or e.content.measurement for e in cited):
            numbers = ", ".join(f"#{entry.id}" for entry in cited)
            raise ProjectError(
                f"{numbers} did not run on hardware, and model results never count as hardware evidence: "
                "grade it `model`, or cite a replay on a device"
            )


def _evidence(connection: Connection, content: Content) -> list[Entry]:
    """What it cites, and what those cite in turn."""
    found: dict[str, Entry] = {}
    wanted = set(content.cites)
    while wanted:
        cited = select_entries(connection, EntryRow.uid.in_(wanted), ~EntryRow.deleted)
        found |= {entry.uid: entry for entry in cited}
        wanted = {uid for entry in cited for uid in entry.content.cites} - found.keys()
    return list(found.values())


def _basis(entries: Sequence[Entry]) -> str:
    sources = set()
    for content in (entry.content for entry in entries):
        if content.run and content.run.source and content.run.reached_target:
            sources.add(content.run.source)
        elif content.measurement and content.measurement.source:
            sources.add(content.measurement.source)
    return "hardware" if Source.HARDWARE in sources else "model" if sources else ""


def check_written(text: str, kind: str, status: str) -> None:
    """Raise ProjectError for what `EntryStore.add` would refuse wherever it was put."""
    somewhere = Anchor("register", generation="H13")
    _check(_completed(Content(_written_kind(kind), text, status, anchor=somewhere)))


def _check(content: Content) -> None:
    fold([Revision(now(), "", changes_between(None, content))])


def _written_kind(kind: str) -> Kind:
    if kind not in WRITTEN_KINDS:
        raise ProjectError(f"an entry's kind is one of {', '.join(WRITTEN_KINDS)}; not {kind!r}")
    return cast(Kind, kind)


def _completed(content: Content) -> Content:
    if not content.text.strip() and content.kind not in ("bookmark", *NAMING_KINDS):
        raise ProjectError(f"the {content.kind} has no text")
    if content.kind == "bookmark" and content.anchor is None:
        raise ProjectError("a bookmark needs a place: say what it is on")
    return replace(content, status=content.status or "open") if content.kind == "hypothesis" else content
