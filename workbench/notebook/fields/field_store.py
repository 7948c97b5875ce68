"""Naming fields, registers and devices. Each name is an entry, so it has a history and merges like one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from decoders.fields.additions import Addition
from decoders.fields.devices import Instance, MappedDevice, RegisterName
from decoders.fields.field import Field, FieldError, Register
from decoders.fields.table import FieldTable
from workbench.notebook.entries.content import NAMING_KINDS, Content, Entry
from workbench.notebook.entries.definitions import Definition
from workbench.notebook.entries.entry_store import (
    EntryStore,
    check_hardware_claim,
    create_entry,
    read_entry,
    revise_entry,
    select_entries,
)
from workbench.notebook.entries.rows import EntryWriter
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import EntryRow
from workbench.plugin_host import plugin_fields

Change = tuple[int | None, Content]
"""What an entry is to hold, after its id; None for a new entry."""


class Names:
    """The project's naming entries at one moment, and the table that they make with the plugins' fields."""

    def __init__(self, entries: Sequence[Entry], others: Sequence[Field]) -> None:
        self.entries = entries
        additions = [_addition(entry.content) for entry in entries]
        self.table = FieldTable([*additions, *others])
        refused = self.table.refused
        self.unused = {entry.id: refused[at] for at, entry in enumerate(entries) if at in refused}
        """Why each is not in use. Of two that clash, the older entry is, and the newer one waits."""
        self._in_use = {
            addition: entry
            for addition, entry in zip(additions, entries, strict=True)
            if entry.id not in self.unused
        }

    def entry_of(self, addition: Addition | None) -> Entry | None:
        return self._in_use.get(addition) if addition else None

    def shown(self, field: Field) -> Field:
        """A user's field under the name that its register has now."""
        return self.table.register(field.generation, field.register_key).adopt(field)


