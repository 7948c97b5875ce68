"""Defining, correcting and removing fields. Each is an entry, so it has a history and merges like one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from decoders.fields.field import Field, FieldError
from decoders.fields.table import builtin_table
from workbench.notebook.entries.content import Content, Entry
from workbench.notebook.entries.entry_store import (
    EntryStore,
    check_hardware_claim,
    create_entry,
    read_entry,
    revise_entry,
    select_entries,
)
from workbench.notebook.entries.rows import EntryWriter
from workbench.notebook.fields.definitions import Definition, fit
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import EntryRow
from workbench.plugin_host import plugin_fields


class FieldStore:
    def __init__(self, database: Database, entries: EntryStore) -> None:
        self._database = database
        self._entries = entries

    def define(self, field: Field, *, cites: Iterable[int] = ()) -> Field:
        """Name bits that no field claims. Block and register names come from the table, so pass "".

        Raises FieldError, naming the other field, if the bits or the name are taken.
        """
        content = Content("field", definition=Definition.of(field), cites=self._entries.uids(cites))
        return _field(self._save(None, content))

    def correct(self, field: Field, *, cites: Iterable[int] = (), **changes: Any) -> Field:
        """Change `name`, `lsb`, `width`, `type`, `unit`, `values`, `meaning`, `evidence` or `sources`.

        A built-in field stays, as the correction's `original`, and comes back if that is removed.
        """
        uids = self._entries.uids(cites)
        if entry := self.entry_for(field):
            definition = Definition.of(replace(_field(entry), **changes))
            all_cites = tuple(dict.fromkeys((*entry.content.cites, *uids)))
            return _field(
                self._save(entry.id, replace(entry.content, definition=definition, cites=all_cites))
            )
        if builtin_table().field(field.key) != field:
            raise FieldError(f"{field.full_name} comes from a plugin: change it there")
        if (changes.get("lsb", field.lsb), changes.get("width", field.width)) != (field.lsb, field.width):
            changes.setdefault("evidence", "inferred")  # the original's evidence was for other bits
        definition = Definition.of(replace(field, original=field, **changes))
        return _field(self._save(None, Content("field", definition=definition, cites=uids)))

    def remove(self, field: Field) -> Entry:
        """Delete a user's field, or a correction. `restore` undoes it."""
        entry = self.entry_for(field)
        if entry is None:
            raise FieldError(f"{field.full_name} is not one of this project's own fields or corrections")
        return self.set_deleted(entry, True)

    def set_deleted(self, entry: Entry, deleted: bool) -> Entry:
        """Delete a field's entry, or bring it back if its bits are still free."""
        return self._save(entry.id, replace(entry.content, deleted=deleted))

    def entry_for(self, field: Field) -> Entry | None:
        """The entry that defines this field, if it is the user's."""
        return next((entry for entry, own, reason in self.all() if own.key == field.key and not reason), None)

    def all(self) -> list[tuple[Entry, Field, str]]:
        """Every user field with its entry, and the reason if it is not in use."""
        entries = self._entries.of_kind("field")
        return _with_reasons(entries)

    def _save(self, entry_id: int | None, content: Content) -> Entry:
        assert content.definition is not None
        content.definition.check()
        with self._database.read() as connection:  # so that a refusal does not create the project
            _check_fits(connection, entry_id, content)
        with self._database.write() as connection:
            _check_fits(connection, entry_id, content)
            writer = EntryWriter(connection, self._database.path)
            if entry_id is None:
                entry_id = create_entry(writer, content)
            else:
                if not content.deleted:
                    check_hardware_claim(connection, content)
                revise_entry(writer, entry_id, content)
            writer.relabel([content.definition.address])
            return read_entry(connection, entry_id)


def _with_reasons(entries: Sequence[Entry]) -> list[tuple[Entry, Field, str]]:
    """Where imported fields clash, the older entry keeps the bits, and the newer one waits for them."""
    fields = [_field(entry) for entry in entries]
    reasons = {id(field): reason for field, reason in fit(fields, builtin_table())[1]}
    return [(entry, field, reasons.get(id(field), "")) for entry, field in zip(entries, fields, strict=True)]


def _check_fits(connection: Connection, entry_id: int | None, content: Content) -> None:
    entries = select_entries(connection, EntryRow.kind == "field", ~EntryRow.deleted)
    in_use = [(entry.id, field) for entry, field, reason in _with_reasons(entries) if not reason]
    others = fit([*(field for _, field in in_use), *plugin_fields()], builtin_table())[0]
    replaced = dict(in_use).get(entry_id or 0)
    fields = [field for field in others if field is not replaced]
    if content.definition and not content.deleted:
        fields.append(content.definition.field())
    if refused := fit(fields, builtin_table())[1]:
        raise FieldError(refused[0][1])


def _field(entry: Entry) -> Field:
    assert entry.content.definition is not None
    return entry.content.definition.field()
