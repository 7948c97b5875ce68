"""Between entries and their rows. Every change to an entry, typed or imported, is written here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, func, insert, select, update

from decoders.fields.field import Space
from decoders.fields.table import FieldTable, builtin_table
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Entry, Revision, fold, to_json
from workbench.notebook.fields.definitions import fit
from workbench.notebook.fields.user_fields import select_user_fields
from workbench.notebook.search.spelling import indexed
from workbench.notebook.store.database import driver_of
from workbench.notebook.store.models import CaptureRow, EntryRow, RevisionRow
from workbench.plugin_host import plugin_fields

ENTRIES = select(*(column for column in EntryRow.__table__.columns if column.name != "search_text"))
_DETAIL = ("anchor", "cites", "definition", "run", "measurement")


def entry_of(row: Row[Any]) -> Entry:
    state = _json_object(row.detail)
    state.update(kind=row.kind, text=row.text, status=row.status, deleted=bool(row.deleted))
    state.update(tags=msgspec.convert(row.tags, str).split())
    created, modified = (msgspec.convert(time, datetime) for time in (row.created, row.modified))
    content = msgspec.convert(state, Content)
    if (content.kind == "field") != (content.definition is not None):
        raise msgspec.ValidationError(f"entry #{row.id} is not whole")
    return Entry(
        row.id, row.uid, row.origin, row.author, created, modified, row.place, row.generation, content
    )


def revision_of(row: Row[Any]) -> Revision:
    changes = _json_object(row.changes)
    return Revision(msgspec.convert(row.time, datetime), row.author, changes, row.reason)


def _json_object(cell: object) -> dict[str, Any]:
    """In a damaged file, a cell may be of any type."""
    return msgspec.json.decode(msgspec.convert(cell, str), type=dict[str, Any])


def read_history(connection: Connection, entry_id: int) -> list[Revision]:
    query = select(RevisionRow).where(RevisionRow.entry_id == entry_id).order_by(RevisionRow.id)
    return [revision_of(row) for row in connection.execute(query)]


def address_spellings(space: Space, address: int) -> str:
    """A register's address as people search for it. Logs give an MMIO register's physical address."""
    if space is Space.HEADER:
        return f"header[{address // 4}]"
    if space is Space.MMIO:
        from captures.trace.bases import M1_BASE

        return f"{address:#x} {M1_BASE + address:#x}"
    return f"{address:#x}"


class EntryWriter:
    """Writes entries inside one transaction."""

    def __init__(self, connection: Connection, path: Path) -> None:
        self.connection = connection
        self._path = path
        self._captures: dict[str, tuple[str, str]] = {}

    def insert(self, entries: Sequence[tuple[str, str, Sequence[Revision]]]) -> list[int]:
        """Add entries, each given as its uid, origin and revisions. Returns their ids."""
        first = (self.connection.scalar(select(func.max(EntryRow.id))) or 0) + 1
        rows, revisions = [], []
        for entry_id, (uid, origin, history) in enumerate(entries, first):
            rows.append({"id": entry_id, "uid": uid, "origin": origin, **self._columns(history)})
            revisions += _revision_rows(entry_id, history)
        if rows:
            self.connection.execute(insert(EntryRow), rows)
            self.connection.execute(insert(RevisionRow), revisions)
        return list(range(first, first + len(rows)))

    def extend(self, entry_id: int, revisions: Sequence[Revision]) -> None:
        self.connection.execute(insert(RevisionRow), _revision_rows(entry_id, revisions))
        self._rebuild(entry_id)

    def relabel(self, addresses: Iterable[int]) -> None:
        """After user fields changed: the entries on these registers are shown and found by the new names."""
        self.__dict__.pop("_table", None)
        for address in set(addresses):
            for entry_id in self.connection.scalars(
                select(EntryRow.id).where(EntryRow.address == address)
            ).all():
                self._rebuild(entry_id)

    def _rebuild(self, entry_id: int) -> None:
        columns = self._columns(read_history(self.connection, entry_id))
        self.connection.execute(update(EntryRow).where(EntryRow.id == entry_id).values(columns))

    @cached_property
    def _table(self) -> FieldTable:
        own = select_user_fields(driver_of(self.connection), self._path)
        return FieldTable(fit([*own, *plugin_fields()], builtin_table())[0])

    def _capture(self, sha256: str) -> tuple[str, str]:
        """Its name and generation, if the project has it."""
        if sha256 and sha256 not in self._captures:
            query = select(CaptureRow.name, CaptureRow.generation).where(CaptureRow.sha256 == sha256)
            row = self.connection.execute(query).first()
            self._captures[sha256] = (row.name, row.generation) if row else ("", "")
        return self._captures.get(sha256, ("", ""))

    def _columns(self, history: Sequence[Revision]) -> dict[str, Any]:
        content = fold(history)
        anchor, words = content.anchor, [content.text, *content.tags, *(r.reason for r in history)]
        place = generation = ""
        if definition := content.definition:
            field = definition.field()
            anchor, place = Anchor.on_field(field), field.full_name
            words += [field.meaning, *field.sources, *(name for _, name in field.values)]
        if anchor:
            name, generation = self._capture(anchor.capture)
            generation = anchor.generation or generation
            place = place or anchor.label(self._table, name)
            if anchor.in_register:
                words.append(address_spellings(anchor.space, anchor.address))
            if anchor.kind == "field" and (current := self._table.field(anchor.field_key)):
                words += current.names
        if run := content.run:
            words += [*run.edits, run.target, run.source_label, run.message, *(o.name for o in run.outputs)]
        detail = {key: getattr(content, key) for key in _DETAIL if getattr(content, key)}
        return {
            "kind": content.kind,
            "status": content.status,
            "deleted": content.deleted,
            "text": content.text,
            "tags": f" {' '.join(content.tags)} ",
            "detail": msgspec.json.encode(to_json(detail)).decode(),
            "author": history[0].author,
            "created": msgspec.to_builtins(history[0].time),
            "modified": msgspec.to_builtins(history[-1].time),
            "generation": generation,
            "capture": anchor.capture if anchor else "",
            "address": anchor.address if anchor and anchor.in_register else None,
            "place": place,
            "search_text": indexed(*words, place),
        }


def _revision_rows(entry_id: int, revisions: Iterable[Revision]) -> list[dict[str, Any]]:
    return [
        {
            "entry_id": entry_id,
            "time": msgspec.to_builtins(revision.time),
            "author": revision.author,
            "reason": revision.reason,
            "changes": msgspec.json.encode(revision.changes).decode(),
        }
        for revision in revisions
    ]