class FieldStore:
    def __init__(self, database: Database, entries: EntryStore) -> None:
        self._database = database
        self._entries = entries

    def define(self, field: Field, *, cites: Iterable[int] = ()) -> Field:
        """Name bits that no field claims. Block and register names come from the table, so pass "".

        Raises FieldError, naming the other field, if the bits or the name are taken.
        """
        content = Content("field", definition=Definition.of(field), cites=self._entries.uids(cites))

        def change(names: Names) -> Change:
            names.table.check_free(field)
            return None, content

        return self._save_field(change)

    def correct(self, field: Field, *, cites: Iterable[int] = (), **changes: Any) -> Field:
        """Change `name`, `lsb`, `width`, `type`, `unit`, `values`, `meaning`, `evidence` or `sources`.

        A built-in field stays, as the correction's `original`, and comes back if that is removed. So does
        a field of a device's map.
        """
        uids = self._entries.uids(cites)

        def change(names: Names) -> Change:
            own = names.table.own_field(field)
            if own and (entry := names.entry_of(own)):
                definition = Definition.of(replace(own, **changes))
                all_cites = tuple(dict.fromkeys((*entry.content.cites, *uids)))
                return entry.id, replace(entry.content, definition=definition, cites=all_cites)
            if own or names.table.field(field.key) is None:
                raise FieldError(f"{field.full_name} comes from a plugin: change it there")
            corrected = replace(field, original=field.original or field, **changes)
            if corrected.key != field.key and "evidence" not in changes:
                corrected = replace(corrected, evidence="inferred")  # the original's was for other bits
            return None, Content("field", definition=Definition.of(corrected), cites=uids)

        return self._save_field(change)

    def name_register(self, register: Register, name: str, meaning: str | None = None) -> Register:
        """Name a register at any address, or rename one. A built-in name still answers."""

        def change(names: Names) -> Change:
            own = names.table.own_name(register)
            short = name.removeprefix(f"{register.block}.") if register.block and not own else name
            naming = RegisterName(short, register.generation, *register.key, register.meaning)
            naming = replace(own, name=short) if own else naming
            naming = naming if meaning is None else replace(naming, meaning=meaning)
            if entry := names.entry_of(own):
                return entry.id, replace(entry.content, register=naming)
            return None, Content("register", register=naming)

        self.save(lambda names: [change(names)])
        return self.names().table.register(register.generation, register.key)

    def place_device(
        self,
        name: str,
        base: int,
        *,
        size: int | None = None,
        like: str | None = None,
        was: str | None = None,
    ) -> MappedDevice:
        """Make, move or resize a device, or rename the one that `was`. With `like`, it shares that map."""

        def changes(names: Names) -> list[Change]:
            known = names.table.devices.named(like or was or name)
            if like and not known:
                raise FieldError(f"there is no device called {like}")
            device = known[0] if known else MappedDevice(())
            instances = {each.name: each for each in device.instances}
            instances[known[1].name if known and not like else name] = Instance(name, base)
            placed = replace(device, instances=tuple(instances.values()), size=size or device.size)
            return [device_change(names, device, placed)]

        (entry,) = self.save(changes)
        assert entry.content.device is not None
        return entry.content.device

    def remove(self, field: Field) -> Entry:
        """Delete a user's field, or a correction. `restore` undoes it."""
        entry = self.entry_for(field)
        if entry is None:
            raise FieldError(f"{field.full_name} is not one of this project's own fields or corrections")
        return self.set_deleted(entry, True)

    def remove_name(self, register: Register) -> Entry:
        """Take the user's name from a register. Its fields stay."""
        names = self.names()
        entry = names.entry_of(names.table.own_name(register))
        if entry is None:
            raise FieldError(f"{register.full_name} is not a name that this project gave to one register")
        return self.set_deleted(entry, True)

    def remove_device(self, name: str) -> Entry:
        """Remove one instance. The map goes with the last."""

        def changes(names: Names) -> list[Change]:
            if (known := names.table.devices.named(name)) is None:
                raise FieldError(f"there is no device called {name}")
            device, instance = known
            others = tuple(each for each in device.instances if each != instance)
            entry_id, content = device_change(names, device, replace(device, instances=others or (instance,)))
            return [(entry_id, replace(content, deleted=not others))]

        return self.save(changes)[0]

    def set_deleted(self, entry: Entry, deleted: bool) -> Entry:
        """Delete a naming entry, or bring it back if its place is still free."""
        return self.save(lambda _: [(entry.id, replace(entry.content, deleted=deleted))])[0]

    def entry_for(self, field: Field) -> Entry | None:
        """The entry that defines this field, if it is the user's."""
        names = self.names()
        return names.entry_of(names.table.own_field(field))

    def names(self) -> Names:
        with self._database.read() as connection:
            return _read_names(connection)

    def all(self) -> list[tuple[Entry, Field, str]]:
        """Every user field with its entry, and the reason if it is not in use."""
        names = self.names()
        return [
            (entry, names.shown(entry.content.definition.field()), names.unused.get(entry.id, ""))
            for entry in names.entries
            if entry.content.definition
        ]

    def save(self, plan: Callable[[Names], Sequence[Change]]) -> list[Entry]:
        """Make the changes that `plan` gives for the present names, all or none."""
        if not self._database.exists:  # a refusal does not create the project
            with self._database.read() as connection:
                if not _checked(connection, plan):
                    return []
        with self._database.write() as connection:
            writer, ids = EntryWriter(connection, self._database.path), []
            changes = _checked(connection, plan)
            for entry_id, content in changes:
                if entry_id is not None and not content.deleted:
                    check_hardware_claim(connection, content)
                ids.append(
                    revise_entry(writer, entry_id, content).id if entry_id else create_entry(writer, content)
                )
            writer.relabel(content for _, content in changes)
            return [read_entry(connection, entry_id) for entry_id in ids]

    def _save_field(self, change: Callable[[Names], Change]) -> Field:
        (entry,) = self.save(lambda names: [change(names)])
        assert entry.content.definition is not None
        return self.names().shown(entry.content.definition.field())


def device_change(names: Names, before: MappedDevice | None, after: MappedDevice) -> Change:
    entry = names.entry_of(before)
    return (
        (entry.id, replace(entry.content, device=after)) if entry else (None, Content("device", device=after))
    )


def _read_names(connection: Connection) -> Names:
    return Names(
        select_entries(connection, EntryRow.kind.in_(NAMING_KINDS), ~EntryRow.deleted), plugin_fields()
    )


def _checked(connection: Connection, plan: Callable[[Names], Sequence[Change]]) -> Sequence[Change]:
    """The changes, if the table takes them and goes on taking all that it has now."""
    names = _read_names(connection)
    changes = plan(names)
    changed = {entry_id for entry_id, _ in changes}
    replaced = [
        _addition(entry.content) for entry in names.entries if entry.id in changed - names.unused.keys()
    ]
    for _, content in changes:
        content.check_naming()
    kept = (addition for addition in names.table.additions if addition not in replaced)
    FieldTable().with_fields([*kept, *(_addition(content) for _, content in changes if not content.deleted)])
    return changes


def _addition(content: Content) -> Addition:
    assert content.addition is not None
    return content.addition
