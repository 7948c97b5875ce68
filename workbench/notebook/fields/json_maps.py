"""Reading back what `field export` wrote as JSON."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from decoders.errors import WorkbenchError
from decoders.fields.built_in import ANE_BYTES
from decoders.fields.devices import PAGE_BYTES, MapField, MappedDevice, MapRegister, RegisterName
from decoders.fields.field import FieldError, RegisterKey, Space
from decoders.generations import H13
from workbench.notebook.entries.definitions import Definition
from workbench.notebook.fields.table_export import JSON_VERSION


class _Original(msgspec.Struct):
    lsb: int
    width: int


class _Placed(msgspec.Struct):
    name: str
    register: str
    space: Space = Space.TASK
    generation: str = ""
    meaning: str = ""

    @property
    def key(self) -> RegisterKey:
        if (key := RegisterKey.parse(self.register[:40], self.space)) is None:
            raise FieldError(f"{self.name}: {self.register[:40]!r} is no address")
        return key


class FieldRecord(_Placed, kw_only=True):
    lsb: int
    width: int
    type: str = "uint"
    unit: int = 0
    values: dict[int, str] = {}
    evidence: str = "inferred"
    sources: tuple[str, ...] = ()
    original: _Original | None = None
    built_in: bool | None = None  # the first release did not say

    def definition(self, generation: str) -> Definition:
        corrects = (self.original.lsb, self.original.width) if self.original else None
        return Definition(
            self.name.rpartition(".")[2], self.generation or generation, *self.key, self.lsb, self.width,
            self.type, self.unit, tuple(self.values.items()), self.meaning, self.evidence, self.sources,
            corrects,
        )  # fmt: skip

    def map_field(self) -> MapField:
        return MapField(
            self.name.rpartition(".")[2], self.lsb, self.width, self.type, self.unit,
            tuple(self.values.items()), self.meaning, self.evidence,
        )  # fmt: skip


class RegisterRow(_Placed):
    def naming(self, generation: str) -> RegisterName:
        return RegisterName(self.name, self.generation or generation, *self.key, self.meaning)


class _Heading(msgspec.Struct):
    version: int = JSON_VERSION


class JsonExport(msgspec.Struct):
    fields: tuple[FieldRecord, ...]
    generation: str = H13.name
    registers: tuple[RegisterRow, ...] = ()
    devices: tuple[MappedDevice, ...] = ()

    @classmethod
    def read(cls, text: str, name: str) -> JsonExport:
        try:
            if (version := msgspec.json.decode(text, type=_Heading).version) > JSON_VERSION:
                raise WorkbenchError(
                    f"{name} was written by a newer ANE Workbench (version {version}): upgrade"
                )
            export = msgspec.json.decode(text, type=cls)
            for device in export.devices:
                device.check()
        except (msgspec.MsgspecError, RecursionError, FieldError) as error:
            raise WorkbenchError(
                f"{name} is not a field table as `field export` writes it: {error}"
            ) from None
        return export

    @property
    def map_names(self) -> list[str]:
        """What can be placed at another base: each device, the other physical registers, and the ANE's."""
        devices = [instance.name for device in self.devices for instance in device.instances]
        spaces = {row.space for row in self._loose_rows()}
        return [*devices, *(str(space) for space in (Space.PHYSICAL, Space.MMIO) if space in spaces)]

    def map_registers(self, map_name: str, base: int) -> tuple[list[MapRegister], list[str]]:
        """One of those as a map, and what was left out of it."""
        for device in self.devices:
            for instance in device.instances:
                if instance.name == map_name:
                    rows = [row for row in self._rows() if _holds(device, instance.base, row)]
                    return _flat_map(rows, instance.base, device)
        rows = [row for row in self._loose_rows() if row.space == map_name and row.key.address >= 0]
        lowest = min((row.key.address for row in rows), default=0)
        if map_name == Space.MMIO:
            return _flat_map(rows, 0)
        return _flat_map(rows, base if 0 <= lowest - base < ANE_BYTES else lowest - lowest % PAGE_BYTES)

    def _rows(self) -> list[_Placed]:
        return [*self.registers, *self.fields]

    def _loose_rows(self) -> list[_Placed]:
        bases = [(device, instance.base) for device in self.devices for instance in device.instances]
        return [row for row in self._rows() if not any(_holds(*placed, row) for placed in bases)]


def _holds(device: MappedDevice, base: int, row: _Placed) -> bool:
    return row.space is Space.PHYSICAL and 0 <= row.key.address - base < device.size


def _flat_map(
    rows: Iterable[_Placed], base: int, device: MappedDevice | None = None
) -> tuple[list[MapRegister], list[str]]:
    """A register for each word that the rows or the device name. A name that two share keeps its block."""
    names: dict[int, str] = {}
    meanings: dict[int, str] = {}
    fields = defaultdict(list)
    for word in (
        MappedDevice(device.instances[:1], registers=device.registers).placed_registers() if device else ()
    ):
        offset = word.key.address - device.instances[0].base if device else 0
        names[offset], meanings[offset] = word.name, word.meaning
    for row in rows:
        offset = row.key.address - base
        if isinstance(row, FieldRecord):
            fields[offset].append(row.map_field())
            names.setdefault(offset, row.name.rpartition(".")[0])
        else:
            names[offset], meanings[offset] = row.name, row.meaning
    uses = Counter(name.rpartition(".")[2].casefold() for name in names.values())
    registers, skipped = [], []
    for offset, name in sorted(names.items()):
        short = name.rpartition(".")[2]
        short = name.replace(".", "_") if uses[short.casefold()] > 1 else short
        short = f"UNK_{offset:X}" if short.startswith("0x") or not short else short
        register = MapRegister(short, offset, meaning=meanings.get(offset, ""), fields=tuple(fields[offset]))
        try:
            register.check()
            registers.append(register)
        except FieldError as error:
            skipped.append(str(error))
    return registers, skipped
