"""Importing names into the project: our JSON export, or m1n1's register classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from captures.coreml import refuse_model
from captures.text import clean_text, find_encoding
from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.additions import Addition
from decoders.fields.devices import PAGE_BYTES, Instance, MappedDevice, MapRegister
from decoders.fields.field import Field, folded
from decoders.fields.table import FieldTable, builtin_table
from decoders.wording import counted
from workbench.notebook.entries.content import Content
from workbench.notebook.entries.definitions import Definition
from workbench.notebook.fields.field_store import Change, Names, device_change
from workbench.notebook.fields.json_maps import FieldRecord, JsonExport, RegisterRow
from workbench.notebook.fields.m1n1_maps import M1n1File
from workbench.notebook.project import Project
from workbench.notebook.store.cells import storable, to_json


@dataclass
class ImportedNames:
    """How many names are new, and each thing that was left out, with the reason."""

    devices: list[str] = field(default_factory=list)
    registers: int = 0
    fields: int = 0
    skipped: list[str] = field(default_factory=list)

    def count(self, addition: Addition | None) -> None:
        if isinstance(addition, MappedDevice):
            self.devices += [instance.name for instance in addition.instances]
            for register in addition.placed_registers():
                self.registers += 1
                self.fields += len(register.fields)
        elif isinstance(addition, Field):
            self.fields += 1
        else:
            self.registers += 1

    def __str__(self) -> str:
        if not (self.devices or self.registers or self.fields):
            return "Nothing is new."
        where = f" in {', '.join(self.devices)}" if self.devices else ""
        return f"Imported {counted(self.registers, 'register')} and {counted(self.fields, 'field')}{where}."


def read_map_file(path: Path) -> JsonExport | M1n1File:
    refuse_model(path)
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.MAX_MAP_FILE_BYTES + 1)
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limits.MAX_MAP_FILE_BYTES:
        raise LimitError(
            f"{path} is past the limit of {limits.MAX_MAP_FILE_BYTES:,} bytes for a register map"
        )
    return parse_map(data, path)


def parse_map(data: bytes, path: Path) -> JsonExport | M1n1File:
    if find_encoding(data) is None:
        raise WorkbenchError(f"{path} is empty or is not text, so it holds no register map")
    text = clean_text(data, str(path))
    if text.lstrip().startswith("{"):
        return JsonExport.read(text, str(path))
    if not (found := M1n1File(text, str(path))).map_names:
        raise WorkbenchError(f"{path} has no RegMap class, so nothing says where its registers are")
    return found


def import_fields(
    project: Project,
    path: Path,
    *,
    device: str | None = None,
    base: int | None = None,
    map_name: str | None = None,
) -> ImportedNames:
    """With a `base`, one map of the file becomes a device there. Without, a JSON export comes in as it is."""
    source, imported = read_map_file(path), ImportedNames()

    def plan(names: Names) -> list[Change]:
        nonlocal imported
        changes, imported = plan_import(names, source, path, device, base, map_name)
        return changes

    project.fields.save(plan)
    return imported


def plan_import(
    names: Names,
    source: JsonExport | M1n1File,
    path: Path,
    device: str | None,
    base: int | None,
    map_name: str | None,
) -> tuple[list[Change], ImportedNames]:
    if base is None and (known := names.table.devices.named(device or "")):
        base = known[1].base
    if base is None:
        if isinstance(source, JsonExport) and not (device or map_name):
            return _merge_export(names, source)
        raise WorkbenchError(
            f"the offsets in {path} need a device to count from: give its name and base, as in "
            "--device dart --base 0x26b800000"
        )
    chosen = _chosen_map(source.map_names, map_name, device or "", path)
    registers, skipped = (
        source.registers(chosen) if isinstance(source, M1n1File) else source.map_registers(chosen, base)
    )
    if not registers:
        raise WorkbenchError("; ".join([f"{path}: {chosen} has no register that can be read", *skipped[:5]]))
    if not map_name:
        skipped += [f"the map {other}: choose it with --map" for other in source.map_names if other != chosen]
    end = max(offset for register in registers for offset in register.word_offsets()) + 1
    instances, sources = (Instance(device or chosen, base),), (storable(f"{path.name}: {chosen}"),)
    placed, imported = (
        MappedDevice(instances, end + -end % PAGE_BYTES, sources, tuple(registers)),
        ImportedNames(skipped=skipped),
    )
    placed.check()
    if changes := _merge_device(names, placed):
        imported.count(placed)
    return changes, imported


def _chosen_map(names: Sequence[str], wanted: str | None, device: str, path: Path) -> str:
    """The one asked for; else the one that is named most like the device; else the first."""
    matching = [name for name in names if folded(name) == folded(wanted)] if wanted else names
    if not matching:
        raise WorkbenchError(
            f"{path} has no map called {wanted or device}: it has {', '.join(names) or 'none'}"
        )
    alike = [name for name in matching if folded(name).removesuffix("regs") == folded(device)]
    return (alike or matching)[0]


def _merge_device(names: Names, new: MappedDevice) -> list[Change]:
    """A device of that name gains the registers; else a device with the same map gains the instances."""
    devices = names.table.devices
    namesakes = [found[0] for instance in new.instances if (found := devices.named(instance.name))]
    twins = [device for device in devices.all if new.registers and device.registers == new.registers]
    before = next(iter(namesakes or twins), None)
    after = new
    if before:
        instances = {folded(each.name): each for each in (*before.instances, *new.instances)}
        after = MappedDevice(
            tuple(instances.values()),
            max(before.size, new.size),
            tuple(dict.fromkeys((*before.sources, *new.sources))),
            (*_not_replaced(before.registers, new.registers), *new.registers),
        )
        if (after.instances, set(after.registers)) == (before.instances, set(before.registers)):
            return []
    return [device_change(names, before, after)]


def _not_replaced(old: Sequence[MapRegister], new: Sequence[MapRegister]) -> Iterator[MapRegister]:
    offsets = {offset for register in new for offset in register.word_offsets()}
    names = {folded(register.name) for register in new}
    return (r for r in old if folded(r.name) not in names and offsets.isdisjoint(r.word_offsets()))


def _merge_export(names: Names, export: JsonExport) -> tuple[list[Change], ImportedNames]:
    """What the project lacks and can take. Its own names stay as they are."""
    imported = ImportedNames()
    offered = [Content("device", device=new) for new in export.devices if new not in names.table.devices.all]
    rows: list[RegisterRow | FieldRecord] = [*export.registers, *export.fields]
    for row in rows:
        try:
            if isinstance(row, FieldRecord):
                if _is_built_in(row, export.generation):
                    continue
                content = Content("field", definition=row.definition(export.generation))
            else:
                content = Content("register", register=row.naming(export.generation))
            msgspec.convert(to_json(content), Content).check_naming()
            offered.append(content)
        except (WorkbenchError, msgspec.ValidationError) as error:
            imported.skipped.append(f"{row.name[:200]}: {error}")
    known = names.table.additions
    frame = FieldTable([*known, *(content.device for content in offered if content.device)])
    offered = [content for content in offered if not _is_known(content, frame)]
    table = FieldTable([*known, *(addition for content in offered if (addition := content.addition))])
    changes: list[Change] = []
    for position, content in enumerate(offered, len(known)):
        if position not in table.refused:
            changes.append((None, content))
            imported.count(content.addition)
        elif not _is_known(content, table):  # else it is a copy, in another instance of a device
            imported.skipped.append(table.refused[position])
    return changes, imported


def _is_built_in(row: FieldRecord, generation: str) -> bool:
    if row.built_in is not None or row.original:
        return bool(row.built_in)
    found = builtin_table().field(row.definition(generation).field().key)
    return found is not None and row.name in found.names and not found.new_bits


def _is_known(content: Content, table: FieldTable) -> bool:
    if naming := content.register:
        register = table.register(naming.generation, naming.key)
        return naming.name in (register.name, register.full_name)
    if definition := content.definition:
        known: Field | None = table.field(definition.field().key)
        return known is not None and Definition.of(known) == Definition.of(definition.field())
    return False
