"""Between entries and their rows. Every change to an entry, typed or imported, is written here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, func, insert, select, update

from decoders.fields.built_in import ANE_BYTES, M1_BASE
from decoders.fields.devices import ADDRESS_END, MappedDevice
from decoders.fields.field import RegisterKey, Space
from decoders.fields.table import FieldTable
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Entry, Revision, fold
from workbench.notebook.entries.spelling import indexed
from workbench.notebook.entries.user_names import select_user_names
from workbench.notebook.store.cells import to_json
from workbench.notebook.store.database import driver_of
from workbench.notebook.store.models import CaptureRow, EntryRow, RevisionRow
from workbench.plugin_host import plugin_fields

ENTRIES = select(*(column for column in EntryRow.__table__.columns if column.name != "search_text"))
_DETAIL = ("anchor", "cites", "definition", "run", "measurement", "register", "device")


def entry_of(row: Row[Any]) -> Entry:
    state = _json_object(row.detail)
    state.update(kind=row.kind, text=row.text, status=row.status, deleted=bool(row.deleted))
    state.update(tags=msgspec.convert(row.tags, str).split())
    created, modified = (msgspec.convert(time, datetime) for time in (row.created, row.modified))
    content = msgspec.convert(state, Content)
    if not content.is_whole:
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

    def relabel(self, changed: Iterable[Content]) -> None:
        """After these entries changed: those on what they name are shown and found by the new names."""
        self.__dict__.pop("_table", None)
        named = [addition for content in changed if (addition := content.addition)]
        addresses = {item.address for item in named if not isinstance(item, MappedDevice)}
        # A name in one instance of a device is a name in the others, at other addresses.
        in_devices = any(isinstance(item, MappedDevice) or item.space is Space.PHYSICAL for item in named)
        placed = select(EntryRow.id, EntryRow.address).where(EntryRow.address.is_not(None))
        for entry_id, address in self.connection.execute(placed).all() if named else ():
            if address in addresses or (in_devices and address not in range(ANE_BYTES)):
                self._rebuild(entry_id)

    def _rebuild(self, entry_id: int) -> None:
        columns = self._columns(read_history(self.connection, entry_id))
        self.connection.execute(update(EntryRow).where(EntryRow.id == entry_id).values(columns))

    @cached_property
    def _table(self) -> FieldTable:
        return FieldTable([*select_user_names(driver_of(self.connection), self._path), *plugin_fields()])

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
            field = self._table.register(field.generation, field.register_key).adopt(field)
            anchor, place = Anchor.on_field(field), field.full_name
            words += [field.meaning, *field.sources, *(name for _, name in field.values)]
        if naming := content.register:
            anchor = Anchor.on_register(naming.generation, naming.key)
            words += [naming.name, naming.meaning]
        if device := content.device:
            place = device.name
            words += [*device.sources, *(f"{instance.base:#x}" for instance in device.instances)]
        if anchor:
            name, generation = self._capture(anchor.capture)
            generation = anchor.generation or generation
            place = place or anchor.label(self._table, name)
            if anchor.in_register:
                words.append(address_spellings(*anchor.register_key))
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
            "address": _address_cell(anchor.register_key) if anchor and anchor.in_register else None,
            "place": place,
            "search_text": indexed(*words, place),
        }


def _address_cell(key: RegisterKey) -> int:
    """SQLite's integers are signed."""
    return key.address - ADDRESS_END if key.address >= ADDRESS_END // 2 else key.address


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
