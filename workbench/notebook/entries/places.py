"""From what a user calls a place, such as `PE.Cfg.OpMode` or an address, to a field or a register."""

from __future__ import annotations

import re

from decoders.fields.additions import check_place
from decoders.fields.built_in import ANE_BYTES, M1_BASE, beyond_the_ane
from decoders.fields.field import Field, FieldError, Register, RegisterKey, Space
from decoders.fields.table import PROGRAM_SPACES, FieldTable
from decoders.generations import GENERATIONS, H13
from workbench.notebook.entries.anchors import Anchor

_BARE_ADDRESS = re.compile(r"\$?((?=[a-f]*[0-9])[0-9a-f]{2,16})h?", re.IGNORECASE)


def find_field(table: FieldTable, name: str, generation: str | None = None) -> Field:
    """A field of any register. With no generation, of the first that has the name."""
    for each in [generation] if generation else [g.name for g in GENERATIONS]:
        for spaces in (PROGRAM_SPACES, (Space.PHYSICAL,), (Space.MMIO,)):
            if table.matching_fields(name, each, spaces):
                return table.find(name, each, spaces)
    return table.find(name, generation or "H13", tuple(Space))


def find_register(table: FieldTable, name: str, generation: str, space: Space | None = None) -> Register:
    """A register by name, by address, or as `DEVICE+OFFSET`. An MMIO address may be the one in a log."""
    device, _, offset = name.partition("+")
    if (found := table.devices.named(device)) and (relative := RegisterKey.parse(offset)):
        name, space = hex(found[1].base + relative.address), Space.PHYSICAL
    name = _with_radix(table, name, generation, space)
    key = RegisterKey.parse(name, space or Space.TASK)
    if key is None:
        choices = [(space,)] if space else [PROGRAM_SPACES, (Space.PHYSICAL,), tuple(Space)]
        spaces = next(
            (each for each in choices if table.matching_registers(name, generation, each)), choices[-1]
        )
        return table.find_register(name, generation, spaces)
    if key.space is Space.MMIO or (space is None and key.address >= H13.address_limit):
        key = _in_logs(table, key.address)
    if key.space not in PROGRAM_SPACES and generation != H13.name:
        raise FieldError(f"{key} is no task register, and all others belong to H13: leave out the generation")
    check_place(generation, key)
    return table.register(generation, key)


def _in_logs(table: FieldTable, address: int) -> RegisterKey:
    """The register that a trace shows for an offset from the ANE's base, or for an address in a log."""
    from captures.trace.bases import KNOWN_BASES
    from captures.trace.places import ane_key

    physical = RegisterKey(Space.PHYSICAL, address)
    if table.has_register(H13.name, physical):
        return physical
    if address < ANE_BYTES:
        return beyond_the_ane(ane_key(address))
    if base := next((base for base in KNOWN_BASES if 0 <= address - base < ANE_BYTES), None):
        key = ane_key(address - base)
        in_device = table.devices.at(physical) and not table.has_register(H13.name, key)
        return physical if in_device or address % 4 else key
    return beyond_the_ane(ane_key(address - M1_BASE))  # the power words lie below the base


def _with_radix(table: FieldTable, name: str, generation: str, space: Space | None) -> str:
    """`c804` and `08800` are hex. `8800` may be decimal, so the reading that lies in a block is taken."""
    bare = _BARE_ADDRESS.fullmatch(name.strip())
    if not bare or table.matching_fields(name, generation, tuple(Space)):
        return name
    if not name.isdecimal() or name.startswith("0"):
        return f"0x{bare[1]}"
    readings = (int(name, 16), int(name))
    keys = (RegisterKey(space or Space.TASK, address) for address in readings if address % 4 == 0)
    known = [key.address for key in keys if table.register(generation, key).block]
    if len(known) == 1:
        return hex(known[0])
    raise FieldError(f"{name} may be hex or decimal: write {readings[0]:#x} or {readings[1]:#x}")


def find_anchor(table: FieldTable, name: str, generation: str | None, space: Space | None) -> Anchor:
    chip = generation or "H13"
    name = _with_radix(table, name, chip, space)
    names_register = table.matching_registers(name, chip, tuple(Space))
    if RegisterKey.parse(name) or (names_register and not table.matching_fields(name, chip, tuple(Space))):
        return Anchor.on_register(chip, find_register(table, name, chip, space).key)
    try:
        return Anchor.on_field(find_field(table, name, generation))
    except FieldError as error:
        if "ambiguous" in str(error):
            raise
        raise FieldError(f"no file, capture or register is called {name!r}, and {error}") from None
